"""Running a controller on a plant, and what is kept of it."""

from robot_dynamics.runs.loop import EndRun, run
from robot_dynamics.runs.mujoco_plant import MujocoPlant
from robot_dynamics.runs.native_plant import NativePlant
from robot_dynamics.runs.record import Run, load_run
from robot_dynamics.runs.simulated import Push

__all__ = ["EndRun", "MujocoPlant", "NativePlant", "Push", "Run", "load_run", "run"]
