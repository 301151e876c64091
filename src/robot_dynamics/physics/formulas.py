"""The engine's maths for one contact or one rigid body, on numbers or CasADi symbols."""

import casadi as ca

from robot_dynamics._base.types import Expr, maths_for
from robot_dynamics.dynamics import inverse_3x3
from robot_dynamics.orientation import quat_multiply, quat_to_rotmat

_MAX_PUSH_OUT = 3.0  # m/s, at which overlap is undone
# The explicit gyroscopic term gains energy at a rate in proportion to ω² dt. The midpoint rule
# takes over across this range of ω² dt, in 1/s.
_MIDPOINT_FROM, _MIDPOINT_AT = 0.05, 0.1


def gravity_factor(feet_in_contact: Expr, feet: int = 4) -> Expr:
    """Return the share of gravity that acts when gravity depends on contact: 1 - n / 4."""
    return 1 - feet_in_contact / feet


def spring_damper_force(penetration: Expr, velocity: Expr, stiffness: Expr, damping: Expr) -> Expr:
    """Return the ground's push, N, on a point that is `penetration` deep and rises at `velocity`.

    This is the law that the solver integrates implicitly. The ground never pulls.
    """
    force = stiffness * penetration - damping * velocity
    return (penetration > 0) * maths_for(force).fmax(force, 0)


def soft_target(gap: Expr, stiffness: Expr, damping: Expr, dt: Expr) -> tuple[Expr, Expr]:
    """Return (v, c) such that a contact's impulse over a step is (v - its final velocity) / c.

    That is `spring_damper_force` at the end of the step. A point above the ground may close its gap
    freely, so a fast one is caught before it is deep.
    """
    resistance = damping + dt * stiffness
    push_out = ca.fmin(-gap * (stiffness / resistance), _MAX_PUSH_OUT)
    return ca.if_else(gap > 0, -gap / dt, push_out), 1 / (dt * resistance)


def rebound(gap: Expr, velocity: Expr, restitution: Expr, gravity: Expr, dt: Expr) -> Expr:
    """Return the velocity with which a point that is about to hit the ground leaves it.

    The point reverses `gap` above the ground, so it gets the true bounce's speed at that height.
    The velocities of semi-implicit Euler are half a step old.
    """
    lag, fall = gravity * dt / 2, 2 * gravity * gap
    return ca.sqrt(ca.fmax(restitution**2 * ((lag - velocity) ** 2 + fall) - fall, 0)) - lag


def within_cone(impulse: Expr, radius: Expr) -> Expr:
    """Return a tangential impulse, shortened to Coulomb's limit if it is beyond it."""
    return impulse * ca.fmin(radius / ca.sqrt(ca.sumsqr(impulse) + 1e-30), 1)


def gyroscopic_acceleration(inertia: Expr, spin: Expr) -> Expr:
    """Return -I⁻¹ (ω × I ω), in the body's axes."""
    return inverse_3x3(inertia) @ ca.cross(inertia @ spin, spin)


def advance_body(
    quat: Expr,
    velocity: Expr,
    spin: Expr,
    velocity_change: Expr,
    inertia: Expr,
    com: Expr,
    dt: Expr,
) -> tuple[Expr, Expr, Expr, Expr]:
    """Return a floating body's displacement, quaternion, velocity and spin after a step.

    `velocity_change` (6,) is the explicit change of velocity (world axes) and spin (body axes),
    with every force in it. `inertia` is about `com`, and both are in the body's axes.

    At a low spin this is semi-implicit Euler, as in MuJoCo. At a high one, the gyroscopic term is
    taken at the middle of the step and the body turns about its centre of mass by Cayley's map,
    which together conserve energy and momentum.
    """
    share = (ca.sumsqr(spin) * dt - _MIDPOINT_FROM) * (1 / (_MIDPOINT_AT - _MIDPOINT_FROM))
    share = ca.fmin(ca.fmax(share, 0), 1)
    middle = explicit = gyroscopic_acceleration(inertia, spin)
    for _ in range(3):
        middle = gyroscopic_acceleration(inertia, spin + dt / 2 * middle)
    explicit_spin = spin + velocity_change[3:]
    new_spin = explicit_spin + (share * dt) * (middle - explicit)

    half_turn = (dt / 2) * (new_spin - (share * dt / 2) * middle)
    square = ca.sumsqr(half_turn)
    tangent = 1 + (1 - share) * square * (1 / 3 + square * (2 / 15))  # tan(x) / x
    new_quat = quat_multiply(quat, ca.vertcat(1, tangent * half_turn))
    new_quat = new_quat * (1 / ca.norm_2(new_quat))

    before, after = quat_to_rotmat(quat), quat_to_rotmat(new_quat)
    orbit = after @ ca.cross(new_spin, com)
    expected = before @ (ca.cross(explicit_spin, com) + dt * ca.cross(spin, ca.cross(spin, com)))
    new_velocity = velocity + velocity_change[:3] + share * (expected - orbit)
    displacement = dt * new_velocity + share * (dt * orbit - (after - before) @ com)
    return displacement, new_quat, new_velocity, new_spin
