"""The LQR as a controller of any plant."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.balancer import law
from robot_dynamics.balancer.design import Design
from robot_dynamics.balancer.regulator import TO_WHEELS
from robot_dynamics.balancer.settings import LqrSettings
from robot_dynamics.balancer.stateful import Stateful
from robot_dynamics.balancer.steering import Balancing
from robot_dynamics.hardware import Goal, JointCommand, Measurement, Velocity
from robot_dynamics.orientation import quat_to_zyx
from robot_dynamics.robot import DcMotor, Robot


class Lqr(Balancing):
    """Balances a two-wheeled robot from its true state, and holds its other joints as they stand.

    Its motors are ideal: a DC motor is a torque less its back-EMF, and a stepper gives any torque
    within its limit. For the real sensors and motors, use a `Rig`.
    """

    def __init__(
        self,
        robot: Robot,
        settings: LqrSettings | None = None,
        *,
        target: Velocity | Goal | None = None,
    ) -> None:
        super().__init__(Design(robot, settings), target)
        motor = robot.wheel_motor
        motor = replace(motor, encoder_counts=1, lag=0) if isinstance(motor, DcMotor) else None
        self._ideal = ideal = Design(replace(robot, wheel_motor=motor), self.design.settings)
        inputs = law.INPUT_SIZES | {"pitch": 1}
        self._step = Stateful(partial(law.step, ideal), law.memory_sizes(ideal), inputs)
        self.period = self.design.settings.period
        self.reset()

    @property
    def gain(self) -> Array:
        """The design's gain (2, 8)."""
        return self.design.gain

    def reset(self) -> None:
        """Forget the past, before a run."""
        self._step.reset()
        self._angles: Array | None = None

    def step(self, measurement: Measurement) -> JointCommand:
        """Return the command to hold for one period."""
        measurement.check(self.robot)
        qpos, qvel, signs = measurement.qpos, measurement.qvel, self.design.axle.signs
        angles, speeds = signs * qpos[7:][self._wheels], signs * qvel[6:][self._wheels]
        travel = speeds * self.period
        if self._angles is not None:  # the nearest to that, in case the angles wrap
            travel += (angles - self._angles - travel + np.pi) % (2 * np.pi) - np.pi
        self._angles = angles
        outputs = self._step(
            gyro=qvel[3:6] @ self.robot.imu.rotation,
            pitch=quat_to_zyx(qpos[3:7])[1],
            wheel_travel=travel,
            **self._desired_speeds(qpos),
        )
        torques = signs * self._ideal.torque_per_command * (TO_WHEELS @ outputs["commands"])
        return self._command(measurement, torques, self._ideal.parameters.back_emf)

    def signals(self) -> dict[str, Any]:
        """Return the references and the estimates."""
        return self._signals(self._step.memory)
