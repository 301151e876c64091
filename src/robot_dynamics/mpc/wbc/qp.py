"""Whole-body control as a quadratic programme, on the full dynamics of the measured robot.

The unknowns y are the planned joints' accelerations and the contact wrenches divided by the robot's
mass. Other joints are held by a PD law. The base's acceleration and the torques follow from them,
so the dynamics need no constraint rows. Feet stay down by a heavy weight, not by an equality, so
the programme is always feasible. Every expression here is a matrix that multiplies (y, 1).
"""

from collections.abc import Iterator

import casadi as ca
import daqp
import numpy as np

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.compiler import Batch, Program
from robot_dynamics.dynamics import constant, solve_positive_definite
from robot_dynamics.mpc.problem.formulas import friction_pyramid
from robot_dynamics.mpc.problem.model import YAW, CentroidalModel
from robot_dynamics.mpc.wbc.instant import Instant
from robot_dynamics.mpc.wbc.tasks import base_task, foot_task, hand_task

_REGULARISATION = 1e-3  # on joint accelerations, for legs that are nearly straight
_SOLE_LEVER = 0.3  # of the base's height: a sole's turning counts as that of a point so far out
_MAX_ITERATIONS = 200
_UNBOUNDED = 1e30


def _minus(matrix: Expr, target: Expr) -> Expr:
    return ca.horzcat(matrix[:, :-1], matrix[:, -1] - target)


def _foot_tasks(now: Instant, errors: Expr) -> Iterator[tuple[Expr, Expr]]:
    """Yield the roots of each foot's weights, and its rows of `errors`."""
    model, gains = now.model, now.gains
    for foot, rows, down in zip(
        model.feet, model.foot_rows, ca.vertsplit(now.contacts), strict=True
    ):
        weights = down * gains.stance_weight + (1 - down) * gains.swing_weight * ca.DM(foot.driven)
        levers = ca.DM([1] * 3 + [_SOLE_LEVER * now.height] * len(foot.turns))
        along = foot.in_rows(errors[rows[:3], :], now.state[YAW])
        yield ca.sqrt(weights) * levers, ca.vertcat(along, errors[rows, :][3:, :])


def _contact_margins(now: Instant) -> Expr:
    """Return the map from the wrenches to the margins against slipping, tipping and twisting."""
    model, gains, margins = now.model, now.gains, []
    wrenches = ca.SX.sym("wrenches", model.wrenches.stop)
    for foot, rows, ground in zip(model.feet, model.foot_rows, now.grounds, strict=True):
        force, moments = ground.local(wrenches[rows[:3]]), wrenches[rows][3:]
        margins.append(friction_pyramid(force, gains.friction))
        margins.append(foot.moment_margins(force[2], moments, gains.sole_share, gains.friction))
    return ca.jacobian(ca.vertcat(*margins), wrenches)


