"""The hardware between a balancer's controller and its body: sensors, drivers, motors and gears.

These are traced, so that MuJoCo, the model and the batch all simulate the same hardware.

- The accelerometer gives its mean over a period. Encoders count on the rotor's side of the gears.
- A DC motor's torque is in proportion to the volts beyond the dead band, less back-EMF. Within the
  backlash it only speeds up the rotor, which hands its momentum over when the teeth meet. The
  rotor's inertia stays on the wheel meanwhile, so rattling is understated.
- A stepper's field drags the rotor by a damped spring, and slips beyond 71% of the holding torque.
"""

import math
from dataclasses import dataclass, field

import casadi as ca

from robot_dynamics._base.settings import Settings
from robot_dynamics._base.types import Expr
from robot_dynamics.balancer.estimator import sparse
from robot_dynamics.balancer.law import DEAD_BAND_RAMP
from robot_dynamics.balancer.regulator import Regulator
from robot_dynamics.balancer.stateful import Named, clip
from robot_dynamics.hardware import Noise
from robot_dynamics.orientation import quat_to_rotmat
from robot_dynamics.robot import DcMotor, StepperMotor

SENSOR_MEMORY = {"has_sensed": 1, "imu_velocity": 3, "encoders": 2}
DRIVE_MEMORY = {"lagging": 2, "play": 2, "play_rate": 2}

_STEPPER_DAMPING = 0.35  # of the critical, with the wheel in the air


@dataclass(frozen=True, kw_only=True)
class ImuErrors(Settings):
    """A balancer's IMU. The default is a cheap one on a shaking frame, after calibration."""

    gyro: Noise = field(default_factory=lambda: Noise(0.005, 0.005))  # rad/s
    accelerometer: Noise = field(default_factory=lambda: Noise(0.1, 0.05))  # m/s²


@dataclass(frozen=True, kw_only=True)
class Faults:
    """How the hardware differs from its description: numbers, or a symbol for each world."""

    strength: Expr = 1.0  # times the torque at stall
    gyro_scale: Expr = 1.0
    encoder_scale: Expr = 1.0
    dead_band: Expr = 0.0  # extra dead band, as a share of the supply
    backlash: Expr = 0.0  # rad, extra


class Electronics:
    """The hardware model. Without `is_real` it is linear: no dead band, backlash or counts."""

    def __init__(
        self, design: Regulator, faults: Faults | None = None, is_real: bool = True
    ) -> None:
        self._design, self._faults, self._is_real = design, faults or Faults(), is_real
        self._signs, self._joints = ca.DM(design.axle.signs), list(design.axle.joints)
        self._wheel = design.robot.bodies[design.robot.wheels[0]]

    def sense(
        self, memory: Named, qpos: Expr, qvel: Expr, errors: Expr, elapsed: Expr
    ) -> tuple[Named, Named]:
        """Return the readings, given the IMU's six errors, and the memory's changes.

        The accelerometer gives its mean since the last reading, `elapsed` s ago, as its own
        low-pass filter would.
        """
        robot, motor, faults = self._design.robot, self._design.motor, self._faults
        world_R_base, imu_R_base = quat_to_rotmat(qpos[3:7]), sparse(robot.imu.rotation.T)
        velocity = qvel[:3] + world_R_base @ ca.cross(qvel[3:6], sparse(robot.imu.position))
        change = memory["has_sensed"] * (velocity - memory["imu_velocity"])
        force = world_R_base.T @ (change / elapsed + ca.DM([0, 0, robot.gravity]))

        angles = self._signs * qpos[7:][self._joints]
        if isinstance(motor, DcMotor):  # its encoder is on the rotor's side of the gears
            angles += memory["play"]
        if self._is_real and not isinstance(motor, StepperMotor) and motor.encoder_counts:
            count = 2 * math.pi / motor.encoder_counts
            angles = count * ca.floor(angles / count + 0.5)
        readings = {
            "gyro": faults.gyro_scale * (imu_R_base @ qvel[3:6]) + errors[:3],
            "accelerometer": imu_R_base @ force + errors[3:],
            "wheel_travel": faults.encoder_scale
            * memory["has_sensed"]
            * (angles - memory["encoders"]),
        }
        return readings, {"has_sensed": ca.SX(1), "imu_velocity": velocity, "encoders": angles}

    def commands(self, signals: Expr) -> Expr:
        """Return the drivers' outputs for their signals: N·m, volts beyond the dead band, rad/s."""
        if isinstance(motor := self._design.motor, StepperMotor):
            return signals / motor.steps_per_radian
        if isinstance(motor, DcMotor):
            volts = clip(signals, 1) * motor.battery
            if not self._is_real:  # what is left is just what the firmware compensated for
                return volts - clip(volts / (1 + DEAD_BAND_RAMP), motor.dead_band)
            return volts - clip(volts, motor.dead_band + self._faults.dead_band * motor.battery)
        return signals

    def drive(self, memory: Named, commands: Expr, qvel: Expr, dt: Expr) -> tuple[Expr, Named]:
        """Return the wheels' joint torques for a step of `dt`, s, and the memory's changes."""
        motor, p, strength = self._design.motor, self._design.parameters, self._faults.strength
        speeds, changes = self._signs * qvel[6:][self._joints], {}
        if motor.lag:
            gap = commands - memory["lagging"]
            changes["lagging"] = commands - gap * ca.exp(-dt / motor.lag)
            commands -= (changes["lagging"] - memory["lagging"]) * motor.lag / dt  # the mean
        if isinstance(motor, StepperMotor):
            # The field drags the rotor by a spring, and slips past it when that is overstretched.
            slip, most = commands - speeds, strength * motor.max_torque
            changes["play"] = clip(memory["play"] + dt * slip, most / motor.stiffness)
            critical = 2 * math.sqrt(motor.stiffness * self._wheel.own_inertia)
            torques = motor.stiffness * changes["play"] + _STEPPER_DAMPING * critical * slip
            return self._signs * clip(torques, most), changes
        torques = strength * self._design.torque_per_command * commands - p.back_emf * speeds
        if isinstance(motor, DcMotor) and self._is_real:
            # Within the play, torque only speeds the rotor up. That momentum is handed over when
            # the teeth meet.
            inertia, rate = p.rotor_inertia, memory["play_rate"]
            free = (inertia * rate + dt * torques) / (inertia + dt * p.back_emf)
            half = (motor.backlash + self._faults.backlash) / 2
            changes["play"] = clip(memory["play"] + dt * free, half)
            changes["play_rate"] = new = (changes["play"] - memory["play"]) / dt
            torques -= p.back_emf * new + inertia * (new - rate) / dt
        return self._signs * torques, changes
