"""Least squares on whole replays, and how far its answer can be trusted."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from robot_dynamics._base.types import Array
from robot_dynamics.fitting.replay import Replay
from robot_dynamics.fitting.timeline import Timeline
from robot_dynamics.fitting.unknowns import Unknown, changed, worlds_of
from robot_dynamics.robot import Robot

BLOCK = 25  # samples, beyond which errors count as unrelated
_NUDGE = 0.004  # of an unknown's scale; less would see only the roughness of dry friction
_PULL = 1e-5  # rad, for an unknown that is one scale from its prior
_LEAST_ERROR = 1e-4  # rad rms, which even a perfect log is taken to have
_SIGMAS = 3

Values = Mapping[Unknown, float]


class Solution(NamedTuple):
    """The best values, and the half-width of each one's interval."""

    values: dict[Unknown, float]
    margins: dict[Unknown, float]
    misfit: float  # rad rms: the error that is left, but for noise
    cost: float  # the sum of squared errors, each about its joint's mean
    total: float  # what was minimised
    # By free unknown, the inverse of the cost's curvature, with the other unknowns fitted again.
    softness: Array


class Solver:
    """Fits to the samples that are `used`."""

    def __init__(self, robot: Robot, timeline: Timeline, used: NDArray[np.bool_]) -> None:
        self._robot, self._timeline = robot, timeline
        self._replay, self._used = Replay(robot, timeline), used
        self._misfit = 0.0  # rad rms, that is expected: the more, the more a datasheet counts

    def paths(self, each: Sequence[Values]) -> Array:
        """Return the joints' positions (len(each), samples, joints) with each set of values."""
        return self._replay(*worlds_of([changed(self._robot, values) for values in each]))

    def _errors(self, each: Sequence[Values]) -> Array:
        return self.paths(each)[:, self._used] - self._timeline.positions[self._used]

    def search(self, unknowns: Sequence[Unknown], starts: int) -> Solution:
        """Return the best fit from the priors and random starts, with datasheets weighed in."""
        best, random = (
            self.solve({x: x.prior for x in unknowns}, unknowns),
            np.random.default_rng(0),
        )
        if starts == 1:
            return best
        self._misfit = best.misfit
        points = ({x: x.scale * random.uniform(0.3, 1.2) for x in unknowns} for _ in range(starts))
        return min((self.solve(x, unknowns) for x in (best.values, *points)), key=lambda x: x.total)

    def solve(self, start: Values, free: Sequence[Unknown]) -> Solution:
        """Return the best values of the `free` unknowns. The others stay as at the `start`."""
        scales, priors, lows, highs = np.array(
            [(x.scale, x.usual or x.prior, x.low, x.high) for x in free]
        ).T
        priors, lows, highs = priors / scales, lows / scales, highs / scales
        pull = _PULL * np.sqrt(self._used.sum() / BLOCK)
        pull += self._misfit * np.sqrt(BLOCK) / np.array([x.spread for x in free])

        def values(point: Array) -> dict[Unknown, float]:
            return {**start, **dict(zip(free, (point * scales).tolist(), strict=True))}

        def residuals(point: Array) -> Array:
            return np.r_[self._errors([values(point)])[0], pull * (point - priors)]

        def jacobian(point: Array) -> Array:
            nudges = np.where(point + 2 * _NUDGE < highs, _NUDGE, -_NUDGE)
            errors = self._errors([*map(values, [point, *(point + np.diag(nudges))])])
            return np.r_[(errors[1:] - errors[0]).T / nudges, pull * np.eye(len(free))]

        first = np.clip([start[x] / x.scale for x in free], lows + 0.05, highs - 0.05)
        limits = {"bounds": (lows, highs * (1 - 1e-12)), "ftol": 1e-4, "xtol": 1e-4, "max_nfev": 40}
        found = least_squares(residuals, first, jacobian, gtol=None, **limits)
        errors = found.fun[: -len(free)]
        inverse = np.linalg.pinv(found.jac.T @ found.jac, 0, hermitian=True)
        table = np.zeros(self._used.shape)
        table[self._used] = errors
        misfit = np.sqrt(max((table[1:] * table[:-1]).sum() / len(errors), _LEAST_ERROR**2))
        # A constant error is a sag that the masses do not explain, and says little of the rest.
        errors = (table - table.sum(axis=0) / self._used.sum(axis=0).clip(1))[self._used]
        deviations = self._deviations(found.jac, inverse, errors) * scales
        margins = {x: float(_SIGMAS * deviations[i] + x.blur) for i, x in enumerate(free)}
        return Solution(
            values(found.x),
            margins,
            misfit,
            errors @ errors,
            found.cost,
            inverse * np.outer(scales, scales),
        )

    def _deviations(self, jacobian: Array, inverse: Array, errors: Array) -> Array:
        """Return standard deviations that allow for errors that are alike within a block.

        Those are the sandwich estimator's, or those for independent errors where they are larger.
        """
        blocks = self._used.nonzero()[0] // BLOCK
        firsts = np.flatnonzero(np.diff(blocks, prepend=-1))
        pulls = np.add.reduceat(jacobian[: len(errors)] * errors[:, None], firsts) @ inverse
        by_blocks = (pulls**2).sum(axis=0) * len(firsts) / max(len(firsts) - 4, 1)
        independent = np.abs(np.diag(inverse)) * (np.mean(errors**2) + _LEAST_ERROR**2)
        return np.sqrt(np.maximum(by_blocks, independent))
