"""Ground that is made of boxes: level treads, upright risers and sharp noses.

Each cell of a grid knows the nearest edge along x and along y. Those split the ground near it into
four flat-topped columns, which are tested in closed form.
"""

import math
from dataclasses import dataclass

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.compiler import Layout, Program
from robot_dynamics.dynamics import constant
from robot_dynamics.physics.collision.ground import UP, Probe
from robot_dynamics.terrain import Terrain

_FINEST, _COARSEST, _MOST_CELLS = 0.02, 0.1, 400_000  # m, m
_SEEN, _NONE = 0.5, 1e3  # m: how far off an edge still counts, and the distance of one that is not
_BESIDE = 1e-4  # m from an edge, where a column's height is read
_RIM = 0.5  # of a ball's radius: how far from a nose it still meets the tread
_LEAN = 1e-3  # of a riser's normal, upwards, so that it always has a `contact_frame`


class Steps:
    """A terrain's boxes, as a table with one record per cell.

    A point meets whatever is nearest. A ball meets only risers and noses, so it takes a point at
    its bottom to meet the tread: in a corner, it then has both contacts. `ball` and `reach` are as
    for a `HeightField`.
    """

    is_flat = False

    def __init__(self, layout: Layout, terrain: Terrain, ball: float, reach: float) -> None:
        from scipy.ndimage import maximum_filter

        (low, high), (*edges, tops) = terrain.bounds, terrain.columns
        narrowest = np.array([np.diff(each).min(initial=1) for each in edges])
        spacing = np.clip(narrowest / 3, _FINEST, _COARSEST)
        spacing *= max(math.sqrt(np.prod((high - low) / spacing) / _MOST_CELLS), 1)
        self._origin, self._spacing = low, spacing
        self._shape = np.ceil((high - low) / spacing).astype(int)
        x, y = (low[k] + spacing[k] * (np.arange(self._shape[k]) + 0.5) for k in range(2))
        aside = min(ball, _COARSEST) + spacing / 2
        edge_x = _nearest_edges(edges[0], edges[1], tops, x, y, aside[1])
        edge_y = _nearest_edges(edges[1], edges[0], tops.T, y, x, aside[0]).T
        xs, ys = (
            (np.minimum(middle, edge - _BESIDE), np.maximum(middle, edge + _BESIDE))
            for middle, edge in ((x[:, None], edge_x), (y, edge_y))
        )
        corners = [terrain.height(at_x, at_y) for at_y in ys for at_x in xs]
        size = 2 * np.ceil((reach + ball) / spacing).astype(int) + 1
        highest = maximum_filter(terrain.height(x[:, None], y), size + 2, mode="nearest")
        columns = [edge_x, edge_y, *corners, highest, 0 * highest]  # eight are read at once
        self._cells = layout.table(np.stack(columns, axis=-1).reshape(-1, len(columns)))
        spans = _span(edges[0], edge_x, x[:, None]), _span(edges[1], edge_y, y)
        self._spans = layout.table(np.stack(spans, axis=-1).reshape(-1, 2))

    def _index(self, point: Expr) -> Expr:
        cell = ca.floor((point[:2] - constant(self._origin)) * constant(1 / self._spacing))
        cell = ca.fmin(ca.fmax(cell, 0), constant(self._shape - 1))
        return cell[0] * int(self._shape[1]) + cell[1]

    def around(self, program: Program, point: Expr) -> "Columns":
        """Append the steps that find the columns round a point in the world, and return them."""
        [index] = program.keep(self._index(point))
        record = program.gather(self._cells, index)
        return Columns(record[:2], record[2:6], record[6], program.gather(self._spans, index))

    def probe(self, program: Program, center: Expr, radius: Expr) -> Probe:
        """Append the steps that find the ground near a ball in the world, and return it."""
        index, center = program.keep(self._index(center), center)
        record = program.gather(self._cells, index)
        (dx, dy), z = ca.vertsplit(center[:2] - record[:2]), center[2]
        own, across_x, across_y, diagonal = _from_own(record[2:6], dx, dy)

        is_inside = z < own
        is_at_rim = ca.logic_or(
            *(
                ca.logic_and(ca.fabs(d) < _RIM * radius, other < own)
                for d, other in ((dx, across_x), (dy, across_y))
            )
        )
        meets_top = ca.logic_or(ca.logic_or(radius <= 0, is_inside), is_at_rim)
        best = ca.vertcat(0, 0, ca.if_else(meets_top, z - own, _NONE))
        for x, y, top in ((dx, 0, across_x), (0, dy, across_y), (dx, dy, diagonal)):
            # From outside, the way from a higher column; from inside, the way from over a lower.
            rise = ca.if_else(is_inside, ca.fmin(z - top, 0), ca.fmax(z - top, 0))
            way, counts = ca.vertcat(x, y, rise), ca.if_else(is_inside, top < own, top > own)
            best = ca.if_else(ca.logic_and(counts, ca.sumsqr(way) < ca.sumsqr(best)), way, best)
        distance = ca.norm_2(best) * ca.if_else(is_inside, -1, 1)
        normal = ca.if_else(ca.fabs(distance) > 1e-9, best * (1 / distance), UP)
        normal[2] = ca.fmax(normal[2], _LEAN)
        return Probe(distance - radius, normal, z - radius - own, record[6], UP)


