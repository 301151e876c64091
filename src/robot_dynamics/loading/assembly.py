"""From a file's links to a Robot: fuse them, find the anatomy, and stand it up."""

from dataclasses import replace

import numpy as np

from robot_dynamics.errors import ModelError
from robot_dynamics.loading.anatomy.axes import trunk_frame
from robot_dynamics.loading.anatomy.feet import find_feet, fit_sole
from robot_dynamics.loading.anatomy.hints import Axis, Hints, axis_name, axis_vector
from robot_dynamics.loading.anatomy.limbs import (
    Chain,
    NoLegsError,
    by_corner,
    leg_candidates,
    named_legs,
)
from robot_dynamics.loading.anatomy.rolling import is_upright, rolling_frame, with_treads
from robot_dynamics.loading.anatomy.stand_ins import with_stand_ins
from robot_dynamics.loading.anatomy.standing import knees_ahead, standing_joints
from robot_dynamics.loading.anatomy.wheels import find_wheels, wheel_problems
from robot_dynamics.loading.description import Description, quoted
from robot_dynamics.loading.fusing import Skeleton, fuse
from robot_dynamics.robot import LEG_NAMES, Leg, Pose, Robot, pose_fault

_ABOUT_TURN = Pose(rotation=np.diag([-1.0, -1.0, 1.0]))
_KNEES = {
    (0, 0, 0, 0): "backward",
    (1, 1, 1, 1): "forward",
    (0, 0, 1, 1): "inward",
    (1, 1, 0, 0): "outward",
}


def assemble(description: Description, hints: Hints) -> tuple[Robot, Pose]:
    """Return the Robot that a description means, and its base's frame in the file's base link."""
    skeleton = fuse(description)
    wheels = find_wheels(skeleton)
    try:
        named = [named_legs(skeleton, hints.feet)] if hints.feet else None
        *likelier, last = named or leg_candidates(skeleton, wheels)
        for chains in likelier:
            try:
                return _quadruped(description, skeleton, chains, hints)
            except NoLegsError:
                continue
        return _quadruped(description, skeleton, last, hints)
    except NoLegsError as reason:
        return _legless(description, hints, reason)


def _seen_from(frame: Pose, description: Description) -> Description:
    inverse = frame.inverse()
    links = [replace(link, pose_in_base=inverse @ link.pose_in_base) for link in description.links]
    return replace(description, links=links)


def _robot(description: Description, skeleton: Skeleton, legs: tuple[Leg, ...] = ()) -> Robot:
    return Robot(
        name=description.name,
        bodies=tuple(skeleton.bodies),
        standing_joints=np.zeros(len(skeleton.bodies) - 1),
        legs=legs,
        repairs=tuple(dict.fromkeys([*description.repairs, *skeleton.repairs])),
        gravity=description.gravity,
        tuning=description.tuning,
    )


def _legless(description: Description, hints: Hints, reason: NoLegsError) -> tuple[Robot, Pose]:
    def facing(frame: Pose) -> tuple[Robot, Pose]:
        skeleton = fuse(_seen_from(frame, description))
        wheels, robot = find_wheels(skeleton), _robot(description, skeleton)
        problems = wheel_problems(description, skeleton, wheels) + [str(reason)] * reason.is_fixable
        robot = replace(robot, wheels=wheels, problems=tuple(problems), why_no_legs=str(reason))
        if given := description.standing_joints:
            return robot.standing_at([given[name] for name in robot.joint_names]), frame
        return robot.standing_at(standing_joints(robot, hints)), frame

    def with_up(name: Axis) -> tuple[Robot, Pose]:
        up = axis_vector(name)
        forward = axis_vector(hints.forward or ("+y" if up[0] else "+x"))
        return facing(Pose(rotation=np.stack([forward, np.cross(up, forward), up], axis=1)))

    robot, frame = with_up(hints.up or ("+y" if hints.forward in ("+z", "-z") else "+z"))
    may_be_y_up = not (hints.up or hints.forward in ("+y", "-y") or is_upright(robot))
    if may_be_y_up and is_upright((turned := with_up("+y"))[0]):  # as CAD programs draw
        robot, frame = turned
    if robot.kind != "balancer":
        return robot, frame
    robot, frame = facing(rolling_frame(robot, frame, hints))
    return with_treads(replace(robot, guesses=_frame_guesses(frame, hints, "wheels"))), frame


