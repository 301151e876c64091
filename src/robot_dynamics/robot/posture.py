"""Where a robot's parts are in a pose, and whether a quadruped can stand in it."""

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.orientation import quat_to_rotmat
from robot_dynamics.robot.geometry import Pose
from robot_dynamics.robot.model import Robot


def world_poses(robot: Robot, qpos: Array) -> list[Pose]:
    """Return each body's placement in the world."""
    base = Pose(qpos[:3], quat_to_rotmat(qpos[3:7]))
    return [base @ pose for pose in robot.body_poses(qpos[7:])]


def sole_centers(robot: Robot, poses: list[Pose]) -> Array:
    """Return the centre (legs, 3) of each sole's ball, in the frame that places the bodies, m."""
    centers = [poses[leg.bodies[-1]].apply(leg.sole_center) for leg in robot.legs]
    return np.reshape(centers, (-1, 3))


def outermost_points(robot: Robot, directions: Array) -> Array:
    """Return the standing robot's joints, and its shapes' farthest points: (n, 3) in the base."""
    poses = robot.body_poses(robot.standing_joints)
    farthest = [
        shape.placed(pose).support(directions)
        for pose, body in zip(poses, robot.bodies, strict=True)
        for shape in body.shapes
    ]
    return np.vstack([*(pose.position for pose in poses), *farthest])


def pose_fault(robot: Robot, positions: Array) -> str | None:
    """Return why a quadruped cannot stand level in a pose, to follow "it", or None if it can."""
    outside = (positions < robot.joint_values("lower") - 1e-6) | (
        positions > robot.joint_values("upper") + 1e-6
    )
    if outside.any():
        return f"puts {robot.joint_names[int(outside.argmax())]} outside its limits"
    poses = robot.body_poses(positions)
    soles = sole_centers(robot, poses)[:, 2] - [leg.sole_radius for leg in robot.legs]
    if np.ptp(soles) > 0.03 * robot.legs[0].length:
        return f"puts the feet up to {np.ptp(soles):.3f} m apart in height"
    if max(soles) > min(pose.position[2] for pose in poses):
        return "does not put the feet under the robot"
    return None
