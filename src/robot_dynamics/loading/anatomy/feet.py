"""Where each leg ends, and what it stands on. The robot must already face +x, with z up."""

from dataclasses import replace

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.errors import ModelError
from robot_dynamics.loading.anatomy.hints import Hints
from robot_dynamics.loading.anatomy.limbs import Limb, NoLegsError, farthest_point
from robot_dynamics.loading.anatomy.segments import across_joint, with_segments
from robot_dynamics.loading.anatomy.soles import Outline, fit_ball, flat_outline
from robot_dynamics.loading.description import Description, listing, quoted
from robot_dynamics.loading.fusing import Skeleton
from robot_dynamics.robot import UP, Leg, Pose, Shape, leg_names, reaches, tyre, unit

_SHORTEST_SHANK = 0.4  # as a share of the thigh; what is nearer to the knee is not the foot
_GUESSED_BALL = 0.1  # a foot's radius, as a share of the shank, when the file has none
# The rest are shares of the leg's whole length.
_SHORTEST_SOLE, _NARROWEST_SOLE, _HIGHEST_ANKLE = 0.1, 0.04, 0.35
_GUESSED_SOLE, _GUESSED_ANKLE = np.array([0.14, 0.06, 0.005]), 0.08  # half extents; height


def find_legs(
    description: Description, skeleton: Skeleton, limbs: list[Limb], hints: Hints
) -> list[Leg]:
    """Return a leg for each limb. One with nothing to stand on gets a shape, in the skeleton."""
    # Among many legs, a third joint is a knee. Only a body on two needs an ankle that soon.
    least_with_ankle = 2 if len(limbs) < 3 else 4
    legs, unknown = [], []
    for index, (limb, name) in enumerate(zip(limbs, leg_names(len(limbs)), strict=True)):
        may_be_flat = hints.contact != "ball" and len(limb.chain) >= least_with_ankle
        leg = _wheel(skeleton, limb) if limb.has_wheel else None
        if not leg and (may_be_flat or hints.contact in ("line", "sole")):
            leg = _flat_foot(skeleton, limb, hints)
        needs_sole = may_be_flat and _has_ankle(limb) and not skeleton.bodies[limb.chain[-1]].shapes
        if leg := leg or (None if needs_sole else _ball_foot(skeleton, limb)):
            partner = index ^ 1 if index ^ 1 < len(limbs) else index
            legs.append(with_segments(skeleton, replace(leg, name=name, partner=partner)))
        else:
            unknown.append((limb, _sole_lines if needs_sole else _ball_lines))
    if unknown:
        lines = [line for limb, lines_for in unknown for line in lines_for(skeleton, limb)]
        links = listing(skeleton.groups[limb.chain[-1]][0].name for limb, _ in unknown)
        raise NoLegsError(
            f"It has {len(limbs)} legs, but nothing shows where they end: there is no foot link, "
            f"and no shape or mesh at the tip of {links}. The numbers below are guesses. "
            f"{description.advice(*hints.lines(), *lines)}",
            is_fixable=True,
        )
    # A trunk on upright hip axes has splayed legs, unless every knee bends along the trunk.
    knees = [skeleton.joint(1 + (leg.knee or leg.hip)) for leg in legs]
    is_splayed = len(legs) > 2 and all(abs(limb.axes[0, 2]) > 0.7 for limb in limbs)
    is_splayed &= any(abs(knee.axis[1]) < 0.9 for knee in knees)
    return [replace(leg, is_splayed=bool(is_splayed)) for leg in legs]


def _has_ankle(limb: Limb) -> bool:
    """Return whether the last joint is too near the end of the limb to be a knee."""
    return len(limb.chain) > 4 or (len(limb.chain) > 2 and limb.segments[-1] < 0.2 * limb.length)


def _leg(skeleton: Skeleton, chain: list[int], center: Array, radius: float, near: float) -> Leg:
    """Return a leg whose foot is named by the outermost frame near its contact, if there is one."""
    body, frames = skeleton.bodies[chain[-1]], skeleton.landmarks(chain[-1])
    at_sole = [name for name, at in frames.items() if np.linalg.norm(at - center) < near]
    name = max(at_sole, key=lambda x: np.linalg.norm(across_joint(body, frames[x])), default=None)
    foot = (name, frames[name]) if name else (f"{body.name}_foot", center)
    return Leg("", tuple(chain), *foot, center, radius, 0.0)


