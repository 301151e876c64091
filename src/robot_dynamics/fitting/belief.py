"""Which of the numbers that least squares finds are to be believed."""

from collections.abc import Sequence

import numpy as np

from robot_dynamics.fitting.result import Status
from robot_dynamics.fitting.solver import Solution, Solver
from robot_dynamics.fitting.unknowns import Unknown, strengths_of
from robot_dynamics.robot import Robot

_DETERMINED = 0.1  # of a number
_BELIEVED, _RIVAL = 0.3, 0.85  # of the misfit, to which other strengths must bring it
_TOLERATED = 0.05  # of the cost, which going back to priors may add


def with_strengths(solver: Solver, robot: Robot, plain: Solution) -> list[Solution]:
    """Return the fit to believe, and then its rivals, which have other strengths of the motors.

    Strength shows only against gravity and the links' inertias, so a wrong mass or a tilted base
    looks much the same. It is believed only if it explains nearly all of the misfit.
    """
    best, rivals = plain, list[Solution]()
    joints = list(dict.fromkeys(x.joint for x in plain.values if x.joint is not None))
    for group in () if robot.drives.servo else ([None], joints):
        start = plain.values | {x: x.prior for x in strengths_of(robot, group)}
        other = solver.solve(start, list(start))
        if other.misfit < _BELIEVED * best.misfit:
            best, rivals = other, []
        elif other.misfit < _RIVAL * best.misfit:
            rivals.append(other)
    return [best, *rivals]


def _needless(best: Solution) -> list[Unknown]:
    """Return the unknowns that can all go back to their priors, the cheapest first.

    Each one's interval must hold its prior. That is not enough: a log may allow either no delay or
    no damping, and not both.
    """
    unknowns = list(best.margins)
    shifts = np.array([best.values[x] - x.prior for x in unknowns])
    doubtful = [
        i
        for i, x in enumerate(unknowns)
        if best.margins[x] > max(_DETERMINED * best.values[x], abs(shifts[i]))
    ]

    def cost(some: list[int]) -> float:
        return shifts[some] @ np.linalg.solve(best.softness[np.ix_(some, some)], shifts[some])

    chosen: list[int] = []
    while costs := {i: cost([*chosen, i]) for i in doubtful if i not in chosen}:
        if costs[cheapest := min(costs, key=costs.__getitem__)] > _TOLERATED * best.cost:
            break
        chosen.append(cheapest)
    return [unknowns[i] for i in chosen]


def believed(solver: Solver, fits: Sequence[Solution]) -> dict[Unknown, tuple[float, Status]]:
    """Return each value and its status. The undetermined are priors, and the rest fit to those."""
    best, needless = fits[0], _needless(fits[0])
    values = best.values
    while needless:
        values = best.values | {x: x.prior for x in needless}
        if not (free := [x for x in values if x not in needless]):
            break
        again = solver.solve(values, free)
        if again.cost < (1 + 2 * _TOLERATED) * best.cost:
            values = again.values
            break
        needless, values = needless[: len(needless) * 2 // 3], best.values  # it was not so linear
    return {
        x: (float(x.prior), "undetermined") if x in needless else _judged(x, value, fits)
        for x, value in values.items()
    }


def _judged(unknown: Unknown, value: float, fits: Sequence[Solution]) -> tuple[float, Status]:
    ends = [
        x.values[unknown] + side * x.margins[unknown]
        for x in fits
        for side in (-1, 1)
        if unknown in x.values
    ]
    is_known = np.allclose(value, ends, _DETERMINED, 0)
    return float(f"{value:.4g}"), "determined" if is_known else "rough"
