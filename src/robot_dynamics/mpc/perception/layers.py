"""A height map in the controller's world, with what follows from it."""

import cmath
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from robot_dynamics._base.types import Array
from robot_dynamics.hardware import HeightMap

_UNSEEN = -100.0  # m
_EDGE = 0.035  # m, by which the cells round one differ if it is at an edge; more for wide cells
_STEEPEST = 0.6  # the tangent of 31 degrees
_FILLED, _BLURRED, _PIT = 0.8, 0.6, 0.45  # leg lengths
_CROSS = np.array([1, -1, 1j, -1j])


def on_the_map(vectors: Array) -> NDArray[Any]:
    """Return the first two entries along the last axis as complex numbers, x + iy."""
    return vectors[..., 0] + 1j * vectors[..., 1]


def _median_of_three(a: Array, b: Array, c: Array) -> Array:
    return np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))


class Layers:
    """Grids over the map's cells, in m. Points in the world are complex numbers, x + iy.

    `height` has small holes filled and noise lessened. `floor` is smooth, and bridges trenches.
    `room` is how far a foot's centre may stray with all of the foot on flat ground; 0 if it is not.
    `fits` is where it is, and `is_clear_aside` where it also is to either side. Heights are
    `lift` below those in the world.
    """

    def __init__(self, seen: HeightMap, base: Array, yaw: float, foot: Array, leg: float) -> None:
        """`base` (3,) and `yaw` are the robot's at the map's time. `foot` is its half sizes."""
        self.heading, self.spacing = cmath.exp(1j * yaw), (spacing := seen.spacing)
        self._first = complex(*base[:2]) + complex(*seen.origin) * self.heading
        self._last, self.lift = np.subtract(seen.heights.shape, 1), float(base[2])

        def cells(length: float) -> int:
            return 2 * round(length / spacing / 2) + 1

        is_hole = np.isnan(seen.heights)
        height = np.where(is_hole, _UNSEEN, seen.heights)
        padded = np.pad(np.where(is_hole, ndimage.grey_closing(height, 3), height), 1, "edge")
        rows = _median_of_three(padded[:-2], padded[1:-1], padded[2:])
        self.height = height = _median_of_three(rows[:, :-2], rows[:, 1:-1], rows[:, 2:])
        bridged = ndimage.grey_closing(height, cells(_FILLED * leg))
        relief = ndimage.maximum_filter(height, 3) - ndimage.minimum_filter(height, 3)
        is_flat = relief < max(_EDGE, 2 * _STEEPEST * spacing)
        is_flat &= (height > bridged - _PIT * leg) & (height > _UNSEEN / 2)
        if seen.allowed is not None:
            is_flat &= seen.allowed
        # An edge lies between two cells, so each flat cell has one more beyond it.
        footprint = [cells(2 * max(half - spacing, 0)) for half in foot]
        self._rim = np.divide(footprint, 2)
        self.fits = fits = ndimage.minimum_filter(is_flat, footprint, mode="constant")
        self.room = spacing * ndimage.distance_transform_edt(fits)
        self.is_clear_aside = ndimage.minimum_filter1d(fits, cells(0.3 * leg), 1, mode="nearest")
        # Past a drop, the floor goes on at the level of the ground that the robot stands on.
        level = np.median(height[fits]) if fits.any() else 0.0
        bridged = np.where(bridged < level - 3 * leg, level, bridged)
        self.floor = ndimage.uniform_filter(bridged, cells(_BLURRED * leg), mode="nearest")

    def cell(self, points: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the index of the nearest cell to each point."""
        places = (points - self._first) * (self.heading.conjugate() / self.spacing) + (0.5 + 0.5j)
        x, y = places.real.astype(int), places.imag.astype(int)
        return np.minimum(np.maximum(x, 0), self._last[0]), np.minimum(
            np.maximum(y, 0), self._last[1]
        )

    def flat_ground(self, every: int) -> Array:
        """Return segments (n, 2, 3) in the world that mark where a foot fits, in some rows."""
        i, j = np.nonzero(self.fits[:, ::every])
        points = self._first + self.heading * self.spacing * (i + 1j * every * j)
        ends = points[:, None] + self.heading * self.spacing * np.array([-0.5, 0.5])
        heights = self.height[i, every * j, None] + self.lift + np.zeros(2)
        return np.stack([ends.real, ends.imag, heights], axis=2)

    def covers(self, points: NDArray[Any]) -> NDArray[Any]:
        """Return which points are on the map, and so far from its rim that a foot could fit."""
        places = (points - self._first) / (self.heading * self.spacing)
        x, y = (
            np.minimum(at, last - at)
            for at, last in zip((places.real, places.imag), self._last, strict=True)
        )
        return (x > self._rim[0]) & (y > self._rim[1])

    def slope(self, points: NDArray[Any]) -> NDArray[Any]:
        """Return the ground's slope in world axes, as complex numbers; 0 near an edge."""
        reach = 3 * self.spacing
        around = points[:, None, None] + self.heading * reach * _CROSS[:, None] * (
            1 + 0.35j * np.arange(-1, 2)
        )
        slopes = self.height[self.cell(around)].mean(axis=2) @ _CROSS * (self.heading / (2 * reach))
        return np.where((self.room[self.cell(points)] > reach) & (abs(slopes) > 0.08), slopes, 0)
