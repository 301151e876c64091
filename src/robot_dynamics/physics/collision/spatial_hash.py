"""Finding the few fixed shapes that are near a point, however many there are in all."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Expr, maths_for
from robot_dynamics.compiler import Layout, Program
from robot_dynamics.physics.collision.prisms import Prism, prism_rows
from robot_dynamics.robot import Shape

_MAX_ENTRIES = 2**21  # beyond this, cells are made larger
_MAX_BUCKETS = 2**20


def wrapped(number: Expr, period: int) -> Expr:
    """Return a whole number modulo a power of two, which is exact in floating point."""
    return number - period * maths_for(number).floor(number * (1 / period))


def bucket(i: Expr, j: Expr, buckets: int) -> Expr:
    """Return the bucket of a grid's cell. `buckets` is a power of two.

    In any row or square of about `buckets` cells, each cell gets a different bucket.
    """
    stride = math.isqrt(buckets) | 1
    return wrapped(wrapped(i, buckets) + stride * wrapped(j, 2**23 >> stride.bit_length()), buckets)


class SpatialHash:
    """Each cell of a level grid lists the shapes that come within `reach` of it, m."""

    def __init__(self, layout: Layout, shapes: Sequence[Shape], reach: float) -> None:
        rows = prism_rows(shapes)
        centers, half, rim, radius = rows[:, :2], rows[:, 12:15, None], rows[:, 15:16], rows[:, 16:]
        axes = rows[:, 3:12].reshape(-1, 3, 3)[:, :, :2]
        extents = (half * np.abs(axes)).sum(1) + rim * np.linalg.norm(axes[:, :2], axis=1) + radius
        extents += reach + 1e-6 * (np.abs(centers) + extents)  # a float32 may round into the next

        self._side = float(np.median(extents)) / 2
        while True:
            low, high = (np.floor((centers + sign * extents) / self._side) for sign in (-1, 1))
            if (counts := (high - low + 1).prod(axis=1)).sum() <= _MAX_ENTRIES:
                break
            self._side *= 1.5
        owners = np.repeat(np.arange(len(rows)), counts.astype(int))
        within = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
        i, j = low[owners].T + np.divmod(within, (high - low + 1)[owners, 1])

        size = min(2 ** math.ceil(math.log2(4 * len(owners))), _MAX_BUCKETS)
        # A shape that is in two cells of one bucket must still be found only once.
        keys, entries = np.divmod(np.unique(bucket(i, j, size) * len(rows) + owners), len(rows))
        lengths = np.bincount(keys.astype(int), minlength=size)
        self._buckets = layout.table(np.c_[np.cumsum(lengths) - lengths, lengths])
        self._entries, self._prisms = layout.table(entries[:, None]), layout.table(rows)

    @contextmanager
    def each(self, program: Program, point: Expr) -> Iterator[tuple[Prism, Expr, Expr]]:
        """Repeat the steps inside for each shape that may be within reach of a point in the world.

        Yields the shape's prism, its index, and a flag. Where the flag is 0, change nothing.
        """
        cell = ca.floor(point[:2] * (1 / self._side))
        [key] = program.keep(bucket(cell[0], cell[1], self._buckets.count))
        first, count = ca.vertsplit(program.gather(self._buckets, key))
        with program.counting(first, count) as (entry, is_real):
            index = program.gather(self._entries, entry)
            yield Prism.of(program.gather(self._prisms, index)), index, is_real
