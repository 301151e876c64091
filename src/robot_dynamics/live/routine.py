"""The order of a live run: gather the feet, rise, run the controller, halt, and lie down."""

import math
from collections.abc import Callable, Generator, Iterator
from dataclasses import astuple
from typing import Any, TypeAlias

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.errors import MeasurementError
from robot_dynamics.hardware import (
    BaseController,
    BasePlant,
    Cadence,
    JointCommand,
    Measurement,
    Velocity,
)
from robot_dynamics.live.crouch import Crouch
from robot_dynamics.live.settings import LiveSettings
from robot_dynamics.robot import speed_factor
from robot_dynamics.runs import TargetLog

PHASES = "gathering", "rising", "running", "halting", "lying down", "damping"
_SETTLING = 0.3  # s of standing still, before and after the controller
_STICKS = 0.8, 0.3, 0.8  # at full travel: m/s for a robot of the usual size, and rad/s
_Script: TypeAlias = Generator[JointCommand, None, None]


class Routine(BaseController):
    """Stands a robot up, runs a controller, and lies down.

    A robot that balances only runs. If it has a remote, it first takes its pose on a hoist.
    """

    period = 1e-4  # it acts at every measurement
    phase = PHASES[0]

    def __init__(
        self, controller: BaseController, plant: BasePlant, seconds: float, settings: LiveSettings
    ) -> None:
        self._controller, self._plant, robot = controller, plant, plant.robot
        self.on_landing: Callable[[], object] = lambda: None
        self._robot, self._seconds, self._settings = robot, seconds, settings
        self._kp = settings.stiffness * robot.joint_values("kp")
        self.damping = JointCommand(kd=settings.damping * robot.joint_values("kd"))
        self._crouch = (
            Crouch(robot) if robot.is_statically_stable and not controller.hangs else None
        )
        self.longest = seconds + 3 * settings.rise_seconds + 2 * _SETTLING + settings.halt_seconds
        self._may_be_hoisted = not (robot.is_statically_stable or controller.hangs)
        self.longest += settings.hoist_seconds * self._may_be_hoisted
        self._script = self._sequence()

    def reset(self) -> None:
        """Go back to the beginning."""
        self.close()
        self._controller.reset()
        self._cadence, self._script = Cadence(), self._sequence()
        self.phase, self._signals = PHASES[0], dict[str, Any]()
        self._summary: dict[str, Any] = {}
        self._targets = TargetLog()
        self._steered: object = object()  # the target that the sticks last gave

    @property
    def stance(self) -> Any:
        """The controller's standing feet, and all of them while it is not in charge."""
        own = self._controller.stance
        return own if own is None or self.phase in PHASES[2:4] else np.ones(len(own))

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
        elif self._may_be_hoisted and self._plant.remote():
            yield from self._hoisted(joints)
        self.phase, self._asked = "running", self._controller.target
        try:
            yield from self._controlled(self._seconds)
        finally:
            self._summary = self._summarised()
            if self._controller.target is self._steered:
                self._controller.target = self._asked
        self.phase = "halting"
        with self._controller.halting():
            yield from self._controlled(settings.halt_seconds)
        if crouch:
            self.phase, self._signals = "lying down", {}
            yield from self._moving(crouch, 0, 0, _SETTLING, self._now.qpos[7:])
            yield from self._moving(crouch, 0, 1, settings.rise_seconds)
        self.phase = "damping"

    def _hoisted(self, joints: Array) -> _Script:
        """Take the standing pose in the air, and hold it until the remote says to go."""
        settings, standing = self._settings, self._robot.standing_joints
        for share in self._shares(settings.rise_seconds):
            yield self._held(joints + share * (standing - joints), 0 * joints)
        self.phase, end = "rising", self._now.time + settings.hoist_seconds
        while not ((remote := self._plant.remote()) and remote.says_go):
            if self._now.time > end:
                raise MeasurementError(
                    f"Start was not pressed within {settings.hoist_seconds:g} s."
                )
            yield self._held(standing, 0 * joints)
        self.on_landing()
        yield self._held(standing, 0 * joints)

    def _steer(self) -> None:
        """Add the remote's sticks to the velocity that was asked for."""
        remote, controller = self._plant.remote(), self._controller
        if remote and isinstance(self._asked, Velocity):
            if controller.target is not self._steered:
                self._asked = controller.target
            if remote.sticks.any() or controller.target is self._steered:
                pace = speed_factor(self._robot)
                speeds = np.add(astuple(self._asked), remote.sticks * _STICKS * (pace, pace, 1))
                controller.target = self._steered = Velocity(*speeds.tolist())

    def _controlled(self, seconds: float) -> _Script:
        end, controller = self._now.time + seconds, self._controller
        while self._now.time < end:
            if self._cadence.is_due(self._now.time, controller.period):
                if self.phase == "running":
                    self._steer()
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
        offset = 0 if start is None else start - crouch.at(first)[0]
        for share in self._shares(seconds):
            position, torque = crouch.at(first + share * (last - first))
            torque *= share if self.phase == "gathering" else 1
            yield self._held(position + (1 - share) * offset, torque)

    def _shares(self, seconds: float) -> Iterator[float]:
        """Yield a share that goes smoothly from 0 to 1."""
        began = self._now.time
        while (passed := (self._now.time - began) / seconds) < 1:
            yield (1 - math.cos(math.pi * passed)) / 2

    def _held(self, position: Array, torque: Array) -> JointCommand:
        lags = np.abs(position - self._now.qpos[7:])
        if lags.max() > self._settings.max_lag:
            raise MeasurementError(
                f"{self._robot.joint_names[lags.argmax()]} is {lags.max():.2f} rad from where "
                "it was sent. Check that it is free, that its motor is on, and its sign."
            )
        return JointCommand(position=position, kp=self._kp, kd=self.damping.kd, torque=torque)
