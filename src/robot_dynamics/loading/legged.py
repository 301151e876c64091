"""A robot on its legs: turned to face +x, and standing."""

from dataclasses import replace

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.errors import ModelError
from robot_dynamics.loading.anatomy.axes import frame_guesses, trunk_frame
from robot_dynamics.loading.anatomy.feet import find_legs
from robot_dynamics.loading.anatomy.hints import Hints, axis_name
from robot_dynamics.loading.anatomy.limbs import Chain, Limb, in_order
from robot_dynamics.loading.anatomy.roles import hanging_arms
from robot_dynamics.loading.anatomy.rolling import with_treads
from robot_dynamics.loading.anatomy.soles import fit_ball
from robot_dynamics.loading.anatomy.stand_ins import with_stand_ins
from robot_dynamics.loading.anatomy.standing import knees_ahead, neutral_joints, standing_joints
from robot_dynamics.loading.anatomy.wheels import give_guessed_tyres, wheel_problems
from robot_dynamics.loading.description import Description, quoted
from robot_dynamics.loading.footless import at_rest
from robot_dynamics.loading.fusing import Skeleton, fuse
from robot_dynamics.loading.problems import stiff_legs
from robot_dynamics.robot import Pose, Robot, pose_fault

_ABOUT_TURN = Pose(rotation=np.diag([-1.0, -1.0, 1.0]))
_LEAST_TOE = 0.015  # of a leg's length, by which the middle of a sole is ahead of its ankle


def on_legs(
    description: Description, skeleton: Skeleton, limbs: list[Limb], up: Array, hints: Hints
) -> tuple[Robot, Pose]:
    """Return the robot that stands on some limbs, and its base's frame in the file's base link."""
    frame, chains = trunk_frame(skeleton, limbs, up, hints), [limb.chain for limb in limbs]
    robot = standing_on(description.seen_from(frame), chains, hints)
    found = [leg.bodies[0] for leg in robot.legs]
    named = [chain[0] for chain in chains] if hints.feet and len(chains) > 1 else None
    # A trunk has two ends. The order of named feet says which is the front, or else the legs do.
    is_reversed = found[::-1] == named if named else not hints.knees and _faces_back(robot, frame)
    if is_reversed and not hints.forward:
        frame = frame @ _ABOUT_TURN
        robot = standing_on(description.seen_from(frame), chains, hints)
    if hints.feet and named and (found := [leg.bodies[0] for leg in robot.legs]) != named:
        raise ModelError(
            f"anatomy.feet is not in the order {', '.join(leg.name for leg in robot.legs)}. With "
            f"forward along the file's {axis_name(frame.rotation[:, 0])}, write feet = "
            f"{quoted([hints.feet[named.index(hip)] for hip in found])}"
        )
    if hints.standing_height and abs(robot.standing_height / hints.standing_height - 1) > 0.02:
        raise ModelError(
            f"anatomy.standing_height is {hints.standing_height} m, which the legs and their "
            f"limits do not allow. The nearest is {robot.standing_height:.3f} m."
        )
    guesses = (*frame_guesses(frame, hints, "hips"), *_knee_guesses(robot, hints), *robot.guesses)
    return with_stand_ins(replace(robot, guesses=guesses)), frame


def _faces_back(robot: Robot, frame: Pose) -> bool:
    """Return whether toes, or knees that can bend only one way, say that +x is the back."""
    leg, ahead = robot.legs[0], knees_ahead(robot)
    is_usual = np.allclose(frame.rotation, np.eye(3))  # x forward and z up, as most files are
    if leg.is_splayed or not ahead:
        return False
    if leg.contact.is_flat:
        toe = leg.contact.center[0] / leg.length
        return toe < 0 if abs(toe) > _LEAST_TOE else not any(ahead) and not is_usual
    # Two legs on balls are built with knees either way, so a usual file is believed.
    return all(ahead) and (len(ahead) > 2 or not is_usual)


def _knee_guesses(robot: Robot, hints: Hints) -> list[str]:
    if robot.legs[0].is_splayed:
        return ["The legs splay out."]
    if not (ahead := knees_ahead(robot)):
        return []
    front = [index < 2 < len(ahead) for index in range(len(ahead))]
    ways = {"backward": not any(ahead), "forward": all(ahead), "outward": ahead == front}
    ways["inward"] = ahead == [not x for x in front]
    knees = next((way for way, holds in ways.items() if holds), "different ways")
    if not hints.knees:
        return [f"The knees point {knees}."]
    refusal = f"The knees point {knees}: their limits do not allow {hints.knees}."
    return [] if ways[hints.knees] else [refusal]


def standing_on(description: Description, chains: list[Chain], hints: Hints) -> Robot:
    """Return the robot, which already faces +x, in its standing pose."""
    skeleton = fuse(description)
    limbs = in_order([Limb(skeleton, chain) for chain in chains])
    wheels = tuple(sorted(limb.chain[-1] for limb in limbs if limb.has_wheel))
    problems = wheel_problems(description, skeleton, wheels, hints)
    give_guessed_tyres(skeleton, wheels)
    legs = find_legs(description, skeleton, limbs, hints)
    robot = replace(skeleton.robot(description), legs=tuple(legs), wheels=wheels)
    robot = with_treads(replace(robot, problems=tuple(problems)))
    guess = "The standing pose is derived from the legs"
    if (given := description.standing_joints) and not (hints.knees or hints.standing_height):
        own = robot.standing_at([given[name] for name in robot.joint_names])
        fault = pose_fault(own, own.standing_joints)
        if not fault and len(legs) < 3 and stiff_legs(own):  # as humanoids' files often have it
            fault = "has straight knees"
        if not fault:
            return _with_balls_fitted(own)
        guess += f", because the file's own {fault}"
    robot = robot.standing_at(neutral_joints(robot))
    robot = robot.standing_at(at_rest(robot, description, hanging_arms(robot)))
    # Which part of a foot is its ball depends on the pose, and the pose on the ball.
    robot = _with_balls_fitted(robot.standing_at(standing_joints(robot, hints)))
    if any((a.sole_center != b.sole_center).any() for a, b in zip(robot.legs, legs, strict=True)):
        robot = robot.standing_at(standing_joints(robot, hints))
    return replace(robot, guesses=(f"{guess}.",))


def _with_balls_fitted(robot: Robot) -> Robot:
    poses, legs = robot.body_poses(robot.standing_joints), []
    for leg in robot.legs:
        if leg.contact.kind == "ball":
            body = leg.contact.body
            center, radius = fit_ball(robot.bodies[body].shapes, -poses[body].rotation[2])
            foot = center if (leg.foot == leg.sole_center).all() else leg.foot
            leg = replace(leg, foot=foot, sole_center=center, sole_radius=radius)
        legs.append(leg)
    return replace(robot, legs=tuple(legs))
