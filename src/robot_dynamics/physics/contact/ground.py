"""A limb's contacts with the ground, firm or soft."""

import math
from types import SimpleNamespace

import casadi as ca

from robot_dynamics._base.types import Expr
from robot_dynamics.dynamics import force_at
from robot_dynamics.physics.collision.candidates import Candidates, pop_first
from robot_dynamics.physics.collision.ground import Probe, contact_frame
from robot_dynamics.physics.contact.dents import Dents
from robot_dynamics.physics.contact.rows import Contacts
from robot_dynamics.physics.settings import Soil

_SLOTS = 8  # with fewer, a trunk of many shapes rocks from one set of points to another


class GroundContacts(Contacts):
    """Appends the steps that give the limb's nearest candidates a slot each."""

    def __init__(self, candidates: Candidates, **sizes: int) -> None:
        program, world, motion = candidates.program, candidates.world, candidates.motion
        self._limb = limb = candidates.limb
        dofs = [*range(6), *sorted(6 + j for j in world.robot.supporting_joints(limb[-1]))]
        capacity = min(_SLOTS, candidates.records.count)
        # A slot's place is that of its body in the limb.
        sizes = {"place": 1, "layers": 2 if world.settings.max_depth else 1} | sizes
        super().__init__(
            program, world, motion, str(limb[0]), dofs, capacity, candidates.count, **sizes
        )
        with program.loop(self._slots, self._count):
            index, record = pop_first(program, candidates.records)
            is_used = record[0] < 0
            # An unused record may hold another world's numbers, even NaN.
            center, radius, place = ca.vertsplit(ca.if_else(is_used, record[1:], 0), [0, 3, 4, 5])
            in_world = world.position + motion.world_R_base @ center
            below = candidates.ground.probe(program, in_world, radius)
            frame = motion.world_R_base.T @ contact_frame(below.normal)
            jacobian = self._jacobian(center - radius * frame[:, 0], frame, place)
            velocity = jacobian.T @ motion.velocity
            law, more = self._ground(is_used, in_world, radius, below, velocity)
            self._fill(
                is_used, jacobian, law, candidate=index, place=place, normal=below.normal, **more
            )

    def _jacobian(self, point: Expr, frame: Expr, place: Expr) -> Expr:
        wrenches = ca.horzcat(*(force_at(axis, point) for axis in ca.horzsplit(frame)))
        jacobian = ca.vertcat(wrenches, ca.SX(self._world.robot.nv - 6, 3))
        for dof in self._dofs[6:]:
            moves = place >= self._limb.index(dof - 5) if dof - 5 in self._limb[1:] else 1
            jacobian[dof, :] = ca.if_else(moves, self._motion.axes[:, dof - 6].T @ wrenches, 0)
        return jacobian

    def _ground(
        self, is_used: Expr, center: Expr, radius: Expr, below: Probe, velocity: Expr
    ) -> tuple[tuple[Expr, Expr], dict[str, Expr]]:
        """Return the contact law under a ball in the world, and extra values for its slot."""
        return self._law(below.gap, below.normal, velocity[0]), {}

    def _springs(self, gap: Expr) -> tuple[Expr, Expr]:
        constants, (target, softness) = self._world.constants, super()._springs(gap)
        if not self._world.settings.max_depth:
            return target, softness
        deeper = self._firm(gap + constants.max_depth)
        return ca.vertcat(target, deeper[0]), ca.vertcat(softness, deeper[1])

    def _impulses(self, slot: SimpleNamespace) -> dict[int, Expr]:
        impulse = contact_frame(slot.normal) @ slot.impulse
        return {body: ca.if_else(slot.place == i, impulse, 0) for i, body in enumerate(self._limb)}


class SoilContacts(GroundContacts):
    """The bottom of a dent is firm ground, until it bears more than the soil can at that depth."""

    def __init__(self, candidates: Candidates, dents: Dents) -> None:
        self._dents = dents
        super().__init__(candidates, layers=2, drag=1)

    def _ground(
        self, is_used: Expr, center: Expr, radius: Expr, below: Probe, velocity: Expr
    ) -> tuple[tuple[Expr, Expr], dict[str, Expr]]:
        program, soil, constants = self._program, self._world.soil, self._world.constants
        patch = ca.fmax(radius, self._dents.side)
        area, spot, depth = program.keep(math.pi * patch**2, center[:2], -below.gap)
        before = self._dents.depth(program, spot)
        deepest = ca.fmax(ca.fmax(depth, before), 1e-6)
        [bearing] = program.keep(area * Soil.pressure(soil, deepest, patch))
        # The firm bottom's elastic deflection springs back, so is not part of the dent.
        [dent] = program.keep(ca.fmax(before, depth - bearing / constants.stiffness))
        self._dents.press(program, spot, dent, ca.logic_and(is_used, dent > before))

        firm = self._springs(dent - depth)
        resistance = area * soil.damping + constants.dt * soil.n * bearing / deepest
        targets = ca.vertcat(firm[0], bearing / resistance)
        softness = ca.vertcat(firm[1], 1 / (constants.dt * resistance))
        ploughing = soil.drag * (2 * patch * ca.fmax(depth, 0)) * ca.norm_2(velocity[1:])
        return (targets, softness), {"drag": ca.if_else(is_used, constants.dt * ploughing, 0)}

    def _limits(self, slot: SimpleNamespace, by_layer: Expr) -> tuple[Expr, Expr]:
        # As a part of friction, drag can stop a foot but never reverse it.
        return ca.mmin(by_layer), slot.drag