def _frame_guesses(frame: Pose, hints: Hints, middle: str) -> tuple[str, ...]:
    guesses = []
    if not (hints.forward and hints.up):
        forward, _, up = map(axis_name, frame.rotation.T)
        guesses.append(f"Forward is the file's {forward}, and up is its {up}.")
    if frame.position.any():
        guesses.append(
            f"The file's origin is outside the trunk, so the base's is between the {middle}."
        )
    return tuple(guesses)


def _quadruped(
    description: Description, skeleton: Skeleton, chains: list[Chain], hints: Hints
) -> tuple[Robot, Pose]:
    frame = trunk_frame(skeleton, find_feet(description, skeleton, chains), hints)
    robot = _standing(_seen_from(frame, description), chains, hints)
    # A trunk has two ends. Knees that can only point one way point to the back.
    if all(knees_ahead(robot)) and not (hints.forward or hints.knees):
        frame = frame @ _ABOUT_TURN
        robot = _standing(_seen_from(frame, description), chains, hints)
    found = [list(leg.bodies) for leg in robot.legs]
    if hints.feet and found[::-1] == chains and not hints.forward:
        frame = frame @ _ABOUT_TURN
        robot = _standing(_seen_from(frame, description), chains, hints)
    elif hints.feet and found != chains:
        raise ModelError(
            f"anatomy.feet is not in the order LF, RF, LH, RH. With forward along the file's "
            f"{axis_name(frame.rotation[:, 0])}, write feet = "
            f"{quoted([hints.feet[chains.index(chain)] for chain in found])}"
        )
    if hints.standing_height and abs(robot.standing_height / hints.standing_height - 1) > 0.02:
        raise ModelError(
            f"anatomy.standing_height is {hints.standing_height} m, which the legs and their "
            f"limits do not allow. The nearest is {robot.standing_height:.3f} m."
        )

    guesses = list(_frame_guesses(frame, hints, "hips"))
    knees = _KNEES.get(tuple(knees_ahead(robot)), "different ways")  # type: ignore[arg-type]
    if not hints.knees:
        guesses.append(f"The knees point {knees}.")
    elif knees != hints.knees:
        guesses.append(f"The knees point {knees}: their limits do not allow {hints.knees}.")
    return with_stand_ins(replace(robot, guesses=(*guesses, *robot.guesses))), frame


def _standing(description: Description, chains: list[Chain], hints: Hints) -> Robot:
    """Return the quadruped, which already faces +x, in its standing pose."""
    skeleton = fuse(description)
    legs = find_feet(description, skeleton, by_corner(skeleton, chains))
    named = tuple(replace(leg, name=name) for leg, name in zip(legs, LEG_NAMES, strict=True))
    robot, guess = (
        _robot(description, skeleton, named),
        "The standing pose is derived from the legs",
    )
    if (given := description.standing_joints) and not (hints.knees or hints.standing_height):
        positions = np.array([given[name] for name in robot.joint_names])
        if not (fault := pose_fault(robot, positions)):
            return _with_soles_fitted(robot.standing_at(positions))
        guess += f", because the file's own {fault}"
    # Which part of a foot is its sole depends on the pose, and the pose on the sole.
    rough = robot.standing_at(standing_joints(robot, hints))
    robot = _with_soles_fitted(rough)
    if any((a.sole_center != b.sole_center).any() for a, b in zip(robot.legs, named, strict=True)):
        robot = robot.standing_at(standing_joints(robot, hints))
    return replace(robot, guesses=(f"{guess}.",))


def _with_soles_fitted(robot: Robot) -> Robot:
    poses, legs = robot.body_poses(robot.standing_joints), []
    for leg in robot.legs:
        body = leg.bodies[-1]
        center, radius = fit_sole(robot.bodies[body].shapes, -poses[body].rotation[2])
        foot = center if (leg.foot == leg.sole_center).all() else leg.foot
        legs.append(replace(leg, foot=foot, sole_center=center, sole_radius=radius))
    return replace(robot, legs=tuple(legs))
