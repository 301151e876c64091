"""Ground queries in a program: the distance to the ground, and its normal."""

import math
from dataclasses import dataclass
from typing import Protocol

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.compiler import Layout, Program
from robot_dynamics.dynamics import constant
from robot_dynamics.terrain import Terrain, surface

UP = constant([0, 0, 1])
_WALL = 1.5  # a slope, as rise over run
_SMOOTH = 0.1  # the most by which the slopes of neighbouring cells differ on smooth ground


@dataclass(frozen=True, eq=False)
class Probe:
    """The ground near a ball. Vectors are in world axes."""

    gap: Expr  # m, negative if they overlap
    normal: Expr
    clearance: Expr  # m, of its lowest point over the ground straight below
    highest: Expr  # m: no ground within a body's reach is above this
    trend: Expr  # the normal where the ground is smooth; elsewhere, straight up


class Ground(Protocol):
    """What the engine asks of any ground."""

    is_flat: bool

    def probe(self, program: Program, center: Expr, radius: Expr) -> Probe:
        """Append the steps that find the ground near a ball in the world, and return it."""


def is_steep(terrain: Terrain) -> bool:
    """Return whether a terrain has walls, such as a stair's risers."""
    rises = (np.abs(np.diff(terrain.heights, axis=axis)).max() for axis in range(2))
    return any(rise > _WALL * step for rise, step in zip(rises, terrain.spacing, strict=True))


class Plane:
    """The floor z = 0."""

    is_flat = True

    def probe(self, program: Program, center: Expr, radius: Expr) -> Probe:
        """Return the ground near a ball in the world."""
        return Probe(center[2] - radius, UP, center[2] - radius, 0, UP)


class HeightField:
    """A terrain, as a table with one record per cell.

    No ball that is probed may be larger than `ball`, and no body reach farther than `reach`, m.
    """

    is_flat = False

    def __init__(self, layout: Layout, terrain: Terrain, ball: float, reach: float) -> None:
        from scipy.ndimage import maximum_filter, minimum_filter

        grid, self._terrain = terrain.heights, terrain
        corners = [grid[:-1, :-1], grid[1:, :-1], grid[:-1, 1:], grid[1:, 1:]]

        def highest_within(distance: float) -> Array:
            cells = (math.ceil(distance / step) for step in terrain.spacing)
            size = [2 * min(count, most) + 1 for count, most in zip(cells, grid.shape, strict=True)]
            return maximum_filter(np.max(corners, axis=0), size, mode="nearest")

        rises = corners[1] - corners[0], corners[2] - corners[0]
        slopes = [rise / step for rise, step in zip(rises, terrain.spacing, strict=True)]
        # Among bumps and steps, a shape's lowest point is the best one to test.
        slope_ranges = [maximum_filter(slope, 3) - minimum_filter(slope, 3) for slope in slopes]
        trends = np.where(np.max(slope_ranges, axis=0) < _SMOOTH, slopes, 0)
        columns = [*corners, highest_within(ball), highest_within(reach + ball), *trends]
        self._cells = layout.table(np.stack(columns, axis=-1).reshape(-1, len(columns)))

    def probe(self, program: Program, center: Expr, radius: Expr) -> Probe:
        """Append the steps that find the ground near a ball in the world, and return it."""
        terrain = self._terrain
        last, per_metre = constant(terrain.heights.shape) - 1, 1 / constant(terrain.spacing)
        unclipped = (center[:2] - constant(terrain.origin)) * per_metre
        place = ca.fmin(ca.fmax(unclipped, 0), last)
        cell = ca.fmin(ca.floor(place), last - 1)
        index, within, scale, z = program.keep(
            cell[0] * last[1] + cell[1], place - cell, (place == unclipped) * per_metre, center[2]
        )
        *corners, nearby, highest, trend_x, trend_y = ca.vertsplit(
            program.gather(self._cells, index)
        )
        height, *slopes = surface(
            (corners[0], corners[1], corners[2], corners[3]), within[0], within[1]
        )
        normal = _normal(ca.vertcat(*slopes) * scale)
        to_plane, above_all = (z - height) * normal[2] - radius, z - radius - nearby
        # The plane of a steep triangle passes close to points that are far above its top.
        is_above = above_all > ca.fmax(to_plane, 0)
        gap, normal = ca.if_else(is_above, above_all, to_plane), ca.if_else(is_above, UP, normal)
        trend = _normal(ca.vertcat(trend_x, trend_y) * (scale > 0))
        return Probe(gap, normal, z - radius - height, highest, trend)


def _normal(slopes: Expr) -> Expr:
    return ca.vertcat(-slopes, 1) * (1 / ca.sqrt(1 + ca.sumsqr(slopes)))


def contact_frame(normal: Expr) -> Expr:
    """Return the normal and two tangents, as columns. The normal must not be along y."""
    first = ca.vertcat(normal[2], 0, -normal[0]) * (1 / ca.hypot(normal[0], normal[2]))
    return ca.horzcat(normal, first, ca.cross(normal, first))
