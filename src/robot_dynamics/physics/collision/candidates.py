"""Which points of a limb are near the ground.

A limb is the base, or an unbranched chain of bodies. Each possible point of contact on it has a
record, whose first number ranks it: the lower, the sooner it touches.
"""

from collections import Counter
from itertools import compress

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Expr
from robot_dynamics.compiler import Program, Records
from robot_dynamics.dynamics import constant, point_velocity
from robot_dynamics.physics.collision.ground import Ground, contact_frame
from robot_dynamics.physics.collision.shapes import Outline
from robot_dynamics.physics.motion import Motion
from robot_dynamics.physics.world import World
from robot_dynamics.robot import Robot, Shape, unit

FAR = 1e9
_MARGIN = 0.002  # m: a point that will be nearer than this after the step becomes a contact
_FOOT_MARGIN = 0.01  # m more for a foot or a wheel, which motors can slam down within one step


def limbs(robot: Robot) -> list[list[int]]:
    """Return the bodies of each limb that has any shape, from the base outwards."""
    children = Counter(body.parent for body in robot.bodies)
    chains = [[0]]
    for index, body in enumerate(robot.bodies[1:], 1):
        if body.parent > 0 and children[body.parent] == 1:
            next(chain for chain in chains if chain[-1] == body.parent).append(index)
        else:
            chains.append([index])
    return [chain for chain in chains if any(robot.bodies[index].shapes for index in chain)]


def _soles(robot: Robot, body: int, outline: Outline) -> list[Shape]:
    """Return the parts of a body that the robot stands on."""
    for contact in (leg.contact for leg in robot.feet if leg.contact.body == body):
        down = -contact.axis if contact.is_flat else unit(contact.center)
        depths = [float(part.support(down) @ down) for part in outline.parts]
        if contact.is_flat:
            return list(compress(outline.parts, np.array(depths) > max(depths) - _MARGIN))
        return [outline.parts[np.argmax(depths)]]
    return outline.parts if body in robot.wheels else []


def pop_first(program: Program, records: Records) -> tuple[Expr, Expr]:
    """Return the index and the record with the lowest rank, and set that rank to `FAR`."""
    ranks = ca.horzsplit(records.symbols[0, :])
    best, index = ranks[0], ca.SX(0)
    for number, rank in enumerate(ranks[1:], 1):
        best, index = ca.fmin(best, rank), ca.fmax(index, ca.if_else(rank < best, number, 0))
    index, far = program.keep(index, FAR)
    record = program.gather(records, index)
    program.scatter(records, index, far)
    return index, record


class Candidates:
    """Appends the steps that rank a limb's points.

    Each record is (rank, centre in the base, radius, the body's place in the limb). `count` is how
    many ranks are negative.
    """

    def __init__(
        self,
        program: Program,
        world: World,
        motion: Motion,
        ground: Ground,
        limb: list[int],
        outlines: dict[int, Outline],
    ) -> None:
        self.program, self.world, self.motion, self.ground = program, world, motion, ground
        self.limb = limb
        sizes = {i: sum(map(outlines[i].count, outlines[i].parts)) for i in limb if i in outlines}
        self.records = program.layout.records(f"candidates{limb[0]}", 6, sum(sizes.values()))
        self.count = program.layout.field(f"near{limb[0]}", 1, "local")
        ranks = self.records.symbols[0, :]
        program.assign((ranks, ca.repmat(FAR, 1, ranks.numel())), (self.count, 0))
        first = 0
        for body, size in sizes.items():
            self._rank_body(body, limb.index(body), outlines[body], self.records.part(first, size))
            first += size

    def _in_world(self, point: Expr) -> Expr:
        return self.world.position + self.motion.world_R_base @ point

    def _velocity(self, body: int, point: Expr) -> Expr:
        """Return the velocity of a body's point, in the base's axes."""
        return self.motion.velocity[:3] + point_velocity(
            self.motion.comoving_twists[:, body], point
        )

    def _rank_body(self, body: int, place: int, outline: Outline, records: Records) -> None:
        program, motion, robot = self.program, self.motion, self.world.robot
        rotation, origin = motion.rotations[body], motion.origins[:, body]
        soles = _soles(robot, body, outline)
        margin = _MARGIN + bool(soles) * _FOOT_MARGIN

        middle = origin + rotation @ constant(outline.middle)
        below = self.ground.probe(program, self._in_world(middle), 0)
        up = rotation.T @ motion.world_R_base[2, :].T
        lowest = self._in_world(middle)[2] - ca.dot(ca.fabs(up), constant(outline.half))
        spin = motion.comoving_twists[3:, body]
        speed = ca.norm_1(self._velocity(body, middle)) + outline.radius * ca.norm_1(spin)
        reach = 2 * margin + self.world.constants.dt * speed
        [is_near] = program.keep(lowest - below.highest < reach)

        with program.when(is_near):
            frame = rotation.T @ (motion.world_R_base.T @ contact_frame(below.trend))
            columns = []
            for part in outline.parts:
                for point in outline.points(program, part, frame):
                    extra = ca.if_else(point.is_real, (part in soles) * _FOOT_MARGIN, -FAR)
                    center = origin + rotation @ point.center
                    columns.append(ca.vertcat(extra, center, point.radius, place))
            if self.ground.is_flat:
                for column in columns:
                    column[0] = self._rank(body, column)
                ranked = ca.horzcat(*columns)
                near = self.count + ca.sum2(ranked[0, :] < 0)
                program.assign((records.symbols, ranked), (self.count, near))
                return
            program.assign((records.symbols, ca.horzcat(*columns)))
            with program.loop(records):
                rank = self._rank(body, records.current)
                program.assign((records.current[0], rank), (self.count, self.count + (rank < 0)))

    def _rank(self, body: int, record: Expr) -> Expr:
        """Return the rank of a record whose first number still holds its extra margin.

        The rank is the smaller of the gaps now and after a step at this velocity, less the margin.
        """
        center, motion = record[1:4], self.motion
        below = self.ground.probe(self.program, self._in_world(center), record[4])
        normal, twist = motion.world_R_base.T @ below.normal, motion.comoving_twists[:, body]
        # n · (v + ω × c), arranged so that on a plane only the last product differs by point.
        rising = ca.dot(normal, motion.velocity[:3] + twist[:3])
        rising += ca.dot(ca.cross(normal, twist[3:]), center)
        rank = below.gap + ca.fmin(self.world.constants.dt * rising, 0) - _MARGIN
        extra = record[0]
        if extra.is_zero():
            return rank
        # The extra margin can give a point a slot, but never displaces a nearer point.
        return ca.if_else(extra < 0, FAR, ca.fmin(rank, 1e-3 * (rank - extra)))
