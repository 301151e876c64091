"""PPO on a task's worlds. This is the only package that imports JAX."""

from robot_dynamics.errors import needing_extra

with needing_extra("learn", "Training"):
    from robot_dynamics.training.loop import train
from robot_dynamics.training.result import Training
from robot_dynamics.training.settings import PpoSettings

__all__ = ["PpoSettings", "Training", "train"]
