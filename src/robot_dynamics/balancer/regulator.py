"""From a robot to its gain: a discrete LQR on the torque that really reaches the wheels.

The two inputs are `drive` and `steer`: the left wheel gets drive - steer, and the right their sum.
A motor's command is not its torque, which back-EMF and damping take from as the wheel turns. So
the input is the mean torque over a period, and the command that gives it is worked out afterwards.
A delay does not change the gain: it acts on the state predicted for when the command arrives.
A stepper counts as a motor with a heavy rotor, and so much back-EMF that it turns as it is told.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from robot_dynamics._base.settings import to_table
from robot_dynamics._base.types import Array
from robot_dynamics.balancer.discrete import discretise, lqr_gain
from robot_dynamics.balancer.model import linearise, mass_matrix
from robot_dynamics.balancer.parameters import Parameters
from robot_dynamics.balancer.settings import LqrSettings, Tolerances
from robot_dynamics.errors import ModelError, check_types
from robot_dynamics.robot import (
    Axle,
    DcMotor,
    Robot,
    StepperMotor,
    TorqueMotor,
    WheelMotor,
    below_the_axle,
)
from robot_dynamics.runs import timestep_for

STATES = (
    "position",
    "pitch",
    "heading",
    "speed",
    "pitch rate",
    "yaw rate",
    "position's integral",
    "heading's integral",
)
INPUTS = ("drive", "steer")
TO_WHEELS = np.array([[1.0, -1.0], [1.0, 1.0]])
# The states on which each input acts.
CHANNELS = np.array([[1, 1, 0, 1, 1, 0, 1, 0], [0, 0, 1, 0, 0, 1, 0, 1]])
MIN_LEAN = 0.05  # rad: motors that cannot hold this are of no use

_USUAL_LEAN = 0.6  # rad: the most that the derived tolerances count on
_STEPPER_LAG = 0.05  # periods, in which a stepper is taken to reach its new rate
_STEPPER_ROTOR = 2.0  # times the inertia of the robot's mass, as each wheel feels it
_STEPPER_RESERVE = 0.7  # of its torque, so that it loses no steps
_STEPPER_RANGE = 0.85  # of its top speed


class Regulator:
    """The gain of a `Design`, and the limits of the motors that it was derived from."""

    def __init__(self, robot: Robot, settings: LqrSettings | None = None) -> None:
        check_types(settings=(settings, LqrSettings | None))
        self.robot, self.axle = robot, Axle.of(robot)
        if (height := self.axle.body.com[2]) <= 1e-6:
            raise ModelError(
                f"The file of {robot.name} {below_the_axle(height)} Check its inertial origins, "
                "and which way is up."
            )
        self.settings = settings or LqrSettings.of(robot)
        self.timestep = timestep_for(self.settings.period, robot)  # s, for simulating it
        self._describe_motor()
        self._find_limits()
        self._fill_in_settings()
        self._solve()

    def _describe_motor(self) -> None:
        """Find what a unit of command does, and the limits of torque and command."""
        torque, speed = (
            float(self.robot.joint_values(name)[list(self.axle.joints)].min())
            for name in ("torque_limit", "speed_limit")
        )
        motor = self.robot.wheel_motor or TorqueMotor(
            max_torque=torque, max_speed=speed if math.isfinite(speed) else None
        )
        self.motor: WheelMotor = motor
        self.parameters = p = Parameters.of(self.robot)
        drag = p.wheel_damping + p.back_emf
        self.top_speed = p.wheel_radius * min(speed, torque / drag if drag else math.inf)  # m/s
        self.torque_per_command = motor.torque_per_volt if isinstance(motor, DcMotor) else 1.0
        self.command_limit = torque / self.torque_per_command  # N·m, V or rad/s
        self._max_torque, self._torque_scale = torque, 1.0
        if isinstance(motor, StepperMotor):
            # A stepper turns as it is told, whatever the body does: as a heavy rotor would, with
            # a back-EMF that brings it to speed at once. Its "torque" is that rotor's.
            carried = p.wheel_radius**2 * mass_matrix(p, 0.0)[0] / 2
            rotor, self._torque_scale = _STEPPER_ROTOR * carried, 1 + _STEPPER_ROTOR
            self.torque_per_command = back_emf = rotor / (_STEPPER_LAG * self.settings.period)
            self.parameters = replace(p, rotor_inertia=p.rotor_inertia + rotor, back_emf=back_emf)
            self.command_limit, self._max_torque = _STEPPER_RANGE * speed, _STEPPER_RESERVE * torque

    def _find_limits(self) -> None:
        p = self.parameters
        along, coupling, _, _ = mass_matrix(p, 0.0)
        # What a steady acceleration of 1 m/s² takes.
        self.torque_per_acceleration = p.wheel_radius * along / 2
        tipping = p.body_mass * p.gravity * p.com_distance
        self.lean_per_acceleration = (coupling + p.wheel_radius * along) / tipping
        self.torque_per_lean = self.torque_per_acceleration / self.lean_per_acceleration

        max_torque = self._max_torque * self._torque_scale
        if (lean := max_torque / self.torque_per_lean) < MIN_LEAN:
            raise ModelError(
                f"The motors of {self.robot.name} are too weak: {self._max_torque:.3g} N m at each "
                f"wheel holds a lean of only {lean:.2g} rad. Use motors that give "
                f"{self._max_torque * 0.3 / lean:.2g} N m or more, or smaller wheels; or check the "
                "torque's unit."
            )
        push = linearise(p)[1].sum(axis=1)
        grip = (p.body_mass + p.wheels_mass) * push[3] + p.body_mass * p.com_distance * push[4]
        traction = self.settings.friction * self.robot.weight / max(abs(grip), 0.1 / p.wheel_radius)
        self.usable_torque = min(max_torque, traction)  # N·m
        self.usable_lean = min(self.usable_torque / self.torque_per_lean, _USUAL_LEAN)  # rad

    def _fill_in_settings(self) -> None:
        p, given = self.parameters, self.settings
        _, coupling, pitch_inertia, yaw_inertia = mass_matrix(p, 0.0)
        # The body falls at this rate, 1/s, if its wheels are held. No speed loop can be as fast.
        tipping = p.body_mass * p.gravity * p.com_distance
        self.pace = pace = math.sqrt(tipping / (pitch_inertia + p.wheel_radius * coupling))
        pitch = self.usable_lean / 3
        speed = pitch / self.lean_per_acceleration / (0.36 * pace)
        torque = 0.55 * self.usable_lean * self.torque_per_lean
        heading = torque * p.track / p.wheel_radius / yaw_inertia / (1.5 * pace) ** 2
        derived = {
            "pitch": pitch,
            "pitch_rate": 10 * pace * pitch,
            "speed": speed,
            "position": speed / (0.3 * pace),
            "heading": heading,
            "yaw_rate": 1.5 * pace * heading,
            "torque": torque,
            "integral_time": 6 / pace,
        }
        tolerances = {
            name: value or _rounded(min(max(derived[name], 1e-4), 1e3))
            for name, value in to_table(given.tolerances).items()
        }
        acceleration = given.acceleration or _rounded(pitch * 0.75 / self.lean_per_acceleration)
        self.settings = replace(
            given, tolerances=Tolerances(**tolerances), acceleration=min(acceleration, 100)
        )

    def _solve(self) -> None:
        p, period = self.parameters, self.settings.period
        self.drag = p.wheel_damping + p.back_emf  # N·m·s/rad
        A, B = linearise(p)
        # In continuous time, from commands: N·m, volts or rad/s.
        self.continuous = A, B = (
            np.block([[A, np.zeros((6, 2))], [np.eye(8)[[0, 2]]]]),
            np.vstack([B @ TO_WHEELS * self.torque_per_command, np.zeros((2, 2))]),
        )
        A, B = discretise(A, B, period)
        turning = np.zeros((2, 8))  # from a change of state to how far the motors have turned
        turning[:, :3] = [[1 / p.wheel_radius, -1, 0], [0, 0, p.track / (2 * p.wheel_radius)]]
        loss = self.drag * turning / period
        # The mean torques are `torque_of_state` @ x + `torque_of_command` * commands.
        self.torque_of_state = -loss @ (A - np.eye(8))
        self.torque_of_command = self.torque_per_command - np.diag(loss @ B)
        self.B = B / self.torque_of_command
        self.A = A - self.B @ self.torque_of_state

        t: Any = self.settings.tolerances
        sizes = [t.position, t.pitch, t.heading, t.speed, t.pitch_rate, t.yaw_rate]
        sizes += [t.position * t.integral_time, t.heading * t.integral_time]
        self.Q, self.R = np.diag(np.power(sizes, -2.0)), np.eye(2) / t.torque**2
        self.gain = np.where(CHANNELS, lqr_gain(self.A, self.B, self.Q, self.R, STATES), 0.0)

    @property
    def has_encoders(self) -> bool:
        """Whether the robot measures how far the wheels turn."""
        return not isinstance(self.motor, StepperMotor) and self.motor.encoder_counts != 0

    @property
    def poles(self) -> Array:
        """The closed loop's eight poles, mapped to continuous time: complex, 1/s."""
        poles = np.linalg.eigvals(self.A - self.B @ self.gain).astype(complex)
        return np.sort_complex(np.log(poles) * self.settings.rate)[::-1]


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")
