"""Which way a legged robot's file points: where up and forward are, and the middle of the trunk.

Up is the side of the hips' plane that the legs point away from. With legs under the trunk, forward
is at right angles to the knees' axes, and knees that can only point one way point back. With
splayed legs it is along the line about which they pair up; of several, the trunk's longest. A
biped on balls keeps the file's +x if z is up, and else faces away from its knees.
"""

from itertools import combinations

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.loading.anatomy.hints import Hints, axis_name, axis_vector
from robot_dynamics.loading.anatomy.limbs import Limb, NoLegsError
from robot_dynamics.loading.fusing import Skeleton
from robot_dynamics.robot import UP, Pose, unit

_SNAP = 0.2  # rad: a direction this near to an axis of the file is that axis
_CROUCHED = 0.45  # rad, by which two legs at zero angles may point away from straight down
_ELONGATED = 1.15  # hips that are less oblong than this say nothing about forward
_OFF_CENTRE = 0.35  # of the leg's length
_MIRRORED = 0.03  # of the leg's length
_WITH_ANKLE = 5  # joints; a leg with as many has a foot that it can hold level


def snapped(direction: Array, within: float = _SNAP) -> Array:
    """Return the direction or its opposite, whichever points up its nearest axis."""
    index = int(np.argmax(np.abs(direction)))
    if abs(direction[index]) > np.cos(within):
        return np.eye(3)[index]
    return direction * np.sign(direction[index])


def trunk_frame(skeleton: Skeleton, legs: list[Limb], up: Array, hints: Hints) -> Pose:
    """Return a frame in the file's base with z up and x along the trunk, towards either end."""
    if hints.forward:
        forward = axis_vector(hints.forward)
        if abs(forward @ up) > 0.7:
            raise NoLegsError(f"Its legs point along {hints.forward}, which cannot be forward too.")
    else:
        forward = _forward(legs, up)
    left = unit(np.cross(up, forward))
    rotation = np.stack([np.cross(left, up), left, up], axis=1)
    # Sizes, heights and falls are judged at the base's origin, so it must be in the trunk.
    mounts = np.array([leg.origins[0] for leg in legs])
    trunk = np.vstack([mounts, skeleton.bodies[0].inertia.com]) @ rotation
    slack = _OFF_CENTRE * legs[0].length
    is_inside = (trunk.min(axis=0) < slack).all() and (trunk.max(axis=0) > -slack).all()
    return Pose(np.zeros(3) if is_inside else mounts.mean(axis=0), rotation)


def frame_guesses(frame: Pose, hints: Hints, middle: str) -> tuple[str, ...]:
    """Return sentences on a base's frame that was not stated, with the parts that it is between."""
    guesses = []
    if not (hints.forward and hints.up):
        forward, _, up = map(axis_name, frame.rotation.T)
        guesses.append(f"Forward is the file's {forward}, and up is its {up}.")
    if frame.position.any():
        guesses.append(
            f"The file's origin is outside the trunk, so the base's is between the {middle}."
        )
    return tuple(guesses)


def up_over_many(legs: list[Limb], hints: Hints, *, trusts_the_file: bool) -> Array:
    """Return up, for three or more legs round a trunk: where they point away from.

    If they point no one way, as when they are stretched out level, only the file's z can tell.
    """
    hips, length = np.array([leg.hip for leg in legs]), legs[0].length
    _, extents, principal = np.linalg.svd(hips - hips.mean(axis=0))
    is_round = extents[1] > 0.05 * length and extents[2] < 0.5 * extents[1]
    if not is_round or length < 0.1 * extents[0] or not _surround(hips, principal[:2]):
        raise NoLegsError(f"Its {len(legs)} like limbs are not set round its trunk.")
    normal = axis_vector(hints.up) if hints.up else snapped(principal[2])
    heights = np.array([(leg.tip - leg.hip) @ normal / leg.length for leg in legs])
    if (heights > 0.5).all() and not hints.up:
        return -normal
    is_plausible = normal[2] > 0.7 or bool(hints.up) or _turn_on_upright_axes(legs, normal)
    if (heights < -0.3).all() and np.ptp(hips @ normal) < 0.5 * length:
        return normal
    if trusts_the_file and is_plausible:
        return normal
    raise NoLegsError("Its limbs are some above others, like arms and legs, not under a trunk.")


def _surround(hips: Array, plane: Array) -> bool:
    """Return whether hips leave no half of their plane empty, nor are bunched at one end."""
    x, y = plane @ (hips - hips.mean(axis=0)).T
    angles = np.sort(np.arctan2(y / y.std(), x / x.std()))
    return bool(np.diff(angles, append=angles[0] + 2 * np.pi).max() < 0.8 * np.pi)


