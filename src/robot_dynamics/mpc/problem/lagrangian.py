"""How users' terms enter an interval's cost: an augmented Lagrangian, with a Gauss-Newton Hessian.

A constraint's value h has a multiplier λ at each node. With the penalty k, its force on the plan is
λ - k h, kept positive for an inequality, and that force becomes the next λ. So a converged plan
meets the constraint exactly. The force is capped, so that a constraint which cannot be met, as when
the robot starts outside it, is approached gradually.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Array, Expr
from robot_dynamics._base.user_code import locating_errors
from robot_dynamics.compiler import Layout
from robot_dynamics.errors import ConfigError
from robot_dynamics.mpc.problem.terms import Moment, Term

MAX_ROWS = 200
# In units of a constraint's `scale`, and of cost per second.
_PENALTY, _MAX_MULTIPLIER = 2.0, 10.0
_PENALTY_GROWTH, _MAX_GROWTH_STEPS = 1.3, 16


class Rows(NamedTuple):
    """Columns with an entry for each value of each term."""

    values: Expr
    costs: Expr
    forces: Expr  # minus the cost's slope along the value
    curvatures: Expr
    multipliers: Expr  # for the next iteration


def packed(terms: Iterable[Term], updates: int = 0) -> Array:
    """Return the values of the field "terms". k grows within a solve, to converge sooner."""
    penalty = _PENALTY * _PENALTY_GROWTH ** min(updates, _MAX_GROWTH_STEPS)
    return np.concatenate([[penalty], *(term.numbers for term in terms)])


class Lagrangian:
    """Traces terms at a symbolic state and input, with their parameters in a shared field."""

    def __init__(self, layout: Layout, terms: Sequence[Term], at: Moment) -> None:
        self._variables = ca.vertcat(at.state, at.inputs)
        numbers = iter(ca.vertsplit(layout.field("terms", len(packed(terms)), "shared")))
        penalty, traced = next(numbers), []
        for term in terms:
            given = {
                name: ca.vertcat(*(next(numbers) for _ in range(value.size)))
                for name, value in term.parameters.items()
            }
            strength = given.pop(term.strength)
            traced += [(term.kind, strength, h) for h in ca.vertsplit(_values(term, at, given))]
        if len(traced) > MAX_ROWS:
            raise ConfigError(f"The terms have {len(traced)} values; use {MAX_ROWS} at most.")
        self.count = len(traced)
        multipliers = layout.field("multipliers", self.count)
        rows = [_row(*row, multipliers[i], penalty) for i, row in enumerate(traced)]
        self._rows = Rows(*(ca.vertcat(ca.SX(0, 1), *(row[i] for row in rows)) for i in range(5)))

    def at(self, state: Expr, inputs: Expr) -> tuple[Expr, Expr]:
        """Return the cost per second and the next multipliers, at any state and input."""
        both = [ca.sum1(ca.vertcat(0, self._rows.costs)), self._rows.multipliers]
        cost, multipliers = ca.substitute(both, [self._variables], [ca.vertcat(state, inputs)])
        return cost, multipliers

    def expansion(self) -> tuple[Expr, Expr]:
        """Return the Hessian and gradient of the cost per second, in the state and input."""
        rows = self._rows
        jacobian = ca.sparsify(ca.jacobian(rows.values, self._variables))
        # A norm has no gradient at zero, where a swinging foot's force is. Use the subgradient 0.
        slopes = (
            x if x.is_constant() else ca.if_else(ca.fabs(x) < 1e30, x, 0)
            for x in ca.vertsplit(ca.vec(jacobian.nz[:]))
        )
        jacobian = ca.SX(jacobian.sparsity(), ca.vertcat(ca.SX(0, 1), *slopes))
        return jacobian.T @ ca.diag(rows.curvatures) @ jacobian, -jacobian.T @ rows.forces


def _row(kind: str, strength: Expr, value: Expr, multiplier: Expr, penalty: Expr) -> Rows:
    if kind == "cost":
        return Rows(value, strength * value**2 / 2, -strength * value, strength, ca.SX(0))
    value = value / strength
    wanted = multiplier - penalty * value
    force = ca.fmin(
        ca.fmax(wanted, 0 if kind == "inequality" else -_MAX_MULTIPLIER), _MAX_MULTIPLIER
    )
    cost = (force * (2 * wanted - force) - multiplier**2) / (2 * penalty)
    # Past the cap the cost is a straight line. A parabola over it keeps the step from overshooting.
    curvature = penalty * _MAX_MULTIPLIER / ca.fmax(ca.fabs(wanted), _MAX_MULTIPLIER)
    return Rows(value, cost, force, curvature * (wanted > 0 if kind == "inequality" else 1), force)


def _values(term: Term, at: Moment, parameters: dict[str, Expr]) -> Expr:
    """Return a term's values as a column, or say what is wrong with them."""
    where = _source(term.function)
    with locating_errors(Path(where.rpartition(":")[0])):
        result = term.function(at, **parameters)
    try:
        parts = result if isinstance(result, list | tuple | np.ndarray) else [result]
        values = ca.densify(ca.veccat(ca.SX(0, 1), *map(ca.SX, parts)))
    except (TypeError, RuntimeError):  # CasADi's ways of refusing a type
        raise ConfigError(
            f"{where}: {term.name} returned a {type(result).__name__}. Return an expression, or a "
            "list of them."
        ) from None
    variables = ca.vertcat(at.state, at.inputs)
    graph = ca.Function("term", ca.symvar(values), [values])
    constants = (i for i in range(graph.n_instructions()) if graph.instruction_id(i) == ca.OP_CONST)
    if any(math.isnan(graph.instruction_constant(i)) for i in constants):
        raise ConfigError(f"{where}: {term.name} holds a NaN. Use casadi's functions, not math's.")
    jacobian = ca.jacobian(values, variables)
    for row in range(values.numel()):
        if jacobian[row, :].is_zero() and not values[row].is_zero():
            raise ConfigError(
                f"{where}: nothing in the plan can smoothly change value {row + 1} of {term.name}. "
                "Return a difference such as `limit - at.height`, not a comparison."
            )
    return values


def _source(function: Callable[..., Any]) -> str:
    code = getattr(function, "__code__", None)
    return f"{code.co_filename}:{code.co_firstlineno}" if code else "A term:"
