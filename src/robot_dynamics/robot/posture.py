"""Where a robot's parts are in a pose, and whether it can stand in that pose."""

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.orientation import quat_to_rotmat
from robot_dynamics.robot.geometry import UP, Inertia, Pose
from robot_dynamics.robot.model import Robot

_MOST_SOLE_TILT = 0.05  # rad


def world_poses(robot: Robot, qpos: Array) -> list[Pose]:
    """Return each body's placement in the world."""
    base = Pose(qpos[:3], quat_to_rotmat(qpos[3:7]))
    return [base @ pose for pose in robot.body_poses(qpos[7:])]


def center_of_mass(robot: Robot, poses: list[Pose]) -> Array:
    """Return the centre of mass (3,), in the frame that places the bodies, m."""
    bodies = zip(robot.bodies, poses, strict=True)
    return Inertia.combined([body.inertia.placed(pose) for body, pose in bodies]).com


def contact_centers(robot: Robot, poses: list[Pose]) -> Array:
    """Return the centre (legs, 3) of each contact, in the frame that places the bodies, m."""
    centers = [poses[leg.contact.body].apply(leg.contact.center) for leg in robot.legs]
    return np.reshape(centers, (-1, 3))


def lowest_points(robot: Robot, poses: list[Pose], up: Array = UP) -> Array:
    """Return the lowest point (legs, 3) of each contact, in the frame that places the bodies, m."""
    placed = ((leg.contact, poses[leg.contact.body]) for leg in robot.legs)
    points = [contact.lowest_point(at.position, at.rotation, up) for contact, at in placed]
    return np.reshape(points, (-1, 3))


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
    """Return why a robot with legs cannot stand level in a pose, to follow "the pose", or None."""
    outside = (positions < robot.joint_values("lower") - 1e-6) | (
        positions > robot.joint_values("upper") + 1e-6
    )
    if outside.any():
        return f"puts {robot.joint_names[int(outside.argmax())]} outside its limits"
    poses = robot.body_poses(positions)
    soles = lowest_points(robot, poses)[:, 2]
    if np.ptp(soles) > 0.03 * robot.leg_length:
        return f"puts the feet up to {np.ptp(soles):.3f} m apart in height"
    feet = {leg.contact.body for leg in robot.legs if leg.contact.is_flat}
    if max(soles) > min(pose.position[2] for body, pose in enumerate(poses) if body not in feet):
        return "does not put the feet under the robot"
    for leg in (leg for leg in robot.legs if leg.contact.is_flat):
        tilt = np.arccos(min(poses[leg.contact.body].rotation[2] @ leg.contact.axis, 1))
        if tilt > _MOST_SOLE_TILT:
            return f"tilts the sole of leg {leg.name} by {tilt:.2f} rad"
    return None
