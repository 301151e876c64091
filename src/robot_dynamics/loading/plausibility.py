"""One check of a loaded robot, whatever its body or source: can its figures be true?

What is in doubt is never changed. It goes into `Robot.problems`, with lines that would settle it.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from robot_dynamics.errors import ModelError
from robot_dynamics.loading.description import (
    Description,
    Doubt,
    joint_lines,
    listing,
    quoted,
)
from robot_dynamics.loading.problems import balancer_problems, pose_problems
from robot_dynamics.robot import (
    UP,
    WHOLE_TURN,
    Axle,
    Robot,
    floor_lean,
    foot_jacobian,
    lowest_points,
)

# kg per cubed metre of leg length. Real robots have 19 to 700.
_LIGHTEST, _USUAL, _HEAVIEST = 4.0, 200.0, 20_000.0
_SMALLEST = 0.04  # m
_LENGTHS = (0.001, 0.01, 0.0254, 0.1, 10, 100, 1000)
_SLOWEST, _SLOWEST_FOR_SIZE = 1.3, 0.13  # rad/s, and √(g / L); real legs have 0.8 to 6 √(g / L)
_MOST_FRICTION, _MOST_LOSS = 0.3, 0.9  # of a torque limit: at rest, and at the speed of a step
_UNLIKE, _HEAVY_LIMB = 5.0, 0.04  # times its partner's mass, for a link with this share of all
_UNLIKE_LENGTH = 0.15  # of a leg's length
_DEGREES = 4 * math.pi + 0.01, 360.0  # limits between these are likelier degrees than radians
_LEAST_LEAN, _BELOW_FEET = 0.1, 0.05  # rad, and of a leg's length


def with_problems(robot: Robot, description: Description) -> Robot:
    """Return the robot with all that only its owner can settle."""
    confirmed = description.confirmed
    units = [x for x in _size_against_mass(robot) if x.key not in confirmed]
    checks = (_unlike_masses, _unlike_lengths, _weak_motors, _slow_motors, _losses, _props) * (
        not units
    )
    doubts = chain(
        description.doubts, _degrees(robot, description), units, *(x(robot) for x in checks)
    )
    kept = [doubt for doubt in doubts if doubt.key not in confirmed]
    rest = (
        balancer_problems(robot) if robot.balances else pose_problems(robot) if robot.legs else []
    )
    return replace(
        robot,
        problems=(*robot.problems, *map(description.query, kept), *rest * (not units)),
        doubtful_wiring=tuple(description.query(x) for x in kept if x.stops_export),
    )


def _size(robot: Robot) -> float:
    """Return a leg's length, or for a balancer its height or track; zero for any other body."""
    if robot.legs:
        return robot.leg_length
    if not robot.balances:
        return 0.0
    poses = robot.body_poses(robot.standing_joints)
    centers = [x.apply(body.inertia.com) for x, body in zip(poses, robot.bodies, strict=True)]
    return float(np.linalg.norm(np.ptp(centers, axis=0)))


def _size_against_mass(robot: Robot) -> Iterator[Doubt]:
    if not (size := _size(robot)) or _LIGHTEST <= robot.mass / size**3 <= _HEAVIEST:
        return
    lines: tuple[str, ...]
    heaviest = max(robot.bodies, key=lambda body: body.inertia.mass)
    is_heavy, share = robot.mass / size**3 > _HEAVIEST, heaviest.inertia.mass / robot.mass
    if is_heavy and size > _SMALLEST and share > 0.95 and robot.legs:
        text = f"Link {heaviest.name!r} has a mass of {heaviest.inertia.mass:.0f} kg, nearly all."
        lines = (
            f"[link.{quoted(heaviest.name)}]",
            f"mass = {heaviest.inertia.mass / 1000:.4g}  # if it is grams",
        )
        yield Doubt("size", f"{text} That cannot be in kilograms.", lines)
    elif is_heavy and size > _SMALLEST:
        text = f"At {robot.mass:.0f} kg, its masses cannot be in kilograms."
        yield Doubt("size", text, ("[units]", "mass = 0.001  # if they are grams"))
    else:
        factor = min(_LENGTHS, key=lambda x: abs(math.log(robot.mass / (x * size) ** 3 / _USUAL)))
        gyration = math.sqrt(np.trace(heaviest.inertia.matrix) / heaviest.inertia.mass) / size
        fits_already = abs(math.log(gyration / factor / 0.4)) < abs(math.log(gyration / 0.4))
        lines = (
            "[units]",
            f"length = {factor}",
            *["inertia = 1  # they suit that size"] * fits_already,
        )
        what = f"on legs of {size:.3g} m" if robot.legs else f"at a size of {size:.3g} m"
        yield Doubt("size", f"A mass of {robot.mass:.3g} kg {what} is unlike any robot's.", lines)


