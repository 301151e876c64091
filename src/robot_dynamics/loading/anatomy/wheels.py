"""Wheels: childless bodies that turn freely, side by side, about their own middle."""

import math

import numpy as np

from robot_dynamics.loading.description import Description, listing, quoted
from robot_dynamics.loading.fusing import Skeleton
from robot_dynamics.robot import Body, rim_reach, unit

_BACKLASH = 0.2  # rad; a joint with less range, on a wheel's axle, is play in its gears


def find_wheels(skeleton: Skeleton) -> tuple[int, ...]:
    """Return the wheels' indices in the bodies: none, two on one axle, or more."""
    bodies = skeleton.bodies
    parents = {body.parent for body in bodies}
    wheels = [i for i, body in enumerate(bodies) if i not in parents and _could_roll(body)]
    if len(wheels) == 2:
        across = unit(skeleton.origin(wheels[0]) - skeleton.origin(wheels[1]))
        wheels = [i for i in wheels if abs(across @ _axis(bodies[i])) > 0.9]
    return tuple(wheels) if len(wheels) >= 2 else ()


def _axis(body: Body) -> np.ndarray:
    assert body.joint is not None
    return body.joint.axis


def _could_roll(body: Body) -> bool:
    joint = body.joint
    if joint is None or joint.kind != "hinge" or joint.upper - joint.lower < 1.99 * math.pi:
        return False
    gyration = math.sqrt(joint.axis @ body.inertia.matrix @ joint.axis / body.inertia.mass)
    is_balanced = np.linalg.norm(np.cross(body.inertia.com, joint.axis)) < 0.25 * gyration
    if not is_balanced or abs(joint.axis[2]) > 0.7:
        return False
    if not body.shapes:
        return True
    reach = rim_reach(body.shapes, joint.axis).max(axis=0)
    return bool(reach.min() > 0.9 * reach.max())


def wheel_problems(
    description: Description, skeleton: Skeleton, wheels: tuple[int, ...]
) -> list[str]:
    """Return what the file leaves unsaid about its wheels, with the lines that settle it."""
    problems, lines = [], []
    if bare := [skeleton.groups[i][0].name for i in wheels if not skeleton.bodies[i].shapes]:
        for name in bare:
            lines += [f"[link.{quoted(name)}]", "wheel_radius = 0.05  # m: measure it"]
        advice = description.advice(*lines)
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
