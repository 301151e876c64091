"""Between our commands and readings, and Unitree's messages. Both ends of the wire use this."""

import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from robot_dynamics._base.types import Array
from robot_dynamics.hardware import JointCommand, Readings, Wiring, unitree_motors
from robot_dynamics.live.unitree import messages
from robot_dynamics.robot import Robot

COMMANDS, STATES = "rt/lowcmd", "rt/lowstate"
START, L2, A, B = 1 << 2, 1 << 5, 1 << 8, 1 << 9  # the remote's buttons
STAND_UP, DAMP = L2 | A, L2 | B
_REMOTE = struct.Struct("<2xH3f4xf")  # the buttons; left x, right x, right y; left y
_GO_HEAD, _NO_TARGET = (0xFE, 0xEF), (2.146e9, 16000)
_SERVO_MODE = 1


class State(NamedTuple):
    """What a state message says."""

    tick: int  # ms
    readings: Readings
    torques: Array  # N·m
    buttons: int
    sticks: tuple[float, float, float]  # forward, left and turning left, from -1 to 1
    machine: int = 0  # a humanoid's variant, which commands must repeat


def _floats(message: NDArray[Any], name: str, count: int) -> NDArray[np.float32]:
    """Return a view (motors, count) of the first floats of each motor."""
    motors = message[name][0]
    return motors.view(np.float32).reshape(len(motors), -1)[:, 1 : 1 + count]


class Codec:
    """For one robot. The motors' angles are its joints', with the signs and offsets of its TOML."""

    def __init__(self, robot: Robot) -> None:
        self.is_humanoid, motors = unitree_motors(robot.name, robot.joint_names)
        self.command, self.state = (
            (messages.HG_COMMAND, messages.HG_STATE)
            if self.is_humanoid
            else (messages.GO_COMMAND, messages.GO_STATE)
        )
        self._motors, self._wiring = np.array(motors), Wiring(robot)
        self._signs = robot.joint_values("sign")
        # Columns are q, dq, tau, kp and kd.
        self._factors = np.c_[np.transpose([self._signs] * 3), np.ones((len(motors), 2))]
        self._shifts = np.outer(robot.joint_values("offset"), np.eye(5)[0])
        self._blank = blank = self.command.new()
        if self.is_humanoid:
            blank["motor_cmd"]["mode"][0, motors] = _SERVO_MODE
        else:
            blank["head"], blank["level_flag"] = _GO_HEAD, 0xFF
            blank["motor_cmd"]["mode"] = _SERVO_MODE
            _floats(blank, "motor_cmd", 2)[:] = _NO_TARGET

    def write_command(self, command: JointCommand, machine: int) -> bytes:
        """Return a command's bytes. Any thread may call this."""
        message = self._blank.view(np.uint8).copy().view(self._blank.dtype)
        table = command.table(len(self._motors))[[0, 1, 4, 2, 3]].T
        _floats(message, "motor_cmd", 5)[self._motors] = table * self._factors + self._shifts
        if self.is_humanoid:
            message["mode_machine"] = machine
        return self.command.encode(message)

    def read_command(self, wire: bytes, machine: int) -> JointCommand | str:
        """Return the command as a robot takes it, or else why it does not."""
        if (message := self.command.decode(wire)) is None:
            return "CRC"
        if self.is_humanoid and (message["mode_pr"][0], message["mode_machine"][0]) != (0, machine):
            return "mode"
        if not self.is_humanoid and (*message["head"][0], *message["level_flag"]) != (
            *_GO_HEAD,
            0xFF,
        ):
            return "header"
        table = _floats(message, "motor_cmd", 5)[self._motors].astype(float)
        if not np.isfinite(table).all() or (table[:, 3:] < 0).any():
            return "numbers"
        table[:, 3:] *= table[:, :2] != np.array(_NO_TARGET, np.float32)
        table[:, 2:] *= message["motor_cmd"]["mode"][0, self._motors, None] == _SERVO_MODE
        position, velocity, torque, kp, kd = ((table - self._shifts) * self._factors).T
        return JointCommand(position=position, velocity=velocity, kp=kp, kd=kd, torque=torque)

    def write_state(self, state: State) -> bytes:
        """Return a state's bytes."""
        message, readings = self.state.new(), state.readings
        imu = np.r_[readings.orientation, readings.gyro, readings.accelerometer]
        message["imu_state"].view(np.float32)[:10], message["tick"] = imu, state.tick % 2**32
        columns = [readings.joint_positions, readings.joint_velocities, state.torques]
        motors = _floats(message, "motor_state", 4)
        motors[self._motors[:, None], [0, 1, 3]] = (
            np.transpose(columns) * self._factors[:, :3] + self._shifts[:, :3]
        )
        forward, left, turn = state.sticks
        _REMOTE.pack_into(
            message["wireless_remote"][0].data, 0, state.buttons, -left, -turn, 0, forward
        )
        if self.is_humanoid:
            message["mode_machine"] = state.machine
        return self.state.encode(message)

    def read_state(self, wire: bytes) -> State | None:
        """Return a state, or None if it was damaged. It has no foot contacts."""
        if (message := self.state.decode(wire)) is None:
            return None
        imu: Any = message["imu_state"].view(np.float32)
        motors = _floats(message, "motor_state", 4)
        positions, velocities, _, torques = motors[self._motors].T
        joints = self._wiring.joint_state(positions, velocities)
        buttons, right, clockwise, _, forward = _REMOTE.unpack_from(
            message["wireless_remote"][0].data
        )
        return State(
            int(message["tick"][0]),
            Readings(imu[:4], imu[4:7], imu[7:10], *joints),
            self._signs * torques,
            buttons,
            (forward, -right, -clockwise),
            int(message["mode_machine"][0]) if self.is_humanoid else 0,
        )
