"""Random numbers for a task's functions."""

import casadi as ca
import numpy as np

from robot_dynamics.compiler import Program
from robot_dynamics.orientation import Expr


class Random:
    """Gives symbols that hold new numbers in each world, at each step."""

    def __init__(self, program: Program, keys: Expr) -> None:
        self._program, self._keys = program, keys

    def uniform(self, low: Expr = 0.0, high: Expr = 1.0, size: int | None = None) -> Expr:
        """Return a column of numbers between bounds: `size` of them, or one for each bound."""
        low, high = (
            ca.SX(ca.DM(x)) if isinstance(x, tuple | np.ndarray) else x for x in (low, high)
        )
        span = ca.SX(high - low) * ca.SX.ones(size or 1)
        if span.is_zero():
            return low + span
        layout = self._program.layout
        numbers = layout.field(f"random{len(layout.fields)}", span.numel(), "local")
        self._program.draw(self._keys, numbers)
        return low + span * numbers

    def around(self, spread: Expr, size: int | None = None) -> Expr:
        """Return numbers between -`spread` and `spread`."""
        return self.uniform(np.negative(spread), spread, size)

    def chance(self, probability: Expr, size: int | None = None) -> Expr:
        """Return ones with this probability, and otherwise zeros."""
        return self.uniform(size=size) < probability
