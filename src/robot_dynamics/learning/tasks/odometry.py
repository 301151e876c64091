"""The base's velocity as the legs and wheels tell it, from the encoders and the gyro alone."""

import casadi as ca

from robot_dynamics._base.types import Expr
from robot_dynamics.dynamics import Tree, point_velocity
from robot_dynamics.learning.tasks.state import Onboard
from robot_dynamics.robot import Robot


def leg_velocity(robot: Robot, seen: Onboard, stance: Expr) -> Expr:
    """Return the base's forward and leftward speed if the feet do not slip, m/s.

    `stance` (legs,) is how far each foot is trusted to be on the ground.
    """
    tree, up = Tree(robot, seen.joint_positions), seen.up
    twists = tree.twists(ca.vertcat(ca.SX(3, 1), seen.gyro, seen.joint_velocities))
    velocity = ca.SX.zeros(3)
    for index, contact in enumerate(leg.contact for leg in robot.legs):
        point = (
            tree.lowest_point(contact, up)
            if contact.rolls
            else tree.point(contact.body, contact.center)
        )
        velocity -= stance[index] * point_velocity(twists[contact.body], point)
    # Level axes, to the first order in the tilt.
    return (velocity[:2] - up[:2] * ca.dot(up, velocity)) / ca.fmax(ca.sum1(stance), 0.1)
