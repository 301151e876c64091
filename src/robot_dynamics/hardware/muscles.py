"""Hill-type muscles with rigid tendons: a pair that pull against each other at every joint.

The three curves have the shapes and default constants of MuJoCo's muscle model. They take numbers,
arrays or CasADi symbols, and give force as a share of the muscle's peak isometric force.

Excitation u is `cocontraction` plus the command's torque in the muscle's direction, as a share of
the torque limit; it does not make up for the curves. Activation follows da/dt = (u - a) / τ, solved
exactly over a step, and unlike MuJoCo's, τ does not vary with a. Length is 1 in the standing pose,
and changes by 0.2 from there to the joint's farther stop, or over half a turn if that is less. A
joint that lacks a stop keeps a length of 1. Velocity is a share of the joint's speed limit.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robot_dynamics._base.settings import Settings, bounded
from robot_dynamics._base.types import Expr, maths_for
from robot_dynamics.errors import ConfigError
from robot_dynamics.robot import Robot

_MIN_LENGTH, _MAX_LENGTH = 0.5, 1.6  # optimal lengths, between which a muscle can pull actively
_PASSIVE = 1.3  # the scale of the passive force, which is 1.5 times this at the longest
_ECCENTRIC = 0.2  # the extra force of a muscle that is stretched fast
_STRETCH = 0.2  # optimal lengths, from the standing pose to the joint's farther stop


@dataclass(frozen=True, kw_only=True)
class Muscles(Settings):
    """Two opposed muscles at each joint in place of its motor, sized from the joint's limits."""

    rise_time: float = bounded(0.01, 1e-6, 1)  # s, the time constant of activation
    fall_time: float = bounded(0.04, 1e-6, 1)  # s, the time constant of relaxation
    # It damps the joints explicitly: above the bound a light shank chatters at steps of 5 ms.
    cocontraction: float = bounded(0.05, 0, 0.4)  # the least excitation of every muscle

    @staticmethod
    def force_length(length: Expr) -> Expr:
        """Return the active force at a length, in optimal lengths: 1 at 1, and 0 at 0.5 and 1.6."""
        maths = maths_for(length)
        away = maths.fmax((1 - length) / (1 - _MIN_LENGTH), (length - 1) / (_MAX_LENGTH - 1))
        # Two parabolas, which meet half way from the peak to where the force ends.
        return 2 * _clip(1 - away, 0, 1) ** 2 - _clip(1 - 2 * away, 0, 1) ** 2

    @staticmethod
    def force_velocity(velocity: Expr) -> Expr:
        """Return the factor on active force at a rate of lengthening, in top shortening speeds.

        It is 0 up to -1, 1 at rest, and 1.2 from 0.2 on.
        """
        shortening, room = _clip(1 + velocity, 0, 1), _clip(1 - velocity / _ECCENTRIC, 0, 1)
        return shortening**2 + _ECCENTRIC * (1 - room**2)

    @staticmethod
    def passive_force(length: Expr) -> Expr:
        """Return the force of a relaxed muscle at a length, in optimal lengths. Up to 1 it is 0."""
        strain = maths_for(length).fmax(2 * (length - 1) / (_MAX_LENGTH - 1), 0)
        curved = _clip(strain, 0, 1)  # a parabola at first, then its tangent
        return _PASSIVE * curved * (strain - curved / 2)


def _clip(value: Expr, low: Expr, high: Expr) -> Expr:
    maths = maths_for(value)
    return maths.fmin(maths.fmax(value, low), high)


class MusclePairs:
    """A robot's muscles. Of each pair, the first drives its joint forwards and the second back.

    Both have their optimal length in the standing pose, the joint's torque limit as their peak
    isometric torque, and its speed limit as their top shortening speed. At a joint with no stops,
    such as a wheel, their length does not change.
    """

    def __init__(self, robot: Robot, muscles: Muscles) -> None:
        for joint in robot.joints:
            for name in ("torque_limit", "speed_limit"):
                if math.isinf(getattr(joint, name)):
                    raise ConfigError(
                        f"Joint {joint.name} of {robot.name} has no {name}, which sizes its "
                        "muscles. Give it one in the robot's TOML file, or leave muscles off."
                    )
        self._muscles, self._standing = muscles, robot.standing_joints
        self._peak = robot.joint_values("torque_limit")
        self._inverse_speed_limits = 1 / robot.joint_values("speed_limit")
        lower, upper = robot.joint_values("lower"), robot.joint_values("upper")
        reach = np.maximum(upper - self._standing, self._standing - lower)
        # Some files put a leg's stops several turns away, where it never goes.
        self._arm = np.isfinite(reach) * _STRETCH / np.clip(reach, 1e-6, math.pi)  # lengths/rad

    def step(
        self, activations: Sequence[Expr], demand: Expr, positions: Expr, velocities: Expr, dt: Expr
    ) -> tuple[list[Expr], Expr]:
        """Return the two activations (joints,) after `dt`, s, and the net torques then, N·m.

        The torque in `demand`, as a share of the limit, excites the muscle that pulls its way.
        """
        muscles, turned = self._muscles, (positions - self._standing) * self._arm
        after, net = [], 0
        for sign, before in zip((1, -1), activations, strict=True):
            effort = _clip(sign * demand / self._peak, 0, 1 - muscles.cocontraction)
            after.append(self._activated(before, muscles.cocontraction + effort, dt))
            length, velocity = 1 - sign * turned, -sign * velocities * self._inverse_speed_limits
            active = after[-1] * muscles.force_length(length) * muscles.force_velocity(velocity)
            net += sign * (active + muscles.passive_force(length))
        return after, _clip(net, -1, 1) * self._peak

    def _activated(self, activation: Expr, excitation: Expr, dt: Expr) -> Expr:
        """Solve da/dt = (u - a) / τ over `dt`. As a never crosses u, one τ holds throughout."""
        maths, gap = maths_for(excitation), excitation - activation
        rise, fall = (
            -maths.expm1(-dt / time) for time in (self._muscles.rise_time, self._muscles.fall_time)
        )
        return activation + rise * maths.fmax(gap, 0) + fall * maths.fmin(gap, 0)