def up_over_two(skeleton: Skeleton, legs: list[Limb], hints: Hints, *, has_arms: bool) -> Array:
    """Return up, for two limbs that carry all the rest side by side, or refuse them as legs."""
    first, second = legs
    left = unit(_across(legs))
    feet, length = (first.tip + second.tip) / 2, first.length
    rough = (first.origins[0] + second.origins[0]) / 2 - feet
    if len(first.chain) >= _WITH_ANKLE:  # the tip is a toe, which is ahead of the leg
        rough += feet - (first.origins[-1] + second.origins[-1]) / 2
    rough -= left * (rough @ left)
    if np.linalg.norm(rough) < 0.3 * length:
        raise NoLegsError("Its paired limbs point sideways, as arms do.")
    up = axis_vector(hints.up) if hints.up else _squared_up(skeleton, unit(rough), left)

    bodies = list(enumerate(skeleton.bodies))
    centers = np.array([skeleton.origin(index) + body.inertia.com for index, body in bodies])
    com = np.average(centers, axis=0, weights=[body.inertia.mass for _, body in bodies]) - feet
    others = [index for index, _ in bodies if index not in first.chain + second.chain]
    is_carried = ((centers[others] - feet) @ up).min() > 0.3 * length
    is_over_feet = np.linalg.norm(np.cross(com, up)) < 0.5 * (com @ up)
    # Lying on its side, almost any pair of limbs could be under the rest.
    is_credible = up[2] > 0.7 or hints.up or len(first.chain) >= _WITH_ANKLE or not has_arms
    if not (is_carried and is_over_feet and is_credible and abs(up @ left) < 0.2):
        raise NoLegsError("No pair of its limbs is under the rest of it, as legs would be.")
    return up


def _across(pair: list[Limb]) -> Array:
    """Return the way from the second leg to the first, over the joints that both have, m."""
    return np.mean([a - b for a, b in zip(pair[0].origins, pair[1].origins, strict=False)], axis=0)


def _squared_up(skeleton: Skeleton, rough: Array, left: Array) -> Array:
    """Return the file's axis near a rough up, or else the direction that most joints agree on."""
    axis = snapped(rough, _CROUCHED)
    if np.abs(left).max() > 0.999 and np.abs(axis).max() == 1:
        return axis * np.sign(axis @ rough) + 0.0
    axes = np.array([body.joint.axis for body in skeleton.bodies if body.joint])
    axes = axes[np.abs(axes @ left) < 0.02]
    votes = np.vstack([axes, np.cross(axes, left)])
    votes = (votes * np.sign(votes @ rough)[:, None])[np.abs(votes @ rough) > np.cos(_CROUCHED)]
    return max(votes, key=lambda x: ((votes @ x > 1 - 1e-8).sum(), x @ rough), default=rough)


def up_over_named(skeleton: Skeleton, legs: list[Limb], hints: Hints) -> Array:
    """Return up for legs that the user named, however they are set."""
    try:
        if len(legs) > 2:
            return up_over_many(legs, hints, trusts_the_file=True)
        if len(legs) == 2:
            return up_over_two(skeleton, legs, hints, has_arms=False)
    except NoLegsError:
        pass
    return axis_vector(hints.up) if hints.up else UP


def _turn_on_upright_axes(legs: list[Limb], up: Array) -> bool:
    return all(abs(leg.axes[0] @ up) > 0.7 for leg in legs)


def _forward(legs: list[Limb], up: Array) -> Array:
    """Return the likeliest direction along the trunk that has the legs in pairs across it."""
    hips = np.array([leg.hip for leg in legs])
    across = (first - second for first, second in combinations(hips, 2))
    usual = np.eye(3)[0 if abs(up[0]) < 0.7 else 1]
    choices = [usual, *(np.cross(x, up) for x in across)]
    if len(legs) == 2:
        choices[0] = np.cross(_across(legs), up)
    _, extents, principal = np.linalg.svd(hips - hips.mean(axis=0))
    if len(legs) > 2 and extents[0] > _ELONGATED * extents[1]:
        choices.insert(0, principal[0])
    # Legs under the body swing at right angles to their knees' axes. Legs that splay from an
    # upright first joint do not, so then only the trunk's shape can tell.
    _, extents, principal = np.linalg.svd(np.cross([leg.axes[-1] for leg in legs], up))
    is_under = len(legs) > 2 and not _turn_on_upright_axes(legs, up)
    if is_under and extents[0] > 1 and extents[1] < 0.3 * extents[0]:
        return snapped(principal[0])
    choices = [snapped(unit(x)) for x in choices if np.linalg.norm(np.cross(x, up)) > 1e-9]
    choices.append(usual)
    return next((x for x in choices if _are_paired(legs, np.cross(up, x))), choices[0])


def _are_paired(legs: list[Limb], left: Array) -> bool:
    """Return whether the hips are their own mirror image, with at most one on the mirror."""
    hips = np.array([leg.hip for leg in legs])
    sides = (hips - hips.mean(axis=0)) @ unit(left)
    apart = np.linalg.norm(hips[:, None] - (hips - 2 * np.outer(sides, unit(left))), axis=2)
    tolerance = _MIRRORED * legs[0].length
    return bool(apart.min(axis=1).max() < tolerance and (np.abs(sides) < tolerance).sum() < 2)
