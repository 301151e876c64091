"""Jacobians and inverse kinematics on plain numbers, for finding poses. All is in the base."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.robot.geometry import Pose
from robot_dynamics.robot.legs import Leg
from robot_dynamics.robot.model import Robot

Poses: TypeAlias = Sequence[Pose] | Mapping[int, Pose]  # by body

_STEPS = 25
_LONGEST_STEP = 0.5  # rad


def foot_jacobian(robot: Robot, leg: Leg, poses: Poses) -> Array:
    """Return (6, leg's joints): the velocity of the contact's centre, then the foot's spin."""
    center = poses[leg.contact.body].apply(leg.contact.center)
    joints = [(robot.joints[body - 1], poses[body]) for body in leg.bodies]
    axes = np.array([pose.rotation @ joint.axis for joint, pose in joints])
    arms = center - np.array([pose.position for _, pose in joints])
    is_hinge = np.array([[joint.kind == "hinge"] for joint, _ in joints])
    return np.hstack([np.where(is_hinge, np.cross(axes, arms), axes), axes * is_hinge]).T


def leg_poses(robot: Robot, leg: Leg, mount: Pose, positions: Array) -> dict[int, Pose]:
    """Return the placement of a leg's bodies, given its joints' positions and its parent's pose."""
    poses = {}
    for body, position in zip(leg.bodies, positions, strict=True):
        poses[body] = mount = mount @ robot.bodies[body].pose_in_parent(position)
    return poses


def place_foot(
    robot: Robot, leg: Leg, mount: Pose, target: Array, start: Array, bounds: tuple[Array, Array]
) -> tuple[Array, float]:
    """Return a leg's joint positions that put its contact's centre at a target, and the miss.

    A line or a sole is also kept level, with the heading that it has at zero angles. The miss is a
    share of the leg's length, in which a radian of tilt counts as 1. The method is damped least
    squares.
    """
    contact, positions = leg.contact, np.clip(start, *bounds)
    weights = np.array([1, 1, 1, *[leg.length] * 3 * contact.is_flat])
    for _ in range(_STEPS * (1 + contact.is_flat)):
        poses = leg_poses(robot, leg, mount, positions)
        foot = poses[contact.body]
        error = target - foot.apply(contact.center)
        if contact.is_flat:
            x, y, _ = foot.rotation @ contact.axis
            error = weights * (*error, y, -x, -foot.rotation[1, 0])
        jacobian = weights[:, None] * foot_jacobian(robot, leg, poses)[: len(error)]
        damped = jacobian.T @ jacobian + (0.01 * leg.length) ** 2 * np.eye(len(positions))
        step = np.linalg.solve(damped, jacobian.T @ error)
        step /= max(1.0, float(np.abs(step).max()) / _LONGEST_STEP)
        previous, positions = positions, np.clip(positions + step, *bounds)
        if np.abs(positions - previous).max() < 1e-7:
            break
    return positions, float(np.linalg.norm(error)) / leg.length
