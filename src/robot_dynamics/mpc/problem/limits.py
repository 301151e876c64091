"""The terms that come with the library. None is on unless it is asked for."""

import math
from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import Any

import casadi as ca

from robot_dynamics._base.types import Expr
from robot_dynamics.errors import ConfigError, suggest
from robot_dynamics.mpc.problem.terms import Moment, Term, by_name, inequality, load_terms


@inequality(scale=0.05)
def joint_position_limits(at: Moment, margin: Expr = 0.05) -> list[Expr]:
    """Keep each leg joint `margin` inside its range, rad."""
    return [
        side * (limit - at.joint_positions[i]) - margin
        for i, joint in enumerate(at.robot.joints[index] for index in at.model.joints)
        for side, limit in ((-1, joint.lower), (1, joint.upper))
        if math.isfinite(limit)
    ]


@inequality(scale=0.1)
def joint_speed_limits(at: Moment, share: Expr = 0.8) -> list[Expr]:
    """Keep each leg joint under a share of its speed limit. Past 0.8, a motor's torque fades."""
    return [
        share - side * at.joint_velocities[i] / limit
        for i, limit in enumerate(at.robot.joint_values("speed_limit")[at.model.joints].tolist())
        for side in (-1, 1)
        if math.isfinite(limit)
    ]


@inequality(scale=0.02)
def foot_clearance(at: Moment, gap: Expr = 0.03) -> list[Expr]:
    """Keep a gap between any two feet as seen from above, m."""
    feet, legs = at.foot_positions, at.robot.legs
    return [
        ca.sqrt(ca.sumsqr(feet[i, :2] - feet[j, :2]) + 1e-8)
        - (legs[i].contact.radius + legs[j].contact.radius + gap)
        for i, j in combinations(range(4), 2)
    ]


LIMITS = {term.name: term for term in (joint_position_limits, joint_speed_limits, foot_clearance)}


def named_terms(names: Iterable[str]) -> dict[str, Term]:
    """Return the named built-in terms, and all the terms of each FILE.py, which is run."""
    terms: list[Term] = []
    for name in dict.fromkeys(names):
        if name not in LIMITS and not name.lower().endswith(".py"):
            raise ConfigError(f"There are no terms {name!r}. {suggest(name, [*LIMITS, 'FILE.py'])}")
        terms += [LIMITS[name]] if name in LIMITS else load_terms(name)
    return by_name(terms)


def tuned_terms(terms: Mapping[str, Term], table: Mapping[str, Any]) -> dict[str, Term]:
    """Return terms with a table's parameters. Naming a built-in term there turns it on."""
    known, tuned = LIMITS | dict(terms), dict(terms)
    for name, changes in table.items():
        if name not in known:
            raise ConfigError(f"terms.{name} is no term. {suggest(name, known)} Or name its file.")
        if not isinstance(changes, Mapping):
            raise ConfigError(
                f"terms.{name} is not a table. Write [terms.{name}] above its values."
            )
        try:
            tuned[name] = known[name].tuned(**changes)
        except ConfigError as error:
            raise ConfigError(f"terms.{error}") from None
    return tuned
