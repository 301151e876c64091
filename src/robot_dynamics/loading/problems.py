"""Reasons why a robot, as it was read, would not walk or balance. Its owner must settle them."""

from dataclasses import replace

import numpy as np

from robot_dynamics.errors import ModelError
from robot_dynamics.loading.description import Description, listing, quoted
from robot_dynamics.robot import Axle, Robot, below_the_axle, foot_jacobian, pose_fault

_HEAVIEST = 20_000  # kg per cubed metre of leg length; real robots have 50 to 700
_STIFFEST = 0.03  # of a leg's length per radian: the least that a foot must move in any direction


def with_problems(robot: Robot, description: Description) -> Robot:
    """Return the robot with what is wrong with its mass, its pose or its motors listed."""
    if robot.balances:
        return replace(robot, problems=(*robot.problems, *_balancer_problems(robot)))
    if not robot.legs:
        return robot
    if robot.mass > _HEAVIEST * robot.leg_length**3:
        advice = description.advice("[units]", "mass = 0.001  # if they are grams")
        found = [f"At {robot.mass:.0f} kg, its masses cannot be in kilograms. {advice}"]
    else:
        found = [*_pose_problems(robot), *_weakness(robot, description)]
    return replace(robot, problems=(*robot.problems, *found))


def _balancer_problems(robot: Robot) -> list[str]:
    try:
        height = Axle.of(robot).body.com[2]
    except ModelError as error:
        return [str(error)] * (str(error) not in robot.problems)
    advice = "Check the inertial origins, or which way is up in [anatomy] of a robot TOML."
    return [f"The file {below_the_axle(height)} {advice}"] * bool(height <= 1e-6)


def stiff_legs(robot: Robot) -> list[str]:
    """Return the standing legs whose hip and knee cannot move the foot in every direction."""
    poses, stiff = robot.body_poses(robot.standing_joints), []
    for leg in (leg for leg in robot.legs if leg.knee is not None):
        # Over a flat foot the ankle is taken up with keeping it level.
        joints = [leg.contact.kind == "ball" or j <= (leg.knee or 0) for j in leg.joints]
        gains = np.linalg.svd(foot_jacobian(robot, leg, poses)[:3, joints], compute_uv=False)
        if gains[-1] < _STIFFEST * leg.length:
            stiff.append(leg.name)
    return stiff


def _pose_problems(robot: Robot) -> list[str]:
    if fault := pose_fault(robot, robot.standing_joints):
        return [f"The standing pose {fault}. Check each leg's limits and `standing` angles."]
    if not (stuck := stiff_legs(robot)):
        return []
    return [
        f"Standing, the legs {listing(stuck)} cannot move their feet in every direction: a knee is "
        "straight, or a foot is on a joint's axis. Check the joints' limits and axes, or set "
        "`standing` angles in a robot TOML."
    ]


def _weakness(robot: Robot, description: Description) -> list[str]:
    """Return a problem if some motor could not carry its share while half the feet are lifted."""
    poses = robot.body_poses(robot.standing_joints)
    load = robot.weight / (len(robot.legs) - len(robot.feet) // 2)
    needs = {
        robot.joints[index].name: need
        for leg in robot.legs
        for index, lever in zip(leg.joints, foot_jacobian(robot, leg, poses)[2], strict=True)
        if (need := abs(lever) * load) > robot.joints[index].torque_limit
    }
    if not needs:
        return []
    lines = [
        line
        for name, need in needs.items()
        for line in (f"[joint.{quoted(name)}]", f"torque_limit = {2 * need:.3g}  # the real limit")
    ]
    return [
        f"The torque limits of {listing(needs)} are too low to walk, which takes up to "
        f"{max(needs.values()):.3g} N m. They may be placeholders. {description.advice(*lines)}"
    ]
