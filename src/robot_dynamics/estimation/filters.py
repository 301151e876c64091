"""The estimator's maths, on symbols: orientation, the feet's loads, and the Kalman filter.

Inverse dynamics gives the force on each foot that explains its leg's motion under the torques that
were sent. So contact needs no gait schedule, and serves any controller. The Kalman filter has the
IMU's position and velocity, the accelerometer's bias, and the soles. A foot is trusted by its load,
and less when it disagrees with the accelerometer.
"""

from typing import Any

import casadi as ca

from robot_dynamics._base.types import Expr
from robot_dynamics.dynamics import (
    Tree,
    constant,
    dry_friction,
    point_velocity,
    solve_positive_definite,
)
from robot_dynamics.orientation import quat_multiply

# The Kalman filter's rows, each a vector in world axes: the IMU's position, its velocity, the
# accelerometer's bias, and the centre of each foot's contact. All three axes have the same noises,
# so they share one covariance matrix.
POSITION, VELOCITY, BIAS, FEET = 0, 1, 2, 3
_SWING_SLIP = 1.0  # m/√s
_LEVELLING = 0.05  # s
_MIN_TRUST = 1e-4  # enough to keep the estimate still when the robot lies on its belly


def fused_orientation(previous: Expr, gyro: Expr, measured: Expr, dt: Expr, lag: Expr) -> Expr:
    """Integrate the gyro for `dt`, then blend towards the measured quaternion."""
    turned = quat_multiply(previous, ca.vertcat(1, gyro * dt / 2))
    turned, measured = turned / ca.norm_2(turned), measured / ca.norm_2(measured)
    nearest = ca.if_else(ca.dot(turned, measured) < 0, -measured, measured)
    blend = low_pass(turned, nearest, dt, lag)
    return blend / ca.norm_2(blend)


def low_pass(previous: Expr, now: Expr, dt: Expr, lag: Expr) -> Expr:
    """Return the next output of a first-order low-pass filter."""
    return previous + (now - previous) * dt / (dt + lag)


def foot_forces(tree: Tree, velocity: Expr, acceleration: Expr, torques: Expr) -> list[Expr]:
    """Return the force (3,) on each sole that explains how its leg moves under some torques, N.

    Vectors are in the base's axes, and gravity is part of the base's acceleration.
    """
    robot, speeds = tree.robot, velocity[6:]
    losses = constant(robot.joint_values("damping")) * speeds + dry_friction(robot, speeds)
    residual = tree.inverse_dynamics(velocity, acceleration)[6:] + losses - torques
    forces = []
    for leg in robot.legs:
        sole = tree.point(leg.contact.body, leg.contact.center)
        jacobian = tree.jacobian(leg.contact.body, sole)
        if leg.contact.is_flat:  # it takes moments too
            jacobian = ca.vertcat(jacobian, leg.length * tree.spin_jacobian(leg.contact.body))
        jacobian = jacobian[:, [6 + joint for joint in leg.joints]]
        # Damped, so that a straight knee gives a finite force.
        damped = jacobian @ jacobian.T + (0.02 * leg.length) ** 2 * ca.SX.eye(jacobian.size1())
        forces.append(solve_positive_definite(damped, jacobian @ residual[list(leg.joints)])[:3])
    return forces


def leg_odometry(tree: Tree, velocity: Expr, world_R_base: Expr) -> tuple[Expr, Expr, Expr]:
    """Return three (legs, 3) matrices in world axes, with a row for each sole.

    They are the sole's centre relative to the IMU, m; that centre's rolling velocity, m/s; and the
    IMU's velocity if the sole does not slip. `velocity` is the tree's, for an observer at the IMU.
    """
    robot, twists, rows = tree.robot, tree.twists(velocity), []
    imu = constant(robot.imu.position)
    for leg in robot.legs:
        twist, sole = twists[leg.bodies[-1]], tree.point(leg.contact.body, leg.contact.center)
        rolling = ca.cross(world_R_base @ twist[3:], ca.vertcat(0, 0, leg.contact.radius))
        relative = world_R_base @ (point_velocity(twist, sole) - point_velocity(twists[0], imu))
        rows.append((world_R_base @ (sole - imu), rolling, rolling - relative))
    offsets, rolls, velocities = (ca.horzcat(*vectors).T for vectors in zip(*rows, strict=True))
    return offsets, rolls, velocities


def innovation_gate(trust: Expr, velocities: Expr, expected: Expr, slip_speed: Expr) -> Expr:
    """Return each foot's trust, lowered as its odometry departs from `expected` (3,), m/s."""
    innovation = ca.sum2((velocities - ca.repmat(expected.T, trust.numel())) ** 2) / slip_speed**2
    return trust / (1 + innovation**2)


def predict(
    mean: Expr, covariance: Expr, acceleration: Expr, rolls: Expr, trust: Expr, dt: Expr, noise: Any
) -> tuple[Expr, Expr]:
    """Return the mean (rows, 3) and covariance after `dt`, given the sensed acceleration."""
    transition = ca.SX.eye(mean.size1())
    transition[POSITION, VELOCITY], transition[POSITION, BIAS], transition[VELOCITY, BIAS] = (
        dt,
        -(dt**2) / 2,
        -dt,
    )
    forcing = ca.vertcat(acceleration.T * dt / 2, acceleration.T, ca.SX(1, 3), rolls) * dt
    slip = 1 / (trust**2 / noise.foot_slip**2 + 1 / _SWING_SLIP**2)
    process_noise = ca.vertcat(0, noise.accelerometer_noise**2, noise.accelerometer_drift**2, slip)
    return transition @ mean + forcing, transition @ covariance @ transition.T + ca.diag(
        process_noise * dt
    )


def correct(
    mean: Expr, covariance: Expr, offsets: Expr, velocities: Expr, trust: Expr, dt: Expr, noise: Any
) -> tuple[Expr, Expr]:
    """Return the mean and covariance after each leg's two measurements, taken one at a time."""
    rows = ca.SX.eye(mean.size1())
    for foot in range(trust.numel()):
        velocity_noise = noise.leg_velocity_noise**2 / (trust[foot] + _MIN_TRUST)
        for jacobian, value, density in (
            (rows[FEET + foot, :] - rows[POSITION, :], offsets, noise.leg_position_noise**2),
            (rows[VELOCITY, :], velocities, velocity_noise),
        ):
            cross_covariance = covariance @ jacobian.T
            variance = jacobian @ cross_covariance + density / dt
            mean += (cross_covariance / variance) @ (value[foot, :] - jacobian @ mean)
            covariance -= (cross_covariance @ cross_covariance.T) / variance
    return mean, (covariance + covariance.T) / 2


def levelled(mean: Expr, levels: Expr, bearing: Expr, dt: Expr, band: Expr) -> tuple[Expr, Expr]:
    """Return the mean with its drift in height taken out, and the level on which each foot stands.

    Ground gives a little under every step, which would add up. So a foot that lands up to `band`,
    m, below its last level, or half that above, is taken to be on that level.
    """
    errors, is_down = mean[FEET:, 2] - levels, bearing > 0.5
    is_same = (errors > -band) * (errors < band / 2)
    drift = ca.sum1(is_down * is_same * errors) / ca.fmax(ca.sum1(is_down), 1)
    shifted = ca.SX(mean)
    shifted[[POSITION, *range(FEET, mean.size1())], 2] -= drift * dt / (dt + _LEVELLING)
    return shifted, levels + is_down * (1 - is_same) * errors
