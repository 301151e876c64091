"""The order of a live run: gather the feet, rise, run the controller, halt, and lie down."""

import math
from collections.abc import Generator
from typing import Any, TypeAlias

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.errors import MeasurementError
from robot_dynamics.hardware import (
    BaseController,
    Cadence,
    JointCommand,
    Measurement,
)
from robot_dynamics.live.crouch import Crouch
from robot_dynamics.live.settings import LiveSettings
from robot_dynamics.robot import Robot
from robot_dynamics.runs import TargetLog

PHASES = "gathering", "rising", "running", "halting", "lying down", "damping"
_SETTLING = 0.3  # s of standing still, before and after the controller
_Script: TypeAlias = Generator[JointCommand, None, None]


class Routine(BaseController):
    """Stands a robot up, runs a controller, and lies down. A robot that balances only runs."""

    period = 1e-4  # it acts at every measurement

    def __init__(
        self, controller: BaseController, robot: Robot, seconds: float, settings: LiveSettings
    ) -> None:
        self._controller = controller
        self._robot, self._seconds, self._settings = robot, seconds, settings
        self._kp = settings.stiffness * robot.joint_values("kp")
        self.damping = JointCommand(kd=settings.damping * robot.joint_values("kd"))
        self._crouch = (
            Crouch(robot) if robot.is_statically_stable and not controller.hangs else None
        )
        self.longest = seconds + 3 * settings.rise_seconds + 2 * _SETTLING + settings.halt_seconds
        self._script = self._sequence()

    def reset(self) -> None:
        """Go back to the beginning."""
        self.close()
        self._controller.reset()
        self._cadence, self._script = Cadence(), self._sequence()
        self.phase, self._signals = PHASES[0], dict[str, Any]()
        self._summary: dict[str, Any] = {}
        self._targets = TargetLog()

    def close(self) -> None:
        """Restore the controller's target and gait, which halting replaced."""
        self._script.close()

    def step(self, measurement: Measurement) -> JointCommand:
        """Return the command of the current phase."""
        self._now = measurement
        return next(self._script, self.damping)

    def signals(self) -> dict[str, Any]:
        """Return the controller's signals while it is in charge."""
        return self._signals

    def summary(self) -> dict[str, Any]:
        """Return the controller's summary, as it was before halting."""
        return self._summary or self._summarised()

    def _summarised(self) -> dict[str, Any]:
        summary = self._controller.summary()
        limitations = self._targets.metrics(self._controller)
        return summary | {"metrics": summary.get("metrics", {}) | limitations}

    def _sequence(self) -> _Script:
        crouch, settings, joints = self._crouch, self._settings, self._now.qpos[7:]
        if crouch:
            depth = crouch.nearest(joints)
            yield from self._moving(crouch, depth, depth, settings.rise_seconds, joints)
            self.phase = "rising"
            yield from self._moving(crouch, depth, 0, settings.rise_seconds)
            yield from self._moving(crouch, 0, 0, _SETTLING)
        self.phase = "running"
        yield from self._controlled(self._seconds)
        self._summary, self.phase = self._summarised(), "halting"
        with self._controller.halting():
            yield from self._controlled(settings.halt_seconds)
        if crouch:
            self.phase, self._signals = "lying down", {}
            yield from self._moving(crouch, 0, 0, _SETTLING, self._now.qpos[7:])
            yield from self._moving(crouch, 0, 1, settings.rise_seconds)
        self.phase = "damping"

    def _controlled(self, seconds: float) -> _Script:
        end, controller = self._now.time + seconds, self._controller
        while self._now.time < end:
            if self._cadence.is_due(self._now.time, controller.period):
                self._command: JointCommand = controller.step(self._now)
                self._signals = controller.signals()
                if self.phase == "running":
                    self._signals = self._signals | self._targets.signals(
                        controller, self._now.time
                    )
            yield self._command

    def _moving(
        self, crouch: Crouch, first: float, last: float, seconds: float, start: Array | None = None
    ) -> _Script:
        """Go smoothly from one depth to another, and from `start` onto the crouch's own poses."""
        began, offset = self._now.time, 0 if start is None else start - crouch.at(first)[0]
        while (passed := (self._now.time - began) / seconds) < 1:
            share = (1 - math.cos(math.pi * passed)) / 2
            position, torque = crouch.at(first + share * (last - first))
            position += (1 - share) * offset
            lags = np.abs(position - self._now.qpos[7:])
            if lags.max() > self._settings.max_lag:
                raise MeasurementError(
                    f"{self._robot.joint_names[lags.argmax()]} is {lags.max():.2f} rad from where "
                    "it was sent. Check that it is free, that its motor is on, and its sign."
                )
            torque *= share if self.phase == "gathering" else 1
            yield JointCommand(position=position, kp=self._kp, kd=self.damping.kd, torque=torque)
