"""A chirp for a hanging robot, whose run is a log to fit its model to."""

import math
from typing import Any

import numpy as np

from robot_dynamics.errors import ConfigError, MeasurementError, ModelError
from robot_dynamics.hardware import BaseController, JointCommand, Measurement, Motors
from robot_dynamics.robot import Robot

_APPROACH, _FADE = 2.0, 0.5  # s, to reach the standing pose; for the waves to come and to go
_FREQUENCIES = 0.3, 6.0  # Hz
_SWING, _ASIDE = 0.3, 0.1  # rad, of a leg's pitching joint and of any other
_FASTEST = 4.0  # rad/s
_SHARE = 0.3  # of a joint's speed limit, and of its torque limit at an error of a whole swing
_STRAINED = 0.7  # of that torque, above which the waves shrink
_EASING, _SWELLING = 0.15, 2.0  # s, for them to shrink and to grow back
_MAX_LAG = 0.7  # rad


class Chirp(BaseController):
    """Goes slowly to the standing pose, and swings every joint about it, faster and faster.

    Left and right mirror each other, which keeps the base still.
    """

    period, hangs = 0.005, True

    def __init__(self, robot: Robot, seconds: float) -> None:
        if not robot.drives.tells_positions:
            raise ModelError(f"The servos of {robot.name} tell no angles, so a chirp logs nothing.")
        if not seconds >= (least := 2 * _APPROACH):
            raise ConfigError(
                f"seconds is {seconds}; a chirp needs {least:g} at least, and likes 20."
            )
        self._robot, self._seconds, self._gains = robot, seconds, JointCommand.standing(robot)
        lower, upper, kp = map(robot.joint_values, ("lower", "upper", "kp"))
        in_legs = np.isin(range(len(kp)), [joint for leg in robot.legs for joint in leg.joints])
        usual = np.where(in_legs & (robot.joint_values("is_pitching") > 0), _SWING, _ASIDE)
        room = 0.7 * np.minimum(robot.standing_joints - lower, upper - robot.standing_joints)
        self._firm = _SHARE * Motors(robot).torque_limits / kp.clip(1e-9)
        self._swings = np.min([usual, room.clip(0), self._firm], axis=0)
        if robot.mirror:
            partners, signs = np.array(robot.mirror.partners), np.array(robot.mirror.signs)
            self._swings *= np.where(partners < range(len(kp)), signs, 1)
        self._speeds = np.minimum(_SHARE * robot.joint_values("speed_limit"), _FASTEST)
        self.reset()

    def reset(self) -> None:
        """Start again, from wherever the joints are."""
        self._first: Measurement | None = None
        self._volume = 1.0

    def step(self, measurement: Measurement) -> JointCommand:
        """Return the targets, with the robot's own gains."""
        first = self._first = self._first or measurement
        passed, span = measurement.time - first.time - _APPROACH, self._seconds - _APPROACH
        share = (1 + math.cos(math.pi * min(passed / _APPROACH, 0))) / 2
        targets = first.qpos[7:] + share * (self._robot.standing_joints - first.qpos[7:])
        if 0 < passed < span:
            growth = math.log(_FREQUENCIES[1] / _FREQUENCIES[0]) / span
            rate = math.tau * _FREQUENCIES[0] * math.exp(growth * passed)
            wave = math.sin((rate - math.tau * _FREQUENCIES[0]) / growth)
            wave *= min(passed / _FADE, (span - passed) / _FADE, 1) * self._volume
            targets += wave * self._swings.clip(-self._speeds / rate, self._speeds / rate)
        if (lags := np.abs(targets - measurement.qpos[7:])).max() > _MAX_LAG:
            raise MeasurementError(
                f"{self._robot.joint_names[lags.argmax()]} is {lags.max():.2f} rad off target. "
                "Check that it hangs free, that its motor is on, and its sign."
            )
        # Near a joint's resonance its error outgrows its swing, so the waves are turned down.
        is_strained = passed > 0 and (lags > _STRAINED * self._firm).any()
        change = -1 / _EASING if is_strained else 1 / _SWELLING
        self._volume = min(self._volume * math.exp(change * self.period), 1)
        return JointCommand(position=targets, kp=self._gains.kp, kd=self._gains.kd)

    def summary(self) -> dict[str, Any]:
        """Say that the base was held, so that a fit knows."""
        return {"settings": {"hanging": True}}
