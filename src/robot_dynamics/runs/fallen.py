"""A start from a fall."""

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.hardware import JointCommand
from robot_dynamics.physics import SETTLING, dropped
from robot_dynamics.robot import Robot
from robot_dynamics.runs.mujoco_plant import MujocoPlant
from robot_dynamics.terrain import Terrain


def fallen_qpos(robot: Robot, seed: int, terrain: Terrain | None = None) -> Array:
    """Return how a limp robot comes to lie in MuJoCo, once dropped in a random attitude."""
    [start] = dropped(robot, np.random.default_rng(abs(seed)), 1, 0.0)
    start[2] += terrain.lift(robot) if terrain else 0
    plant = MujocoPlant(robot, terrain=terrain, start=start, self_collision=True)
    limp = JointCommand(kd=robot.joint_values("kd"))
    for step in range(round(4 * SETTLING / plant.timestep)):
        now = plant.step(limp)[0]
        if step * plant.timestep > SETTLING and np.abs(now.qvel[:6]).max() < 0.05:
            break
    return now.qpos
