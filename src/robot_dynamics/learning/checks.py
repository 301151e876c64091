"""Checking what a task's methods give, since users write them."""

import math
from collections.abc import Mapping

import casadi as ca

from robot_dynamics.errors import ConfigError, suggest
from robot_dynamics.learning.task import column
from robot_dynamics.orientation import Expr


def checked(method: str, given: object, like: Mapping[str, Expr] | None = None) -> dict[str, Expr]:
    """Return a method's named values as columns. With `like`, each has the size of its namesake."""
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
    except (RuntimeError, TypeError):
        raise ConfigError(f"The task's {where} a {type(value).__name__}. Give numbers.") from None
    if size and result.numel() != size:
        raise ConfigError(f"The task's {where} {result.numel()} numbers. Give {size}.")
    graph = ca.Function("check", ca.symvar(result), [result])
    constants = (k for k in range(graph.n_instructions()) if graph.instruction_id(k) == ca.OP_CONST)
    if any(math.isnan(graph.instruction_constant(k)) for k in constants):
        raise ConfigError(
            f"The task's {where} NaN. That is what the module math and float() make of a symbol: "
            "use CasADi's functions, such as casadi.exp."
        )
    return result
