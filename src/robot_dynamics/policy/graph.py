"""A function as a list of scalar operations: the form in which a policy file stores its maths."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from robot_dynamics._base.types import Array

T = TypeVar("T")

# Version 1 of the format has these, and "const". Comparisons give 1 or 0; a NaN is passed on.
OPERATIONS: dict[str, Callable[..., Any]] = {
    "neg": operator.neg,
    "fabs": np.fabs,
    "sqrt": np.sqrt,
    "floor": np.floor,
    "sin": np.sin,
    "cos": np.cos,
    "exp": np.exp,
    "log": np.log,
    "tanh": np.tanh,
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": np.divide,
    "pow": np.power,
    "atan2": np.arctan2,
    "fmin": lambda x, y: x if x <= y or x != x else y,
    "fmax": lambda x, y: x if x >= y or x != x else y,
    "lt": lambda x, y: float(x < y),
    "le": lambda x, y: float(x <= y),
    "eq": lambda x, y: float(x == y),
    "if_else_zero": lambda condition, x: x if condition else 0.0,
}
UNARY = ("neg", "fabs", "sqrt", "floor", "sin", "cos", "exp", "log", "tanh")


@dataclass(frozen=True, eq=False)
class Graph:
    """Values are numbered: first the inputs' entries, and then each operation's result.

    An operation is its name and the numbers of its operands, or "const" and a number.
    """

    inputs: Mapping[str, int]  # each one's length
    operations: Sequence[Sequence[Any]]
    outputs: Mapping[str, Sequence[int]]

    def __post_init__(self) -> None:
        known = sum(self.inputs.values())
        for name, *operands in self.operations:
            if name == "const":
                is_valid = len(operands) == 1 and np.isfinite(float(operands[0]))
            else:
                is_valid = name in OPERATIONS and len(operands) == 2 - (name in UNARY)
                is_valid &= _are_below(operands, known)
            if not is_valid:
                raise ValueError(f"operation {known} is {name!r} of {operands}")
            known += 1
        if not all(_are_below(numbers, known) for numbers in self.outputs.values()):
            raise ValueError("an output is not a value of its graph")

    def replay(self, inputs: Mapping[str, Any], apply: Callable[..., T]) -> dict[str, list[T]]:
        """Return the outputs, given a function of an operation's name and its operands."""
        values = [inputs[name][i] for name, size in self.inputs.items() for i in range(size)]
        for name, *operands in self.operations:
            if name == "const":
                values.append(apply(name, float(operands[0])))
            else:
                values.append(apply(name, *[values[i] for i in operands]))
        return {name: [values[i] for i in numbers] for name, numbers in self.outputs.items()}

    def __call__(self, inputs: Mapping[str, Any]) -> dict[str, Array]:
        """Return the outputs, in float64."""
        values = [float(inputs[name][i]) for name, size in self.inputs.items() for i in range(size)]
        with np.errstate(all="ignore"):  # both arms of a choice are worked out
            for apply, x, y in self._steps:
                values.append(
                    apply(values[x], values[y]) if y >= 0 else apply(values[x]) if apply else x
                )
        return {name: np.array([values[i] for i in at], float) for name, at in self.outputs.items()}

    @cached_property
    def _steps(self) -> list[tuple[Any, ...]]:
        """Each operation's function and operands, with -1 for none; or None and a constant."""
        return [
            (OPERATIONS[name], x, *(rest or [-1])) if name != "const" else (None, float(x), -1)
            for name, x, *rest in self.operations
        ]


def _are_below(numbers: Sequence[Any], limit: int) -> bool:
    return all(isinstance(number, int) and 0 <= number < limit for number in numbers)
