"""A Go2, a B2 or a G1 as a plant. It has never been tried on a real robot."""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.errors import MeasurementError
from robot_dynamics.hardware import BasePlant, JointCommand, Measurement, Remote
from robot_dynamics.live.unitree import codec, services
from robot_dynamics.live.unitree.bus import Bus
from robot_dynamics.robot import Robot

_PATIENCE = 5.0  # s, for the first state
_SILENCE = 0.5  # s without a state, after which a command cannot be taken to have arrived
_LISTENING = 0.5  # s, for another commander
_FOR_PEOPLE = 120.0  # s, to hoist a humanoid
_DEAD_ZONE = 0.08  # of a stick's travel
_TICKS = 2**32


class UnitreePlant(BasePlant):
    """The robot on a network interface. Its own controller runs until `take_over`."""

    timestep = 0.002
    longest_gap = 0.08  # a real Go2's states have paused for 57 ms

    def __init__(self, robot: Robot, interface: str, domain: int = 0) -> None:
        self.robot, self._codec = robot, codec.Codec(robot)
        self._bus, self._where = Bus(interface, domain), f"{interface}, domain {domain}"
        self._states = self._bus.reader(codec.STATES, self._codec.state)
        self._others = self._bus.reader(codec.COMMANDS, self._codec.command)
        self._send = self._bus.writer(codec.COMMANDS, self._codec.command)
        self._switcher = services.caller(self._bus, services.SWITCHER)
        self._state: Any = None
        self._ticks = self._damaged = self._buttons = 0
        self._heard_at, self._is_in_charge = -np.inf, False

    def reset(self) -> Measurement:
        """Wait for the robot's state. Nothing is sent."""
        if not self._wait(lambda: time.perf_counter() - self._heard_at < _SILENCE, _PATIENCE):
            raise MeasurementError(
                f"{self._damaged} states came with a wrong CRC, and none was whole. Check that the "
                f"robot is a {self.robot.name}, and its cable."
                if self._damaged
                else f"Nothing came on {codec.STATES} at {self._where}. Check the cable, the "
                "interface's name, and its address: a robot is at 192.168.123.x."
            )
        return self.read()

    def _wait(self, is_done: Callable[[], object], seconds: float) -> bool:
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            self._receive()
            if is_done():
                return True
            time.sleep(0.005)
        return False

    def _receive(self) -> None:
        """Take the newest state that is whole. One that was overtaken is left."""
        for wire in reversed(self._states()):
            if (state := self._codec.read_state(wire)) is None:
                self._damaged += 1
                continue
            passed = (state.tick - self._state.tick) % _TICKS if self._state else 1
            if 0 < passed < _TICKS // 2:
                self._state, self._ticks = state, self._ticks + passed
                self._now = Measurement.of_readings(self.robot, self._ticks / 1000, state.readings)
                self._heard_at, self._buttons = time.perf_counter(), state.buttons
                return

    def _is_pressed(self, buttons: int) -> bool:
        return self._buttons & buttons == buttons

    def take_over(self) -> bool:
        """Release the maker's controller, and refuse to go on while anything else commands."""
        if was_running := bool(services.mode_of(self._switcher(services.CHECK_MODE))):
            self._make_safe()
            self._switcher(services.RELEASE)
            self._wait(lambda: False, 1.0)
            if services.mode_of(self._switcher(services.CHECK_MODE)):
                raise MeasurementError("The robot's own controller did not let go. Try again.")
        self._others()
        if self._wait(self._others, _LISTENING):
            raise MeasurementError(
                f"Something else commands the motors on {codec.COMMANDS}, so nothing was sent. "
                "Stop that program first."
            )
        self._is_in_charge = True
        return was_running

    def _make_safe(self) -> None:
        """See to it that the robot will not fall when its own controller lets go."""
        if self._codec.is_humanoid:
            print("Hoist the robot, and press L2 + A: it will then go limp.", file=sys.stderr)
            if not self._wait(lambda: self._is_pressed(codec.STAND_UP), _FOR_PEOPLE):
                raise MeasurementError("L2 + A was not pressed, so the robot keeps its controller.")
            return
        services.caller(self._bus, services.SPORT)(services.LIE_DOWN)
        for _ in range(10):
            before = self._now.qpos[7:]
            self._wait(lambda: False, 0.5)
            if np.abs(self._now.qpos[7:] - before).max() < 0.02:
                return
        raise MeasurementError("The robot did not come to rest, so it keeps its own controller.")

    def read(self) -> Measurement:
        """Return the newest state. Raise if the remote says stop, or another program commands."""
        self._receive()
        if self._is_in_charge and self._is_pressed(codec.DAMP):
            raise MeasurementError("L2 + B was pressed on the remote.")
        if self._is_in_charge and self._others():
            raise MeasurementError(
                f"Something else began to command the motors on {codec.COMMANDS}. Stop it, or cut "
                "the power: it may override the damping."
            )
        return self._now

    def remote(self) -> Remote:
        """Return the sticks, and whether Start is pressed."""
        sticks = np.nan_to_num(self._state.sticks).clip(-1, 1)
        sticks = (sticks - sticks.clip(-_DEAD_ZONE, _DEAD_ZONE)) / (1 - _DEAD_ZONE)
        return Remote(sticks, self._is_pressed(codec.START))

    def step(self, command: JointCommand) -> tuple[Measurement, Array]:
        """Send a command. Raise if that fails, or if the robot has long been silent."""
        self._send(self._codec.write_command(command, self._state.machine))
        if time.perf_counter() - self._heard_at > self.longest_gap:
            self._receive()
            if time.perf_counter() - self._heard_at > _SILENCE:
                raise MeasurementError("The robot is silent, so commands may not reach it.")
        return self._now, self._state.torques

    def damp(self) -> None:
        """Send damping, from any thread."""
        command = self.damping_command or JointCommand(kd=self.robot.joint_values("kd"))
        self._send(self._codec.write_command(command, self._state.machine))

    def close(self) -> None:
        """Leave the network. The maker's controller stays off until the robot restarts."""
        self._bus.close()

    def summary(self) -> dict[str, Any]:
        """Return where the robot was, and how many of its states were damaged."""
        return {
            "settings": {"plant": f"unitree on {self._where}"},
            "metrics": {"damaged_states": self._damaged},
        }
