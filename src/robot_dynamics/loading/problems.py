"""Reasons why a robot could not walk or balance from its standing pose."""

import numpy as np

from robot_dynamics.errors import ModelError
from robot_dynamics.loading.description import listing
from robot_dynamics.robot import Axle, Robot, below_the_axle, foot_jacobian, pose_fault

_STIFFEST = 0.03  # of a leg's length per radian: the least that a foot must move in any direction


def balancer_problems(robot: Robot) -> list[str]:
    """Return why two wheels make no axle, or have nothing over them to balance."""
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


def pose_problems(robot: Robot) -> list[str]:
    """Return what is wrong with the standing pose of a robot on legs."""
    if fault := pose_fault(robot, robot.standing_joints):
        return [f"The standing pose {fault}. Check each leg's limits and `standing` angles."]
    if not (stuck := stiff_legs(robot)):
        return []
    return [
        f"Standing, the legs {listing(stuck)} cannot move their feet in every direction: a knee is "
        "straight, or a foot is on a joint's axis. Check the joints' limits and axes, or set "
        "`standing` angles in a robot TOML."
    ]