@dataclass(frozen=True, eq=False)
class Columns:
    """The ground round a body. Vectors are in the world."""

    corner: Expr  # (2,) where the four meet
    tops: Expr  # (4,) m; x changes fastest
    highest: Expr  # m: no ground within a body's reach is above this
    spans: Expr  # (2,) m from the corner, within which they are all the ground that there is

    def is_cleared_by(self, center: Expr, halves: Expr) -> Expr:
        """Return whether an upright box, with half sizes (3,), is wholly above the ground."""
        offset, top = center[:2] - self.corner, -_NONE
        sides = [(offset[k] < halves[k], offset[k] > -halves[k]) for k in range(2)]
        for row, is_over in zip((self.tops[:2], self.tops[2:]), sides[1], strict=True):
            left, right = (ca.if_else(x, row[k], -_NONE) for k, x in enumerate(sides[0]))
            top = ca.fmax(top, ca.if_else(is_over, ca.fmax(left, right), -_NONE))
        is_within = ca.mmax(ca.fabs(offset) + halves[:2] - self.spans) < 0
        return center[2] - halves[2] > ca.if_else(is_within, top, self.highest)

    def nose(self, point: Expr) -> Expr:
        """Return (3, 2): the nearest point of the nearest edge of a box, and its direction."""
        dx, dy = ca.vertsplit(point[:2] - self.corner)
        own, *across, _ = _from_own(self.tops, dx, dy)
        ways = [
            ca.if_else(other == own, _NONE, ca.vertcat(*way, point[2] - ca.fmax(own, other)))
            for way, other in zip(((dx, 0), (0, dy)), across, strict=True)
        ]
        runs_along_y = ca.sumsqr(ways[0]) <= ca.sumsqr(ways[1])
        along = ca.vertcat(1 - runs_along_y, runs_along_y, 0)
        return ca.horzcat(point - ca.if_else(runs_along_y, *ways), along)


def _from_own(tops: Expr, dx: Expr, dy: Expr) -> list[Expr]:
    """Return the heights under a point, across the edge along x, across that along y, and both."""
    tops = ca.if_else(dx < 0, tops, tops[[1, 0, 3, 2]])
    return ca.vertsplit(ca.if_else(dy < 0, tops, tops[[2, 3, 0, 1]]))


def _nearest_edges(
    edges: Array, others: Array, tops: Array, x: Array, y: Array, aside: float
) -> Array:
    """Return (x, y): where along x the height next changes, anywhere within `aside` along y.

    With no such edge in sight it is `x` itself, with one height on both sides.
    """
    changes = np.pad(np.cumsum(np.diff(tops, axis=0) != 0, axis=1), ((0, 0), (1, 0)))
    first, last = (np.searchsorted(others, y + side, "right") for side in (-aside, aside))
    nearest = np.full((len(x), len(y)), np.inf)
    for edge, is_real in zip(edges, changes[:, last + 1] > changes[:, first], strict=True):
        rows = slice(*np.searchsorted(x, (edge - _SEEN, edge + _SEEN)))
        is_nearer = np.abs(edge - x[rows, None]) < np.abs(nearest[rows] - x[rows, None])
        nearest[rows][is_nearer & is_real] = edge
    return np.where(np.isfinite(nearest), nearest, x[:, None])


def _span(edges: Array, chosen: Array, middles: Array) -> Array:
    """Return how far to either side of each chosen edge no other lies; 0 if a cell is beyond."""
    padded = np.r_[-_NONE, edges, _NONE]
    before = padded[np.searchsorted(padded, chosen, "left") - 1]
    span = np.minimum(chosen - before, padded[np.searchsorted(padded, chosen, "right")] - chosen)
    return np.where(np.abs(middles - chosen) < span, span, 0)
