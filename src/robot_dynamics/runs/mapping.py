"""The height maps that a simulated robot makes."""

import math

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.hardware import HeightMap, Mapper
from robot_dynamics.orientation import quat_to_yaw
from robot_dynamics.robot import Robot, contact_centers
from robot_dynamics.terrain import Terrain

_AROUND, _AHEAD, _CELLS = 0.8, 1.9, 21  # in leg lengths beyond the feet; cells in a leg's length
_RECORDED = 12  # cells of each map that a run keeps, for its report
_WANDERING = 3.0  # s over which the drift changes
_HIDDEN = 0.6  # leg lengths below the ground nearby, where a camera does not see


class SimulatedMapper:
    """Samples a terrain round the base. Obstacles are not on the map."""

    def __init__(self, robot: Robot, terrain: Terrain | None, errors: Mapper, seed: int) -> None:
        self._terrain, self._errors, self._length = terrain, errors, robot.leg_length
        feet = contact_centers(robot, robot.body_poses(robot.standing_joints))[:, :2]
        self._spacing = min(max(robot.leg_length / _CELLS, 0.01), 0.03)
        low = feet.min(axis=0, initial=0) - robot.leg_length * _AROUND
        high = feet.max(axis=0, initial=0) + robot.leg_length * np.array([_AHEAD, _AROUND])
        x, y = (
            np.arange(a, b + 8 * self._spacing, self._spacing)
            for a, b in zip(low, high - 7 * self._spacing, strict=True)
        )
        self._cells, self._origin = x[:, None] + 1j * y, (low[0], low[1])
        self._random = np.random.default_rng([seed, 1])
        self._offset, self._drift = self._random.normal(size=(2, 3))
        self._latest: HeightMap | None = None
        self._line = np.linspace(0, len(x) - 1, _RECORDED).astype(int), np.abs(y).argmin()
        self.ahead = np.zeros((_RECORDED, 3), np.float32)  # in the world: a line of the latest map

    def at(self, time: float, qpos: Array) -> HeightMap:
        """Return the latest map, having made a new one if that was due."""
        errors, random, latest = self._errors, self._random, self._latest
        if latest and time < latest.time + 1 / errors.rate - 1e-9:
            return latest
        kept = math.exp(-1 / (errors.rate * _WANDERING))
        self._drift = kept * self._drift + math.sqrt(1 - kept**2) * random.normal(size=3)
        x, y, z = qpos[:3] + (errors.offset * self._offset + errors.drift * self._drift) * (
            0.5,
            0.5,
            1,
        )
        cells = complex(x, y) + self._cells * np.exp(1j * quat_to_yaw(qpos[3:7]))
        heights = self._terrain.height(cells.real, cells.imag) if self._terrain else 0 * cells.real
        if errors.holes:
            from scipy.ndimage import maximum_filter

            patches = random.random(np.add(heights.shape, 1) // 2) < errors.holes
            is_hole = patches.repeat(2, 0).repeat(2, 1)[: len(heights), : heights.shape[1]]
            is_hidden = heights < maximum_filter(heights, 9) - _HIDDEN * self._length
            heights = np.where(is_hole | is_hidden, np.nan, heights)
        heights = heights - z + errors.noise * random.normal(size=heights.shape)
        allowed = self._terrain.allows(cells.real, cells.imag) if self._terrain else None
        self._latest = HeightMap(time, heights, self._spacing, self._origin, allowed)
        line = complex(*qpos[:2]) + self._cells[self._line] * np.exp(1j * quat_to_yaw(qpos[3:7]))
        shown = np.nan_to_num(heights[self._line], nan=np.nanmin(heights, initial=0)) + qpos[2]
        self.ahead = np.c_[line.real, line.imag, shown].astype(np.float32)
        return self._latest
