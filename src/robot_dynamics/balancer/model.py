"""The two-wheeled inverted pendulum, on level ground, rolling without slip.

A state is (x, θ, ψ, ẋ, θ̇, ψ̇): the axle's travel in m, the lean of the centre of mass from over the
axle, and the heading, in rad, and then their rates. Positive θ leans forward, positive ψ turns
left, and a positive torque or wheel speed drives forward. Pairs of wheels are left, then right.

All but `linearise` take numbers, arrays of them, or CasADi symbols, and give tuples of the same.
"""

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Array, Expr, maths_for
from robot_dynamics.balancer.parameters import Parameters


def drive_velocity(p: Parameters, left: Expr, right: Expr) -> tuple[Expr, Expr]:
    """Return ẋ = r (ω_R + ω_L) / 2 and ψ̇ = r (ω_R - ω_L) / d, for wheel speeds in rad/s."""
    return p.wheel_radius * (right + left) / 2, p.wheel_radius * (right - left) / p.track


def wheel_speeds(p: Parameters, speed: Expr, yaw_rate: Expr, pitch_rate: Expr = 0) -> Expr:
    """Return the wheels' speeds, rad/s: in space, or given a pitch rate as encoders see them."""
    mean, half_gap = speed / p.wheel_radius - pitch_rate, yaw_rate * p.track / (2 * p.wheel_radius)
    return mean - half_gap, mean + half_gap


def generalized_forces(p: Parameters, left: Expr, right: Expr) -> tuple[Expr, Expr, Expr]:
    """Return the force along x, N, and the moments on θ and ψ, N·m, of the wheels' torques."""
    total = right + left
    return total / p.wheel_radius, -total, p.track / (2 * p.wheel_radius) * (right - left)


def mass_matrix(p: Parameters, lean: Expr) -> tuple[Expr, Expr, Expr, Expr]:
    """Return the entries xx, xθ, θθ and ψψ of the mass matrix. The others are zero."""
    moment, rotors, r = p.body_mass * p.com_distance, 2 * p.rotor_inertia, p.wheel_radius
    return (
        p.effective_mass + rotors / r**2,
        moment * maths_for(lean).cos(lean) - rotors / r,
        p.pitch_inertia + moment * p.com_distance + rotors,
        p.yaw_inertia + rotors * (p.track / (2 * r)) ** 2,
    )


def kinetic_energy(p: Parameters, state: Expr) -> Expr:
    """Return T = ½ M_eff ẋ² + m l ẋ θ̇ cos θ + ½ (I_y + m l²) θ̇² + ½ I_z ψ̇², and the rotors', J."""
    along, coupling, pitch, yaw = mass_matrix(p, state[1])
    squares = along * state[3] ** 2 + pitch * state[4] ** 2 + yaw * state[5] ** 2
    return squares / 2 + coupling * state[3] * state[4]


def potential_energy(p: Parameters, state: Expr) -> Expr:
    """Return V = m g l cos θ, J."""
    return p.body_mass * p.gravity * p.com_distance * maths_for(state).cos(state[1])


def lagrangian(p: Parameters, state: Expr) -> Expr:
    """Return L = T - V, J."""
    return kinetic_energy(p, state) - potential_energy(p, state)


def accelerations(
    p: Parameters, state: Expr, left: Expr, right: Expr, outside: Expr = (0, 0, 0)
) -> tuple[Expr, Expr, Expr]:
    """Return ẍ, θ̈ and ψ̈ under the wheels' torques, N·m, and any generalised forces from outside.

        M_eff ẍ + m l cos θ θ̈ - m l sin θ θ̇² = (τ_R + τ_L) / r
        (I_y + m l²) θ̈ + m l cos θ ẍ - m g l sin θ = -(τ_R + τ_L)
        I_z ψ̈ = d (τ_R - τ_L) / (2 r)

    Damping, back-EMF and rotor inertia each take from a torque, if the parameters have them.
    """
    drag, speeds = p.wheel_damping + p.back_emf, wheel_speeds(p, state[3], state[5], state[4])
    driving = generalized_forces(p, left - drag * speeds[0], right - drag * speeds[1])
    tipping = p.body_mass * p.com_distance * maths_for(state).sin(state[1])
    force = driving[0] + outside[0] + tipping * state[4] ** 2
    moment = driving[1] + outside[1] + tipping * p.gravity
    along, coupling, pitch, yaw = mass_matrix(p, state[1])
    determinant = along * pitch - coupling**2
    return (
        (pitch * force - coupling * moment) / determinant,
        (along * moment - coupling * force) / determinant,
        (driving[2] + outside[2]) / yaw,
    )


def linearise(p: Parameters) -> tuple[Array, Array]:
    """Return A (6, 6) and B (6, 2) of d(state)/dt = A state + B (τ_L, τ_R), upright and at rest."""
    both = ca.SX.sym("both", 8)
    rates = ca.vertcat(both[3:6], *accelerations(p, both[:6], both[6], both[7]))
    jacobian = ca.Function("linear", [both], [ca.jacobian(rates, both)])(np.zeros(8)).full()
    return jacobian[:, :6], jacobian[:, 6:]
