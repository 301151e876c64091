"""Poses from which a robot falls: in any attitude, or crouching on its feet."""

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.orientation import quat_to_rotmat, rotmat_to_quat
from robot_dynamics.robot import Robot, contact_centers

SETTLING = 1.5  # s
_CANDIDATES = 6  # crouches that are drawn, for each that is kept


def _anywhere(robot: Robot, random: np.random.Generator, count: int) -> Array:
    """Return offsets (count, joints) from the standing pose, within the joints' limits."""
    lower, upper = (robot.joint_values(x) - robot.standing_joints for x in ("lower", "upper"))
    return random.uniform(lower.clip(-2, 2), upper.clip(-2, 2), (count, len(lower)))


def _on_the_floor(robot: Robot, qpos: Array, gap: float) -> Array:
    for row, up in zip(qpos, quat_to_rotmat(qpos[:, 3:7])[:, 2], strict=True):
        parts = zip(robot.body_poses(row[7:]), robot.bodies, strict=True)
        depths = [
            -up @ pose.apply(shape.support(-up @ pose.rotation))
            for pose, body in parts
            for shape in body.shapes
        ]
        row[2] = max(depths, default=0) + gap * robot.standing_height
    return qpos


def dropped(robot: Robot, random: np.random.Generator, count: int, spread: float) -> Array:
    """Return `qpos` (count, nq) in any attitude, just clear of the floor.

    The joints are a share `spread` of the way from standing to anywhere within their limits.
    """
    qpos = np.tile(robot.standing_qpos, (count, 1))
    qpos[:, 7:] += spread * _anywhere(robot, random, count)
    quats = random.normal(size=(count, 4))
    qpos[:, 3:7] = quats / np.linalg.norm(quats, axis=1, keepdims=True)
    return _on_the_floor(robot, qpos, 0.1)


def crouching(robot: Robot, random: np.random.Generator, count: int) -> Array:
    """Return `qpos` (count, nq) of symmetric poses on flat feet, with the weight near them."""
    offsets = _anywhere(robot, random, count * _CANDIDATES) * robot.joint_values("is_pitching")
    joints = robot.standing_joints + offsets
    if mirror := robot.mirror:
        joints = np.where(mirror.partners < np.arange(len(robot.joints)), mirror(joints), joints)
    foot, masses = robot.legs[0].contact, [body.inertia.mass for body in robot.bodies]
    flat = robot.body_poses(robot.standing_joints)[foot.body].rotation
    qpos, leans = np.tile(robot.standing_qpos, (len(joints), 1)), []
    for row, angles in zip(qpos, joints, strict=True):
        poses = robot.body_poses(angles)
        world_R_base = flat @ poses[foot.body].rotation.T if foot.is_flat else np.eye(3)
        centers = [x.apply(body.inertia.com) for x, body in zip(poses, robot.bodies, strict=True)]
        over = np.average(centers, 0, masses) - contact_centers(robot, poses).mean(axis=0)
        row[3:7], row[7:] = rotmat_to_quat(world_R_base), angles
        leans.append(abs(world_R_base[0] @ over))
    return _on_the_floor(robot, qpos[np.argsort(leans)[:count]], 0.005)