def _visual_shapes(skeleton: Skeleton, body: int) -> tuple[Shape, ...]:
    links = ((link, skeleton.placement(body, link)) for link in skeleton.groups[body])
    return tuple(shape.placed(pose) for link, pose in links for shape in link.visuals())


def _give_shapes(skeleton: Skeleton, body: int, shapes: tuple[Shape, ...], repair: str) -> None:
    skeleton.bodies[body] = replace(skeleton.bodies[body], shapes=shapes)
    skeleton.repairs.append(repair)


def _visuals_repair(name: str) -> str:
    return f"Link {name!r} has no collision shape at its foot; used its visual shapes."


def _wheel(skeleton: Skeleton, limb: Limb) -> Leg:
    wheel = skeleton.bodies[limb.chain[-1]]
    center, radius = tyre(wheel)[:2] if wheel.shapes else (np.zeros(3), 0.0)
    leg = _leg(skeleton, limb.chain, center, radius, 0)
    return replace(leg, sole_kind="wheel", sole_axis=limb.axes[-1])


def _ball_foot(skeleton: Skeleton, limb: Limb) -> Leg | None:
    index = limb.chain[-1]
    body = skeleton.bodies[index]
    assert body.joint is not None

    def reach(point: Array) -> float:
        return float(np.linalg.norm(across_joint(body, point)))

    is_knee = body.joint.kind == "hinge" and not _has_ankle(limb)
    shortest = _SHORTEST_SHANK * reach(body.offset) if is_knee else 0.0
    frames = {name: at for name, at in skeleton.landmarks(index).items() if reach(at) > shortest}
    # Of several frames, such as an ankle and a toe, the outermost is the foot.
    name = max(frames, key=lambda name: reach(frames[name]), default=None)
    needed = max(shortest, 0.9 * reach(frames[name]) if name else 0)

    def tip_of(shapes: tuple[Shape, ...]) -> Array:
        """A shape along the joint's own axis, however long, is no foot."""
        tips = [farthest_point(shapes), *(farthest_point((shape,)) for shape in shapes)]
        return tips[0] if reach(tips[0]) > needed else max(tips, key=reach)

    shapes, repair = body.shapes, None
    if reach(tip_of(shapes)) <= needed:
        shapes, repair = shapes + _visual_shapes(skeleton, index), _visuals_repair(body.name)
    if reach(tip_of(shapes)) <= needed:
        if name is None:
            return None
        radius = _GUESSED_BALL * reach(frames[name])
        shapes = (*body.shapes, Shape("sphere", (radius,), Pose(frames[name])))
        repair = (
            f"Foot {name!r} has no collision shape; gave it a ball of radius {radius:.3g} m "
            f"(to change it, set foot_radius under [link.{quoted(name)}] in a robot TOML)."
        )
    if repair:
        _give_shapes(skeleton, index, shapes, repair)
    tip = tip_of(shapes)
    down = unit(across_joint(body, tip)) if is_knee or body.joint.kind == "slide" else -UP
    return _leg(skeleton, limb.chain, *fit_ball(shapes, down), 0.2 * reach(tip))


