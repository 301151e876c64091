"""A function as a list of scalar operations: the form in which a policy file stores its maths."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from robot_dynamics._base.types import Array

T = TypeVar("T")

# Version 1 of the format has these, and "const". Comparisons give 1 or 0.
OPERATIONS: dict[str, Callable[..., Any]] = {
    "neg": np.negative,
    "fabs": np.fabs,
    "sqrt": np.sqrt,
    "floor": np.floor,
    "sin": np.sin,
    "cos": np.cos,
    "exp": np.exp,
    "log": np.log,
    "tanh": np.tanh,
    "add": lambda x, y: x + y,
    "sub": lambda x, y: x - y,
    "mul": lambda x, y: x * y,
    "div": np.divide,
    "pow": np.power,
    "atan2": np.arctan2,
    "fmin": np.minimum,
    "fmax": np.maximum,
    "lt": lambda x, y: np.float64(x < y),
    "le": lambda x, y: np.float64(x <= y),
    "eq": lambda x, y: np.float64(x == y),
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
        with np.errstate(all="ignore"):  # both arms of a choice are worked out
            outputs = self.replay(inputs, _compute)
        return {name: np.array(values, float) for name, values in outputs.items()}


def _are_below(numbers: Sequence[Any], limit: int) -> bool:
    return all(isinstance(number, int) and 0 <= number < limit for number in numbers)


def _compute(name: str, *operands: Any) -> Any:
    return operands[0] if name == "const" else OPERATIONS[name](*operands)
