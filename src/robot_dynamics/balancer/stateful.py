"""Stateful steps: traced functions from a memory and inputs to outputs and a new memory."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Array, Expr

Named: TypeAlias = dict[str, Expr]
Step: TypeAlias = Callable[[Named, Named], tuple[Named, Named]]


def symbols(sizes: Mapping[str, int]) -> Named:
    """Return a column of symbols for each name."""
    return {name: ca.SX.sym(name, size) for name, size in sizes.items()}


def stack(values: Mapping[str, Expr]) -> Expr:
    """Return all the values in one dense column."""
    return ca.densify(ca.vertcat(ca.SX(0, 1), *values.values()))


def clip(value: Expr, limit: Expr) -> Expr:
    """Return a value clipped to ±`limit`."""
    return ca.fmin(ca.fmax(value, -limit), limit)


class Stateful:
    """Runs a step on numbers. `memory`, `inputs` and `outputs` are views; a memory starts at 0."""

    def __init__(self, step: Step, memory: Mapping[str, int], inputs: Mapping[str, int]) -> None:
        before, given = symbols(memory), symbols(inputs)
        outputs, changes = step(before, given)
        self._buffer, self._evaluate = ca.Function(
            "step", [stack(before), stack(given)], [stack(before | changes), stack(outputs)]
        ).buffer()
        sizes = {name: ca.SX(value).numel() for name, value in outputs.items()}
        (self._before, self.memory), (arguments, self.inputs) = _views(memory), _views(inputs)
        self._after, (results, self.outputs) = np.zeros_like(self._before), _views(sizes)
        for index, array in enumerate((self._before, arguments)):
            self._buffer.set_arg(index, array.data)
        for index, array in enumerate((self._after, results)):
            self._buffer.set_res(index, array.data)

    def reset(self) -> None:
        """Forget the past."""
        self._before[:] = 0
        for values in self.outputs.values():
            values[:] = 0

    def __call__(self, **inputs: Any) -> dict[str, Array]:
        """Take one step, with some inputs changed, and return `outputs`."""
        for name, value in inputs.items():
            self.inputs[name][:] = value
        self._evaluate()
        self._before[:] = self._after
        return self.outputs


def _views(sizes: Mapping[str, int]) -> tuple[Array, dict[str, Array]]:
    whole, ends = np.zeros(sum(sizes.values())), np.cumsum(list(sizes.values()), dtype=int)
    return whole, dict(zip(sizes, np.split(whole, ends), strict=False))
