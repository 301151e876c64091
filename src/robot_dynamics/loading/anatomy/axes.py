"""Which way a quadruped's file points: where up and forward are, and the middle of the trunk."""

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.loading.anatomy.hints import Hints, axis_vector
from robot_dynamics.loading.anatomy.limbs import Chain, NoLegsError, hips
from robot_dynamics.loading.fusing import Skeleton
from robot_dynamics.robot import Leg, Pose, unit

_SNAP = np.cos(0.2)  # a direction this near to an axis of the file is that axis
_ELONGATED = 1.15  # hips that are less oblong than this say nothing about forward
_OFF_CENTRE = 0.35  # of the leg's length


def trunk_frame(skeleton: Skeleton, legs: list[Leg], hints: Hints) -> Pose:
    """Return a frame in the file's base with z up and x along the trunk, towards either end."""
    chains = [list(leg.bodies) for leg in legs]
    places = hips(skeleton, chains)
    middle, length = places.mean(axis=0), legs[0].length
    _, spread, principal = np.linalg.svd(places - middle)
    if spread[1] < 0.05 * length or spread[2] > 0.5 * spread[1] or length < 0.1 * spread[0]:
        raise NoLegsError("Its four limbs are not at the four corners of its base.")

    reaches = np.array([skeleton.origin(leg.bodies[-1]) + leg.sole_center for leg in legs]) - places
    up = axis_vector(hints.up) if hints.up else _up(snapped(principal[2]), reaches / length)
    if hints.forward:
        forward = axis_vector(hints.forward)
        if abs(forward @ up) > 0.7:
            raise NoLegsError(f"Its legs point along {hints.forward}, which cannot be forward too.")
    else:
        long_axis = principal[0] if spread[0] > _ELONGATED * spread[1] else None
        forward = snapped(_along_trunk(skeleton, chains, up, long_axis))
    left = unit(np.cross(up, forward))
    rotation = np.stack([np.cross(left, up), left, up], axis=1)
    # Sizes, heights and falls are judged at the base's origin, so it must be in the trunk.
    mounts = np.array([skeleton.origin(chain[0]) for chain in chains])
    trunk, slack = (
        np.vstack([mounts, skeleton.bodies[0].inertia.com]) @ rotation,
        _OFF_CENTRE * length,
    )
    is_inside = (trunk.min(axis=0) < slack).all() and (trunk.max(axis=0) > -slack).all()
    return Pose(np.zeros(3) if is_inside else mounts.mean(axis=0), rotation)


def snapped(direction: Array) -> Array:
    """Return the direction or its opposite, whichever points up its nearest axis."""
    index = int(np.argmax(np.abs(direction)))
    if abs(direction[index]) > _SNAP:
        return np.eye(3)[index]
    return direction * np.sign(direction[index])


def _up(normal: Array, reaches: Array) -> Array:
    """Return the side of the hips' plane that the legs point away from, or else the file's +z."""
    heights = reaches @ normal
    if (heights > 0.5).all():
        return -normal
    if (heights < -0.3).all() or normal[2] > 0.7:
        return normal
    raise NoLegsError("Its limbs are two above two, like arms and legs, not four under a trunk.")


def _along_trunk(
    skeleton: Skeleton, chains: list[Chain], up: Array, long_axis: Array | None
) -> Array:
    def axes(depth: int) -> Array:
        joints = (skeleton.bodies[chain[depth]].joint for chain in chains)
        return np.array([joint.axis for joint in joints if joint])

    # Legs under the body swing at right angles to their knees' axes. Legs that sprawl from an
    # upright first joint do not, so then only the trunk's shape can tell.
    _, spread, principal = np.linalg.svd(np.cross(axes(-1), up))
    sprawls = np.abs(axes(0) @ up).min() > 0.7
    if not sprawls and spread[0] > 1 and spread[1] < 0.3 * spread[0]:
        return principal[0]
    if long_axis is not None:
        return long_axis
    return np.eye(3)[0 if abs(up[0]) < 0.7 else 1]
