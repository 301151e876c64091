"""The mirror: each joint's partner on the other side, and which way that turns."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from robot_dynamics._base.types import Array
from robot_dynamics.robot import ROTATION_FLIP, VECTOR_FLIP, Mirror, Robot, center_of_mass

# By role: how far an axis may be from its partner's image, in leg lengths and in 1 - cosine.
_TOLERANCES = {"arm": 0.05, "other": np.inf}
_TOLERANCE = 0.02


def find_mirror(robot: Robot, stated: Mapping[int, int], is_forced: bool) -> Mirror | None:
    """Return the mirror of joint positions, if the standing robot is symmetric.

    `stated` pairs joints whatever their places. With `is_forced`, no place is checked.
    """
    poses = robot.body_poses(robot.standing_joints)
    origins = np.array([pose.position for pose in poses[1:]])
    if not (robot.legs or robot.wheels) or (partners := _partners(robot, origins, stated)) is None:
        return None
    axes = np.array([p.rotation @ j.axis for p, j in zip(poses[1:], robot.joints, strict=True)])
    flips = [ROTATION_FLIP if joint.kind == "hinge" else VECTOR_FLIP for joint in robot.joints]
    cosines = np.sum(axes * flips * axes[partners], axis=1)
    # The mirror need not pass through the base's origin, and a joint's may be anywhere on its axis.
    ends = [leg.joints[0] for leg in robot.legs] or [wheel - 1 for wheel in robot.wheels]
    origins -= (0, origins[ends, 1].mean(), 0)
    size = robot.leg_length or np.linalg.norm(center_of_mass(robot, poses) - origins[ends[0]])
    apart = np.abs(np.cross(origins - origins[partners] * VECTOR_FLIP, axes)).max(axis=1) / size
    tolerances = np.array([_TOLERANCES.get(joint.role, _TOLERANCE) for joint in robot.joints])
    tolerances[list(stated)] = np.inf
    if not is_forced and (np.maximum(apart, 1 - np.abs(cosines)) > tolerances).any():
        return None
    signs, standing = np.where(cosines < -0.01, -1.0, 1.0), robot.standing_joints
    return Mirror(partners, signs, standing - signs * standing[partners])


def _partners(robot: Robot, origins: Array, stated: Mapping[int, int]) -> NDArray[np.intp] | None:
    """Pair each joint with the child of its parent's partner that is nearest to its image."""
    bodies, known = robot.bodies, dict(stated)
    for leg in robot.legs:
        other = robot.legs[leg.partner or 0]
        known = dict(zip(leg.joints, other.joints, strict=False)) | known
    # A branch is known by how many joints it has, and by their mean place.
    counts, sums = np.ones(len(origins)), origins.copy()
    for joint in reversed(range(len(origins))):
        if (parent := bodies[joint + 1].parent - 1) >= 0:
            counts[parent] += counts[joint]
            sums[parent] += sums[joint]
    partners = {-1: -1}
    for joint in range(len(origins)):
        parent = 1 + partners[bodies[joint + 1].parent - 1]
        alike = [
            j for j, x in enumerate(counts) if bodies[j + 1].parent == parent and x == counts[joint]
        ]
        if not (alike := [known[joint]] if joint in known else alike):
            return None
        image = sums[joint] * VECTOR_FLIP
        partners[joint] = min(alike, key=lambda j: float(np.linalg.norm(sums[j] - image)))
    found = np.array([partners[joint] for joint in range(len(origins))])
    return found if (found[found] == np.arange(len(found))).all() else None
