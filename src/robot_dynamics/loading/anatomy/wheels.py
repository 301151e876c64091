"""Wheels: childless bodies that turn freely, side by side, about their own middle."""

import math
from dataclasses import replace

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.loading.anatomy.hints import Hints
from robot_dynamics.loading.description import Description, listing, quoted
from robot_dynamics.loading.fusing import Skeleton
from robot_dynamics.orientation import zyx_to_rotmat
from robot_dynamics.robot import Body, Pose, Shape, rim_reach, tyre, unit

_BACKLASH = 0.2  # rad; a joint with less range, on a wheel's axle, is play in its gears
TREAD = 0.05  # its half width, over its radius


def find_wheels(skeleton: Skeleton) -> tuple[int, ...]:
    """Return the wheels' indices in the bodies: none, two on one axle, or more."""
    bodies = skeleton.bodies
    parents = {body.parent for body in bodies}
    wheels = [i for i, body in enumerate(bodies) if i not in parents and is_wheel(body)]
    wheels = [i for i in wheels if abs(_axis(bodies[i])[2]) <= 0.7]
    if len(wheels) == 2:
        across = unit(skeleton.origin(wheels[0]) - skeleton.origin(wheels[1]))
        wheels = [i for i in wheels if abs(across @ _axis(bodies[i])) > 0.9]
    return tuple(wheels) if len(wheels) >= 2 else ()


def _axis(body: Body) -> Array:
    assert body.joint is not None
    return body.joint.axis


def _gyration(body: Body) -> float:
    """Return a body's radius of gyration about its joint's axis, m."""
    return math.sqrt(_axis(body) @ body.inertia.matrix @ _axis(body) / body.inertia.mass)


def is_wheel(body: Body) -> bool:
    """Return whether a body is round about a joint with no limit, or is said to be a wheel."""
    joint = body.joint
    if joint is None or joint.kind != "hinge" or joint.role != "other":
        return joint is not None and joint.role == "wheel"
    return joint.upper - joint.lower >= 1.99 * math.pi and _is_round(body)


def _is_round(body: Body) -> bool:
    """Return whether its shapes are round about its joint; or, with none, whether its mass is."""
    off_axle = np.linalg.norm(np.cross(body.inertia.com, _axis(body)))
    if not body.shapes:
        return bool(off_axle < 0.25 * _gyration(body))
    reach = rim_reach(body.shapes, _axis(body)).max(axis=0)
    return bool(reach.min() > 0.9 * reach.max() and off_axle < 0.8 * reach.max())


def limited_wheels(description: Description, skeleton: Skeleton, hints: Hints) -> list[str]:
    """Return a problem if two bodies would be a pair of wheels but for their joints' limits."""
    free = [
        replace(x, joint=x.joint and replace(x.joint, lower=-math.inf, upper=math.inf))
        for x in skeleton.bodies
    ]
    wheels = find_wheels(replace(skeleton, bodies=free))
    if len(wheels) != 2 or not all(free[i].shapes for i in wheels):
        return []
    names, lines = [skeleton.groups[i][0].name for i in wheels], []
    for name, index in zip(names, wheels, strict=True):
        lines += [f"[link.{quoted(name)}]", f"wheel_radius = {tyre(free[index])[1]:.4g}"]
    return [
        f"The links {listing(names)} look like wheels, but their joints have limits, and a wheel's "
        f"must be continuous. {description.advice(*hints.lines(), *lines)}"
    ]


def _guessed_radius(wheel: Body) -> float:
    """Return the radius of a solid disc with a wheel's mass and inertia, m."""
    return float(f"{math.sqrt(2) * _gyration(wheel):.2g}")


def give_guessed_tyres(skeleton: Skeleton, wheels: tuple[int, ...]) -> None:
    """Give each wheel that has no shape a tread, so that legs can stand on it until it is known."""
    for index in wheels:
        if not (wheel := skeleton.bodies[index]).shapes:
            axis = _axis(wheel)
            shape = tread(axis, axis * (axis @ wheel.inertia.com), _guessed_radius(wheel))
            skeleton.bodies[index] = replace(wheel, shapes=(shape,))


def tread(axis: Array, center: Array, radius: float) -> Shape:
    """Return the narrow strip of a tyre that meets the floor, about a unit axis."""
    x, y, z = axis
    rotation = zyx_to_rotmat([math.atan2(y, x), math.acos(z), 0])
    return Shape("cylinder", (radius, TREAD * radius), Pose(center, rotation))


def wheel_problems(
    description: Description, skeleton: Skeleton, wheels: tuple[int, ...], hints: Hints
) -> list[str]:
    """Return what the file leaves unsaid about its wheels, with the lines that settle it."""
    problems, lines = [], []
    if bare := {skeleton.groups[i][0].name: i for i in wheels if not skeleton.bodies[i].shapes}:
        for name, index in bare.items():
            radius = _guessed_radius(skeleton.bodies[index]) if len(wheels) > 2 else 0.05
            lines += [f"[link.{quoted(name)}]", f"wheel_radius = {radius}  # m: measure it"]
        advice = description.advice(*hints.lines(), *lines)
        problems.append(f"Nothing gives the radius of the wheels {listing(bare)}. {advice}")
    play = [
        joint.name
        for wheel in (skeleton.bodies[i] for i in wheels)
        if (joint := skeleton.bodies[wheel.parent].joint)
        and joint.upper - joint.lower < _BACKLASH
        and abs(joint.axis @ _axis(wheel)) > 0.99
    ]
    if play:
        lines = [line for name in play for line in (f"[joint.{quoted(name)}]", "fixed = true")]
        advice = description.advice(*lines)
        problems.append(f"The joints {listing(play)} look like backlash, not motors. {advice}")
    return problems