def _degrees(robot: Robot, description: Description) -> Iterator[Doubt]:
    limits, offsets = {}, {}
    for index, joint in enumerate(robot.joints):
        if joint.kind != "hinge":
            continue
        ends = {"lower": joint.lower, "upper": joint.upper}
        wide = [key for key, x in ends.items() if _DEGREES[0] < abs(x) <= _DEGREES[1]]
        if wide and index + 1 not in robot.wheels:
            # A limit that the user typed says nothing about the unit of the file's other one.
            own = [key for key in ends if (joint.name, key) in description.stated]
            keys = (own or ends) if set(wide) <= set(own or ends) else wide
            limits[joint.name] = {k: math.radians(ends[k]) for k in keys if math.isfinite(ends[k])}
        if abs(joint.offset) > WHOLE_TURN:
            offsets[joint.name] = {"offset": math.radians(joint.offset)}
    if limits:
        is_stated = any(
            (name, key) in description.stated for name in limits for key in limits[name]
        )
        text = f"The limits of {listing(limits)} look like degrees, and must be radians."
        yield Doubt("limits", text, joint_lines(limits), is_stated)
    if offsets:
        text = f"The offset of {listing(offsets)} looks like degrees, and must be radians."
        yield Doubt("offsets", text, joint_lines(offsets), stops_export=True)


def _unlike_masses(robot: Robot) -> Iterator[Doubt]:
    for leg in robot.legs:
        for own, other in zip(leg.bodies, robot.legs[leg.partner or 0].bodies, strict=False):
            body, usual = robot.bodies[own], robot.bodies[other].inertia.mass
            if (mass := body.inertia.mass) > max(_UNLIKE * usual, _HEAVY_LIMB * robot.mass):
                yield Doubt(
                    f"{body.name}.mass",
                    f"Link {body.name!r}, with what is welded to it, has a mass of {mass:.3g} kg, "
                    f"and its partner on the other side {usual:.3g} kg. Check their masses.",
                )


def _unlike_lengths(robot: Robot) -> Iterator[Doubt]:
    for leg in robot.legs:
        for own, other in zip(
            leg.bodies[1:], robot.legs[leg.partner or 0].bodies[1:], strict=False
        ):
            length, usual = (np.linalg.norm(robot.bodies[i].offset) for i in (own, other))
            if length - usual > _UNLIKE_LENGTH * robot.leg_length:
                name = robot.bodies[own].name
                yield Doubt(
                    f"{name}.origin",
                    f"Link {name!r} is {length:.3g} m from its parent, and its partner on the "
                    f"other side {usual:.3g} m. Check their joints' origins.",
                )


