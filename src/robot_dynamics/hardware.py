"""What passes between a controller and a plant, whether simulated or real."""

import math
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from robot_dynamics.errors import MeasurementError
from robot_dynamics.orientation import Array, quat_to_rotmat, rotmat_to_quat
from robot_dynamics.robot import Robot

__all__ = ["Controller", "JointCommand", "Measurement", "Plant", "Wiring"]

_FADE = 0.2  # the share of a joint's speed limit over which its driving torque falls to zero


@dataclass(frozen=True, eq=False)
class Measurement:
    """The robot's state at one instant, in MuJoCo's layout (see `Robot`)."""

    time: float  # s
    qpos: Array  # (nq,)
    qvel: Array  # (nv,)

    def __post_init__(self) -> None:
        object.__setattr__(self, "qpos", np.array(self.qpos, dtype=float))
        object.__setattr__(self, "qvel", np.array(self.qvel, dtype=float))

    def check(self, robot: Robot) -> None:
        """Raise a `MeasurementError` unless this is a finite state of the robot."""
        qpos, qvel = self.qpos, self.qvel
        if qpos.shape != (robot.nq,) or qvel.shape != (robot.nv,):
            raise MeasurementError(
                f"The measurement has qpos {qpos.shape} and qvel {qvel.shape}; "
                f"{robot.name} needs ({robot.nq},) and ({robot.nv},)."
            )
        positions = qpos.tolist()
        if not math.isfinite(self.time + sum(positions) + sum(qvel.tolist())):
            self._refuse_non_finite(robot)
        if not 0.5 < math.hypot(*positions[3:7]) < 2:
            raise MeasurementError(
                f"At {self.time:.4f} s, qpos[3:7] is {qpos[3:7]}. "
                "Give the base's orientation as a unit quaternion (w, x, y, z)."
            )

    def _refuse_non_finite(self, robot: Robot) -> None:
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


@dataclass(frozen=True, eq=False, kw_only=True)
class JointCommand:
    """What a motor driver takes. Each value is one number, or one per joint in `qpos` order."""

    position: ArrayLike = 0.0  # rad
    velocity: ArrayLike = 0.0  # rad/s
    kp: ArrayLike = 0.0  # N·m/rad
    kd: ArrayLike = 0.0  # N·m·s/rad
    torque: ArrayLike = 0.0  # N·m, fed forward

    @staticmethod
    def standing(robot: Robot) -> "JointCommand":
        """Return the command that holds a robot's standing pose, with its own gains."""
        kp, kd = robot.joint_values("kp"), robot.joint_values("kd")
        return JointCommand(position=robot.standing_joints, kp=kp, kd=kd)

    def demand(self, positions: Array, velocities: Array) -> Array:
        """Return the torques asked of joints that are at these positions and velocities, N·m."""
        spring = np.subtract(self.position, positions) * self.kp
        return spring + np.subtract(self.velocity, velocities) * self.kd + np.asarray(self.torque)


class Motors:
    """The torques that a robot's joints can give, held to `caps` (N·m) if those are lower."""

    def __init__(self, robot: Robot, caps: ArrayLike = 1e30) -> None:
        self._torque_limits = np.minimum(robot.joint_values("torque_limit"), caps)
        self._slowness = 1 / (_FADE * robot.joint_values("speed_limit"))

    def bounds(self, velocities: Array) -> tuple[Array, Array]:
        """Return the least and the most torque at these joint velocities, N·m.

        Driving torque fades to zero over the last fifth of the speed limit; braking never does.
        """
        used = velocities * self._slowness
        forward = np.minimum(np.maximum(1 / _FADE - used, 0), 1)
        backward = np.minimum(np.maximum(1 / _FADE + used, 0), 1)
        return -self._torque_limits * backward, self._torque_limits * forward

    def torques(self, command: JointCommand, positions: Array, velocities: Array) -> Array:
        """Return the torques that a command really gives, N·m."""
        least, most = self.bounds(velocities)
        return np.minimum(np.maximum(command.demand(positions, velocities), least), most)


class Wiring:
    """Converts between the model and a real robot, whose motors and IMU have axes of their own.

    Arrays are in `qpos` order. The signs, offsets and mounting come from the robot's TOML.
    """

    def __init__(self, robot: Robot) -> None:
        self._signs, self._offsets = robot.joint_values("sign"), robot.joint_values("offset")
        self._base_R_imu = robot.imu.rotation

    def joint_state(
        self, motor_positions: ArrayLike, motor_velocities: ArrayLike
    ) -> tuple[Array, Array]:
        """Return the joints' positions and velocities, given the encoders'."""
        positions = np.subtract(motor_positions, self._offsets)
        return self._signs * positions, self._signs * np.asarray(motor_velocities)

    def motor_command(self, command: JointCommand) -> JointCommand:
        """Return a command for the joints as the motors must receive it."""
        return replace(
            command,
            position=self._signs * np.asarray(command.position) + self._offsets,
            velocity=self._signs * np.asarray(command.velocity),
            torque=self._signs * np.asarray(command.torque),
        )

    def base_rotation(self, imu_quat_wxyz: ArrayLike, gyro: ArrayLike) -> tuple[Array, Array]:
        """Return `qpos[3:7]` and `qvel[3:6]`, given the IMU's orientation and angular velocity."""
        world_R_base = quat_to_rotmat(imu_quat_wxyz) @ self._base_R_imu.T
        return rotmat_to_quat(world_R_base), self._base_R_imu @ np.asarray(gyro, dtype=float)


class Controller(Protocol):
    """Anything that turns measurements into commands.

    It may also have `signals()`, a dictionary of numbers or arrays to record at each step, and
    `summary()`, a dictionary of its "settings" and "metrics" to store at the end of a run.
    """

    @property
    def period(self) -> float:
        """The time between calls of `step`, s."""

    def reset(self) -> Any:
        """Forget the past, before a run."""

    def step(self, measurement: Measurement) -> JointCommand:
        """Return the command to hold until the next call."""


class Plant(Protocol):
    """Anything that turns commands into measurements.

    Like a controller, it may have `signals()` and `summary()`. It may have `to_mjcf()` too, if its
    world is not the robot's own flat floor.
    """

    @property
    def robot(self) -> Robot:
        """The robot that it is, or simulates."""

    @property
    def timestep(self) -> float:
        """The time that one `step` takes, s."""

    def reset(self) -> Measurement:
        """Get ready for a run, and return the first measurement."""

    def step(self, command: JointCommand) -> tuple[Measurement, Array]:
        """Apply a command for one time step. Return the new state, and the torques applied."""
