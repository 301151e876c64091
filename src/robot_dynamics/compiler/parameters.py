"""Settings that kernels read from memory, so that a new value needs no new machine code."""

from dataclasses import fields
from types import SimpleNamespace
from typing import Any

import casadi as ca

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.compiler.memory import Batch, Layout


class Parameters:
    """Makes shared fields in a layout, and remembers the values that they stand for."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._values: dict[str, Any] = {}

    def matrix(self, name: str, value: Array) -> Expr:
        """Return a symbol for a matrix, with the same zeros."""
        sparse = ca.sparsify(ca.DM(value))
        self._values[name] = sparse.nonzeros()
        return self._layout.field(name, sparse.sparsity(), "shared")

    def settings(self, name: str, settings: Any) -> Any:
        """Return a stand-in for a settings object, with a symbol in place of each real number."""
        values = {item.name: getattr(settings, item.name) for item in fields(settings)}
        reals = [key for key, value in values.items() if isinstance(value, float)]
        self._values[name] = [values[key] for key in reals]
        symbols = ca.vertsplit(self._layout.field(name, len(reals), "shared"))
        return SimpleNamespace(**(values | dict(zip(reals, symbols, strict=True))))

    def write(self, batch: Batch) -> None:
        """Give the symbols their values."""
        for name, value in self._values.items():
            batch[name] = value
