"""A simulated robot that speaks Unitree's protocol, on loopback, and forgives nothing."""

import gc
import heapq
import itertools
import json
import math
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robot_dynamics._base.settings import Settings, Vector, bounded
from robot_dynamics.errors import ConfigError
from robot_dynamics.hardware import JointCommand, Sensors
from robot_dynamics.live.unitree import codec, services
from robot_dynamics.live.unitree.bus import LOOPBACK, Bus
from robot_dynamics.live.unitree.hoist import Hoist
from robot_dynamics.orientation import tilt_of
from robot_dynamics.robot import Robot
from robot_dynamics.runs import MujocoPlant

_TIMESTEP = 0.001  # s: the drivers' PD law runs at each step, and a state is sent at every other
_GRAVITY_READS = 9.44 / 9.81  # as a real Go2's accelerometer has it
_MACHINE = 5  # a humanoid's variant
_OVERTAKEN, _GAP_EVERY = 0.005, 3.0  # s by which a reordered message is later; between gaps
_LONGEST_CATCH_UP = 0.01  # s


@dataclass(frozen=True, kw_only=True)
class ServerSettings(Settings):
    """The faults of the link, both ways, and the remote's use."""

    drop: float = bounded(0.0, 0, 1)  # the share of messages that are lost
    reorder: float = bounded(0.0, 0, 1)  # that are overtaken
    corrupt: float = bounded(0.0, 0, 1)  # that have a bit flipped
    delay: float = bounded(0.0, 0, 1)  # s, each way
    gap: float = bounded(0.0, 0, 1)  # s without states, every 3 s
    sticks: Vector = bounded((0.0, 0.0, 0.0), -1, 1)  # forward, left and turning left
    damp_after: float | None = bounded(None, 0)  # s from the first command to a press of L2 + B
    seed: int = bounded(0, 0)


class _Link:
    """One direction of a bad network."""

    def __init__(self, settings: ServerSettings, random: np.random.Generator) -> None:
        self._settings, self._random = settings, random
        self._waiting, self._order = list[tuple[float, int, bytes]](), itertools.count()

    def passed(self, now: float, sent: list[bytes]) -> list[bytes]:
        """Take messages in, and return those that come out now."""
        settings, arrived = self._settings, []
        for wire in sent:
            lost, late, damaged = self._random.random(3).tolist()
            if damaged < settings.corrupt:
                wire = wire[:-1] + bytes([wire[-1] ^ 1])
            if lost >= settings.drop:
                due = now + settings.delay + _OVERTAKEN * (late < settings.reorder)
                heapq.heappush(self._waiting, (due, next(self._order), wire))
        while self._waiting and self._waiting[0][0] <= now:
            arrived.append(heapq.heappop(self._waiting)[2])
        return arrived


class Server:
    """A dog lies on the floor, and a humanoid hangs from a hoist, under the maker's controller.

    That only damps, but it sends its commands until it is released. The drivers follow the last
    command that they took, for as long as no other comes.
    """

    def __init__(self, robot: Robot, domain: int, settings: ServerSettings) -> None:
        if domain == 0:
            raise ConfigError("Domain 0 is where real robots are. Use another, such as 1.")
        self._codec, self._settings = codec.Codec(robot), settings
        sensors = Sensors.typical().updated({"delay": 0})
        self._plant = MujocoPlant(robot, timestep=_TIMESTEP, sensors=sensors, seed=settings.seed)
        self._command = self._limp = JointCommand(kd=robot.joint_values("kd"))
        self._hoist = Hoist(self._plant) if self._codec.is_humanoid else None
        for _ in range(1000 if self._hoist else 3000):
            self._plant.step(self._limp)

        self._bus, random = Bus(LOOPBACK[0], domain), np.random.default_rng(settings.seed)
        self._inward, self._outward = _Link(settings, random), _Link(settings, random)
        self._commands = self._bus.reader(codec.COMMANDS, self._codec.command)
        self._send_own = self._bus.writer(codec.COMMANDS, self._codec.command)
        self._send_state = self._bus.writer(codec.STATES, self._codec.state)
        names = services.SWITCHER, services.SPORT
        self._services = [services.answerer(self._bus, name, self._answer) for name in names]
        self._has_own_controller, self._first_command = True, math.inf
        self._counts, self._start = Counter[str](), self._plant.data.qpos[:3].copy()
        self._tilt = self._highest = 0.0

    def _answer(self, call: int) -> str | None:
        self._has_own_controller &= call != services.RELEASE
        mode = json.dumps({"form": "0", "name": "normal" * self._has_own_controller})
        return {services.CHECK_MODE: mode, services.RELEASE: "", services.LIE_DOWN: ""}.get(call)

    def run(self, goes_on: Callable[[float], bool]) -> None:
        """Keep to the wall clock, for as long as a function of the seconds so far says."""
        gc.freeze()
        began = due = time.perf_counter()
        for step in itertools.count():
            if not goes_on(now := time.perf_counter() - began):
                return
            self._step(step)
            due = max(due + _TIMESTEP, began + now - _LONGEST_CATCH_UP)
            if step % 2 and (spare := due - time.perf_counter()) > 0:
                time.sleep(spare)

    def _step(self, step: int) -> None:
        now, settings = step * _TIMESTEP, self._settings
        for wire in self._inward.passed(now, self._commands()):
            if isinstance(command := self._codec.read_command(wire, _MACHINE), str):
                self._counts[command] += 1
            else:
                self._command, self._first_command = command, min(self._first_command, now)
                self._counts["taken"] += 1
        if step % 10 == 0:
            for serve in self._services:
                serve()
            if self._has_own_controller:
                self._send_own(self._codec.write_command(self._limp, _MACHINE))
                self._command = self._limp
        buttons = self._hoist.buttons(self._command) if self._hoist else 0
        if settings.damp_after is not None and now > self._first_command + settings.damp_after:
            buttons = codec.DAMP
        measurement, torques = self._plant.step(self._command)
        states = []
        if step % 2 and now % _GAP_EVERY < _GAP_EVERY - settings.gap:
            readings: Any = measurement.readings
            readings = replace(readings, accelerometer=_GRAVITY_READS * readings.accelerometer)
            state = codec.State(step, readings, torques, buttons, settings.sticks, _MACHINE)
            states.append(self._codec.write_state(state))
        if step % 20 == 0:
            self._tilt = max(self._tilt, float(tilt_of(measurement.qpos[3:7])))
            self._highest = max(self._highest, measurement.qpos[2])
        for wire in self._outward.passed(now, states):
            self._send_state(wire)

    def close(self) -> dict[str, Any]:
        """Leave the network, and return what truly happened."""
        self._bus.close()
        command, qpos = self._command, self._plant.data.qpos
        return {
            "commands": self._counts.pop("taken", 0),
            "refused": dict(self._counts),
            "released": not self._has_own_controller,
            "damping": bool(
                np.all(command.kd) and not (np.any(command.kp) or np.any(command.torque))
            ),
            "travel": (qpos[:2] - self._start[:2]).tolist(),
            "highest": float(self._highest),
            "height": float(qpos[2]),
            "most_tilt": self._tilt,
        }
