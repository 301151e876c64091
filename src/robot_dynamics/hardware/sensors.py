"""An IMU, joint encoders and foot contacts. Both engines use these definitions."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import NamedTuple

import numpy as np

from robot_dynamics.hardware.delay import DelayLine
from robot_dynamics.orientation import Array, Expr, maths_for, quat_to_rotmat, rotmat_to_quat
from robot_dynamics.robot import Robot
from robot_dynamics.settings import Settings, bounded

CONTACT_FADE = 0.05  # m
LOADED = 0.02  # of the robot's weight: a foot that carries more is loaded


def contact_fade(clearance: Expr, fade: Expr = CONTACT_FADE) -> Expr:
    """Return a foot's contact: 1 on or in the ground, falling to 0 at a clearance of `fade`, m."""
    maths = maths_for(clearance)
    return maths.fmin(maths.fmax(1 - clearance / fade, 0), 1)


@dataclass(frozen=True)
class Noise(Settings):
    """Standard deviations, in the reading's own unit."""

    noise: float = bounded(0.0, 0)  # drawn afresh at every step
    bias: float = bounded(0.0, 0)  # drawn once for each world


@dataclass(frozen=True, kw_only=True)
class Sensors(Settings):
    """The errors of each of the `Readings`, and how old they all are. The default is perfect."""

    orientation: Noise = field(default_factory=Noise)  # rad, about each axis
    gyro: Noise = field(default_factory=Noise)
    accelerometer: Noise = field(default_factory=Noise)
    joint_positions: Noise = field(default_factory=Noise)
    joint_velocities: Noise = field(default_factory=Noise)
    foot_contact: Noise = field(default_factory=Noise)
    delay: float = bounded(0.0, 0, 1)  # s, rounded to whole steps


@dataclass(frozen=True, eq=False)
class Readings:
    """What the sensors say, for one robot or with worlds in the first axis."""

    orientation: Array  # (4,) the quaternion from the IMU's axes to the world's
    gyro: Array  # (3,) rad/s, in the IMU's axes
    accelerometer: Array  # (3,) m/s², in the IMU's axes; at rest it points up
    joint_positions: Array  # rad
    joint_velocities: Array  # rad/s
    foot_contact: Array  # (legs,) from 0 to 1

    def of_world(self, world: int) -> "Readings":
        """Return one world's readings."""
        return Readings(*(getattr(self, item.name)[world] for item in fields(self)))


class Truth(NamedTuple):
    """What the sensors sense, with worlds in the first axis."""

    qpos: Array
    qvel: Array
    base_acceleration: Array  # (worlds, 6): `qacc[:6]` over the last step
    foot_contact: Array


class SensorModel:
    """Turns the truth into readings. A world's errors depend on the seed and its index alone."""

    def __init__(
        self, robot: Robot, sensors: Sensors, timestep: float, seed: int, worlds: int
    ) -> None:
        self._robot, self._seed = robot, seed
        self.history = DelayLine[Truth | None](sensors.delay, timestep, None)
        sizes = 3, 3, 3, len(robot.joints), len(robot.joints), len(robot.legs)
        errors = [getattr(sensors, item.name) for item in fields(Readings)]
        self._noise, bias = np.repeat([(e.noise, e.bias) for e in errors], sizes, axis=0).T
        self._bias, self._cuts = bias * self._draw(0, worlds), np.cumsum(sizes)[:-1]

    def _draw(self, stream: int, worlds: int) -> Array:
        return np.random.default_rng([self._seed, stream]).standard_normal(
            (worlds, len(self._noise))
        )

    def read(self, step: int, now: Callable[[], Truth]) -> Readings:
        """Return the readings at a step: of the truth `now`, or with a delay from `history`."""
        qpos, qvel, acceleration, contact = self.history.at(step) or now()
        errors = self._bias + (self._noise.any() and self._noise * self._draw(step + 1, len(qpos)))
        tilt, gyro, shake, offsets, jitter, doubt = np.split(errors, self._cuts, axis=1)

        imu, world_R_base, spin = self._robot.imu, quat_to_rotmat(qpos[:, 3:7]), qvel[:, 3:6]
        upward = np.add(acceleration[:, :3], (0, 0, self._robot.gravity))
        force = np.einsum("wij,wi->wj", world_R_base, upward)
        force += np.cross(acceleration[:, 3:], imu.position)
        force += np.cross(spin, np.cross(spin, imu.position))
        wobble = quat_to_rotmat(np.c_[np.ones(len(qpos)), tilt / 2])
        return Readings(
            orientation=rotmat_to_quat(world_R_base @ imu.rotation @ wobble),
            gyro=np.einsum("wi,ij->wj", spin, imu.rotation) + gyro,
            accelerometer=np.einsum("wi,ij->wj", force, imu.rotation) + shake,
            joint_positions=qpos[:, 7:] + offsets,
            joint_velocities=qvel[:, 6:] + jitter,
            foot_contact=np.clip(contact + doubt, 0, 1),
        )
