"""Points of contact, as rows for sequential impulses.

Each world fills a list of slots with its own points, in order. So a block of worlds pays for as
many slots as its busiest world needs, whichever points those are. A slot that a world does not need
is all zeros there, and changes nothing.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from types import SimpleNamespace

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Expr
from robot_dynamics.compiler import Program
from robot_dynamics.physics.formulas import rebound, soft_target
from robot_dynamics.physics.motion import Motion, dot
from robot_dynamics.physics.world import World

_STUCK, _SLIDING = 0.002, 0.01  # m/s: between them, friction goes from static to kinetic
_MIN_BOUNCE_SPEED = 0.2  # m/s
_USUAL_SLOTS = 2  # later slots are seldom used, so their warm start is often skipped
_RELAXATION = 1.7  # of a step in sliding friction; it converges for any under 2


class Contacts(ABC):
    """A list of `capacity` slots, `count` of them in use, whose rows move `dofs` alone.

    A subclass appends the steps that fill the slots. The methods here append those that solve them.
    """

    _least_mobility = 0.0  # 1/kg

    def __init__(
        self,
        program: Program,
        world: World,
        motion: Motion,
        name: str,
        dofs: Sequence[int],
        capacity: int,
        count: Expr,
        **sizes: int,
    ) -> None:
        self._program, self._world, self._motion = program, world, motion
        self._dofs, self._count = list(dofs), count
        layers = sizes.pop("layers", 1)  # laws for the normal impulse
        self._sizes = {
            "impulse": 3,  # along the normal and the two tangents
            "candidate": 1,  # identifies the point from one step to the next
            **sizes,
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
        self._slots = program.layout.records(f"contacts{name}", sum(self._sizes.values()), capacity)
        self.warm_field = f"warm{name}"  # each slot's last impulse and candidate; unused, zeros
        self._previous = ca.vertsplit(program.layout.field(self.warm_field, 4 * capacity), 4)
        # Positive if more than the usual slots were used. At most one candidate is number zero.
        rare = self._previous[_USUAL_SLOTS:][:2]
        self._were_many = sum(ca.fabs(slot[0]) + ca.fabs(slot[3]) for slot in rare)

    def _named(self, record: Expr) -> SimpleNamespace:
        parts = ca.vertsplit(record, np.cumsum([0, *self._sizes.values()]))
        return SimpleNamespace(**dict(zip(self._sizes, parts, strict=True)))

    def _law(self, gap: Expr, normal: Expr, velocity: Expr) -> tuple[Expr, Expr]:
        """Return the target and softness, as in `soft_target`, at a separating `velocity`."""
        constants = self._world.constants
        target, softness = self._springs(gap)
        if not self._world.settings.restitution:
            return target, softness
        gravity = constants.gravity * normal[2]
        leaving = rebound(gap, velocity, constants.restitution, gravity, constants.dt)
        lands = gap + constants.dt * (velocity - constants.dt * gravity) < 0
        bounces = ca.logic_and(lands, velocity < -_MIN_BOUNCE_SPEED)
        return ca.if_else(bounces, leaving, target), ca.if_else(bounces, 0, softness)

    def _springs(self, gap: Expr) -> tuple[Expr, Expr]:
        constants = self._world.constants
        return soft_target(gap, constants.stiffness, constants.damping, constants.dt)

    def _firm(self, gap: Expr) -> tuple[Expr, Expr]:
        constants = self._world.constants
        return soft_target(gap, constants.firm_stiffness, constants.firm_damping, constants.dt)

    def _fill(
        self, is_used: Expr, jacobian: Expr, law: tuple[Expr, Expr], grip: Expr = 1, **given: Expr
    ) -> None:
        """Append the filling of the current slot.

        `jacobian` (nv, 3) has the normal first. `grip` is a factor on friction.
        """
        world, motion, (target, softness) = self._world, self._motion, law
        rows, velocity = motion.whitened(jacobian)[self._dofs, :], jacobian.T @ motion.velocity
        mobility = rows.T @ rows + self._least_mobility * ca.SX.eye(3)
        normal_mass = 1 / (mobility[0, 0] + softness)
        lift = self._lift(mobility[1:, 0], normal_mass)

        slip = ca.norm_2(velocity[1:])
        sliding = ca.fmin(ca.fmax((slip - _STUCK) * (1 / (_SLIDING - _STUCK)), 0), 1)
        impulse = ca.if_else(is_used, self._last_impulse(given["candidate"]), 0)
        values = given | {
            "impulse": impulse,
            "rows": ca.vec(rows),
            "normal_bias": velocity[0] - target,
            "normal_mass": ca.if_else(is_used, normal_mass, 0),
            "normal_keep": 1 - softness * normal_mass,
            "tangent_bias": velocity[1:],
            "tangent_mass": _tangent_mass(mobility[1:, 1:] - lift @ mobility[0, 1:]),
            "coupling": mobility[1:, 0],
            "friction": (grip * world.friction)
            * (1 + sliding * (world.constants.kinetic_share - 1)),
        }
        change = motion.change[self._dofs]
        self._program.assign(
            (self._slots.current, ca.vertcat(*(values[name] for name in self._sizes))),
            (change, change + rows @ impulse),
        )

    def _last_impulse(self, candidate: Expr) -> Expr:
        """Return a point's impulse (3,) in the last step, or zeros."""

        def among(slots: list[Expr], otherwise: Expr) -> Expr:
            for previous in reversed(slots):  # unused ones are the last
                otherwise = ca.if_else(previous[3] == candidate, previous[:3], otherwise)
            return otherwise

        program, rare = self._program, ca.SX.zeros(3)
        if self._previous[_USUAL_SLOTS:]:
            rare, were_many = program.keep(rare, self._were_many)
            with program.when(were_many):
                program.assign((rare, among(self._previous[_USUAL_SLOTS:], ca.SX.zeros(3))))
        return among(self._previous[:_USUAL_SLOTS], rare)

    def _limits(self, slot: SimpleNamespace, by_layer: Expr) -> tuple[Expr, Expr]:
        """Return the normal impulse, given each law's, and what friction gives even without it."""
        return ca.mmax(by_layer), 0

    def sweep(self, is_unsettled: Expr) -> None:
        """Append one pass over the contacts, which solves each one's three impulses together.

        On a light leg, friction presses a foot down or lifts it: the normal impulse is `alone` less
        `lift` · friction. A contact that sticks or parts is solved exactly. One that slides is too,
        but for the direction of its friction, which takes a step against the slip.
        """
        slot, change = self._named(self._slots.current), self._motion.change[self._dofs]
        rows = ca.vertsplit(slot.rows, len(self._dofs))
        old_normal, old_tangent = slot.impulse[0], slot.impulse[1:]
        error = dot(rows[0], change, slot.normal_bias)
        needed, drag = self._limits(slot, slot.normal_keep * old_normal - slot.normal_mass * error)
        slips = ca.vertcat(*(dot(rows[1 + i], change, slot.tangent_bias[i]) for i in range(2)))
        slips += slot.coupling * (ca.fmax(needed, 0) - old_normal)
        lift = self._lift(slot.coupling, slot.normal_mass)
        alone = needed + ca.dot(lift, old_tangent)

        stuck = old_tangent - ca.reshape(slot.tangent_mass[[0, 1, 1, 2]], 2, 2) @ slips
        hold = ca.fmax(slot.friction * (alone - ca.dot(lift, stuck)) + drag, 0)
        sticks = ca.logic_and(needed > 0, ca.sumsqr(stuck) < hold**2)
        # The true inverse would turn a force that cannot stop the point away from its slip.
        wanted = old_tangent - slot.tangent_mass[3] * slips
        demand = ca.norm_2(wanted) + slot.friction * ca.dot(lift, wanted)
        share = ca.fmin((slot.friction * ca.fmax(alone, 0) + drag) / ca.fmax(demand, 1e-20), 1)
        tangent = ca.if_else(sticks, stuck, share * wanted)
        impulse = ca.vertcat(ca.fmax(alone - ca.dot(lift, tangent), 0), tangent)
        impulse = ca.if_else(is_unsettled, impulse, slot.impulse)
        step = impulse - slot.impulse
        changed = change + rows[1] * step[1] + rows[2] * step[2] + rows[0] * step[0]
        with self._program.loop(self._slots, self._count):
            self._program.assign((slot.impulse, impulse), (change, changed))

    @staticmethod
    def _lift(coupling: Expr, normal_mass: Expr) -> Expr:
        """Return how much normal impulse a unit of friction along each tangent takes away (2,).

        Ground with several laws is soft, so there this coupling is left to the sweeps.
        """
        return coupling * (normal_mass if normal_mass.numel() == 1 else 0)

    def keep_impulses(self) -> None:
        """Append the keeping of the impulses, to warm-start the next step."""
        program, count, records = self._program, self._count, ca.horzsplit(self._slots.symbols)
        pairs = [
            (previous, ca.if_else(count > number, records[number][:4], 0))
            for number, previous in enumerate(self._previous)
        ]
        if pairs[_USUAL_SLOTS:]:
            with program.when(*program.keep(ca.fmax(count - _USUAL_SLOTS, self._were_many))):
                program.assign(*pairs[_USUAL_SLOTS:])
        program.assign(*pairs[:_USUAL_SLOTS])

    @abstractmethod
    def _impulses(self, slot: SimpleNamespace) -> dict[int, Expr]:
        """Return a slot's impulse (3,) on each body that it may touch, in world axes."""

    def add_forces(self, program: Program, forces: Expr) -> None:
        """Append the adding of the last step's forces, N, to some symbols (3, bodies)."""
        impulses, dt = self._impulses(self._named(self._slots.current)), self._world.constants.dt
        with program.loop(self._slots, self._count):
            program.assign(*((forces[:, i], forces[:, i] + x / dt) for i, x in impulses.items()))


def _tangent_mass(mobility: Expr) -> Expr:
    """Return the entries xx, xy and yy of a mobility's inverse, and a mass for all directions."""
    a, b, c = mobility[0, 0], mobility[0, 1], mobility[1, 1]
    inverse = ca.vertcat(c, -b, a) * (1 / ca.fmax(a * c - b * b, 1e-5 * (a + c) ** 2))
    return ca.vertcat(inverse, _RELAXATION / (a + c))