def _weak_motors(robot: Robot) -> Iterator[Doubt]:
    """Doubt a motor that could not carry its share while half the feet are lifted."""
    if robot.balances or not robot.legs:
        return
    poses = robot.body_poses(robot.standing_joints)
    load = robot.weight / (len(robot.legs) - len(robot.feet) // 2)
    needs = {
        robot.joints[index].name: need
        for leg in robot.legs
        for index, lever in zip(leg.joints, foot_jacobian(robot, leg, poses)[2], strict=True)
        if (need := abs(lever) * load) > robot.joints[index].torque_limit
    }
    if needs and (servo := robot.drives.servo):
        yield Doubt(
            "torques",
            f"The servos stall at {servo.stall_torque:.3g} N m, and walking takes up to "
            f"{max(needs.values()):.3g} N m at {listing(needs)}. Check the robot's mass of "
            f"{robot.mass:.3g} kg, or use stronger servos.",
        )
    elif needs:
        yield Doubt(
            "torques",
            f"The torque limits of {listing(needs)} are too low to walk, which takes up to "
            f"{max(needs.values()):.3g} N m. They may be placeholders.",
            joint_lines(
                {name: {"torque_limit": 2 * x} for name, x in needs.items()}, "the real limit"
            ),
        )


def _rates(robot: Robot) -> dict[int, float]:
    """Return the speed that each joint of a leg or a wheel needs for an easy pace, rad/s."""
    if not (size := _size(robot)):
        return {}
    pace = math.sqrt(robot.gravity / size)
    joints = [j for leg in robot.legs for j in leg.joints] + [wheel - 1 for wheel in robot.wheels]
    return {j: pace for j in joints if robot.joints[j].kind == "hinge"}


def _slow_motors(robot: Robot) -> Iterator[Doubt]:
    slow = {
        robot.joints[j]: rate
        for j, rate in _rates(robot).items()
        if robot.joints[j].speed_limit < max(_SLOWEST, _SLOWEST_FOR_SIZE * rate)
    }
    if slow and (servo := robot.drives.servo):
        yield Doubt(
            "speeds",
            f"The servos' no_load_speed, {servo.no_load_speed:.3g} rad/s, is too slow to walk. A "
            "datasheet's t seconds for 60 degrees are 1.05 / t rad/s.",
        )
    elif slow:
        yield Doubt(
            "speeds",
            f"The speed limit of {listing(x.name for x in slow)}, "
            f"{min(x.speed_limit for x in slow):.3g} rad/s, is too slow to "
            f"{'balance' if robot.balances else 'walk'}. It may be a placeholder.",
            joint_lines(
                {x.name: {"speed_limit": 3 * rate} for x, rate in slow.items()}, "the real limit"
            ),
        )


def _losses(robot: Robot) -> Iterator[Doubt]:
    changes = {}
    for index, rate in _rates(robot).items():
        joint = robot.joints[index]
        losses = {"friction": joint.friction, "damping": joint.damping * rate}
        most = joint.torque_limit
        if joint.friction > _MOST_FRICTION * most or sum(losses.values()) > _MOST_LOSS * most:
            usual = {"friction": 0.01 * most, "damping": 0.03 * most / rate}
            changes[joint.name] = {key: usual[key] for key, x in losses.items() if x > 0.1 * most}
    if changes:
        what = " and ".join(dict.fromkeys(key for keys in changes.values() for key in keys))
        text = f"The {what} of {listing(changes)} would take much or all of the motor's torque."
        yield Doubt("friction", text, joint_lines(changes, "a usual figure"))


def _props(robot: Robot) -> Iterator[Doubt]:
    """Doubt a shape that meets the floor before the feet do, or before a balancer can lean."""
    if robot.feet:
        poses = robot.body_poses(robot.standing_joints)
        feet = lowest_points(robot, poses)[:, 2].min()
        for body, pose in zip(robot.bodies, poses, strict=True):
            lowest = min((x.placed(pose).support(-UP)[2] for x in body.shapes), default=math.inf)
            if lowest < feet - _BELOW_FEET * robot.leg_length:
                yield Doubt(
                    "props",
                    f"A collision shape of link {body.name!r} reaches {feet - lowest:.3g} m below "
                    "the feet, so the robot stands on that. Check it, or leave it out.",
                    (f"[link.{quoted(body.name)}]", "collides = false"),
                )
    try:
        lean, index = floor_lean(robot, Axle.of(robot)) if robot.balances else (math.inf, 0)
    except ModelError:  # `balancer_problems` has it
        return
    if lean < _LEAST_LEAN:
        name = robot.bodies[index].name
        yield Doubt(
            "props",
            f"Link {name!r} meets the floor at a lean of {lean:.3f} rad, so the robot has no room "
            "to balance. Check its collision shapes, or leave them out.",
            (f"[link.{quoted(name)}]", "collides = false"),
        )
