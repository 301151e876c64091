"""Any controller, on the estimated state in place of the true one."""

import math
from collections import deque
from typing import Any

from robot_dynamics._base.settings import to_table
from robot_dynamics.errors import MeasurementError
from robot_dynamics.estimation.estimator import Estimator
from robot_dynamics.estimation.settings import EstimatorSettings
from robot_dynamics.hardware import (
    Cadence,
    Controller,
    JointCommand,
    Measurement,
    Motors,
    summary_of,
)
from robot_dynamics.robot import Robot

_LONGEST_PERIOD = 0.0025  # s


class Estimated:
    """A `Controller` that shows `controller` nothing but the readings and what follows from them.

    The estimator runs at every call, and the controller at its own period. Steer through
    `controller`.
    """

    def __init__(
        self, controller: Controller, robot: Robot, settings: EstimatorSettings | None = None
    ) -> None:
        self.controller, self.estimator = controller, Estimator(robot, settings)
        self._motors = Motors(robot)
        self._forget()

    @property
    def period(self) -> float:
        """The time between calls of `step`: a whole part of the controller's, 2.5 ms at most."""
        return self.controller.period / math.ceil(self.controller.period / _LONGEST_PERIOD - 1e-9)

    def fit(self, robot: Robot) -> None:
        """Tell the controller the plant's robot, if it wants to know."""
        if hasattr(self.controller, "fit"):
            self.controller.fit(robot)

    def survey(self, obstacles: object) -> None:
        """Tell it the plant's obstacles in the same way."""
        if hasattr(self.controller, "survey"):
            self.controller.survey(obstacles)

    def reset(self) -> None:
        """Forget the past, before a run."""
        self.controller.reset()
        self._forget()

    def _forget(self) -> None:
        self.estimator.reset()
        self._sent: deque[tuple[float, JointCommand]] = deque()
        self._time, self._cadence = -math.inf, Cadence(self.controller.period)

    def step(self, measurement: Measurement) -> JointCommand:
        """Update `estimate`, and return the controller's latest command."""
        time, readings, sent = measurement.time, measurement.readings, self._sent
        if readings is None:
            raise MeasurementError(
                "The estimator needs readings, and this measurement has none. Give a simulated "
                "plant `sensors`, such as Sensors.typical()."
            )
        if time < self._time:
            self._forget()
        readings.check(self.estimator.robot, time)
        felt = (time + self._time) / 2 - self.estimator.settings.latency
        while len(sent) > 1 and sent[1][0] < felt:
            sent.popleft()
        state = readings.joint_positions, readings.joint_velocities
        torques = self._motors.torques(sent[0][1], *state) if sent else None
        self.estimate: Measurement = self.estimator.update_unchecked(time, readings, torques)
        if self._cadence.is_due(time):
            sent.append((time, self.controller.step(self.estimate).copy()))
        self._time = time
        return sent[-1][1]

    def signals(self) -> dict[str, Any]:
        """Return the controller's signals, and the estimate."""
        estimate = self.estimate
        return getattr(self.controller, "signals", dict)() | {
            "estimated_pose": estimate.qpos[:7],
            "estimated_velocity": estimate.qvel[:3],
            "estimated_contacts": estimate.contacts,
        }

    def summary(self) -> dict[str, Any]:
        """Return the controller's summary, with the estimator's settings."""
        summary = summary_of(self.controller)
        own = {"estimator": to_table(self.estimator.settings)}
        return summary | {"settings": summary["settings"] | own}
