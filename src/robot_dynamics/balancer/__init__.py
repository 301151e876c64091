"""Two-wheeled balancers: the model, the LQR, the hardware round it, and its export to C."""

from robot_dynamics.balancer.analysis import Margins
from robot_dynamics.balancer.controller import Lqr
from robot_dynamics.balancer.design import Design
from robot_dynamics.balancer.discrete import discretise, lqr_gain
from robot_dynamics.balancer.electronics import ImuErrors
from robot_dynamics.balancer.firmware import Firmware
from robot_dynamics.balancer.model import (
    accelerations,
    drive_velocity,
    generalized_forces,
    kinetic_energy,
    lagrangian,
    linearise,
    potential_energy,
    wheel_speeds,
)
from robot_dynamics.balancer.parameters import Parameters
from robot_dynamics.balancer.plant import ModelPlant
from robot_dynamics.balancer.regulator import INPUTS, STATES
from robot_dynamics.balancer.rig import Rig
from robot_dynamics.balancer.robustness import Limit, Sweep, sweep
from robot_dynamics.balancer.settings import LqrSettings, Tolerances
from robot_dynamics.balancer.steering import leaning_qpos

__all__ = [
    "INPUTS",
    "STATES",
    "Design",
    "Firmware",
    "ImuErrors",
    "Limit",
    "Lqr",
    "LqrSettings",
    "Margins",
    "ModelPlant",
    "Parameters",
    "Rig",
    "Sweep",
    "Tolerances",
    "accelerations",
    "discretise",
    "drive_velocity",
    "generalized_forces",
    "kinetic_energy",
    "lagrangian",
    "leaning_qpos",
    "linearise",
    "lqr_gain",
    "potential_energy",
    "sweep",
    "wheel_speeds",
]