def trace_qp(now: Instant, program: Program) -> None:
    """Append stages that write "residuals" and "constraints" (torques, then contacts), by rows."""
    model, robot, gains, at = now.model, now.model.robot, now.gains, now.measured
    jacobians, wanted = zip(*(foot_task(now, foot) for foot in range(len(model.feet))), strict=True)
    order = np.argsort(np.concatenate(model.foot_rows)).tolist()
    damping = constant(robot.joint_values("damping")) * now.qvel[6:]
    passive = ca.vertcat(ca.SX.zeros(6), damping + now.dry_friction())
    posture = gains.joint_kp * (model.qpos(now.state) - now.qpos)[7:]
    posture += gains.joint_kd * (now.planned_qvel - now.qvel)[6:]
    held = ca.SX(posture)
    held[model.joints] = 0
    mass_matrix, bias, jacobian, foot_target, base_target = program.stage(
        "local",
        mass_matrix=ca.sparsify(at.mass_matrix()[:, [*range(6), *(6 + j for j in model.joints)]]),
        bias=at.inverse_dynamics(now.qvel, ca.vertcat(ca.SX.zeros(6), held)) + passive,
        jacobian=ca.vertcat(*jacobians)[order, :],
        foot_target=ca.vertcat(*wanted)[order],
        base_target=base_task(now),
    )

    joints, rows = len(model.joints), model.wrenches.stop
    unknowns = ca.SX.eye(joints + rows + 1)
    accelerations, wrenches = unknowns[:joints, :], unknowns[joints:-1, :]
    # The generalised force that would be needed with the base held still.
    needed = mass_matrix[:, 6:] @ accelerations
    needed = _minus(needed - jacobian.T @ (ca.diag(robot.mass * now.loaded) @ wrenches), -bias)
    base = -solve_positive_definite(mass_matrix[:6, :6], needed[:6, :])
    torques = needed[6:, :] + mass_matrix[6:, :6] @ base
    of_joints = ca.sparsify(held) @ unknowns[-1, :]
    of_joints[model.joints, :] = accelerations
    qacc = ca.vertcat(base, of_joints)

    # What no foot or hand settles follows the plan: a leg's spare motions, and an arm.
    off_plan, eye = _minus(of_joints, posture), np.eye(len(robot.joints))
    of_legs = [foot.spare @ eye[list(foot.leg.joints)] for foot in model.feet]
    spare = np.vstack([*of_legs, eye[list(model.arm.joints if model.arm else ())]])
    levers = constant([1] * model.forces.stop + [1 / now.height] * (rows - model.forces.stop))
    tasks = [  # with the roots of their weights
        *_foot_tasks(now, _minus(jacobian @ qacc, foot_target)),
        (
            ca.sqrt(gains.base_weight) * constant([1] * 3 + [now.height] * 3),
            _minus(base, base_target),
        ),
        (ca.sqrt(gains.force_weight) * levers, _minus(wrenches, now.inputs[:rows] / robot.mass)),
        (_SOLE_LEVER * now.height * ca.SX.ones(len(spare)), constant(spare) @ off_plan),
        (_REGULARISATION * now.height * ca.SX.ones(joints), accelerations),
    ]
    if model.arm:
        jacobian, wanted = hand_task(now, model.arm)
        tasks.append((ca.repmat(ca.sqrt(gains.hand_weight), 3), _minus(jacobian @ qacc, wanted)))
    program.stage(
        residuals=ca.densify(ca.vertcat(*(ca.diag(x) @ y for x, y in tasks if x.numel()))).T,
        constraints=ca.densify(ca.vertcat(torques, _contact_margins(now) @ wrenches)).T,
    )


class TorqueQp:
    """Solves the programme that `trace_qp` leaves in a batch. It bounds no held joint."""

    def __init__(self, batch: Batch, model: CentroidalModel) -> None:
        self._joints = len(model.robot.joints)
        self._held = [joint for joint in range(self._joints) if joint not in model.joints]
        self._residuals = batch.first("residuals").reshape(-1, model.input_size + 1)
        self._constraints = batch.first("constraints").reshape(-1, model.input_size + 1)
        self._upper = np.full(len(self._constraints), _UNBOUNDED)
        self._lower = np.zeros(len(self._constraints))

    def solve(self, least: Array, most: Array) -> tuple[Array, bool]:
        """Return torques between two bounds and True, or else the unconstrained ones and False."""
        joints, torques = self._joints, self._constraints[: self._joints]
        squares = self._residuals.T @ self._residuals
        hessian, gradient = squares[:-1, :-1].copy(), squares[-1, :-1]
        self._lower[:joints], self._upper[:joints] = least - torques[:, -1], most - torques[:, -1]
        if self._held:
            self._lower[self._held], self._upper[self._held] = -_UNBOUNDED, _UNBOUNDED
        if not np.isfinite(squares).all():
            return np.full(joints, np.nan), False
        rows = self._constraints[:, :-1].copy()
        unknowns, _, status, _ = daqp.solve(
            hessian, gradient, rows, self._upper, self._lower, iter_limit=_MAX_ITERATIONS
        )
        if status < 1:
            unknowns = np.linalg.lstsq(hessian, -gradient)[0]
        return torques[:, :-1] @ unknowns + torques[:, -1], status >= 1
