"""The terms of the optimal control problem, for one instant.

Each function takes numbers and returns NumPy values, or takes CasADi symbols and returns symbols.
Vectors are in world axes. Feet are in the order of `Robot.legs`, as (legs, 3) or flat.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Expr
from robot_dynamics.dynamics import constant, inverse_3x3
from robot_dynamics.mpc.problem.settings import SwingSettings
from robot_dynamics.robot import GRAVITY

F = TypeVar("F", bound=Callable[..., Any])


def numbers_or_symbols(function: F) -> F:
    """Let a function of CasADi matrices take arrays too, and then return NumPy values."""

    def traced(value: Any) -> Any:
        is_numeric = isinstance(value, int | float | list | tuple | np.ndarray | np.number)
        return constant(np.asarray(value, dtype=float)) if is_numeric else value

    def evaluated(result: Any) -> Any:
        if isinstance(result, tuple):
            return tuple(map(evaluated, result))
        return ca.evalf(ca.densify(result)).full().squeeze()[()]

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        result = function(*map(traced, args), **{key: traced(arg) for key, arg in kwargs.items()})
        is_symbolic = any(isinstance(arg, ca.SX) for arg in (*args, *kwargs.values()))
        return result if is_symbolic else evaluated(result)

    return cast(F, wrapper)


def by_foot(values: Expr) -> list[Expr]:
    """Return the three-vectors in a flat column, or in the rows of a matrix."""
    return ca.vertsplit(ca.vec(values.T), 3)


@numbers_or_symbols
def momentum_rate(mass: Expr, com: Expr, feet: Expr, forces: Expr, gravity: Expr = GRAVITY) -> Expr:
    """Return the rate of centroidal momentum (6,): the net force in N, then torque in N·m."""
    pairs = zip(by_foot(feet), by_foot(forces), strict=True)
    torque = sum(ca.cross(foot - com, force) for foot, force in pairs)
    return ca.vertcat(sum(by_foot(forces)) - ca.vertcat(0, 0, mass * gravity), torque)


@numbers_or_symbols
def single_rigid_body_acceleration(
    mass: Expr,
    inertia: Expr,
    angular_velocity: Expr,
    com: Expr,
    feet: Expr,
    forces: Expr,
    gravity: Expr = GRAVITY,
) -> Expr:
    """Return a rigid body's linear and angular acceleration (6,), by Newton and Euler.

    `inertia` (3, 3) is about the centre of mass, in world axes.
    """
    rate = momentum_rate(mass, com, feet, forces, gravity)
    gyroscopic = ca.cross(angular_velocity, inertia @ angular_velocity)
    return ca.vertcat(rate[:3] / mass, inverse_3x3(inertia) @ (rate[3:] - gyroscopic))


@numbers_or_symbols
def weight_compensating_input(mass: Expr, contacts: Expr, gravity: Expr = GRAVITY) -> Expr:
    """Return the input that shares the weight among the feet in contact; zero in flight.

    It is (6 legs,), as for legs of three joints: the forces, and then zeros.
    """
    share = mass * gravity / ca.fmax(ca.sum1(contacts), 1)
    forces = (ca.vertcat(0, 0, share * down) for down in ca.vertsplit(contacts))
    return ca.vertcat(*forces, ca.SX.zeros(3 * contacts.numel()))


@numbers_or_symbols
def tracking_cost(
    state_error: Expr, input_error: Expr, state_weights: Expr, input_weights: Expr
) -> Expr:
    """Return the running cost ½ xᵀQx + ½ uᵀRu of two errors, given the matrices Q and R."""
    return (ca.bilin(state_weights, state_error) + ca.bilin(input_weights, input_error)) / 2


@numbers_or_symbols
def friction_cone(force: Expr, coefficient: Expr, smoothing: Expr = 0.0) -> Expr:
    """Return the margin μ Fz - √(Fx² + Fy² + smoothing) in N, which is negative when slipping."""
    return coefficient * force[2] - ca.sqrt(force[0] ** 2 + force[1] ** 2 + smoothing)


@numbers_or_symbols
def friction_pyramid(force: Expr, coefficient: Expr) -> Expr:
    """Return the margins μ Fz ∓ Fx and μ Fz ∓ Fy (4,) in N, which are negative when slipping."""
    return coefficient * force[2] - ca.vertcat(force[0], -force[0], force[1], -force[1])


@numbers_or_symbols
def relaxed_barrier(margin: Expr, weight: Expr, threshold: Expr) -> Expr:
    """Return -weight ln(margin), continued as a parabola below `threshold` to stay finite."""
    is_above = margin > threshold
    parabola = ((margin / threshold - 2) ** 2 - 1) / 2
    logarithm = ca.log(ca.if_else(is_above, margin, threshold))
    return weight * (ca.if_else(is_above, 0, parabola) - logarithm)


@numbers_or_symbols
def softplus_penalty(margin: Expr, weight: Expr, width: Expr) -> Expr:
    """Return weight ln(1 + exp(-margin / width))."""
    violation = -margin / width
    # Any shift leaves the value and its derivatives alone; this one keeps `exp` from overflowing.
    shift = ca.fmax(violation, 0)
    return weight * (shift + ca.log(ca.exp(violation - shift) + ca.exp(-shift)))


@numbers_or_symbols
def commanded_acceleration(
    planned: Expr, position_error: Expr, velocity_error: Expr, kp: Expr, kd: Expr
) -> Expr:
    """Return planned + kp position_error + kd velocity_error, for inverse dynamics to realise.

    Errors are planned less measured. `kp` (1/s²) and `kd` (1/s) are numbers, or one for each joint.
    """
    return planned + kp * position_error + kd * velocity_error


@numbers_or_symbols
def swing_height(elapsed: Expr, duration: Expr, swing: SwingSettings) -> tuple[Expr, Expr, Expr]:
    """Return a swinging foot's height above the ground, and its first two time derivatives.

    Two cubics meet at the top, half way through the swing. `elapsed` and `duration` are in s.
    """
    top = swing.height * ca.fmin(1, duration / swing.time_scale)
    return swing_curve(elapsed, duration, swing, 0, top)


def swing_curve(
    elapsed: Expr, duration: Expr, swing: SwingSettings, start: Expr, top: Expr
) -> tuple[Expr, Expr, Expr]:
    """Like `swing_height` on symbols, from a height `start` to a `top` in its middle."""
    scale, is_rising = ca.fmin(1, duration / swing.time_scale), elapsed < duration / 2
    # The way down is a way up, run backwards; s is 0 on the ground and 1 at the top.
    time = duration / 2
    s = ca.if_else(is_rising, elapsed, duration - elapsed) / time
    pace, low = ca.if_else(is_rising, 1, -1) / time, is_rising * start
    slope = scale * time * ca.if_else(is_rising, swing.lift_off_speed, -swing.touchdown_speed)
    square, cube = 3 * (top - low) - 2 * slope, slope - 2 * (top - low)
    return (
        low + s * (slope + s * (square + s * cube)),
        (slope + s * (2 * square + 3 * s * cube)) * pace,
        (2 * square + 6 * s * cube) * pace**2,
    )
