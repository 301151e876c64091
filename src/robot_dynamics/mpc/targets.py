"""The reference that leads the robot where the user wants it to go, on symbols."""

from typing import NamedTuple

import casadi as ca

from robot_dynamics._base.types import Expr
from robot_dynamics.compiler import Parameters, Program
from robot_dynamics.hardware import Goal, Velocity
from robot_dynamics.mpc.problem.ground import Ground
from robot_dynamics.mpc.problem.model import YAW, CentroidalModel
from robot_dynamics.mpc.problem.settings import MpcSettings
from robot_dynamics.orientation import wrap_to_pi

KNOTS = 6  # over the horizon
TARGET = 5  # the length of `packed_target`
_MAX_YAW_ERROR = 0.3  # rad


def packed_target(target: Velocity | Goal) -> tuple[float, ...]:
    """Return a target's three numbers, whether it is a goal, and whether its heading counts."""
    if isinstance(target, Velocity):
        return target.vx, target.vy, target.yaw_rate, 0, 0
    return target.x, target.y, target.yaw or 0, 1, target.yaw is not None


class _Motion(NamedTuple):
    """A pose on the ground and its rate."""

    time: Expr
    position: Expr  # (2,)
    yaw: Expr
    velocity: Expr  # (2,) in the heading's axes
    yaw_rate: Expr


def _clip_norm(value: Expr, limit: Expr) -> Expr:
    size = ca.norm_2(value)
    return ca.if_else(size <= limit, value, value * (limit / size))


def _rotated(vector: Expr, angle: Expr) -> Expr:
    return ca.cos(angle) * vector + ca.sin(angle) * ca.vertcat(-vector[1], vector[0])


class ReferenceGenerator:
    """A reference pose that moves as the target asks, within `leash` of the robot.

    The pose does not restart from the measured one, so a steady error in speed becomes an error in
    position, which the MPC removes. `leash` bounds that error when the robot is pushed or cannot
    keep up. The generator's memory starts at zero.

    `target` is as `packed_target` gives it, and `travel` as `GaitScheduler.travel` does.
    """

    def __init__(
        self,
        program: Program,
        model: CentroidalModel,
        settings: MpcSettings,
        target: Expr,
        travel: Expr,
    ) -> None:
        self._program, self._target, self._travel = program, target, travel
        parameters = Parameters(program.layout)
        self._settings = parameters.settings("guide", settings)
        self._joints = parameters.matrix("default_joints", model.default_joints)
        self._follows_slope = model.robot.is_statically_stable  # on two legs it stays upright
        spin = model.nominal_inertia[2:, 2] / model.robot.mass  # m², per yaw rate
        self._spin = parameters.matrix("spin", spin)

    def advance(self, time: Expr, state: Expr, ground: Ground) -> tuple[Expr, Expr, Expr]:
        """Append a step to `time`. Return the reference's times and states (states, KNOTS).

        The third result is the present reference velocity: forwards, leftwards and turning.
        """
        settings, field = self._settings, self._program.layout.field
        memory, has_begun = field("motion", 7), field("has_begun")
        position, yaw = state[6:8], state[YAW]
        last = ca.if_else(has_begun, memory, ca.vertcat(time, position, yaw, 0, 0, 0))
        now = self._advanced(_Motion(*ca.vertsplit(last, [0, 1, 3, 4, 6, 7])), time)
        now = now._replace(
            position=position + _clip_norm(now.position - position, settings.leash),
            yaw=yaw + _clip_norm(now.yaw - yaw, _MAX_YAW_ERROR),
        )
        self._program.assign((memory, ca.vertcat(*now)), (has_begun, 1))

        path = [_Motion(*ca.vertsplit(memory, [0, 1, 3, 4, 6, 7]))]
        for knot in range(1, KNOTS):
            path.append(self._advanced(path[-1], time + settings.horizon * knot / (KNOTS - 1)))
        states = ca.horzcat(*(self._state(motion, ground) for motion in path))
        return ca.vertcat(*(motion.time for motion in path)), states, memory[4:]

    def _state(self, motion: _Motion, ground: Ground) -> Expr:
        way = _rotated(motion.velocity, motion.yaw)
        momentum = way, ground.rise(way), 0, 0, self._spin * motion.yaw_rate
        height = ground.under(motion.position) + self._settings.base_height
        attitude = ground.attitude(motion.yaw) if self._follows_slope else (0, 0)
        pose = motion.position, height, motion.yaw, *attitude
        return ca.vertcat(*momentum, *pose, self._joints)

    def _can_travel(self, time: Expr) -> Expr:
        answer, *flips = ca.vertsplit(self._travel)
        for flip in flips:
            answer = ca.if_else(time < flip, answer, ca.logic_not(answer))
        return answer

    def _advanced(self, now: _Motion, time: Expr) -> _Motion:
        acceleration, dt = self._settings.acceleration, time - now.time
        # Slow down early enough to be still when the feet stop stepping.
        stop = time + ca.norm_2(now.velocity) / acceleration
        goes = ca.logic_and(self._can_travel(now.time), self._can_travel(stop))
        wanted = ca.if_else(goes, self._desired_velocity(now), 0)
        velocity = now.velocity + _clip_norm(wanted[:2] - now.velocity, acceleration * dt)
        turning = acceleration / self._settings.base_height
        yaw_rate = now.yaw_rate + _clip_norm(wanted[2] - now.yaw_rate, turning * dt)
        turn = (now.yaw_rate + yaw_rate) / 2 * dt
        travel = _rotated((now.velocity + velocity) / 2 * dt, now.yaw + turn / 2)
        return _Motion(time, now.position + travel, now.yaw + turn, velocity, yaw_rate)

    def _desired_velocity(self, now: _Motion) -> Expr:
        settings, target = self._settings, self._target
        # The approach slows in proportion to the distance left, gently enough not to overshoot.
        settling = ca.fmax(settings.horizon / 2, settings.travel_speed / settings.acceleration)
        way = _rotated(target[:2] - now.position, -now.yaw)
        turn = ca.if_else(target[4], wrap_to_pi(target[2] - now.yaw), 0)
        to_goal = ca.vertcat(
            _clip_norm(way / settling, settings.travel_speed),
            _clip_norm(turn / settling, settings.turn_rate),
        )
        return ca.if_else(target[3], to_goal, target[:3])
