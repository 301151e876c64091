"""Dry friction in the joints, smoothed so that it has a derivative."""

import casadi as ca

from robot_dynamics._base.types import Expr
from robot_dynamics.dynamics.spatial import constant
from robot_dynamics.robot import Robot

_SMOOTHING_SPEED = 0.2  # rad/s, over which friction fades in


def dry_friction(robot: Robot, joint_velocities: Expr) -> Expr:
    """Return the torques (joints,) that overcome dry friction, N·m."""
    return constant(robot.joint_values("friction")) * ca.tanh(
        joint_velocities * (1 / _SMOOTHING_SPEED)
    )
