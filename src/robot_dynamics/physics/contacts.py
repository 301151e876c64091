"""A limb's contacts with the ground, as rows for sequential impulses.

Each world fills the limb's slots with its own nearest points, in order. So a block of worlds pays
for as many slots as its busiest world needs, whichever points those are. A slot that a world does
not need is all zeros there, and changes nothing.
"""

from types import SimpleNamespace

import casadi as ca
import numpy as np

from robot_dynamics.dynamics.spatial import force_at
from robot_dynamics.orientation import Expr
from robot_dynamics.physics.collision import FAR, Candidates
from robot_dynamics.physics.formulas import rebound, soft_target, within_cone
from robot_dynamics.physics.ground import Ground, contact_frame
from robot_dynamics.physics.motion import dot

_SLOTS = 8  # with fewer, a trunk of many shapes rocks from one set of points to another
_STUCK, _SLIDING = 0.002, 0.01  # m/s: between them, friction goes from static to kinetic
_SLOWEST_BOUNCE = 0.2  # m/s


class Contacts:
    """Appends the steps that build a limb's rows. Its methods append those that use them."""

    def __init__(self, candidates: Candidates) -> None:
        program, world, motion = candidates.program, candidates.world, candidates.motion
        limb = candidates.limb
        self._program, self._world, self._motion, self.limb = program, world, motion, limb
        self._dofs = [*range(6), *sorted(6 + j for j in world.robot.supporting_joints(limb[-1]))]
        layers = 2 if world.settings.max_depth else 1  # of ground: the soft one, and a firm one
        self._sizes = {
            "impulse": 3,  # along the normal and the two tangents
            "candidate": 1,
            "place": 1,  # of the body, in the limb
            "normal": 3,
            "rows": 3 * len(self._dofs),
            "normal_bias": layers,
            "normal_mass": layers,
            "normal_keep": layers,
            "tangent_bias": 2,
            "tangent_mass": 4,
            "coupling": 2,
            "friction": 1,
        }
        name, count = f"contacts{limb[0]}", min(_SLOTS, candidates.records.count)
        self._slots = program.layout.records(name, sum(self._sizes.values()), count)
        self._count = candidates.count
        self.memory = f"warm{limb[0]}"  # each slot's last impulse and candidate
        self._previous = program.layout.field(self.memory, (4, count))
        with program.loop(self._slots, self._count):
            self._build(candidates.ground, *self._take_nearest(candidates))

    def _named(self, record: Expr) -> SimpleNamespace:
        parts = ca.vertsplit(record, np.cumsum([0, *self._sizes.values()]))
        return SimpleNamespace(**dict(zip(self._sizes, parts, strict=True)))

    def _take_nearest(self, candidates: Candidates) -> tuple[Expr, Expr]:
        """Return the index and the record of the nearest candidate, which is then ranked last."""
        ranks = ca.horzsplit(candidates.records.symbols[0, :])
        best, index = ranks[0], ca.SX(0)
        for number, rank in enumerate(ranks[1:], 1):
            best, index = ca.fmin(best, rank), ca.fmax(index, ca.if_else(rank < best, number, 0))
        index, far = self._program.keep(index, FAR)
        record = self._program.gather(candidates.records, index)
        self._program.scatter(candidates.records, index, far)
        return index, record

    def _build(self, ground: Ground, index: Expr, record: Expr) -> None:
        world, motion, constants = self._world, self._motion, self._world.constants
        is_used = record[0] < 0
        # An unused record may hold another world's numbers, even NaN.
        center, radius, place = ca.vertsplit(ca.if_else(is_used, record[1:], 0), [0, 3, 4, 5])
        below = ground.probe(self._program, world.position + motion.world_R_base @ center, radius)
        frame = motion.world_R_base.T @ contact_frame(below.normal)
        point = center - radius * frame[:, 0]

        wrenches = ca.horzcat(*(force_at(axis, point) for axis in ca.horzsplit(frame)))
        jacobian = ca.vertcat(wrenches, ca.SX(world.robot.nv - 6, 3))
        for dof in self._dofs[6:]:
            moves = place >= self.limb.index(dof - 5) if dof - 5 in self.limb[1:] else 1
            jacobian[dof, :] = ca.if_else(moves, motion.axes[:, dof - 6].T @ wrenches, 0)
        rows, velocity = motion.whitened(jacobian)[self._dofs, :], jacobian.T @ motion.velocity
        mobility = rows.T @ rows

        target, softness = soft_target(
            below.gap, constants.stiffness, constants.damping, constants.dt
        )
        if world.settings.max_depth:
            firm = constants.firm_stiffness, constants.firm_damping, constants.dt
            deeper = soft_target(below.gap + constants.max_depth, *firm)
            target, softness = ca.vertcat(target, deeper[0]), ca.vertcat(softness, deeper[1])
        if world.settings.restitution:
            gravity = constants.gravity * below.normal[2]
            leaving = rebound(below.gap, velocity[0], constants.restitution, gravity, constants.dt)
            lands = below.gap + constants.dt * (velocity[0] - constants.dt * gravity) < 0
            bounces = ca.logic_and(lands, velocity[0] < -_SLOWEST_BOUNCE)
            target, softness = (
                ca.if_else(bounces, leaving, target),
                ca.if_else(bounces, 0, softness),
            )
        normal_mass = 1 / (mobility[0, 0] + softness)

        slip = ca.norm_2(velocity[1:])
        sliding = ca.fmin(ca.fmax((slip - _STUCK) * (1 / (_SLIDING - _STUCK)), 0), 1)
        impulse = sum(
            ca.if_else(ca.logic_and(is_used, previous[3] == index), previous[:3], 0)
            for previous in ca.horzsplit(self._previous)
        )
        values = {
            "impulse": impulse,
            "candidate": index,
            "place": place,
            "normal": below.normal,
            "rows": ca.vec(rows),
            "normal_bias": velocity[0] - target,
            "normal_mass": ca.if_else(is_used, normal_mass, 0),
            "normal_keep": 1 - softness * normal_mass,
            "tangent_bias": velocity[1:],
            "tangent_mass": _tangent_mass(mobility[1:, 1:]),
            "coupling": mobility[1:, 0],
            "friction": world.friction * (1 + sliding * (constants.kinetic_share - 1)),
        }
        change = motion.change[self._dofs]
        self._program.assign(
            (self._slots.current, ca.vertcat(*(values[name] for name in self._sizes))),
            (change, change + rows @ impulse),
        )

    def sweep(self) -> None:
        """Append one pass over the contacts: each one's normal impulse, and then its friction."""
        slot, change = self._named(self._slots.current), self._motion.change[self._dofs]
        rows = ca.vertsplit(slot.rows, len(self._dofs))
        old_normal, old_tangent = slot.impulse[0], slot.impulse[1:]
        error = dot(rows[0], change, slot.normal_bias)
        normal = ca.fmax(ca.mmax(slot.normal_keep * old_normal - slot.normal_mass * error), 0)
        pressed = normal - old_normal
        slips = ca.vertcat(*(dot(rows[1 + i], change, slot.tangent_bias[i]) for i in range(2)))
        slips += slot.coupling * pressed
        # The true inverse stops a point in one pass. If friction cannot do that, it would turn the
        # force away from the direction of the slip, so then one mass serves for all directions.
        stuck = old_tangent - ca.reshape(slot.tangent_mass[[0, 1, 1, 2]], 2, 2) @ slips
        limit = slot.friction * normal
        sliding = within_cone(old_tangent - slot.tangent_mass[3] * slips, limit)
        tangent = ca.if_else(ca.sumsqr(stuck) < limit**2, stuck, sliding)
        dragged = tangent - old_tangent
        changed = change + rows[0] * pressed + rows[1] * dragged[0] + rows[2] * dragged[1]
        with self._program.loop(self._slots, self._count):
            self._program.assign((slot.impulse, ca.vertcat(normal, tangent)), (change, changed))

    def _filled(self) -> list[tuple[Expr, SimpleNamespace]]:
        records = enumerate(ca.horzsplit(self._slots.symbols))
        return [(self._count > number, self._named(record)) for number, record in records]

    def remembered(self) -> tuple[Expr, Expr]:
        """Return the assignment that keeps the impulses, to start the next step from."""
        kept = (
            ca.if_else(used, ca.vertcat(s.impulse, s.candidate), 0) for used, s in self._filled()
        )
        return self._previous, ca.horzcat(*kept)

    def force_on(self, body: int) -> Expr:
        """Return the ground's force (3,) on a body of the limb in the last step, world axes."""
        impulses = (
            ca.if_else(
                ca.logic_and(used, s.place == self.limb.index(body)),
                contact_frame(s.normal) @ s.impulse,
                0,
            )
            for used, s in self._filled()
        )
        return sum(impulses) / self._world.constants.dt


def _tangent_mass(mobility: Expr) -> Expr:
    """Return the entries xx, xy and yy of a mobility's inverse, and its least eigenvalue."""
    a, b, c = mobility[0, 0], mobility[0, 1], mobility[1, 1]
    largest = (a + c) / 2 + ca.hypot((a - c) / 2, b)
    inverse = ca.vertcat(c, -b, a) * (1 / ca.fmax(a * c - b * b, 1e-5 * largest**2))
    return ca.vertcat(inverse, 1 / largest)
