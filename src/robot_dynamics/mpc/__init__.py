from robot_dynamics.mpc.gait import ModeSchedule
from robot_dynamics.mpc.plan import Reference
from robot_dynamics.mpc.sqp import Solver
from robot_dynamics.mpc.scaling import derive_settings
from robot_dynamics.mpc.ocs2 import read_ocs2
