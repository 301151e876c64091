"""What the quadratic programme asks of the base, each foot and a hand, as accelerations."""

import casadi as ca

from robot_dynamics._base.types import Expr
from robot_dynamics.mpc.problem.feet import Foot
from robot_dynamics.mpc.wbc.instant import Instant
from robot_dynamics.robot import Arm


def base_task(now: Instant) -> Expr:
    """Return the base's planned `qacc` (6,), plus PD towards its planned pose."""
    state, inputs = ca.SX.sym("state", now.state.numel()), ca.SX.sym("inputs", now.inputs.numel())
    steady = ca.SX.zeros(now.model.wrenches.stop)
    rates = ca.vertcat(now.model.flow(state, inputs), steady, now.joint_accelerations)
    planned = ca.jtimes(now.model.qvel(state, inputs)[:6], ca.vertcat(state, inputs), rates)
    planned = ca.substitute(planned, ca.vertcat(state, inputs), ca.vertcat(now.state, now.inputs))
    turn = now.measured.world_R_base.T @ now.planned.world_R_base
    error = ca.vertcat(now.planned.position - now.measured.position, ca.inv_skew(turn))
    damping = now.gains.base_kd * (now.planned_qvel[:6] - now.qvel[:6])
    return planned + now.gains.base_kp * error + damping


def foot_task(now: Instant, index: int) -> tuple[Expr, Expr]:
    """Return the Jacobian J of a foot's rows, and what J `qacc` should be.

    On the ground the point that matters is the bottom of the rolling sole; in the air, its centre.
    """
    foot, at, gains, down = now.model.feet[index], now.measured, now.gains, now.contacts[index]
    contact = foot.leg.contact
    center = at.tree.point(contact.body, contact.center)
    to_ground = foot.edge_shift(at) - contact.radius * at.world_R_base[2, :].T
    jacobian = at.jacobian(contact.body, center + down * to_ground)
    velocity = jacobian @ now.qvel
    position, speed, acceleration = now.sole_target(index)
    error = position - at.in_world(center)
    swinging = acceleration + gains.swing_kp * error + gains.swing_kd * (speed - velocity)
    reaching = gains.swing_kd * (ca.vertcat(0, 0, -gains.reach_speed) - velocity)
    swinging = ca.if_else(now.reaching[index], reaching, swinging)
    wanted = ca.if_else(down, -gains.stance_kd * velocity, swinging)
    wanted -= at.point_drift(contact.body, center, now.qvel)
    turning, wanted_turning = _turning(now, foot, down, now.grounds[index].normal())
    return ca.vertcat(jacobian, turning), ca.vertcat(wanted, wanted_turning)


def _turning(now: Instant, foot: Foot, down: Expr, normal: Expr) -> tuple[Expr, Expr]:
    """Like `foot_task`, for the turns of a line or a sole: it lies flat, and heads as planned."""
    at, planned, gains, body = now.measured, now.planned, now.gains, foot.leg.contact.body
    axes = foot.turn_axes(at)
    jacobian, error = axes.T @ at.tree.spin_jacobian(body), -foot.tilt(at, normal)
    spin = jacobian @ now.qvel
    wanted = gains.swing_kp * error - ca.if_else(down, gains.stance_kd, gains.swing_kd) * spin
    if foot.turns:
        here, there = (x.world_R_base @ foot.base_R_sole(x)[:, 0] for x in (at, planned))
        rate = planned.world_R_base[2, :] @ planned.tree.spin_jacobian(body) @ now.planned_qvel
        wanted[-1] += (1 - down) * (
            gains.swing_kp * ca.cross(here, there)[2] + gains.swing_kd * rate
        )
    return jacobian, wanted - axes.T @ at.spin_drift(body, now.qvel)


def hand_task(now: Instant, arm: Arm) -> tuple[Expr, Expr]:
    """Like `foot_task`, for a hand."""
    at, planned, gains = now.measured, now.planned, now.gains
    here, there = at.tree.point(arm.body, arm.hand), planned.tree.point(arm.body, arm.hand)
    jacobian, error = at.jacobian(arm.body, here), planned.in_world(there) - at.in_world(here)
    lag = planned.jacobian(arm.body, there) @ now.planned_qvel - jacobian @ now.qvel
    wanted = gains.swing_kp * error + gains.swing_kd * lag
    return jacobian, wanted - at.point_drift(arm.body, here, now.qvel)
