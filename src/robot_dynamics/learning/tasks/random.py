"""Random numbers for a task's functions."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from robot_dynamics._base.types import Expr
from robot_dynamics.compiler import Program
from robot_dynamics.learning.tasks.clutter import ObstacleField
from robot_dynamics.learning.tasks.columns import column


class Random:
    """A source of symbols that hold new random numbers in each world, at each step."""

    def __init__(
        self,
        program: Program,
        keys: Expr,
        clutter: ObstacleField | None = None,
        place: Callable[["Random"], Expr] | None = None,
    ) -> None:
        self._program, self._keys, self._clutter, self._place = program, keys, clutter, place

    @cached_property
    def origin(self) -> Expr:
        """(2,), m: in `Task.reset`, where the episode starts. Zero on a floor with no obstacles."""
        return self.clear(self._place(self)) if self._place else ca.SX.zeros(2)

    def clear(self, place: Expr) -> Expr:
        """Return `place` (x, y), m, or a free place nearby if an obstacle is in the way."""
        return self._clutter.clear(self._program, column(place)) if self._clutter else column(place)

    def uniform(self, low: Expr = 0.0, high: Expr = 1.0, size: Any = 1) -> Expr:
        """Return a column of numbers between bounds: `size` of them, or one for each bound."""
        span = (column(high) - column(low)) * ca.SX.ones(int(np.prod(size)))
        if span.is_zero():
            return column(low) + span
        layout = self._program.layout
        numbers = layout.field(f"random{len(layout.fields)}", span.numel(), "local")
        self._program.draw(self._keys, numbers)
        return column(low) + span * numbers

    def row_of(self, table: ArrayLike) -> Expr:
        """Return one row of a table of numbers, as a column."""
        rows = self._program.layout.table(table)
        [index] = self._program.keep(ca.fmin(ca.floor(self.uniform(0, rows.count)), rows.count - 1))
        return self._program.gather(rows, index)

    def around(self, spread: Expr, size: Any = 1) -> Expr:
        """Return numbers between -`spread` and `spread`."""
        return self.uniform(-column(spread), spread, size)

    def chance(self, probability: Expr, size: Any = 1) -> Expr:
        """Return ones with a probability, and otherwise zeros."""
        odds = column(probability) * ca.SX.ones(int(np.prod(size)))
        return self.uniform(size=odds.numel()) < odds
