"""Where a leg ends, and the ball that best stands for what it rolls on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.loading.anatomy.limbs import Chain, NoLegsError
from robot_dynamics.loading.description import Description, listing, quoted
from robot_dynamics.loading.fusing import Skeleton
from robot_dynamics.robot import Body, Leg, Pose, Shape, unit

_SHORTEST_SHANK = 0.4  # as a share of the thigh; what is nearer to the knee is not the foot
_GUESSED_SOLE = 0.1  # a foot's radius, as a share of the shank, when the file has none
_ROLL = 0.35  # rad: how far a sole rolls from upright in a step


def find_feet(description: Description, skeleton: Skeleton, chains: list[Chain]) -> list[Leg]:
    """Return a leg for each chain. One with nothing to stand on gets a shape, in the skeleton."""
    legs = [_leg(skeleton, chain) for chain in chains]
    if blind := [chain[-1] for chain, leg in zip(chains, legs, strict=True) if leg is None]:
        lines = [line for body in blind for line in _foot_lines(skeleton, body)]
        raise NoLegsError(
            f"It has four limbs, but nothing shows where they end: there is no foot link, and no "
            f"shape or mesh at the tip of {listing(skeleton.groups[i][0].name for i in blind)}. "
            f"The numbers below are guesses. {description.advice(*lines)}",
            is_fixable=True,
        )
    return [leg for leg in legs if leg is not None]


def _foot_lines(skeleton: Skeleton, index: int) -> list[str]:
    body, link = skeleton.bodies[index], skeleton.groups[index][0]
    thigh, com = _across_knee(body, body.offset), _across_knee(body, body.inertia.com)
    length = float(np.linalg.norm(thigh))
    guess = link.pose_in_base.rotation.T @ (unit(com) * length if com.any() else thigh)
    return [
        f"[link.{quoted(link.name)}]",
        f"foot = {(guess.round(3) + 0.0).tolist()}  # m: the foot's centre, in this link's frame",
        f"foot_radius = {_GUESSED_SOLE * length:.2g}",
    ]


def _across_knee(knee: Body, vector: Array) -> Array:
    """Return the part of a vector that turns with a knee."""
    assert knee.joint is not None
    axis = knee.joint.axis
    return vector - axis * (vector @ axis) if knee.joint.kind == "hinge" else vector


def _leg(skeleton: Skeleton, chain: Chain) -> Leg | None:
    index = chain[-1]
    body = skeleton.bodies[index]
    assert body.joint is not None

    def reach(point: Array) -> float:
        return float(np.linalg.norm(_across_knee(body, point)))

    shortest = _SHORTEST_SHANK * reach(body.offset) if body.joint.kind == "hinge" else 0.0
    frames = {name: at for name, at in skeleton.landmarks(index).items() if reach(at) > shortest}
    # Of several frames, such as an ankle and a toe, the outermost is the foot.
    name = max(frames, key=lambda name: reach(frames[name]), default=None)
    needed = max(shortest, 0.9 * reach(frames[name]) if name else 0)

    shapes, repair = body.shapes, None
    if reach(_tip(shapes)) <= needed:
        links = ((link, skeleton.placement(index, link)) for link in skeleton.groups[index])
        shapes += tuple(shape.placed(pose) for link, pose in links for shape in link.visuals())
        repair = f"Link {body.name!r} has no collision shape at its foot; used its visual shapes."
    if reach(_tip(shapes)) <= needed:
        if name is None:
            return None
        radius = _GUESSED_SOLE * reach(frames[name])
        shapes = (*body.shapes, Shape("sphere", (radius,), Pose(frames[name])))
        repair = (
            f"Foot {name!r} has no collision shape; gave it a ball of radius {radius:.3g} m "
            f"(to change it, set foot_radius under [link.{quoted(name)}] in a robot TOML)."
        )
    if repair:
        skeleton.repairs.append(repair)
        skeleton.bodies[index] = replace(body, shapes=shapes)

    tip = _tip(shapes)
    center, radius = fit_sole(shapes, unit(_across_knee(body, tip)))
    at_sole = [key for key, at in frames.items() if np.linalg.norm(at - center) < 0.2 * reach(tip)]
    name = max(at_sole, key=lambda name: reach(frames[name]), default=None)
    foot = (name, frames[name]) if name else (f"{body.name}_foot", center)
    return Leg("", tuple(chain), *foot, center, radius, reach(body.offset) + reach(center))


def _tip(shapes: Sequence[Shape]) -> Array:
    """Return the point of some shapes that is farthest from their body's joint."""
    points = [np.zeros(3)]
    for shape in shapes:
        directions = unit(np.vstack([shape.pose.position + 1e-9, np.eye(3), -np.eye(3)]))
        for _ in range(8):
            directions = unit(shape.support(directions))
        points.extend(shape.support(directions))
    return max(points, key=lambda point: float(point @ point))


def fit_sole(shapes: Sequence[Shape], down: Array) -> tuple[Array, float]:
    """Return the centre and radius of the ball that meets the floor as the shapes do.

    The two agree exactly when the unit vector `down` points at the floor, and nearly around that.
    """
    lowest = max(shapes, key=lambda shape: float(shape.support(down) @ down))
    if lowest.kind == "sphere":
        return lowest.pose.position, lowest.size[0]
    first = unit(np.cross(down, np.eye(3)[np.argmin(np.abs(down))]))
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)[:, None]
    ring = np.cos(angles) * first + np.sin(angles) * np.cross(down, first)
    directions = unit(np.vstack([down, down + _ROLL / 2 * ring, down + _ROLL * ring]))
    # A ball reaches centre · d + radius along a direction d.
    depths = np.max([np.sum(shape.support(directions) * directions, axis=1) for shape in shapes], 0)
    radius = np.linalg.lstsq(np.c_[directions, np.ones(len(directions))], depths)[0][3]
    radius = float(np.clip(radius, 0, 0.25 * abs(depths[0])))
    center = np.linalg.lstsq(directions, depths - radius)[0]
    return center + down * (depths[0] - radius - center @ down), radius
