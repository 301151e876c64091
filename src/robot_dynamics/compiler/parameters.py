"""Settings that kernels read from memory, so that a new value needs no new machine code."""

from dataclasses import fields
from types import SimpleNamespace
from typing import Any

import casadi as ca

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.compiler.memory import Layout


class Parameters:
    """Makes shared fields in a layout, to which every batch gives these values."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    def matrix(self, name: str, value: Array) -> Expr:
        """Return a symbol for a matrix, with the same zeros."""
        sparse = ca.sparsify(ca.DM(value))
        return self._layout.constant(name, sparse.sparsity(), sparse.nonzeros())

    def settings(self, name: str, settings: Any) -> Any:
        """Return a stand-in for a settings object, with a symbol in place of each real number."""
        values = {item.name: getattr(settings, item.name) for item in fields(settings)}
        reals = {key: value for key, value in values.items() if isinstance(value, float)}
        symbols = ca.vertsplit(self._layout.constant(name, len(reals), list(reals.values())))
        return SimpleNamespace(**(values | dict(zip(reals, symbols, strict=True))))
