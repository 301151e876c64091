"""The two methods that need no solver: the Jacobian's transpose, and inverse dynamics."""

import casadi as ca

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.dynamics import (
    FloatingTree,
    Tree,
    constant,
    inverse_3x3,
    solve_positive_definite,
)
from robot_dynamics.mpc.problem.formulas import commanded_acceleration, numbers_or_symbols
from robot_dynamics.mpc.problem.model import CentroidalModel
from robot_dynamics.mpc.wbc.instant import Instant
from robot_dynamics.robot import Robot


@numbers_or_symbols
def jacobian_torques(robot: Robot, qpos: Expr, forces: Expr) -> Expr:
    """Return -JᵀF: the joint torques, in `qpos` order, with which weightless legs carry forces.

    `forces` (legs, 3) act on the feet, in world axes, N.
    """
    return -FloatingTree.at(robot, qpos).foot_jacobians()[:, 6:].T @ ca.vec(forces.T)


@numbers_or_symbols
def rnea_torques(
    model: CentroidalModel,
    state: Expr,
    inputs: Expr,
    joint_accelerations: Expr = None,
    correction: Expr = None,
) -> Expr:
    """Return the joint torques, in `qpos` order, that realise a state and an input of the MPC.

    The base takes the acceleration that the input's forces and `joint_accelerations` (in the
    state's order) give it. `correction` (in `qpos` order), such as a PD term, is then added to the
    joints' accelerations. Armature and joint damping are compensated.
    """
    robot, at, qvel = model.robot, model.posed(state), model.qvel(state, inputs)
    joints = model.distribute(
        ca.SX.zeros(len(model.joints)) if joint_accelerations is None else joint_accelerations
    )
    unbalanced = at.inverse_dynamics(qvel, ca.vertcat(ca.SX.zeros(6), joints))
    unbalanced -= model.wrench_jacobian(at).T @ inputs[model.wrenches]
    mass_matrix = at.mass_matrix()
    base = -solve_positive_definite(mass_matrix[:6, :6], unbalanced[:6])
    extra = ca.vertcat(base, ca.SX.zeros(len(robot.joints)) if correction is None else correction)
    damping = constant(robot.joint_values("damping")) * qvel[6:]
    return unbalanced[6:] + mass_matrix[6:, :] @ extra + damping


def joint_inertias(robot: Robot) -> Array:
    """Return the inertia that each joint of the standing robot moves, kg·m²."""
    matrix = Tree(robot, constant(robot.standing_joints)).mass_matrix()
    return ca.evalf(ca.diag(matrix)[6:]).full().ravel()


def _joint_feedback(now: Instant) -> Expr:
    """Return the joint accelerations of a PD law about the plan, with foot heights corrected."""
    model, planned = now.model, now.planned
    positions = model.qpos(now.state)[7:]
    for foot, leg in enumerate(model.robot.legs):
        sole = planned.tree.point(leg.contact.body, leg.contact.center)
        jacobian = planned.jacobian(leg.bodies[-1], sole)[:, [6 + joint for joint in leg.joints]]
        # Damped, so that a straight knee asks for a finite change.
        damped = jacobian @ jacobian.T + (0.02 * now.height) ** 2 * ca.SX.eye(3)
        miss = now.sole_height(foot)[0] - planned.in_world(sole)[2]
        positions[list(leg.joints)] += jacobian.T @ inverse_3x3(damped)[:, 2] * miss
    position_error, velocity_error = positions - now.qpos[7:], (now.planned_qvel - now.qvel)[6:]
    kp, kd = now.gains.joint_kp, now.gains.joint_kd
    return commanded_acceleration(0, position_error, velocity_error, kp, kd)


def trace_jacobian(now: Instant) -> Expr:
    """Return -JᵀF, plus the joint PD without which no leg would swing."""
    model = now.model
    feedback = constant(joint_inertias(model.robot)) * _joint_feedback(now)
    return feedback - model.wrench_jacobian(now.measured)[:, 6:].T @ now.inputs[model.wrenches]


def trace_rnea(now: Instant) -> Expr:
    """Return inverse dynamics at the planned state, with PD on the joints' accelerations."""
    feedback = _joint_feedback(now)
    torques = rnea_torques(now.model, now.state, now.inputs, now.joint_accelerations, feedback)
    return torques + now.dry_friction()
