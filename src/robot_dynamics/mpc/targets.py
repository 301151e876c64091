"""The reference that leads the robot where the user wants it to go."""

import cmath
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from robot_dynamics.hardware import Goal, Velocity
from robot_dynamics.mpc.ground import Ground
from robot_dynamics.mpc.model import JOINTS, STATES, YAW, CentroidalModel
from robot_dynamics.mpc.plan import Reference
from robot_dynamics.mpc.settings import MpcSettings
from robot_dynamics.orientation import Array

_KNOTS = 6  # over the horizon
_YAW_LEASH = 0.3  # rad


class _Motion(NamedTuple):
    """A pose on the ground and its rate. Points of the plane are complex numbers, x + iy."""

    time: float
    position: complex
    yaw: float
    velocity: complex = 0  # in the heading's axes
    yaw_rate: float = 0


def _limited(value: complex, limit: float) -> complex:
    return value if abs(value) <= limit else value * (limit / abs(value))


class Guide:
    """A point that moves as the target asks, on a leash, for the robot to follow.

    Because it does not restart from the measured pose, a steady error in speed turns into an error
    in position, which the MPC removes. The leash stops that error growing when the robot is pushed
    or cannot keep up.
    """

    def __init__(self, model: CentroidalModel, settings: MpcSettings) -> None:
        self._settings = settings
        self._spin = float(model.nominal_inertia[2, 2]) / model.robot.mass  # m², per yaw rate
        self._motion: _Motion | None = None

    def reset(self) -> None:
        """Start again from wherever the robot next is."""
        self._motion = None

    @property
    def velocity(self) -> tuple[float, float, float]:
        """The speeds being asked for now: forwards, leftwards and turning."""
        now = self._motion or _Motion(0, 0, 0)
        return now.velocity.real, now.velocity.imag, now.yaw_rate

    def lead(
        self,
        time: float,
        state: Array,
        ground: Ground,
        target: Velocity | Goal,
        can_travel: Callable[[float], bool],
    ) -> Reference:
        """Move on to `time`, and return the reference over the horizon."""
        settings = self._settings
        position, yaw = complex(state[6], state[7]), float(state[YAW])
        now = self._advanced(self._motion or _Motion(time, position, yaw), time, target, can_travel)
        position += _limited(now.position - position, settings.leash)
        yaw += _limited(now.yaw - yaw, _YAW_LEASH).real
        self._motion = _Motion(time, position, yaw, now.velocity, now.yaw_rate)

        path = [self._motion]
        for knot in range(1, _KNOTS):
            then = time + settings.horizon * knot / (_KNOTS - 1)
            path.append(self._advanced(path[-1], then, target, can_travel))
        states = np.zeros((_KNOTS, STATES))
        states[:, :12] = [self._base_state(motion, ground) for motion in path]
        states[:, JOINTS] = settings.default_joints
        return Reference(np.array([motion.time for motion in path]), states)

    def _base_state(self, motion: _Motion, ground: Ground) -> tuple[float, ...]:
        velocity, position = motion.velocity * cmath.rect(1, motion.yaw), motion.position
        way, place = (velocity.real, velocity.imag), (position.real, position.imag)
        momentum = *way, ground.rise(way), 0, 0, self._spin * motion.yaw_rate
        height = ground.under(place) + self._settings.base_height
        return (*momentum, *place, height, motion.yaw, *ground.attitude(motion.yaw))

    def _advanced(
        self,
        now: _Motion,
        time: float,
        target: Velocity | Goal,
        can_travel: Callable[[float], bool],
    ) -> _Motion:
        acceleration, dt = self._settings.acceleration, time - now.time
        velocity, yaw_rate = 0j, 0.0
        # Slow down early enough to be still when the feet stop stepping.
        if can_travel(now.time) and can_travel(time + abs(now.velocity) / acceleration):
            velocity, yaw_rate = self._wanted(now, target)
        velocity = now.velocity + _limited(velocity - now.velocity, acceleration * dt)
        turning = acceleration / self._settings.base_height
        yaw_rate = now.yaw_rate + _limited(yaw_rate - now.yaw_rate, turning * dt).real
        turn = (now.yaw_rate + yaw_rate) / 2 * dt
        travel = (now.velocity + velocity) / 2 * dt * cmath.rect(1, now.yaw + turn / 2)
        return _Motion(time, now.position + travel, now.yaw + turn, velocity, yaw_rate)

    def _wanted(self, now: _Motion, target: Velocity | Goal) -> tuple[complex, float]:
        if isinstance(target, Velocity):
            return complex(target.vx, target.vy), target.yaw_rate
        settings = self._settings
        # The approach slows in proportion to the distance left, gently enough not to overshoot.
        settling = max(settings.horizon / 2, settings.travel_speed / settings.acceleration)
        way = (complex(target.x, target.y) - now.position) * cmath.rect(1, -now.yaw)
        turn = 0.0 if target.yaw is None else math.remainder(target.yaw - now.yaw, math.tau)
        return (
            _limited(way / settling, settings.travel_speed),
            _limited(turn / settling, settings.turn_rate).real,
        )
