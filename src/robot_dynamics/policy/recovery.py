"""A walking controller with a get-up policy beside it."""

import math
from typing import Any

from robot_dynamics.errors import ConfigError
from robot_dynamics.hardware import (
    BaseController,
    Cadence,
    Controller,
    ControllerWrapper,
    JointCommand,
    Measurement,
    Posture,
    as_controller,
)
from robot_dynamics.orientation import quat_to_rotmat, tilt_of
from robot_dynamics.policy.controller import Policy
from robot_dynamics.robot import Robot, lowest_points

_DOWN_TILT, _DOWN_HEIGHT = 0.8, 0.55  # rad; of the standing height
_UP_TILT, _UP_HEIGHT, _UP_SPIN = 0.25, 0.85, 0.7  # and rad/s
_STEADY = 0.3  # s for which it must have been up
_LOOKING = 0.02  # s between looks at the posture


class Recovering(ControllerWrapper):
    """Walks with `walker`. After a fall `getup` takes over, until the robot stands still.

    It tells both from the IMU and the encoders. All else in the contract is the walker's.
    """

    recovers = can_get_up = True

    def __init__(self, walker: Controller, getup: Policy, robot: Robot) -> None:
        if not getup.gets_up:
            raise ConfigError(
                f"That policy was trained on the {getup.definition.task} task, and stops once the "
                "robot is down. Train one with --task getup."
            )
        self.walker, self._inner, self._getup = walker, as_controller(walker), getup
        self.robot = self._body = self._inner.robot or robot
        self.period = min(self._inner.period, getup.period)
        getup.fit(robot)
        self.is_getting_up, self.recoveries = False, 0

    @property
    def needs_only_readings(self) -> bool:
        """Whether the walker does."""
        return self._inner.needs_only_readings

    @property
    def stance(self) -> Any:
        """The walker's standing feet."""
        return self._inner.stance

    def fit(self, robot: Robot) -> None:
        """Tell both controllers the plant's robot."""
        self._inner.fit(robot)
        self._getup.fit(robot)

    def has_fallen(self, posture: Posture) -> bool:
        """Return whether it is getting up, or the walker counts the posture as a fall."""
        return self.is_getting_up or self._inner.has_fallen(posture)

    def reset(self) -> None:
        """Forget the past, before a run."""
        self._switch(False)
        self.recoveries, self._looks = 0, Cadence()

    def _switch(self, is_getting_up: bool) -> None:
        self.is_getting_up, self._steps, self._up_since = is_getting_up, Cadence(), math.inf
        self._active: BaseController = self._getup if is_getting_up else self._inner
        self._active.reset()

    def step(self, measurement: Measurement) -> JointCommand:
        """Return the command of whichever is in charge."""
        if self._looks.is_due(measurement.time, _LOOKING):
            self._look(measurement)
        if self._steps.is_due(measurement.time, self._active.period):
            self._command: JointCommand = self._active.step(measurement)
        return self._command

    def _look(self, now: Measurement) -> None:
        robot, tilt, up = self._body, tilt_of(now.qpos[3:7]), quat_to_rotmat(now.qpos[3:7])[2]
        depths = -lowest_points(robot, robot.body_poses(now.qpos[7:]), up) @ up
        height = depths.max() / robot.standing_height
        if not self.is_getting_up:
            if tilt > _DOWN_TILT or height < _DOWN_HEIGHT:
                self._switch(True)
            return
        is_up = tilt < _UP_TILT and height > _UP_HEIGHT and abs(now.qvel[3:6]).max() < _UP_SPIN
        self._up_since = min(self._up_since, now.time) if is_up else math.inf
        if now.time > self._up_since + _STEADY:
            self._switch(False)
            self.recoveries += 1

    def signals(self) -> dict[str, Any]:
        """Return the walker's signals, and whether it is getting up."""
        return self._inner.signals() | {"getting_up": self.is_getting_up}

    def summary(self) -> dict[str, Any]:
        """Return the walker's summary, and how often the robot got up."""
        summary = self._inner.summary()
        return summary | {"metrics": summary.get("metrics", {}) | {"recoveries": self.recoveries}}
