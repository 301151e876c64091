"""A map of the ground round a robot, as a sensor gives it."""

import math
from dataclasses import dataclass, field

import numpy as np

from robot_dynamics._base.settings import Settings, bounded, positive
from robot_dynamics._base.types import Array
from robot_dynamics.errors import MeasurementError

MAX_CELLS = 250_000


@dataclass(frozen=True, eq=False)
class HeightMap:
    """The ground's heights relative to the base's origin, at an instant.

    The axes are level, with x along the base's heading and y to its left. A cell that was not seen
    is NaN. Hand on the same object until there is a new map.
    """

    time: float  # s, on the measurements' clock
    heights: Array = field(repr=False)  # (nx, ny) m
    spacing: float  # m between cells
    origin: tuple[float, float]  # m, of the first cell's centre from the base
    allowed: Array | None = field(default=None, repr=False)  # (nx, ny): False where no foot may go

    def __post_init__(self) -> None:
        if np.ndim(self.heights) != 2 or min(np.shape(self.heights)) < 8:
            raise MeasurementError(
                f"The height map has shape {np.shape(self.heights)}; give 8×8 cells or more."
            )
        if np.size(self.heights) > MAX_CELLS:
            raise MeasurementError(
                f"The height map has {np.size(self.heights):,} cells; give {MAX_CELLS:,} at most. "
                "A few metres round the robot are enough."
            )
        numbers = np.array([self.time, *self.origin], float)
        if not (
            numbers.shape == (3,) and math.isfinite(numbers.sum()) and 0.005 <= self.spacing <= 0.2
        ):
            raise MeasurementError(
                "A height map needs a finite time and origin (x, y), and a spacing of 0.005 to "
                "0.2 m."
            )
        object.__setattr__(self, "heights", heights := np.array(self.heights, float))
        if (np.abs(heights) > 50).any():
            raise MeasurementError(
                "The height map has a cell over 50 m from the base. Give metres, and NaN for a "
                "cell that was not seen."
            )
        if self.allowed is not None:
            object.__setattr__(self, "allowed", allowed := np.array(self.allowed, bool))
            if allowed.shape != heights.shape:
                raise MeasurementError(f"`allowed` is {allowed.shape}; give {heights.shape}.")

    def heights_at(self, points: Array) -> Array:
        """Return the median of the 3×3 cells at each point (n, 2), or NaN if none was seen."""
        cells = np.rint((points - self.origin) / self.spacing).astype(int)[..., None] + (-1, 0, 1)
        i, j = (np.clip(cells[:, k], 0, size - 1) for k, size in enumerate(self.heights.shape))
        around = np.sort(self.heights[i[:, :, None], j[:, None]].reshape(-1, 9))  # NaN goes last
        return around[np.arange(len(around)), np.isfinite(around).sum(axis=1) // 2]


@dataclass(frozen=True, kw_only=True)
class Mapper(Settings):
    """How a simulation makes height maps. Errors are deviations in m.

    The default has none.
    """

    rate: float = positive(10.0, 1000)  # Hz
    noise: float = bounded(0.0, 0, 1)  # of each cell's height
    offset: float = bounded(0.0, 0, 1)  # of the whole map's height, and half that along the ground
    drift: float = bounded(0.0, 0, 1)  # more of each, which wanders over some seconds
    holes: float = bounded(0.0, 0, 1)  # the share of cells not seen; nor then are trenches' floors

    @staticmethod
    def typical() -> "Mapper":
        """Return the errors of a map that is built from a depth camera."""
        return Mapper(noise=0.008, offset=0.015, drift=0.01, holes=0.03)
