"""The heights that a perceptive policy sees: where they are read, and their errors in training."""

from functools import lru_cache

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.compiler import Layout, Program
from robot_dynamics.dynamics import constant
from robot_dynamics.learning.tasks.random import Random
from robot_dynamics.learning.tasks.variation import Variation
from robot_dynamics.orientation import quat_to_rotmat
from robot_dynamics.physics import Ground
from robot_dynamics.robot import Robot, contact_centers

_ASIDE = 0.25  # leg lengths


def offsets_along(robot: Robot) -> Array:
    """Return how far ahead of a foot's standing place each of its line of points is, m."""
    if len(robot.legs) == 2:
        return robot.leg_length * np.r_[0.08 * np.arange(-5, 8), 0.75]
    return robot.leg_length * np.r_[-0.6, 0.125 * np.arange(-3, 5), 0.7]


@lru_cache(maxsize=4)
def scan_points(robot: Robot) -> Array:
    """Return (legs, points, 2), m, in the heading's axes: a line along x, and one to each side."""
    feet = contact_centers(robot, robot.body_poses(robot.standing_joints))[:, :2]
    aside = _ASIDE * robot.leg_length
    pattern = np.vstack([np.outer(offsets_along(robot), (1, 0)), [(0, aside), (0, -aside)]])
    return (feet[:, None] + pattern).round(3)


class Scanner:
    """`heights` is the ground's height in the world at each point, as a shifted map has it."""

    def __init__(self, layout: Layout, robot: Robot, variation: Variation) -> None:
        self._points, self._variation = scan_points(robot).reshape(-1, 2), variation
        self._shift = layout.field("map_shift", 2)
        self._records = layout.records("heights", 1, len(self._points), "state")
        self._table, self.heights = layout.table(self._points), self._records.symbols.T

    def drawn(self, random: Random) -> tuple[Expr, Expr]:
        """Return the assignment that starts an episode."""
        return self._shift, random.around(np.sqrt(3) * self._variation.map_shift, 2)

    def probe(self, program: Program, ground: Ground, qpos: Expr) -> None:
        """Append the steps that find `heights`."""
        ahead = quat_to_rotmat(qpos[3:7])[:2, 0]
        ahead /= ca.sqrt(ca.sumsqr(ahead) + 1e-12)
        turn = ca.horzcat(ahead, ca.vertcat(-ahead[1], ahead[0]))
        turn, origin, number = program.keep(turn, qpos[:2] + self._shift, 0)
        with program.loop(self._records):
            point = ca.vertcat(origin + turn @ program.gather(self._table, number), 0)
            height = -ground.probe(program, point, 0).clearance
            program.assign((self._records.current, height), (number, number + 1))

    def read(self, random: Random, qpos: Expr) -> Expr:
        """Return the heights relative to the base, with a map's noise."""
        spread = constant(np.sqrt(3) * self._variation.map_noise)
        return self.heights - qpos[2] + random.around(spread, len(self._points))
