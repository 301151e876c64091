"""What each joint is for, and a pose of rest for arms."""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.loading.anatomy.limbs import Chain, branches, limb_chains
from robot_dynamics.loading.anatomy.segments import are_parallel
from robot_dynamics.robot import Leg, Robot, Role, unit

_SHORTEST_ARM = 0.3  # of a leg's length
_SPREAD = 0.2  # rad, of a hanging arm from the trunk, which it must clear
_ELBOW = 0.6  # rad: the most that a forearm at rest points forward
_LIMIT_MARGIN = 0.1  # rad


def with_roles(robot: Robot, stated: Collection[tuple[str, str]]) -> Robot:
    """Return the robot with each joint's `role` and `is_pitching`, but for those `stated`."""
    roles: dict[int, Role] = dict.fromkeys((wheel - 1 for wheel in robot.wheels), "wheel")
    pitching = [joint.kind == "hinge" and abs(joint.axis[1]) > 0.7 for joint in robot.joints]
    arms = find_arms(robot)
    for chain in (*(leg.bodies for leg in robot.legs), *arms):
        roles |= dict.fromkeys(robot.supporting_joints(robot.bodies[chain[0]].parent), "spine")
    roles |= {body - 1: "arm" for arm in arms for body in arm}
    for leg in robot.legs:
        for index in leg.joints:
            roles.setdefault(index, _role_in_leg(leg, index))
            if leg.is_splayed:
                pitching[index] = are_parallel(robot.joints[index], robot.joints[leg.knee or 0])
    return robot.with_joints(
        replace(
            joint,
            role=joint.role if (joint.name, "role") in stated else roles.get(index, "other"),
            is_pitching=joint.is_pitching
            if (joint.name, "is_pitching") in stated
            else bool(pitching[index]),
        )
        for index, joint in enumerate(robot.joints)
    )


def _role_in_leg(leg: Leg, joint: int) -> Role:
    if joint == leg.knee:
        return "knee"
    return "ankle" if joint > (leg.joints[-2] if leg.knee is None else leg.knee) else "hip"


def find_arms(robot: Robot) -> list[Chain]:
    """Return the long chains that are no legs, each up to its hand's fingers.

    Between two legs, a chain on the middle of the trunk is a neck or a waist.
    """
    if not robot.legs:
        return []
    poses, reach = robot.body_poses(0 * robot.standing_joints), branches(robot.bodies)[1]
    in_legs, arms = {body for leg in robot.legs for body in leg.bodies}, []
    middle = np.mean([poses[leg.bodies[0]].position[1] for leg in robot.legs])
    for chain in (x for x in limb_chains(robot.bodies) if not in_legs.intersection(x)):
        aside = max(abs(poses[body].position[1] - middle) for body in chain[:2])
        is_limb = (
            len(chain) > 1
            if aside > 0.05 * robot.leg_length
            else min(len(chain), len(robot.legs)) > 2
        )
        if is_limb and reach[chain[0]] > _SHORTEST_ARM * robot.leg_length:
            arms.append(chain)
    return arms


def hanging_arms(robot: Robot) -> Array:
    """Return the robot's pose with a biped's upper arms hanging, a little away from its trunk."""
    positions = robot.standing_joints.copy()
    for arm in find_arms(robot) if len(robot.legs) == 2 else ():
        for across in (1, 0):  # down from the front, then down from the side
            poses = robot.body_poses(positions)
            points = [poses[body].position for body in arm]
            points.append(poses[arm[-1]].apply(2 * robot.bodies[arm[-1]].inertia.com))
            axes = [poses[body].rotation[across] @ robot.joints[body - 1].axis for body in arm[:3]]
            is_aside = np.abs(points[: len(axes)])[:, 1] > 0.05 * robot.leg_length  # no collarbone
            place = int(np.argmax((np.abs(axes) > 0.7) * (1 + is_aside)))
            spans = np.array(points[place:]) - points[place]
            lengths = np.linalg.norm(spans, axis=1)
            x, y, z = unit(spans[np.argmax(lengths >= 0.45 * lengths.max())])  # to the elbow
            wanted = math.copysign(_SPREAD, points[0][1])
            turn = math.atan2(x, -z) * (abs(x) > 0.7) if across else wanted - math.atan2(y, -z)
            joint = robot.joints[index := arm[place] - 1]
            if abs(axes[place]) > 0.7 and joint.kind == "hinge":
                margin = min(_LIMIT_MARGIN, (joint.upper - joint.lower) / 4)
                angle = positions[index] + turn * np.sign(axes[place])
                angle = np.clip(angle, joint.lower + margin, joint.upper - margin)
                positions[index] = round(angle, 3) if turn else positions[index]
        positions = _with_forearm_lowered(robot, arm, positions)
    return positions


def _with_forearm_lowered(robot: Robot, arm: Chain, positions: Array) -> Array:
    """Return the pose with a forearm that is held out in front let down, to a slight bend."""
    poses, lowered = robot.body_poses(positions), positions.copy()
    hand = poses[arm[-1]].apply(2 * robot.bodies[arm[-1]].inertia.com)
    for body in arm[2:]:
        joint, (x, _, z) = robot.joints[body - 1], hand - poses[body].position
        if abs(axis := poses[body].rotation[1] @ joint.axis) > 0.7:  # the elbow
            if (bend := math.atan2(x, -z)) > _ELBOW:
                angle = positions[body - 1] + np.sign(axis) * (bend - _ELBOW)
                lowered[body - 1] = round(np.clip(angle, joint.lower, joint.upper), 3)
            break
    return lowered
