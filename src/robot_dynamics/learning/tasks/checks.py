"""Checking what a task's methods return, since users write them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import casadi as ca

from robot_dynamics._base.types import Expr
from robot_dynamics.errors import ConfigError, suggest
from robot_dynamics.learning.tasks.columns import column


def checked(method: str, given: object, like: Mapping[str, Expr] | None = None) -> dict[str, Expr]:
    """Return a method's named values as columns. `like` gives the valid names and their sizes."""
    if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
        raise ConfigError(
            f"The task's {method} gives a {type(given).__name__}. Return a dictionary of names "
            "and values."
        )
    columns = {}
    for name, value in given.items():
        if like is not None and name not in like:
            raise ConfigError(f"The task's {method} gives {name!r}. {suggest(name, like)}")
        columns[name] = sized(f"{method} gives, for {name!r},", value, like and like[name].numel())
    return columns


def scalars(method: str, given: object) -> dict[str, Expr]:
    """Return a method's named values, each of which must be one number."""
    return checked(
        method, given, dict.fromkeys(given, ca.SX(0)) if isinstance(given, Mapping) else None
    )


def sized(where: str, value: Expr, size: object = None) -> Expr:
    """Return a value as a column, of a size if one is given. `where` is part of a sentence."""
    try:
        result = column(value)
    except ConfigError:
        raise ConfigError(f"The task's {where} a {type(value).__name__}. Give numbers.") from None
    if size and result.numel() != size:
        raise ConfigError(f"The task's {where} {result.numel()} numbers. Give {size}.")
    return result


@contextmanager
def symbols_are_not_numbers() -> Iterator[None]:
    """Make `float(symbol)` fail. CasADi gives NaN, so `math.fabs(x) > 1` would be false."""
    as_float = ca.SX.__float__

    def refuse(value: Expr) -> float:
        if not value.is_constant():
            raise TypeError(
                "a symbol is no number, so neither math nor a NumPy array of floats can take it; "
                "use lists, and CasADi's functions such as casadi.exp"
            )
        return as_float(value)

    ca.SX.__float__ = refuse
    try:
        yield
    finally:
        ca.SX.__float__ = as_float
