"""The shape of the ground round a robot, from the heights at its `scan_points`."""

import itertools

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Expr
from robot_dynamics.dynamics import constant
from robot_dynamics.learning.tasks.scan import offsets_along, scan_points
from robot_dynamics.robot import Robot

_NEAR = 0.41  # leg lengths from a foot's standing place, within which the floor is fitted
_DEEPEST = 0.8  # leg lengths from the floor, at which a height is cut off
_PITCH = 0.85  # the share of the floor's slope that a trunk on more than two legs takes
_CROUCH = 0.04, 0.16  # leg lengths by which the trunk is lower on a slope of 1; and on two legs
_CLEAR = 0.12  # leg lengths by which a swinging foot keeps from a riser


class Relief:
    """`floor` and `slope` are those of the line that fits the ground along the heading.

    Only differences of heights matter, so a map's offset and the age of its level cancel.
    """

    def __init__(self, robot: Robot, heights: Expr) -> None:
        self._robot, self._heights, self._offsets = robot, heights, offsets_along(robot)
        points, count = scan_points(robot), len(self._offsets)
        self._lines = [_filled(x[:count]) for x in ca.vertsplit(heights, points.shape[1])]
        self._homes = points[:, -1, 0]
        self._near = np.flatnonzero(np.abs(self._offsets) < _NEAR * robot.leg_length).tolist()
        x = points[:, self._near, 0].ravel() - self._homes.mean()
        fit = constant(np.linalg.pinv(np.c_[np.ones_like(x), x]).round(6))
        self.floor, self.slope = ca.vertsplit(fit @ ca.vcat([h[self._near] for h in self._lines]))

    @property
    def seen(self) -> Expr:
        """Every height over the floor, in leg lengths."""
        shares = (self._heights - self.floor) * (1 / self._robot.leg_length)
        return ca.fmin(ca.fmax(shares, -_DEEPEST), _DEEPEST)

    @property
    def trunk_slope(self) -> Expr:
        """The rise over run that suits the trunk."""
        return _PITCH * self.slope * (len(self._robot.legs) > 2)

    @property
    def trunk_floor(self) -> Expr:
        """The level from which the trunk is at its standing height."""
        crouch = _CROUCH[len(self._robot.legs) == 2] * self._robot.leg_length
        return self.floor - crouch * ca.fabs(self.slope)

    @property
    def highest(self) -> Expr:
        """(legs,): the highest ground within each foot's stride."""
        return ca.vcat([ca.mmax(line[self._near]) for line in self._lines])

    def rises(self, places: Expr, travels: Expr, swinging: Expr) -> Expr:
        """Return (legs,) how far each foot must be above where it stands on level ground, m.

        `places` are the feet's x, and `travels` how far each has yet to go. A foot that is
        `swinging`, from 0 to 1, must clear all that lies between.
        """
        rises = []
        for leg, (line, home) in enumerate(zip(self._lines, self._homes, strict=True)):
            contact, x = self._robot.legs[leg].contact, places[leg] - home
            ends = np.unique([f(contact.points[:, 0] - contact.center[0]) for f in (min, max)])
            here = ca.mmax(ca.vcat([self._at(line, x + round(0.6 * end, 3)) for end in ends]))
            margin = (_CLEAR * self._robot.leg_length + ends[-1]) * ca.tanh(50 * travels[leg])
            ahead = (self._at(line, x + k * travels[leg] + margin) for k in (0.3, 1.0))
            needed = here + swinging[leg] * ca.fmax(ca.fmax(*ahead) - here, 0)
            rises.append(needed - self.trunk_floor - self.trunk_slope * (home - self._homes.mean()))
        return ca.vcat(rises)

    def _at(self, line: Expr, x: Expr) -> Expr:
        shares = (x - constant(self._offsets[:-1])) * constant(1 / np.diff(self._offsets))
        return line[0] + ca.dot(ca.diff(line), ca.fmin(ca.fmax(shares, 0), 1))


def _filled(line: Expr) -> Expr:
    """Return a line of heights with its trenches filled to the lower of their sides."""
    heights = ca.vertsplit(line)
    before, after = (list(itertools.accumulate(x, ca.fmax)) for x in (heights, heights[::-1]))
    return ca.fmin(ca.vcat(before), ca.vcat(after[::-1]))
