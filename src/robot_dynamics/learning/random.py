"""Random numbers for a task's functions."""

from typing import Any

import casadi as ca
import numpy as np

from robot_dynamics.compiler import Program
from robot_dynamics.learning.columns import column
from robot_dynamics.orientation import Expr


class Random:
    """Gives symbols that hold new numbers in each world, at each step."""

    def __init__(self, program: Program, keys: Expr) -> None:
        self._program, self._keys = program, keys

    def uniform(self, low: Expr = 0.0, high: Expr = 1.0, size: Any = 1) -> Expr:
        """Return a column of numbers between bounds: `size` of them, or one for each bound."""
        span = (column(high) - column(low)) * ca.SX.ones(int(np.prod(size)))
        if span.is_zero():
            return column(low) + span
        layout = self._program.layout
        numbers = layout.field(f"random{len(layout.fields)}", span.numel(), "local")
        self._program.draw(self._keys, numbers)
        return column(low) + span * numbers

    def around(self, spread: Expr, size: Any = 1) -> Expr:
        """Return numbers between -`spread` and `spread`."""
        return self.uniform(-column(spread), spread, size)

    def chance(self, probability: Expr, size: Any = 1) -> Expr:
        """Return ones with a probability, and otherwise zeros."""
        odds = column(probability) * ca.SX.ones(int(np.prod(size)))
        return self.uniform(size=odds.numel()) < odds
