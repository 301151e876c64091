"""Legs, feet and wheels, found from the tree and its geometry. Names play no part."""

from dataclasses import replace

import numpy as np

from robot_dynamics.orientation import Array
from robot_dynamics.robot import Body, Leg, Shape
from robot_dynamics.robot.geometry import Pose, unit
from robot_dynamics.robot.model import LEG_NAMES

_GUESSED_SOLE = 0.1  # a foot's radius, as a share of the last segment, when the file has none


def find_wheels(bodies: list[Body]) -> tuple[int, ...]:
    """Return the childless bodies whose widest shape is round about their hinge."""
    return tuple(index for index in _leaves(bodies) if _is_wheel(bodies[index]))


def find_legs(
    bodies: list[Body], landmarks: list[dict[str, Array]], repairs: list[str]
) -> tuple[Leg, ...]:
    """Return four legs ordered as LEG_NAMES, or none.

    A leg is an unbranched chain of two or more joints that does not end in a wheel. Four of equal
    length, with a hip in each corner, make a quadruped. `landmarks` holds the named frames welded
    to each body. A foot that has nothing to stand on gets a ball, in `bodies`.
    """
    chains = [_chain(bodies, leaf) for leaf in _leaves(bodies) if not _is_wheel(bodies[leaf])]
    for length in sorted({len(chain) for chain in chains if len(chain) >= 2}, reverse=True):
        corners = _by_corner(bodies, [chain for chain in chains if len(chain) == length])
        if corners is None:
            continue
        ends = [chain[-1] for chain in corners]
        if blind := [end for end in ends if _foot(bodies[end], landmarks[end]) is None]:
            repairs.append(
                f"Found four limbs, but nothing marks where {bodies[blind[0]].name!r} ends, so "
                "they are not used as legs; add a collision sphere or a fixed link at each foot."
            )
            continue
        return tuple(
            _leg(name, chain, bodies, landmarks[chain[-1]], repairs)
            for name, chain in zip(LEG_NAMES, corners, strict=True)
        )
    return ()


def _leaves(bodies: list[Body]) -> list[int]:
    parents = {body.parent for body in bodies}
    return [index for index in range(1, len(bodies)) if index not in parents]


def _chain(bodies: list[Body], leaf: int) -> list[int]:
    """Return the bodies from the last fork, or the base, down to a leaf."""
    parents = [body.parent for body in bodies]
    chain = [leaf]
    while (parent := parents[chain[0]]) > 0 and parents.count(parent) == 1:
        chain.insert(0, parent)
    return chain


def _is_wheel(body: Body) -> bool:
    if body.joint is None or body.joint.kind != "hinge" or not body.shapes:
        return False
    first = unit(np.cross(body.joint.axis, np.eye(3)[np.argmin(np.abs(body.joint.axis))]))
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)[:, None]
    radial = np.cos(angles) * first + np.sin(angles) * np.cross(body.joint.axis, first)
    reach = np.max([np.sum(shape.support(radial) * radial, axis=1) for shape in body.shapes], 0)
    return bool(reach.min() > 0.9 * reach.max())


def _origin_in_base(bodies: list[Body], index: int) -> Array:
    """Return a body's origin with all joints at zero."""
    origin = np.zeros(3)
    while index > 0:
        origin, index = origin + bodies[index].offset, bodies[index].parent
    return origin


def _by_corner(bodies: list[Body], chains: list[list[int]]) -> list[list[int]] | None:
    """Return the chains ordered as LEG_NAMES, if there is exactly one in each corner."""
    if len(chains) != 4:
        return None
    hips = np.array([_origin_in_base(bodies, chain[1]) for chain in chains])
    hips -= hips.mean(axis=0)
    names = [("L" if y > 0 else "R") + ("F" if x > 0 else "H") for x, y, _ in hips]
    return [chains[names.index(name)] for name in LEG_NAMES] if len(set(names)) == 4 else None


def _farthest_point(shape: Shape) -> Array:
    """Return the point of a shape that is farthest from the body's joint."""
    directions = unit(np.vstack([shape.pose.position + 1e-9, np.eye(3), -np.eye(3)]))
    for _ in range(8):
        points = shape.support(directions)
        directions = unit(points)
    return points[np.argmax(np.linalg.norm(points, axis=1))]


def _sole(shape: Shape) -> tuple[Array, float]:
    """Return the centre and radius of the ball that best stands for a shape's far end."""
    if shape.kind == "sphere":
        return shape.pose.position, shape.size[0]
    tip = _farthest_point(shape)
    radius = min(shape.size, default=np.inf) if shape.kind != "capsule" else shape.size[0]
    radius = min(
        radius, float(np.linalg.norm(tip)) * (_GUESSED_SOLE if shape.kind == "mesh" else 1)
    )
    # The tip of a flat end is a corner; centre the ball on the line through the shape instead.
    middle = shape.pose.apply(shape.vertices.mean(axis=0)) if shape.kind == "mesh" else None
    direction = unit(shape.pose.position if middle is None else middle)
    if not direction.any():
        direction = unit(tip)
    return direction * (shape.support(direction) @ direction - radius), radius


def _foot(
    body: Body, landmarks: dict[str, Array]
) -> tuple[str, Array, tuple[Array, float] | None] | None:
    """Return a leg's foot frame (name, point) and its sole, if any; None if nothing marks it."""
    soles = [_sole(shape) for shape in body.shapes]
    sole = max(soles, key=lambda ball: float(np.linalg.norm(ball[0])) + ball[1], default=None)
    name = max(landmarks, key=lambda key: float(np.linalg.norm(landmarks[key])), default=None)
    frame_reach = 0.0 if name is None else float(np.linalg.norm(landmarks[name]))
    if sole is not None and np.linalg.norm(sole[0]) + sole[1] > 0.9 * frame_reach:
        center, radius = sole
        near = max(2 * radius, 0.15 * float(np.linalg.norm(center)))
        distances = {key: float(np.linalg.norm(point - center)) for key, point in landmarks.items()}
        # Of several frames at the foot, such as an ankle and a toe, the outermost is the foot.
        if at_sole := [key for key in landmarks if distances[key] <= near]:
            name = max(at_sole, key=lambda key: float(np.linalg.norm(landmarks[key])))
            return name, landmarks[name], sole
        return (f"{body.name}_foot", center, sole) if np.linalg.norm(center) > radius else None
    return (name, landmarks[name], None) if name is not None and frame_reach > 0 else None


def _leg(
    name: str, chain: list[int], bodies: list[Body], landmarks: dict[str, Array], repairs: list[str]
) -> Leg:
    end = bodies[chain[-1]]
    found = _foot(end, landmarks)
    assert found is not None
    foot_name, foot, sole = found
    if sole is None:
        sole = foot, _GUESSED_SOLE * float(np.linalg.norm(foot))
        ball = Shape("sphere", (sole[1],), Pose(foot))
        bodies[chain[-1]] = replace(end, shapes=(*end.shapes, ball))
        repairs.append(
            f"Foot {foot_name!r} has no collision shape; gave it a ball of radius {sole[1]:.3g} m."
        )
    return Leg(name, tuple(chain), foot_name, foot, *sole)
