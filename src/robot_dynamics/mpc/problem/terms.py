"""Costs and constraints that users add to the MPC's problem."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, overload

import casadi as ca
import numpy as np

from robot_dynamics._base.files import user_path
from robot_dynamics._base.settings import finite_array
from robot_dynamics._base.types import Array, Expr
from robot_dynamics._base.user_code import run_file
from robot_dynamics.errors import ConfigError, suggest
from robot_dynamics.mpc.problem.ground import Ground
from robot_dynamics.mpc.problem.model import (
    ANGULAR,
    JOINTS,
    LINEAR,
    POSITION,
    ZYX,
    CentroidalModel,
)


class Moment:
    """One node of the plan, as CasADi symbols. Vectors are in world axes, in SI units."""

    def __init__(
        self,
        model: CentroidalModel,
        time: Expr,
        state: Expr,
        inputs: Expr,
        reference: Expr,
        contacts: Expr,
        ground: Ground,
    ) -> None:
        self.model, self.robot, self.time, self.ground = model, model.robot, time, ground
        self.state, self.inputs, self.reference = state, inputs, reference
        self.contacts = contacts  # (legs,) 1 for a foot that is down
        self.position, self.height = (
            state[POSITION],
            state[POSITION][2] - ground.under(state[POSITION]),
        )
        self.yaw, self.pitch, self.roll = ca.vertsplit(state[ZYX])
        self.velocity, self.angular_momentum = state[LINEAR], state[ANGULAR] * model.robot.mass
        self.joint_positions, self.joint_velocities = state[JOINTS], inputs[model.rates]
        self.forces = ca.reshape(inputs[model.forces], 3, -1).T  # (legs, 3)

    @cached_property
    def foot_positions(self) -> Expr:
        """The feet's positions (legs, 3), m."""
        return self.model.foot_positions(self.state)

    @cached_property
    def foot_velocities(self) -> Expr:
        """The feet's velocities (legs, 3), m/s."""
        return self.model.foot_velocities(self.state, self.model.flow(self.state, self.inputs))

    @cached_property
    def hand_position(self) -> Expr:
        """The position (3,) of the planned arm's hand, m."""
        if not (arm := self.model.arm):
            raise ConfigError("A term reads the hand's position. Give the MPC a `hand` target.")
        at = self.model.posed(self.state)
        return at.in_world(at.tree.point(arm.body, arm.hand))


@dataclass(frozen=True, eq=False)
class Term:
    """A function of a `Moment`, as a cost or a constraint. The decorators make these.

    `parameters` are the function's other arguments, and the decorator's "weight" or "scale".
    """

    name: str
    kind: Literal["cost", "equality", "inequality"]
    function: Callable[..., Any]
    parameters: Mapping[str, Any]

    def __post_init__(self) -> None:
        values = {k: finite_array(f"{self.name}.{k}", v) for k, v in self.parameters.items()}
        object.__setattr__(self, "parameters", values)
        for name, value in values.items():
            if value.ndim > 1 or not value.size:
                raise ConfigError(
                    f"{self.name}.{name} is {value}; give a number, or a list of them."
                )
        size = values[self.strength]
        if size.ndim or size < 0 or (size < 1e-9 and self.kind != "cost"):
            raise ConfigError(f"{self.name}.{self.strength} is {size}; use one positive number.")

    @cached_property
    def numbers(self) -> Array:
        """The parameters' values, end to end."""
        return np.concatenate([np.ravel(value) for value in self.parameters.values()])

    @property
    def strength(self) -> str:
        """The name of the decorator's parameter."""
        return "weight" if self.kind == "cost" else "scale"

    def tuned(self, **changes: Any) -> "Term":
        """Return the same term with new values for some parameters."""
        for name, value in changes.items():
            if name not in self.parameters:
                raise ConfigError(
                    f"{self.name}.{name} is not a parameter. {suggest(name, self.parameters)}"
                )
            old = self.parameters[name]
            if finite_array(f"{self.name}.{name}", value).shape != old.shape:
                wanted = f"a list of {old.size}" if old.ndim else "one number"
                raise ConfigError(f"{self.name}.{name} is {value!r}; give {wanted}.")
        return replace(self, parameters={**self.parameters, **changes})


@dataclass(frozen=True)
class _Decorator:
    """Makes terms of one kind. Called with keywords alone, it returns a changed copy of itself."""

    kind: Literal["cost", "equality", "inequality"]
    strength: str
    value: float

    @overload
    def __call__(self, function: Callable[..., Any], /) -> Term: ...
    @overload
    def __call__(self, /, **strength: float) -> "_Decorator": ...
    def __call__(self, function: Any = None, /, **strength: float) -> Any:
        own = self.strength
        if strength.keys() - {own} or not (function is None or callable(function)):
            raise ConfigError(f"@{self.kind} takes one keyword. Write @{self.kind}({own}=...).")
        if function is None:
            return replace(self, value=strength.get(own, self.value))
        name, arguments = function.__name__, list(inspect.signature(function).parameters.values())
        defaults = {argument.name: argument.default for argument in arguments[1:]}
        if not arguments or any(value is inspect.Parameter.empty for value in defaults.values()):
            raise ConfigError(
                f"{name} must take the Moment first, and have a default for each other argument."
            )
        if own in defaults:
            raise ConfigError(f"{name} has an argument {own}, as @{self.kind} does. Rename it.")
        return Term(name, self.kind, function, {**defaults, own: self.value, **strength})


# Adds ½ `weight` times the sum of the squares of a function's values.
cost = _Decorator("cost", "weight", 1.0)
# Constrain a function's values to be = 0, or >= 0. `scale` is a significant error, in their unit.
equality = _Decorator("equality", "scale", 0.01)
inequality = _Decorator("inequality", "scale", 0.01)


def by_name(terms: Iterable[Term]) -> dict[str, Term]:
    """Return terms under their names, which must differ."""
    named: dict[str, Term] = {}
    for term in terms:
        if not isinstance(term, Term):
            raise ConfigError(
                f"{term!r} is not a Term. Put @cost, @equality or @inequality above it."
            )
        if named.setdefault(term.name, term) is not term:
            raise ConfigError(f"Two terms are named {term.name}. Rename one, or leave it out.")
    return named


def load_terms(path: str | os.PathLike[str]) -> list[Term]:
    """Run a Python file, and return the terms that it defines or imports."""
    module = run_file(user_path(path), "robodyn_user_terms")
    terms = list(dict.fromkeys(value for value in vars(module).values() if isinstance(value, Term)))
    if not terms:
        raise ConfigError(
            f"{path} defines no term. Put @cost, @equality or @inequality above a function in it."
        )
    return terms
