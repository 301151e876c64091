"""The heights that a perceptive policy takes, from a robot's latest map."""

import warnings

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.errors import InputWarning
from robot_dynamics.hardware import Measurement

_STALE = 0.5  # s


class Sight:
    """Reads a map at `points` (n, 2). With no map, or an old one, the ground is taken as level."""

    def __init__(self, points: Array, standing_height: float) -> None:
        self._points, self._height = points[:, 0] + 1j * points[:, 1], standing_height
        self.blind_steps = 0

    def heights(self, measurement: Measurement, velocity: Array) -> Array:
        """Return each point's height over the base, m, if it has moved at `velocity` (3,) since."""
        latest = measurement.readings.height_map if measurement.readings else None
        if latest and (age := measurement.time - latest.time) <= _STALE:
            x, y, turn = max(age, 0) * velocity
            points = complex(x, y) + self._points * np.exp(1j * turn)
            heights = latest.heights_at(np.c_[points.real, points.imag])
            # Among ground that was seen, what was not is the floor of a trench.
            if (is_seen := np.isfinite(heights)).mean() > 0.3:
                return np.where(is_seen, heights, heights[is_seen].max() - 1.4 * self._height)
        if not self.blind_steps:
            why = "its height map is old or empty" if latest else "its readings have no height map"
            note = f"At {measurement.time:.2f} s the policy goes on blind: {why}."
            warnings.warn(note, InputWarning, stacklevel=3)
        self.blind_steps += 1
        return np.full(len(self._points), -self._height)