def _flat_foot(skeleton: Skeleton, limb: Limb, hints: Hints) -> Leg | None:
    """Return the leg if it stands on a line or a sole. Toes beyond the foot are no part of it."""
    chain, is_stated = list(limb.chain), hints.contact is not None
    while len(chain) > 4 and _is_toe(skeleton, chain[-1], limb.length):
        chain.pop()
    body = skeleton.bodies[chain[-1]]
    shapes, repair = body.shapes, None
    if not shapes and (_has_ankle(limb) or is_stated):
        shapes, repair = _stand_in_sole(skeleton, chain[-1], limb.length)
    if not shapes:
        return None
    outline = flat_outline(shapes)
    (length, width), ankle = outline.size, outline.radius - outline.center @ outline.up
    # A shank that is level at zero angles also has a long underside.
    above = np.linalg.norm(skeleton.origin(chain[-1]) - limb.origins[0])
    is_foot = _has_ankle(limb) or width > 0.4 * length or length < 0.7 * above
    is_flat = length > _SHORTEST_SOLE * limb.length and ankle < _HIGHEST_ANKLE * limb.length
    if is_stated and min(outline.size[: 1 + (hints.contact == "sole")]) < 0.01 * limb.length:
        raise ModelError(
            f"anatomy.contact is {hints.contact!r}, but the underside of link {body.name!r} is "
            f"only {length:.3f} by {width:.3f} m. Give its corners as `sole` under "
            f"[link.{quoted(body.name)}]."
        )
    if not (is_stated or (is_foot and is_flat)):
        return None
    if repair:
        _give_shapes(skeleton, chain[-1], shapes, repair)
    is_line = hints.contact == "line" if is_stated else width < _NARROWEST_SOLE * limb.length
    return _standing_on(skeleton, chain, outline.narrowed() if is_line else outline)


def _standing_on(skeleton: Skeleton, chain: list[int], outline: Outline) -> Leg:
    center, corners = outline.center, outline.corners - outline.center
    leg = _leg(skeleton, chain, center, outline.radius, 0.2 * outline.size[0])
    kind = "sole" if len(corners) > 2 else "line"
    return replace(leg, foot=center, sole_kind=kind, sole_corners=corners, sole_axis=outline.up)  # type: ignore[arg-type]


def _is_toe(skeleton: Skeleton, body: int, leg_length: float) -> bool:
    """Return whether a body's parent reaches the floor as well as it does."""
    depths = [
        max(reaches(shape, -UP[None])[0] for shape in shapes) - skeleton.origin(index)[2]
        for index in (body, skeleton.bodies[body].parent)
        if (shapes := skeleton.bodies[index].shapes)
    ]
    return len(depths) == 2 and depths[1] > depths[0] - 0.01 * leg_length


def _stand_in_sole(skeleton: Skeleton, body: int, length: float) -> tuple[tuple[Shape, ...], str]:
    """Return shapes for a bare foot, from its looks or from a frame under it, and the repair."""
    name, frames = skeleton.bodies[body].name, skeleton.landmarks(body).values()
    if shapes := _visual_shapes(skeleton, body):
        return shapes, _visuals_repair(name)
    lowest = min(frames, key=lambda at: at[2], default=np.zeros(3))
    if lowest[2] > -0.03 * length:
        return (), ""
    half = (_GUESSED_SOLE * length).round(4)
    return (Shape("box", tuple(half.tolist()), Pose(lowest + half[2] * UP)),), (
        f"Foot {name!r} has no collision shape; gave it a sole of {2 * half[0]:.3f} by "
        f"{2 * half[1]:.3f} m (to change it, set sole under [link.{quoted(name)}] in a robot TOML)."
    )


def _in_link(skeleton: Skeleton, body: int, points: Array) -> tuple[str, str]:
    """Return the heading of a body's table in a robot TOML, and points in that link's frame."""
    link = skeleton.groups[body][0]
    spelt = ((points @ link.pose_in_base.rotation).round(4) + 0.0).tolist()
    return f"[link.{quoted(link.name)}]", str(spelt)


def _ball_lines(skeleton: Skeleton, limb: Limb) -> list[str]:
    body = skeleton.bodies[limb.chain[-1]]
    thigh, com = across_joint(body, body.offset), across_joint(body, body.inertia.com)
    length = float(np.linalg.norm(thigh)) or limb.length / 2
    table, foot = _in_link(skeleton, limb.chain[-1], unit(com) * length if com.any() else thigh)
    return [
        table,
        f"foot = {foot}  # m: the foot's centre, in this link's frame",
        f"foot_radius = {_GUESSED_BALL * length:.2g}",
    ]


def _sole_lines(skeleton: Skeleton, limb: Limb) -> list[str]:
    square = np.array([(1, 1, 0), (-1, 1, 0), (-1, -1, 0), (1, -1, 0)])
    corners = (square * _GUESSED_SOLE - _GUESSED_ANKLE * UP) * limb.length
    table, sole = _in_link(skeleton, limb.chain[-1], corners)
    return [table, f"sole = {sole}  # m: its corners, in this link's frame"]
