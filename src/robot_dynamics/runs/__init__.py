"""Running a controller on a plant, and what is kept of it."""

from robot_dynamics.runs.loop import run
from robot_dynamics.runs.mujoco_plant import MujocoPlant, Push
from robot_dynamics.runs.record import Run, load_run

__all__ = ["MujocoPlant", "Push", "Run", "load_run", "run"]
