"""A firmware on simulated hardware."""

import math
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np

from robot_dynamics._base.settings import to_table
from robot_dynamics.balancer.electronics import (
    DRIVE_MEMORY,
    SENSOR_MEMORY,
    Electronics,
    ImuErrors,
)
from robot_dynamics.balancer.firmware import Firmware
from robot_dynamics.balancer.plant import ModelPlant
from robot_dynamics.balancer.stateful import Named, Stateful
from robot_dynamics.balancer.steering import Balancing, leaning_qpos
from robot_dynamics.errors import ConfigError, check_types, suggest
from robot_dynamics.hardware import (
    DelayLine,
    Goal,
    JointCommand,
    Measurement,
    Noise,
    Plant,
    Velocity,
)
from robot_dynamics.robot import Robot
from robot_dynamics.runs import MujocoPlant, NativePlant, Push

_PLANTS = {"mujoco": MujocoPlant, "native": NativePlant, "model": ModelPlant}
_STEP = 0.001  # s, at most; a delay is rounded to it


class Rig(Balancing):
    """A `Controller` that is a firmware with its IMU, encoders, delay, drivers, motors and gears.

    The rig acts at every step of the plant, so make the plant with `plant`. `delay` is the true
    delay in s, by default the design's. The IMU's errors are drawn from `seed`. An `ideal` rig has
    no IMU errors, dead band, backlash or encoder steps.
    """

    def __init__(
        self,
        firmware: Firmware,
        *,
        target: Velocity | Goal | None = None,
        imu: ImuErrors | None = None,
        delay: float | None = None,
        seed: int = 0,
        ideal: bool = False,
    ) -> None:
        check_types(firmware=(firmware, Firmware), imu=(imu, ImuErrors | None))
        super().__init__(design := firmware.design, target)
        self.firmware, self.imu, self.seed = firmware, imu or ImuErrors(), seed
        if ideal:
            self.imu = ImuErrors(gyro=Noise(), accelerometer=Noise())
        self._substeps = math.ceil(design.settings.period / min(design.timestep, _STEP) - 1e-9)
        self.period = design.settings.period / self._substeps
        self.delay = design.settings.delay if delay is None else delay
        if not 0 <= self.delay < 1:
            raise ConfigError(f"The true delay is {delay}; give it in seconds, from 0 to 1.")
        if seed < 0:
            raise ConfigError(f"seed is {seed}; use 0 or more.")
        electronics, robot = Electronics(design, is_real=not ideal), design.robot

        def sense(memory: Named, given: Named) -> tuple[Named, Named]:
            state = given["qpos"], given["qvel"]
            return electronics.sense(
                memory | given, *state, given["errors"], design.settings.period
            )

        def drive(memory: Named, given: Named) -> tuple[Named, Named]:
            commands = electronics.commands(given["signals"])
            torques, changes = electronics.drive(memory, commands, given["qvel"], self.period)
            return {"torques": torques}, changes

        sensed = {"qpos": robot.nq, "qvel": robot.nv, "errors": 6, "play": 2}
        self._sense = Stateful(sense, SENSOR_MEMORY, sensed)
        self._drive = Stateful(drive, DRIVE_MEMORY, {"signals": 2, "qvel": robot.nv})
        self.reset()

    def plant(
        self,
        engine: Literal["mujoco", "native", "model"] = "mujoco",
        *,
        lean: float | None = None,
        pushes: Iterable[Push] = (),
        robot: Robot | None = None,
        **options: Any,
    ) -> Plant:
        """Return a plant with the right time step, that starts at a pitch or else in balance.

        `robot` is the real one, if it differs from the one that the firmware was designed for.
        Other `options`, such as `payload` or `obstacles`, go to the plant.
        """
        if engine not in _PLANTS:
            raise ConfigError(f"engine is {engine!r}. {suggest(engine, _PLANTS)}")
        if fixed := sorted({"start", "timestep"} & options.keys()):
            raise ConfigError(f"A Rig sets its plant's {fixed[0]}. Leave that out of rig.plant().")
        robot = robot or self.robot
        start = leaning_qpos(robot, lean)
        return _PLANTS[engine](robot, timestep=self.period, pushes=pushes, start=start, **options)

    def reset(self) -> None:
        """Forget the past, and draw the IMU's biases."""
        for part in (self.firmware, self._sense, self._drive):
            part.reset()
        self._random, self._steps = np.random.default_rng(self.seed), 0
        errors = [(part.noise, part.bias) for part in (self.imu.gyro, self.imu.accelerometer)]
        self._noise, bias = np.repeat(errors, 3, axis=0).T
        self._bias = bias * self._random.standard_normal(6)
        self._signals_sent = DelayLine(self.delay, self.period, np.zeros(2))

    def step(self, measurement: Measurement) -> JointCommand:
        """Return the torques for one step of the plant."""
        qpos, qvel = measurement.qpos, measurement.qvel
        if self._steps % self._substeps == 0:
            self._check(measurement)
            errors = self._bias + self._noise * self._random.standard_normal(6)
            play = self._drive.memory["play"]
            readings: Any = self._sense(qpos=qpos, qvel=qvel, errors=errors, play=play)
            self._signals_sent.send(
                self._steps, self.firmware.step(**readings, **self._desired_speeds(qpos))
            )
        torques = self._drive(signals=self._signals_sent.at(self._steps), qvel=qvel)["torques"]
        self._steps += 1
        return self._command(measurement, torques)

    def _check(self, measurement: Measurement) -> None:
        measurement.check(self.robot)
        if abs(measurement.time - self._steps * self.period) > self.period / 100:
            raise ConfigError(
                f"A Rig needs a plant whose timestep is {self.period:g} s. Use rig.plant()."
            )

    def signals(self) -> dict[str, Any]:
        """Return the references, the estimates, and the signals that the motors have."""
        return self._signals(self.firmware.memory) | {"motor_signals": self._signals_sent.current}

    def summary(self) -> dict[str, Any]:
        """Return the design's settings and figures, and the rig's own."""
        summary = super().summary()
        summary["settings"] |= {"imu": to_table(self.imu), "true_delay": self.delay}
        return summary
