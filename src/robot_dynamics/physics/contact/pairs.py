"""Contacts between two shapes: of the robot with obstacles, and with itself."""

from collections.abc import Sequence
from types import SimpleNamespace

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Expr
from robot_dynamics.dynamics import constant, force_at
from robot_dynamics.physics.collision.candidates import FAR
from robot_dynamics.physics.collision.narrow_phase import POINTS, contact_points, separation
from robot_dynamics.physics.collision.pairing import MARGIN, Bodies, Pair, Search, travel
from robot_dynamics.physics.collision.prisms import Prism
from robot_dynamics.physics.contact.rows import Contacts

SLOTS = 32
# Motors can squeeze two links together with many times the robot's weight.
_SELF_SOFTNESS = 0.2  # times the ground's softness
_SELF_BAUMGARTE = 0.4  # the share of an overlap that is undone in a step
_MAX_PUSH_OUT = 1.0  # m/s
_OBLIQUE = constant([0.6133, 0.4257, 0.6653])  # a direction that no face is likely to have


def _frame(normal: Expr) -> Expr:
    """Return a normal and two tangents, as columns. They turn smoothly with it."""
    first = ca.cross(normal, _OBLIQUE)
    first *= 1 / ca.sqrt(ca.sumsqr(first) + 1e-20)
    return ca.horzcat(normal, first, ca.cross(normal, first))


class PairContacts(Contacts):
    """Appends the steps that find the points of each search's pairs, and give them slots."""

    def __init__(self, bodies: Bodies, searches: Sequence[Search]) -> None:
        program, world, motion, robot = (
            bodies.program,
            bodies.world,
            bodies.motion,
            bodies.world.robot,
        )
        [count] = program.keep(ca.SX.zeros(1))
        super().__init__(program, world, motion, "pairs", range(robot.nv), SLOTS, count, bodies=2)
        self._least_mobility = 1e-3 / robot.mass  # two links may be unable to separate
        # Each is (gap, identity, both bodies, point, normal). The last record is a dummy.
        self.found = program.layout.records("touches", 10, SLOTS + 1)
        for search in searches:
            with search as pair:
                self._search(pair)

        moves = np.zeros((len(robot.bodies) + 1, robot.nv))
        for body in range(len(robot.bodies)):
            moves[body, [*range(6), *(6 + j for j in robot.supporting_joints(body))]] = 1
        table = program.layout.table(moves)
        [number] = program.keep(ca.SX.zeros(1))
        with program.loop(self._slots, count):
            is_used = number < count
            unused = constant([1, 0, 0, 0, 0, 0, 0, 0, 0, 1])
            [record] = program.keep(ca.if_else(is_used, program.gather(self.found, number), unused))
            gap, identity, both, point, normal = ca.vertsplit(record, [0, 1, 2, 4, 7, 10])
            signs = program.gather(table, both[0]) - program.gather(table, both[1])

            normal = motion.world_R_base @ normal
            frame = motion.world_R_base.T @ _frame(normal)
            wrenches = ca.horzcat(*(force_at(axis, point) for axis in ca.horzsplit(frame)))
            jacobian = ca.diag(signs) @ ca.vertcat(wrenches, motion.axes.T @ wrenches)
            outer = self._law(gap, normal, ca.dot(jacobian[:, 0], motion.velocity))
            law = ca.vertsplit(
                ca.if_else(signs[0], ca.vertcat(*outer), self._self_contact_law(gap))
            )
            # Links slide freely on each other. With friction, a fast one wedges itself in.
            self._fill(
                is_used, jacobian, law, signs[0], candidate=identity, bodies=both, normal=normal
            )
            program.assign((number, number + 1))

    def _self_contact_law(self, gap: Expr) -> Expr:
        """Return the target and the softness between two of the robot's links."""
        target, softness = self._firm(gap)
        back = ca.fmin(-_SELF_BAUMGARTE * gap / self._world.constants.dt, _MAX_PUSH_OUT)
        return ca.vertcat(ca.if_else(gap < 0, back, target), _SELF_SOFTNESS * softness)

    def _springs(self, gap: Expr) -> tuple[Expr, Expr]:
        return self._firm(gap) if self._world.settings.max_depth else super()._springs(gap)

    def _search(self, pair: Pair) -> None:
        program, count = self._program, self._count
        reach = MARGIN + travel(pair.first, pair.closing[:, 0])
        *records, closing, reach = program.keep(
            pair.first.record, pair.second.record, pair.closing, reach
        )
        first, second = map(Prism.of, records)
        rough = ca.fmax(first.rough_gap(second), second.rough_gap(first))
        [may_touch] = program.keep(ca.logic_and(pair.is_real, rough < reach))
        with program.when(may_touch):
            gap, axis = separation(first, second)
            gap_and_axis, is_near = program.keep(
                ca.vertcat(gap, axis), ca.logic_and(may_touch, gap < reach)
            )
            with program.when(is_near):
                points = contact_points(program, first, second, gap_and_axis, closing, MARGIN)
                # Points are numbered by position, so keep their numbers as the deepest changes.
                spots = [ca.if_else(x.is_real, ca.dot(x.point, _OBLIQUE), FAR) for x in points]
                numbers = [sum(other < spot for other in spots) for spot in spots]
                columns = [
                    ca.vertcat(x.gap, POINTS * pair.identity + k, pair.bodies, x.point, x.normal)
                    for k, x in zip(numbers, points, strict=True)
                ]
                flags = ca.vertcat(*(ca.logic_and(is_near, x.is_real) for x in points))
                flags, *columns = program.keep(flags, *columns)
                for is_real, column in zip(ca.vertsplit(flags), columns, strict=True):
                    [index] = program.keep(ca.if_else(is_real, count, SLOTS))
                    program.scatter(self.found, index, column)
                    program.assign((count, ca.fmin(count + is_real, SLOTS)))

    def _impulses(self, slot: SimpleNamespace) -> dict[int, Expr]:
        impulse, (first, second) = _frame(slot.normal) @ slot.impulse, ca.vertsplit(slot.bodies)
        bodies = range(len(self._world.robot.bodies))
        return {body: ((first == body) - (second == body)) * impulse for body in bodies}
