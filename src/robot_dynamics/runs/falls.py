"""When a run ends in a fall. The controller says which postures are fallen."""

from typing import Any

from robot_dynamics._base.types import Array
from robot_dynamics.hardware import BaseController, BasePlant, Measurement, Posture

_STEADY = 0.5  # s for which a robot that started fallen must stay up, to have got up


class FallWatch:
    """`is_over` once a robot that was up has gone down, or one that is down cannot get up."""

    def __init__(self, controller: BaseController, plant: BasePlant, first: Measurement) -> None:
        self._controller, self._terrain, robot = controller, plant.terrain, plant.robot
        self._start = min(self._height(first.qpos), robot.standing_height)  # it may be in the air
        # Without feet its base may be anywhere, even on the floor, so only tilt can tell.
        self._scale = 1 / robot.standing_height if robot.feet and robot.standing_height else 0.0
        self._was_up = self._is_down = self.is_over = False
        self._down_at: float | None = None

    def _height(self, qpos: Array) -> float:
        """Return the base's height over the ground, m. An obstacle under it does not count."""
        x, y, z = qpos[:3].tolist()
        return float(z - self._terrain.height(x, y)) if self._terrain else z

    def see(self, now: Measurement) -> None:
        """Judge the state at one more step."""
        height = self._height(now.qpos)
        posture = Posture(now.qpos, height, (self._start - height) * self._scale)
        self._is_down = bool(self._controller.has_fallen(posture))
        if self._is_down:
            self._down_at = now.time
            is_final = self._was_up or not self._controller.can_get_up
            self.is_over = is_final and not self._controller.recovers
        elif self._down_at is None or now.time > self._down_at + _STEADY:
            self._was_up = True

    def metrics(self) -> dict[str, Any]:
        """Return whether it `fell`, and `got_up` as false if it never did; or when it did."""
        if self._down_at is not None and not self._is_down:
            return {"fell": False, "up_since": self._down_at}
        never_rose = self._is_down and not (self.is_over or self._was_up)
        return {"fell": self._is_down} | ({"got_up": False} if never_rose else {})
