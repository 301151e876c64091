"""The model as a whole robot: stepped in time, and seen in MuJoCo's layout."""

from dataclasses import replace

import casadi as ca

from robot_dynamics._base.types import Expr
from robot_dynamics.balancer.model import accelerations, wheel_speeds
from robot_dynamics.balancer.parameters import Parameters
from robot_dynamics.robot import Axle, Robot


class Rolling:
    """A state here is the model's six numbers, and then the axle's x and y in the world, m."""

    def __init__(self, robot: Robot) -> None:
        self._robot, self._axle = robot, Axle.of(robot)
        self._parameters = replace(Parameters.of(robot), back_emf=0.0)  # that is the motor's doing
        self._signs, self._joints = ca.DM(self._axle.signs), list(self._axle.joints)

    def advanced(self, state: Expr, torques: Expr, dt: Expr, push: Expr = (0, 0)) -> Expr:
        """Return the state after a Runge-Kutta step, under the wheels' two joint torques.

        `push` is a level force on the base's centre of mass, N, in world axes.
        """
        left, right = ca.vertsplit(self._signs * torques)
        x, y, z = self._robot.bodies[0].inertia.com - self._axle.center

        def rates(now: Expr) -> Expr:
            sin, cos, pitch = ca.sin(now[2]), ca.cos(now[2]), now[1] + self._axle.balance_lean
            forward, sideways = cos * push[0] + sin * push[1], cos * push[1] - sin * push[0]
            ahead, up = x * ca.cos(pitch) + z * ca.sin(pitch), z * ca.cos(pitch) - x * ca.sin(pitch)
            outside = forward, up * forward, ahead * sideways - y * forward
            changes = accelerations(self._parameters, now, left, right, outside)
            return ca.vertcat(now[3:6], *changes, cos * now[3], sin * now[3])

        first = rates(state)
        second = rates(state + dt / 2 * first)
        third = rates(state + dt / 2 * second)
        return state + dt / 6 * (first + 2 * second + 2 * third + rates(state + dt * third))

    def in_full(self, state: Expr) -> tuple[Expr, Expr]:
        """Return `qpos` and `qvel`."""
        symbol = ca.SX.sym("state", 8)
        travel, lean, yaw, speed, pitch_rate, yaw_rate, x, y = ca.vertsplit(symbol)
        pitch, joints = lean + self._axle.balance_lean, ca.SX(self._robot.standing_joints)
        angles = ca.vertcat(*wheel_speeds(self._parameters, travel, yaw, lean))
        joints[self._joints] += self._signs * angles
        qpos = ca.vertcat(*self._axle.base_pose(pitch, yaw, x, y), joints)
        rates = ca.vertcat(symbol[3:6], 0, 0, 0, speed * ca.cos(yaw), speed * ca.sin(yaw))
        moving = ca.jtimes(qpos, symbol, rates)
        spin = -yaw_rate * ca.sin(pitch), pitch_rate, yaw_rate * ca.cos(pitch)
        qvel = ca.vertcat(moving[:3], *spin, moving[7:])
        return ca.Function("in_full", [symbol], [qpos, qvel])(state)
