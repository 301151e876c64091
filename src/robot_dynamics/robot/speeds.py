"""How fast a body is asked to go, and how fast its motors could take it."""

import math

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.robot.axle import tyre
from robot_dynamics.robot.kinematics import foot_jacobian
from robot_dynamics.robot.model import Robot
from robot_dynamics.robot.posture import contact_centers

_FULL_SIZE, _FULL_SIZE_OF_TWO = 0.3, 0.8  # m: a smaller robot is asked for less
_SWING_PEAK = 2.0  # times the speed of a foot in stance, relative to the trunk
_WHEEL_RESERVE = 0.8  # of its speed limit, past which a motor's torque fades


def stature(robot: Robot) -> float:
    """Return the size by which steps are judged: its standing height, or a splayed leg's length."""
    return robot.leg_length if robot.legs and robot.legs[0].is_splayed else robot.standing_height


def speed_factor(robot: Robot) -> float:
    """Return the factor on linear speeds: less for a small robot, and halved for splayed legs."""
    full = _FULL_SIZE_OF_TWO if len(robot.legs) == 2 else _FULL_SIZE
    is_splayed = bool(robot.legs) and robot.legs[0].is_splayed
    return min(1.0, math.sqrt(stature(robot) / full)) / (1 + is_splayed)


def speed_share(robot: Robot, command: Array) -> float:
    """Return the share of the busiest motor's speed that (vx, vy, yaw rate) takes."""
    poses, limits = robot.body_poses(robot.standing_joints), robot.joint_values("speed_limit")
    vx, vy, yaw_rate = command
    shares = [
        abs(vx - yaw_rate * poses[wheel].position[1])
        / tyre(robot.bodies[wheel])[1]
        / limits[wheel - 1]
        / _WHEEL_RESERVE
        for wheel in robot.wheels
    ]
    for leg, (x, y, _) in zip(robot.feet, contact_centers(robot, poses), strict=False):
        wanted = (vx - yaw_rate * y, vy + yaw_rate * x, 0)
        rates = np.linalg.lstsq(foot_jacobian(robot, leg, poses)[:3], wanted, rcond=0.02)[0]
        shares.append(_SWING_PEAK * np.abs(rates / limits[list(leg.joints)]).max())
    return float(max(shares, default=0))
