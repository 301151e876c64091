"""Arrays of numbers, expressions that may be symbols, and the library that computes with each."""

from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Expr: TypeAlias = Any  # numbers, or CasADi symbols


def maths_for(*values: Expr) -> ModuleType:
    """Return CasADi if any value is one of its types, else NumPy."""
    if any(hasattr(value, "sparsity") for value in values):
        import casadi

        return casadi
    return np
