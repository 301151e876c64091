"""Joint limits, dry friction and the hard speed limit: one row per joint does all three."""

import math

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Expr
from robot_dynamics.compiler import Program
from robot_dynamics.dynamics import Tree, constant
from robot_dynamics.physics.motion import Motion, dot
from robot_dynamics.physics.world import World
from robot_dynamics.robot import Joint

_NEAR = {
    "hinge": 0.1,
    "slide": 0.02,
}  # rad or m from a limit, at which the joint's row becomes active
_BAUMGARTE = 0.2  # the share of an overshoot that is undone in a step
_MAX_PUSH_OUT = {"hinge": 5.0, "slide": 1.0}  # rad/s or m/s
_MAX_COUPLING = 0.4


def _independent_sets(world: World, joints: list[int]) -> list[list[int]]:
    """Group joints that hardly move each other, such as the four knees, to be solved at once.

    Solved in turn, each row would wait for the previous one. Rows whose couplings sum to well under
    one converge just as well in parallel.
    """
    robot = world.robot
    matrix = ca.evalf(Tree(robot, constant(robot.standing_joints)).mass_matrix()).full()
    mobility = np.linalg.inv(matrix)[6:, 6:]
    coupling = np.abs(mobility) / np.sqrt(np.outer(np.diag(mobility), np.diag(mobility)))
    sets: list[list[int]] = []

    def fits(joint: int, others: list[int]) -> bool:
        together = [*others, joint]
        is_weak = coupling[np.ix_(together, together)].sum(axis=1).max() < 1 + _MAX_COUPLING
        # Joints of one chain may be uncoupled in this pose alone.
        return bool(is_weak) and not set(others) & set(robot.supporting_joints(joint + 1))

    for joint in joints:
        if (home := next((others for others in sets if fits(joint, others)), None)) is None:
            sets.append([joint])
        else:
            home.append(joint)
    return sets


class JointRows:
    """Appends the steps that build the rows. `sweep` appends those that use them."""

    def __init__(self, program: Program, world: World, motion: Motion) -> None:
        self._program, self._world, self._motion = program, world, motion
        joints = world.robot.joints
        self.warm_field = "warm_joints"
        self._impulses = program.layout.field(self.warm_field, len(joints))
        needs = {i: self._is_needed(i, joint) for i, joint in enumerate(joints)}
        sets = _independent_sets(world, list(needs)) if needs else []
        self._sets: list[tuple[Expr, dict[int, list[Expr]]]] = []
        for members in sets:
            is_on, *flags = program.keep(
                sum(needs[i] for i in members), *(needs[i] for i in members)
            )
            impulses = self._impulses[members]
            program.assign((impulses, ca.if_else(ca.vertcat(*flags), impulses, 0)))
            with program.when(is_on):
                rows = dict(zip(members, map(self._build, members, flags), strict=True))
                self._apply({i: self._impulses[i] for i in members}, rows, [])
            self._sets.append((is_on, rows))

    def _is_needed(self, index: int, joint: Joint) -> Expr:
        if self._world.settings.clamp_speed and math.isfinite(joint.speed_limit):
            return ca.SX(1)
        position, travel = (
            self._world.qpos[7 + index],
            self._world.qvel[6 + index] * self._world.constants.dt,
        )
        ends = ((joint.lower, 1), (joint.upper, -1))
        rooms = [sign * (position + travel - end) for end, sign in ends if math.isfinite(end)]
        is_near = ca.mmin(ca.vertcat(*rooms)) < _NEAR[joint.kind] if rooms else 0
        return ca.logic_or(is_near, self._friction(index) > 0)

    def _friction(self, index: int) -> Expr:
        """Return the most torque that dry friction gives, N·m."""
        loss = self._world.robot.drives.gear_loss
        return self._world.dry_friction[index] + loss * ca.fabs(self._motion.drive.torques[index])

    def _build(self, index: int, is_needed: Expr) -> list[Expr]:
        """Return a joint's row, its mobility, its mass, and the bounds on its final velocity."""
        world, joint = self._world, self._world.robot.joints[index]
        position, dt = world.qpos[7 + index], world.constants.dt

        def max_speed(room: Expr, is_limited: bool) -> Expr:
            speed = joint.speed_limit if world.settings.clamp_speed else math.inf
            back = ca.fmax(_BAUMGARTE * room / dt, -_MAX_PUSH_OUT[joint.kind])
            return ca.fmin(ca.if_else(room > 0, room / dt, back), speed) if is_limited else speed

        row = self._motion.whitened(ca.SX.eye(world.robot.nv)[:, 6 + index])
        mobility = ca.sumsqr(row)
        return self._program.keep(
            row,
            mobility,
            ca.if_else(is_needed, 1 / mobility, 0),
            -max_speed(position - joint.lower, math.isfinite(joint.lower)),
            max_speed(joint.upper - position, math.isfinite(joint.upper)),
        )

    def _apply(
        self,
        impulses: dict[int, Expr],
        rows: dict[int, list[Expr]],
        others: list[tuple[Expr, Expr]],
    ) -> None:
        change = sum((rows[i][0] * impulse for i, impulse in impulses.items()), self._motion.change)
        touched = sorted({dof for row, *_ in rows.values() for dof in row.sparsity().row()})
        self._program.assign((self._motion.change[touched], change[touched]), *others)

    def sweep(self, is_unsettled: Expr) -> None:
        """Append one pass over the rows, in the lanes where a symbol is 1."""
        world = self._world
        for is_on, rows in self._sets:
            totals = {}
            for i, (row, mobility, mass, least, most) in rows.items():
                dofs = row.sparsity().row()
                unforced = world.qvel[6 + i] - mobility * self._impulses[i]
                free = dot(row[dofs], self._motion.change[dofs], unforced)
                braking = mobility * (self._friction(i) * world.constants.dt)
                wanted = free - ca.fmin(ca.fmax(free, -braking), braking)
                total = mass * (ca.fmin(ca.fmax(wanted, least), most) - free)
                totals[i] = ca.if_else(is_unsettled, total, self._impulses[i])
            with self._program.when(is_on):
                steps = {i: total - self._impulses[i] for i, total in totals.items()}
                self._apply(
                    steps, rows, [(self._impulses[i], total) for i, total in totals.items()]
                )
