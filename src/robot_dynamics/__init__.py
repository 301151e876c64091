"""Give it a robot file; get a robot that balances and walks, on an ordinary CPU, in seconds."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from robot_dynamics.balancer import Lqr
    from robot_dynamics.errors import InputError, InputWarning
    from robot_dynamics.hardware import Controller, Goal, JointCommand, Measurement, Plant, Velocity
    from robot_dynamics.loading import load_robot
    from robot_dynamics.mpc import Mpc
    from robot_dynamics.policy import Policy, Recovering, load_policy
    from robot_dynamics.robot import Robot
    from robot_dynamics.runs import MujocoPlant, NativePlant, Push, Run, load_run, run

__version__ = "0.1.0"

__all__ = [
    "Controller",
    "Goal",
    "InputError",
    "InputWarning",
    "JointCommand",
    "Lqr",
    "Measurement",
    "Mpc",
    "MujocoPlant",
    "NativePlant",
    "Plant",
    "Policy",
    "Push",
    "Recovering",
    "Robot",
    "Run",
    "Velocity",
    "load_policy",
    "load_robot",
    "load_run",
    "run",
]

# Names are imported on first use, so that `robodyn --help` loads no solver or simulator.
_EXPORTS = {
    "balancer": ("Lqr",),
    "errors": ("InputError", "InputWarning"),
    "hardware": ("Controller", "Goal", "JointCommand", "Measurement", "Plant", "Velocity"),
    "loading": ("load_robot",),
    "mpc": ("Mpc",),
    "policy": ("Policy", "Recovering", "load_policy"),
    "robot": ("Robot",),
    "runs": ("MujocoPlant", "NativePlant", "Push", "Run", "load_run", "run"),
}


def __getattr__(name: str) -> Any:
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
