"""Which points of a limb are near the ground.

A limb is the base, or an unbranched chain of bodies. Each possible point of contact on it has a
record, whose first number ranks it: the lower, the sooner it touches.
"""

from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import compress

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Expr
from robot_dynamics.compiler import Program, Records
from robot_dynamics.dynamics import constant, point_velocity
from robot_dynamics.physics.collision.ground import UP, Ground, contact_frame
from robot_dynamics.physics.collision.shapes import Bounds, Outline
from robot_dynamics.physics.collision.steps import Steps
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


@dataclass(eq=False)
class _Surroundings:
    """What rules out a body's shapes and points before any probe. Vectors are in the body.

    A point's height over the lowest of `planes`, each (4,), is a bound on its rank. Among boxes
    there are none: `clears(centre, half sides (3, n), margin)` says if a box will touch nothing.
    """

    planes: list[Expr]
    trend: Expr = field(default_factory=lambda: UP)  # the ground's, in the world
    clears: Callable[[Expr, Expr, Expr], Expr] | None = None
    nose: Expr = None  # (3, 2): a point of the nearest edge of a box, and its direction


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

    def _surroundings(self, body: int, bounds: Bounds) -> _Surroundings:
        """Append the steps that look at the ground round a body."""
        program, motion, dt = self.program, self.motion, self.world.constants.dt
        rotation, origin = motion.rotations[body], motion.origins[:, body]
        up, twist = motion.world_R_base[2, :].T, motion.comoving_twists[:, body]
        now = ca.vertcat(rotation.T @ up, self._in_world(origin)[2])
        middle = origin + rotation @ constant(bounds.middle)
        if self.ground.is_flat:
            rising = ca.dot(up, motion.velocity[:3] + point_velocity(twist, origin))
            later = now + dt * ca.vertcat(rotation.T @ ca.cross(up, twist[3:]), rising)
            return _Surroundings([now, later])
        speed = ca.norm_1(motion.velocity[:3] + point_velocity(twist, middle))
        travel = dt * (speed + bounds.radius * ca.norm_1(twist[3:]))
        if not isinstance(self.ground, Steps):
            below = self.ground.probe(program, self._in_world(middle), 0)
            now[3] -= below.highest + travel
            return _Surroundings([now], below.trend)
        turn, place, travel, middle = program.keep(
            motion.world_R_base @ rotation, self._in_world(origin), travel, self._in_world(middle)
        )
        columns = self.ground.around(program, middle)

        def clears(center: Expr, sides: Expr, margin: Expr) -> Expr:
            halves = ca.sum2(ca.fabs(turn @ sides)) + (travel + margin)
            return columns.is_cleared_by(place + turn @ center, halves)

        nose = turn.T @ (columns.nose(middle) - ca.horzcat(place, ca.SX(3, 1)))
        return _Surroundings([], clears=clears, nose=nose)

    def _rank_body(self, body: int, place: int, outline: Outline, records: Records) -> None:
        """Append the ranking of a body's points, for those of its shapes that may be near."""
        program, motion = self.program, self.motion
        soles = _soles(self.world.robot, body, outline)
        around = self._surroundings(body, outline.bounds)

        def is_near(bounds: Bounds, parts: list[Shape]) -> Expr:
            margin = 2 * _MARGIN + any(part in soles for part in parts) * _FOOT_MARGIN
            if around.clears:
                return 1 - around.clears(constant(bounds.middle), constant(bounds.sides), margin)
            return ca.mmin(ca.vcat([bounds.least(plane) for plane in around.planes])) < margin

        may_touch, *around.planes = program.keep(
            is_near(outline.bounds, outline.parts), *around.planes
        )
        rotation, first = motion.rotations[body], 0
        frame = rotation.T @ (motion.world_R_base.T @ contact_frame(around.trend))
        with program.when(may_touch):
            nose = program.keep(around.nose)[0] if around.clears else None
            for parts, bounds in outline.shapes:
                size = sum(map(outline.count, parts))
                is_worth_a_test = len(outline.shapes) > 1 and size > 2
                test = program.keep(is_near(bounds, parts)) if is_worth_a_test else []
                with program.when(*test) if test else nullcontext():
                    columns = [
                        ca.vertcat(
                            ca.if_else(point.is_real, (part in soles) * _FOOT_MARGIN, -FAR),
                            point.center,
                            point.radius,
                            place,
                        )
                        for part in parts
                        for point in outline.points(program, part, frame, nose)
                    ]
                    self._rank_points(body, columns, around, records.part(first, size))
                first += size

    def _rank_points(
        self, body: int, columns: list[Expr], around: _Surroundings, records: Records
    ) -> None:
        """Append the filling of records from columns that have the centre in the body."""
        program, motion = self.program, self.motion
        for column in columns:
            extra, center, radius = column[0], column[1:4], column[4]
            if around.clears:
                margin = radius + 2 * _MARGIN + ca.fmax(extra, 0)
                column[0] = ca.if_else(around.clears(center, ca.SX(3, 1), margin), -FAR, extra)
            else:
                heights = [x[3] + ca.dot(x[:3], center) for x in around.planes]
                least = ca.mmin(ca.vcat(heights)) - radius
                if self.ground.is_flat:
                    column[0] = _with_margins(least, extra)
                else:  # a point above all the ground nearby is not worth a probe
                    column[0] = ca.if_else(least < 2 * _MARGIN + extra, extra, -FAR)
            column[1:4] = motion.origins[:, body] + motion.rotations[body] @ center
        filled = ca.horzcat(*columns)
        if self.ground.is_flat:
            near = self.count + ca.sum2(filled[0, :] < 0)
            program.assign((records.symbols, filled), (self.count, near))
            return
        program.assign((records.symbols, filled))
        with program.loop(records):
            first = records.current[0]
            extra, is_low = program.keep(first, first >= 0)
            program.assign((first, FAR))
            with program.when(is_low):
                rank = _with_margins(self._least_gap(body, records.current), extra)
                program.assign((first, rank), (self.count, self.count + (rank < 0)))

    def _least_gap(self, body: int, record: Expr) -> Expr:
        """Return the smaller of a point's gaps now and after a step at this velocity, m."""
        center, motion = record[1:4], self.motion
        below = self.ground.probe(self.program, self._in_world(center), record[4])
        velocity = motion.velocity[:3] + point_velocity(motion.comoving_twists[:, body], center)
        rising = ca.dot(below.normal, motion.world_R_base @ velocity)
        return below.gap + ca.fmin(self.world.constants.dt * rising, 0)


def _with_margins(gap: Expr, extra: Expr) -> Expr:
    """Return a point's rank. A negative `extra` margin marks one that is not to be used."""
    rank = gap - _MARGIN
    if extra.is_zero():
        return rank
    # The extra margin can give a point a slot, but never displaces a nearer point.
    return ca.if_else(extra < 0, FAR, ca.fmin(rank, 1e-3 * (rank - extra)))
