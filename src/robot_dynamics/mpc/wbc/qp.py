"""Whole-body control as a quadratic programme, on the full dynamics of the measured robot.

The unknowns y are the joint accelerations and the contact forces divided by the robot's mass. The
base's acceleration and the torques follow from them, so the dynamics need no constraint rows. Feet
stay down by a heavy weight, not by an equality, so the programme is always feasible. Every
expression here is a matrix that multiplies (y, 1).
"""

import casadi as ca
import daqp
import numpy as np

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.compiler import Batch, Program
from robot_dynamics.dynamics import constant, solve_positive_definite
from robot_dynamics.mpc.problem.formulas import friction_pyramid
from robot_dynamics.mpc.problem.model import FORCES, INPUTS, STATES
from robot_dynamics.mpc.wbc.instant import Instant

_REGULARISATION = 1e-3  # on joint accelerations, for legs that are nearly straight
_MAX_ITERATIONS = 200
_UNBOUNDED = 1e30


def _minus(matrix: Expr, target: Expr) -> Expr:
    return ca.horzcat(matrix[:, :-1], matrix[:, -1] - target)


def _base_target(now: Instant) -> Expr:
    """Return the base's planned `qacc` (6,), plus PD towards its planned pose."""
    state, inputs = ca.SX.sym("state", STATES), ca.SX.sym("inputs", INPUTS)
    rates = ca.vertcat(now.model.flow(state, inputs), ca.SX.zeros(12), now.joint_accelerations)
    planned = ca.jtimes(now.model.qvel(state, inputs)[:6], ca.vertcat(state, inputs), rates)
    planned = ca.substitute(planned, ca.vertcat(state, inputs), ca.vertcat(now.state, now.inputs))
    turn = now.measured.world_R_base.T @ now.planned.world_R_base
    error = ca.vertcat(now.planned.position - now.measured.position, ca.inv_skew(turn))
    damping = now.gains.base_kd * (now.planned_qvel[:6] - now.qvel[:6])
    return planned + now.gains.base_kp * error + damping


def _foot(now: Instant, foot: int) -> tuple[Expr, Expr]:
    """Return a foot's Jacobian J, and what J `qacc` should be.

    On the ground the point that matters is the bottom of the rolling sole; in the air, its centre.
    """
    leg, at, gains, down = now.model.robot.legs[foot], now.measured, now.gains, now.contacts[foot]
    body = leg.bodies[-1]
    center = at.tree.point(body, leg.contact.center)
    jacobian = at.jacobian(body, center - (down * leg.contact.radius) * at.world_R_base[2, :].T)
    velocity = jacobian @ now.qvel
    position, speed, acceleration = now.sole_target(foot)
    error = position - at.in_world(center)
    swinging = acceleration + gains.swing_kp * error + gains.swing_kd * (speed - velocity)
    reaching = gains.swing_kd * (ca.vertcat(0, 0, -gains.reach_speed) - velocity)
    swinging = ca.if_else(now.reaching[foot], reaching, swinging)
    wanted = ca.if_else(down, -gains.stance_kd * velocity, swinging)
    return jacobian, wanted - at.point_drift(body, center, now.qvel)


def trace_qp(now: Instant, program: Program) -> None:
    """Append stages that write "residuals" and "constraints" (torques, then friction), by rows."""
    robot, gains, at = now.model.robot, now.gains, now.measured
    joints = len(robot.joints)
    jacobians, wanted = zip(*(_foot(now, foot) for foot in range(4)), strict=True)
    damping = constant(robot.joint_values("damping")) * now.qvel[6:]
    passive = ca.vertcat(ca.SX.zeros(6), damping + now.dry_friction())
    mass_matrix, bias, jacobian, foot_target, base_target = program.stage(
        "local",
        mass_matrix=ca.sparsify(at.mass_matrix()),
        bias=at.inverse_dynamics(now.qvel, ca.SX.zeros(robot.nv)) + passive,
        jacobian=ca.vertcat(*jacobians),
        foot_target=ca.vertcat(*wanted),
        base_target=_base_target(now),
    )

    unknowns = ca.SX.eye(joints + 13)
    accelerations, forces = unknowns[:joints, :], unknowns[joints:-1, :]
    down = ca.vec(ca.repmat(now.contacts.T, 3, 1))
    # The generalised force that would be needed with the base held still.
    needed = mass_matrix[:, 6:] @ accelerations - jacobian.T @ (ca.diag(robot.mass * down) @ forces)
    needed = _minus(needed, -bias)
    base = -solve_positive_definite(mass_matrix[:6, :6], needed[:6, :])
    torques = needed[6:, :] + mass_matrix[6:, :6] @ base

    others = [joint for joint in range(joints) if joint not in now.model.joints]
    posture = gains.joint_kp * (constant(robot.standing_joints) - now.qpos[7:])
    posture -= gains.joint_kd * now.qvel[6:]
    levers = constant([1] * 3 + [now.height] * 3)
    tasks = [  # with the roots of their weights
        (
            ca.sqrt(down * gains.stance_weight + (1 - down) * gains.swing_weight),
            _minus(jacobian @ ca.vertcat(base, accelerations), foot_target),
        ),
        (ca.sqrt(gains.base_weight) * levers, _minus(base, base_target)),
        (
            ca.repmat(ca.sqrt(gains.force_weight), 12),
            _minus(forces, now.inputs[FORCES] / robot.mass),
        ),
        (ca.repmat(now.height, len(others)), _minus(accelerations, posture)[others, :]),
        (ca.repmat(_REGULARISATION * now.height, 12), accelerations[now.model.joints, :]),
    ]
    force = ca.SX.sym("force", 3)
    faces = ca.jacobian(friction_pyramid(now.ground.local(force), gains.friction), force)
    program.stage(
        residuals=ca.densify(ca.vertcat(*(ca.diag(root) @ rows for root, rows in tasks))).T,
        constraints=ca.densify(ca.vertcat(torques, ca.diagcat(*[faces] * 4) @ forces)).T,
    )


class TorqueQp:
    """Solves the programme that `trace_qp` leaves in a batch."""

    def __init__(self, batch: Batch, joints: int) -> None:
        self._joints = joints
        self._residuals = batch.first("residuals").reshape(-1, joints + 13)
        self._constraints = batch.first("constraints").reshape(-1, joints + 13)
        self._upper = np.full(len(self._constraints), _UNBOUNDED)
        self._lower = np.zeros(len(self._constraints))

    def solve(self, least: Array, most: Array) -> tuple[Array, bool]:
        """Return torques between two bounds and True, or else the unconstrained ones and False."""
        joints, torques = self._joints, self._constraints[: self._joints]
        squares = self._residuals.T @ self._residuals
        hessian, gradient = squares[:-1, :-1].copy(), squares[-1, :-1]
        self._lower[:joints], self._upper[:joints] = least - torques[:, -1], most - torques[:, -1]
        if not np.isfinite(squares).all():
            return np.full(joints, np.nan), False
        rows = self._constraints[:, :-1].copy()
        unknowns, _, status, _ = daqp.solve(
            hessian, gradient, rows, self._upper, self._lower, iter_limit=_MAX_ITERATIONS
        )
        if status < 1:
            unknowns = np.linalg.lstsq(hessian, -gradient)[0]
        return torques[:, :-1] @ unknowns + torques[:, -1], status >= 1
