"""A real robot's signs, offsets and IMU mounting."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from robot_dynamics._base.types import Array
from robot_dynamics.hardware.actuators import JointCommand
from robot_dynamics.orientation import quat_to_rotmat, rotmat_to_quat
from robot_dynamics.robot import Robot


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
        return base_rotation(self._base_R_imu, imu_quat_wxyz, gyro)


def base_rotation(
    base_R_imu: Array, imu_quat_wxyz: ArrayLike, gyro: ArrayLike
) -> tuple[Array, Array]:
    """Return the base's quaternion and angular velocity, given those of an IMU on it."""
    world_R_base = quat_to_rotmat(imu_quat_wxyz) @ base_R_imu.T
    return rotmat_to_quat(world_R_base), base_R_imu @ np.asarray(gyro, dtype=float)
