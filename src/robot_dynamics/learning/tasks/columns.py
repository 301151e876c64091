"""Converting what a task's methods return into symbolic columns."""

import numbers
from collections.abc import Mapping

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Expr
from robot_dynamics.errors import ConfigError


def column(value: Expr) -> Expr:
    """Return a number, a list, an array or a symbol as a dense symbolic column."""
    if isinstance(value, np.ndarray):
        return column(value.ravel().tolist())  # its entries may be symbols
    if isinstance(value, list | tuple):
        return ca.vertcat(ca.SX(0, 1), *map(column, value))
    if not isinstance(value, numbers.Real | np.bool_ | ca.SX | ca.DM):
        raise ConfigError(f"The task gives a {type(value).__name__}. Return numbers or symbols.")
    return ca.densify(ca.vec(ca.SX(value if hasattr(value, "sparsity") else float(value)).T))


def stacked(terms: Mapping[str, Expr]) -> Expr:
    """Return named values, one after another, as a column."""
    return column(list(terms.values()))
