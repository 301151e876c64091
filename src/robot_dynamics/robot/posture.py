"""Judging whether a quadruped can stand in a pose."""

import numpy as np

from robot_dynamics.orientation import Array
from robot_dynamics.robot.model import Robot


def pose_fault(robot: Robot, positions: Array) -> str | None:
    """Return why a quadruped cannot stand level in a pose, to follow "it", or None if it can."""
    outside = (positions < robot.joint_values("lower") - 1e-6) | (
        positions > robot.joint_values("upper") + 1e-6
    )
    if outside.any():
        return f"puts {robot.joint_names[int(outside.argmax())]} outside its limits"
    poses = robot.body_poses(positions)
    soles = [
        poses[leg.bodies[-1]].apply(leg.sole_center)[2] - leg.sole_radius for leg in robot.legs
    ]
    if np.ptp(soles) > 0.03 * robot.legs[0].length:
        return f"puts the feet up to {np.ptp(soles):.3f} m apart in height"
    if max(soles) > min(pose.position[2] for pose in poses):
        return "does not put the feet under the robot"
    return None
