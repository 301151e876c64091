"""How the velocity task drives legs that end in wheels."""

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.robot import UP, Robot, contact_centers, place_foot

_STRAIGHT, _CROUCH = 0.95, 0.08  # of a leg's length
_FIRST_BEND = 0.5  # rad, from which a straight knee's angle is searched for
_STIFFEST = 2.0  # a balancer's kp, in weights times leg lengths
_WHEEL_REACH = 1.5  # a wheel's speed at an action of 1, in natural speeds


def crouched(robot: Robot) -> Array:
    """Return a balancer's pose with straight knees bent, so that its legs can work both ways.

    The wheels go under the centre of mass, and the trunk stays upright.
    """
    pose, poses = robot.standing_joints.copy(), robot.body_poses(robot.standing_joints)
    centers = contact_centers(robot, poses)
    for leg, center in zip(robot.legs, centers, strict=True):
        if (
            leg.knee is None
            or poses[leg.bodies[0]].position[2] - center[2] < _STRAIGHT * leg.length
        ):
            return robot.standing_joints
        knee = robot.joints[leg.knee]
        bend = _FIRST_BEND * np.sign(poses[leg.knee + 1].rotation[1] @ knee.axis)
        pose[leg.knee] += bend if knee.lower < pose[leg.knee] + bend < knee.upper else -bend
    for _ in range(3):
        pairs = zip(robot.body_poses(pose), robot.bodies, strict=True)
        ahead = sum(x.inertia.mass * at.apply(x.inertia.com)[0] for at, x in pairs) / robot.mass
        for leg, center in zip(robot.legs, centers, strict=True):
            joints, mount = list(leg.joints), poses[robot.bodies[leg.bodies[0]].parent]
            bounds = robot.joint_values("lower")[joints], robot.joint_values("upper")[joints]
            target = np.array([ahead, *center[1:]]) + _CROUCH * leg.length * UP
            pose[joints[:-1]] = place_foot(robot, leg, mount, target, pose[joints], bounds)[0][:-1]
    return pose.round(3)


def gains(robot: Robot, kp: Array, kd: Array, pace: float) -> tuple[Array, Array]:
    """Return gains with which wheels hold a speed, and a balancer's rigid legs become springs.

    A wheel that is off by `pace`, m/s, pushes with its share of the weight.
    """
    stiffest = _STIFFEST * robot.weight * robot.leg_length if robot.balances else np.inf
    share = np.minimum(stiffest / np.maximum(kp, 1e-9), 1)
    kp, kd = kp * share, kd * np.sqrt(share)
    for leg in robot.legs:
        kp[leg.joints[-1]] = 0
        kd[leg.joints[-1]] = robot.weight / len(robot.legs) * leg.contact.radius**2 / pace
    return kp, kd


def wheel_speeds(robot: Robot, command: Expr, actions: Expr, pace: float) -> Expr:
    """Return (joints,), rad/s: what a velocity (3,) takes of each wheel, plus its action."""
    speeds, poses = ca.SX.zeros(len(robot.joints)), robot.body_poses(robot.standing_joints)
    for leg, center in zip(robot.legs, contact_centers(robot, poses), strict=True):
        wheel, contact = leg.joints[-1], leg.contact
        forward = np.sign(poses[contact.body].rotation[1] @ contact.axis)
        needed = forward * (command[0] - command[2] * center[1])
        speeds[wheel] = (needed + _WHEEL_REACH * pace * actions[wheel]) / contact.radius
    return speeds
