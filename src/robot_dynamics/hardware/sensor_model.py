"""Simulated sensors: from the truth to readings. Both engines use this."""

from collections.abc import Callable
from dataclasses import fields
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.compiler import BatchFunction
from robot_dynamics.dynamics import constant
from robot_dynamics.hardware.delay import DelayLine
from robot_dynamics.hardware.sensors import Readings, Sensors
from robot_dynamics.orientation import quat_multiply, quat_to_rotmat, rotmat_to_quat
from robot_dynamics.robot import Robot

_STRIDE = 0x9E3779B97F4A7C15F39CC0605CEDC835  # between streams, as in NumPy's own `jumped`


class Truth(NamedTuple):
    """The true state that the sensors measure, with worlds in the first axis."""

    qpos: Array
    qvel: Array
    base_acceleration: Array  # (worlds, 6): `qacc[:6]` over the last step
    foot_contact: Array


class SensorModel:
    """Turns the truth into readings. A world's errors depend on the seed and its index alone."""

    def __init__(
        self, robot: Robot, sensors: Sensors, timestep: float, seed: int, worlds: int
    ) -> None:
        self._robot, self._random = robot, np.random.default_rng(seed)
        self._first_state = self._random.bit_generator.state
        self.history = DelayLine[Truth | None](sensors.delay, timestep, None)
        sizes = 3, 3, 3, len(robot.joints), len(robot.joints), len(robot.legs)
        errors = [getattr(sensors, item.name) for item in fields(Readings)[: len(sizes)]]
        self._noise, bias = np.repeat([(e.noise, e.bias) for e in errors], sizes, axis=0).T
        self._bias, self._is_noisy = bias * self._draw(0, worlds), self._noise.any()
        self._parts = [slice(*ends) for ends in pairwise(accumulate((0, 4, *sizes[1:])))]

    def _draw(self, stream: int, worlds: int) -> Array:
        bits = self._random.bit_generator
        bits.state = self._first_state
        bits.advance(stream * _STRIDE % 2**128)  # type: ignore[attr-defined]
        return self._random.standard_normal((worlds, len(self._noise)))

    def read(self, step: int, now: Callable[[], Truth]) -> Readings:
        """Return the readings at a step: of the truth `now`, or with a delay from `history`."""
        truth = self.history.at(step) or now()
        errors = self._bias
        if self._is_noisy:
            errors = errors + self._noise * self._draw(step + 1, len(errors))
        values = _compiled(self._robot)(np.concatenate([*truth, errors], axis=1))
        parts: list[Any] = [values[:, part] for part in self._parts]
        return Readings(*parts)


def _sensed(robot: Robot, given: Expr) -> Expr:
    """Return all the readings in a column, given a `Truth` and their errors in one."""
    joints, legs = len(robot.joints), len(robot.legs)
    cuts = np.cumsum([0, robot.nq, robot.nv, 6, legs, 3, 3, 3, joints, joints, legs]).tolist()
    (
        qpos,
        qvel,
        acceleration,
        contact,
        tilt,
        gyro,
        force_error,
        position_error,
        velocity_error,
        contact_error,
    ) = ca.vertsplit(given, cuts)
    base_R_imu, arm, spin = constant(robot.imu.rotation), constant(robot.imu.position), qvel[3:6]
    force = quat_to_rotmat(qpos[3:7]).T @ (acceleration[:3] + ca.vertcat(0, 0, robot.gravity))
    force += ca.cross(acceleration[3:], arm) + ca.cross(spin, ca.cross(spin, arm))
    mounted = quat_multiply(qpos[3:7], constant(rotmat_to_quat(robot.imu.rotation)))
    quat = quat_multiply(mounted, ca.vertcat(1, tilt / 2))
    return ca.vertcat(
        quat * ca.if_else(quat[0] < 0, -1, 1) / ca.norm_2(quat),
        base_R_imu.T @ spin + gyro,
        base_R_imu.T @ force + force_error,
        qpos[7:, 0] + position_error,
        qvel[6:, 0] + velocity_error,
        ca.fmin(ca.fmax(contact + contact_error, 0), 1),
    )


@lru_cache(maxsize=8)
def _compiled(robot: Robot) -> BatchFunction:
    size = robot.nq + robot.nv + 15 + 2 * (len(robot.joints) + len(robot.legs))
    return BatchFunction(_sensed, [size], robot)
