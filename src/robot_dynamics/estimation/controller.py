"""Any controller, on the estimated state in place of the true one."""

import math
from collections import deque
from typing import Any

from robot_dynamics._base.settings import to_table
from robot_dynamics.errors import ConfigError, MeasurementError
from robot_dynamics.estimation.estimator import Estimator
from robot_dynamics.estimation.predictor import Predictor, is_worth_predicting
from robot_dynamics.estimation.settings import EstimatorSettings
from robot_dynamics.hardware import (
    Cadence,
    Controller,
    ControllerWrapper,
    JointCommand,
    Measurement,
    Motors,
    Readings,
    as_controller,
)
from robot_dynamics.robot import Robot

_MAX_PERIOD = 0.0025  # s


class Estimated(ControllerWrapper):
    """A `Controller` that shows `controller` nothing but the readings and what follows from them.

    The estimator runs at every call, and the controller at its own period. All else in the
    contract, such as `target`, is the controller's. The estimator takes two feet or more. On
    wheels, a controller that `needs_only_readings` gets those, and `estimator` is None.
    """

    estimate: Measurement

    def __init__(
        self, controller: Controller, robot: Robot, settings: EstimatorSettings | None = None
    ) -> None:
        self.controller, self._robot, self._motors = controller, robot, Motors(robot)
        is_spared = self._inner.needs_only_readings and len(robot.feet) < 2
        self.estimator = None if is_spared else Estimator(robot, settings)
        latency, self._predictor = self.estimator.settings.latency if self.estimator else 0, None
        if self._inner.stance is not None and is_worth_predicting(robot, latency):
            self._predictor = Predictor(robot, latency)
        self._clear_history()

    @property
    def controller(self) -> Any:
        """The wrapped controller."""
        return self._given

    @controller.setter
    def controller(self, controller: Controller) -> None:
        self._given, self._inner = controller, as_controller(controller)

    @property
    def period(self) -> float:
        """The time between calls of `step`: 2.5 ms at most, and divides the controller's."""
        return self._inner.period / math.ceil(self._inner.period / _MAX_PERIOD - 1e-9)

    def reset(self) -> None:
        """Forget the past, before a run."""
        self._inner.reset()
        self._clear_history()

    def _clear_history(self) -> None:
        if self.estimator:
            self.estimator.reset()
        if self._predictor:
            self._predictor.reset()
        self._sent: deque[tuple[float, JointCommand]] = deque(maxlen=None if self.estimator else 1)
        self._time, self._cadence = -math.inf, Cadence()

    def step(self, measurement: Measurement) -> JointCommand:
        """Update `estimate`, and return the controller's latest command."""
        time, readings, sent = measurement.time, measurement.readings, self._sent
        if readings is None:
            raise MeasurementError(
                "The estimator needs readings, and this measurement has none. Give a simulated "
                "plant `sensors`, such as Sensors.typical()."
            )
        if time < self._time:
            self._clear_history()
        self.estimate = self._estimated(time, readings)
        if self._predictor:
            self.estimate = self._predictor.ahead(self.estimate)
        if self._cadence.is_due(time, self._inner.period):
            sent.append((time, self._inner.step(self.estimate).copy()))
            if self._predictor and (stance := self._inner.stance) is not None:
                self._predictor.note(*sent[-1], stance)
        self._time = time
        return sent[-1][1]

    def _estimated(self, time: float, readings: Readings) -> Measurement:
        if not self.estimator:
            if not self._inner.needs_only_readings:
                raise ConfigError(
                    f"Nothing estimates where {self._robot.name} is, since the estimator takes "
                    "two feet or more. Give it a velocity in place of a goal."
                )
            return Measurement.of_readings(self._robot, time, readings)
        readings.check(self._robot, time)
        acted_at, sent = (time + self._time) / 2 - self.estimator.settings.latency, self._sent
        while len(sent) > 1 and sent[1][0] < acted_at:
            sent.popleft()
        state = readings.joint_positions, readings.joint_velocities
        torques = self._motors.torques(sent[0][1], *state) if sent else None
        return self.estimator.update_unchecked(time, readings, torques)

    def signals(self) -> dict[str, Any]:
        """Return the controller's signals, and the estimate."""
        if not self.estimator:
            return self._inner.signals()
        estimate = self.estimate
        return self._inner.signals() | {
            "estimated_pose": estimate.qpos[:7],
            "estimated_velocity": estimate.qvel[:3],
            "estimated_contacts": estimate.contacts,
        }

    def summary(self) -> dict[str, Any]:
        """Return the controller's summary, with the estimator's settings."""
        summary = self._inner.summary()
        own = {"estimator": to_table(self.estimator.settings)} if self.estimator else {}
        return {"metrics": {}, **summary, "settings": summary.get("settings", {}) | own}
