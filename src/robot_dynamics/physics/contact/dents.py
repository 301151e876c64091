"""How far soft ground has been pressed down, in each world.

Only dented cells are stored, in a hash table, so the ground has no edge.
"""

import itertools

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.compiler import Layout, Program
from robot_dynamics.physics.collision.narrow_phase import best
from robot_dynamics.physics.collision.spatial_hash import bucket
from robot_dynamics.physics.settings import Soil
from robot_dynamics.robot import Robot

_UP_AND_DOWN = np.array([(0.0, 0, 1), (0, 0, -1)])
_WAYS = 4  # cells in a bucket, each as (i, j, depth)
_MIN_PATCH = 0.04  # of the standing height, for a robot whose soles are points
_WHEEL_PATCH = 0.15  # of a wheel's diameter


class Dents:
    """The hash table of dents. `side` is a cell's side, and the least radius of a patch, m."""

    def __init__(self, layout: Layout, robot: Robot, soil: Soil) -> None:
        soles = min((leg.contact.radius for leg in robot.feet), default=0.0)
        tyres = [shape for wheel in robot.wheels for shape in robot.bodies[wheel].shapes]
        wheel = max((np.ptp(x.support(_UP_AND_DOWN)[:, 2]) for x in tyres), default=0.0)
        least = max(soles, _WHEEL_PATCH * float(wheel), _MIN_PATCH * robot.standing_height, 0.001)
        self.side = soil.patch or least
        buckets = 1 << ((soil.cells - 1) // _WAYS).bit_length()
        self._table = layout.records("dents", 3 * _WAYS, buckets, "state")

    def _lookup(self, program: Program, cell: Expr) -> tuple[Expr, Expr, list[tuple[Expr, Expr]]]:
        """Return a cell's bucket, its record, and each entry's (is this cell's, depth)."""
        [key] = program.keep(bucket(cell[0], cell[1], self._table.count))
        record = program.gather(self._table, key)
        entries = map(ca.vertsplit, ca.vertsplit(record, 3))
        return key, record, [(ca.logic_and(i == cell[0], j == cell[1]), z) for i, j, z in entries]

    def depth(self, program: Program, spot: Expr) -> Expr:
        """Append the reading of the dent at (x, y), and return its depth, m."""
        _, _, entries = self._lookup(program, ca.floor(spot * (1 / self.side) + 0.5))
        return sum(ca.if_else(is_own, depth, 0) for is_own, depth in entries)

    def press(self, program: Program, spot: Expr, depth: Expr, is_deeper: Expr) -> None:
        """Append the deepening of four cells round (x, y). A full bucket loses its shallowest."""
        is_deeper, corner = program.keep(is_deeper, ca.floor(spot * (1 / self.side)))
        offsets = program.layout.table(list(itertools.product((0, 1), repeat=2)))
        with program.when(is_deeper), program.loop(offsets):
            cell = corner + offsets.current
            key, record, entries = self._lookup(program, cell)
            _, way = best([(ca.if_else(own, 1, -z), k) for k, (own, z) in enumerate(entries)])
            changed = [
                ca.if_else(
                    ca.logic_and(is_deeper, way == k),
                    ca.vertcat(cell, ca.fmax(depth, ca.if_else(*entries[k], 0))),
                    old,
                )
                for k, old in enumerate(ca.vertsplit(record, 3))
            ]
            program.assign((record, ca.vertcat(*changed)))
            program.scatter(self._table, key, record)

    def erase(self, program: Program, where: Expr) -> None:
        """Append the erasing of all dents, in the lanes where a symbol is 1."""
        with program.when(where), program.loop(self._table):
            program.assign((self._table.current, ca.if_else(where, 0, self._table.current)))

    @staticmethod
    def listed(table: Array, side: float) -> Array:
        """Return (x, y, depth) of each dented cell in one world's table, m."""
        entries = np.reshape(table, (-1, 3))
        return entries[entries[:, 2] > 0] * (side, side, 1.0)
