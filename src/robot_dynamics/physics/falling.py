"""Robots that have fallen, in every way."""

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.orientation import quat_to_rotmat
from robot_dynamics.robot import Robot

SETTLING = 1.5  # s


def dropped(robot: Robot, random: np.random.Generator, count: int, spread: float) -> Array:
    """Return `qpos` (count, nq) in any attitude, just clear of the floor.

    The joints are a share `spread` of the way from standing to anywhere within their limits.
    """
    standing, qpos = robot.standing_joints, np.tile(robot.standing_qpos, (count, 1))
    lower, upper = (
        robot.joint_values(x).clip(standing - 2, standing + 2) for x in ("lower", "upper")
    )
    qpos[:, 7:] += spread * (random.uniform(lower, upper, (count, len(standing))) - standing)
    quats = random.normal(size=(count, 4))
    qpos[:, 3:7] = quats / np.linalg.norm(quats, axis=1, keepdims=True)
    for row, up in zip(qpos, quat_to_rotmat(qpos[:, 3:7])[:, 2], strict=True):
        parts = zip(robot.body_poses(row[7:]), robot.bodies, strict=True)
        depths = [
            -up @ pose.apply(shape.support(-up @ pose.rotation))
            for pose, body in parts
            for shape in body.shapes
        ]
        row[2] = max(depths, default=0) + 0.1 * robot.standing_height
    return qpos
