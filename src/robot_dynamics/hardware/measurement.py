"""What a plant tells a controller, whether it is simulated or real."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from robot_dynamics._base.types import Array
from robot_dynamics.errors import MeasurementError
from robot_dynamics.hardware.sensors import Readings
from robot_dynamics.hardware.wiring import base_rotation
from robot_dynamics.robot import Robot


class Jointed(Protocol):
    """The part of a robot that is needed to check a measurement."""

    @property
    def name(self) -> str:
        """The robot's name."""

    @property
    def joint_names(self) -> list[str]:
        """The joints' names, in `qpos` order."""


_LATEST = 1e11  # s: fifty times the age of the Unix clock


@dataclass(frozen=True, eq=False)
class Measurement:
    """The robot's state at one instant, in MuJoCo's layout (see `Robot`)."""

    time: float  # s
    qpos: Array  # (nq,)
    qvel: Array  # (nv,)
    readings: Readings | None = None  # from a plant that has sensors
    contacts: NDArray[np.bool_] | None = None  # (legs,) which feet are down, from an estimator

    def __post_init__(self) -> None:
        object.__setattr__(self, "qpos", np.array(self.qpos, dtype=float))
        object.__setattr__(self, "qvel", np.array(self.qvel, dtype=float))

    @staticmethod
    def of_readings(robot: Robot, time: float, readings: Readings) -> "Measurement":
        """Return a measurement from raw readings. The base's position and velocity are 0."""
        readings.check(robot, time)
        quat, spin = base_rotation(robot.imu.rotation, readings.orientation, readings.gyro)
        qpos = np.concatenate([(0, 0, 0), quat, readings.joint_positions])
        qvel = np.concatenate([(0, 0, 0), spin, readings.joint_velocities])
        return Measurement(time, qpos, qvel, readings)

    def check(self, robot: Jointed) -> None:
        """Raise a `MeasurementError` unless this is a finite state of the robot."""
        qpos, qvel, joints = self.qpos, self.qvel, len(robot.joint_names)
        if qpos.shape != (7 + joints,) or qvel.shape != (6 + joints,):
            raise MeasurementError(
                f"The measurement has qpos {qpos.shape} and qvel {qvel.shape}; "
                f"{robot.name} needs ({7 + joints},) and ({6 + joints},)."
            )
        positions = qpos.tolist()
        if not math.isfinite(self.time + sum(positions) + sum(qvel.tolist())):
            self._refuse_non_finite(robot)
        if abs(self.time) > _LATEST:
            raise MeasurementError(f"The time is {self.time:g}. Give it in seconds, not ms or ns.")
        if not 0.5 < math.hypot(*positions[3:7]) < 2:
            raise MeasurementError(
                f"At {self.time:.4f} s, qpos[3:7] is {qpos[3:7]}. "
                "Give the base's orientation as a unit quaternion (w, x, y, z)."
            )

    def _refuse_non_finite(self, robot: Jointed) -> None:
        if not math.isfinite(self.time):
            raise MeasurementError(f"The measurement's time is {self.time}. Check the clock.")
        for name, values, turning in (("qpos", self.qpos, 4), ("qvel", self.qvel, 3)):
            if not np.isfinite(values).all():
                index = int(np.argmin(np.isfinite(values)))
                parts = ["base translation"] * 3 + ["base rotation"] * turning + robot.joint_names
                raise MeasurementError(
                    f"At {self.time:.4f} s, {name}[{index}] ({parts[index]}) is {values[index]}. "
                    "Check that sensor, or the estimator."
                )
