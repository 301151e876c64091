"""A simulated plant whose motors, delays and sensors are worked out here, round a bare engine."""

from abc import abstractmethod
from typing import Any

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.errors import ConfigError
from robot_dynamics.hardware import DelayLine, JointCommand, Measurement, Motors, MusclePairs
from robot_dynamics.hardware.sensor_model import SensorModel, Truth
from robot_dynamics.robot import Robot
from robot_dynamics.runs.simulated import MAX_TIMESTEP, SimulatedPlant


class SteppedPlant(SimulatedPlant):
    """A subclass holds the state, and advances it under torques."""

    def __init__(self, robot: Robot, **options: Any) -> None:
        super().__init__(robot, **options)
        if not 0 < self.timestep <= MAX_TIMESTEP:
            raise ConfigError(
                f"timestep is {self.timestep} s; use more than 0, up to {MAX_TIMESTEP}."
            )
        self._motors = Motors(robot, curve=self.actuators.curve)
        muscles = self.actuators.muscles
        self._muscles = MusclePairs(robot, muscles) if muscles else None

    @abstractmethod
    def _restart(self) -> None: ...

    @abstractmethod
    def _state(self) -> tuple[Array, Array]: ...

    @abstractmethod
    def _advance(self, torques: Array, push: tuple[float, float, float]) -> None: ...

    def _foot_contact(self) -> Array:
        return np.zeros(0)

    def reset(self) -> Measurement:
        """Put the robot at its start, at time zero."""
        self._restart()
        self._steps, self._activations = 0, [np.zeros(len(self.robot.joints))] * 2
        self._commands = DelayLine(
            self.actuators.delay, self.timestep, JointCommand(), self.robot.drives.rate
        )
        self._sensing = self.sensors and SensorModel(
            self.robot, self.sensors, self.timestep, self.seed, 1
        )
        return self._measure(np.zeros(6))

    def step(self, command: JointCommand) -> tuple[Measurement, Array]:
        """Apply a command for one time step. Return the new state, and the torques applied."""
        (qpos, qvel), time = self._state(), self._steps * self.timestep
        if self._commands.steps:
            self._commands.send(self._steps, command.copy())
            command = self._commands.at(self._steps)
        before = qvel[:6].copy()
        torques = self._drive(command, qpos[7:], qvel[6:])
        if not np.isfinite(torques).all():
            raise self._refuse_torques(time, torques)
        self._advance(torques, self._push_force(time))
        self._steps += 1
        return self._measure(before), torques

    def _drive(self, command: JointCommand, positions: Array, velocities: Array) -> Array:
        """Return the torques of the motors, or those of the muscles after one more step, N·m."""
        if self._muscles is None:
            return self._motors.torques(command, positions, velocities)
        torques = command.demand(positions, velocities)
        if np.isfinite(torques).all():  # else the step refuses them, with the muscles untouched
            self._activations, torques = self._muscles.step(
                self._activations, torques, positions, velocities, self.timestep
            )
        return torques

    def _measure(self, base_velocity_before: Array) -> Measurement:
        (qpos, qvel), readings = self._state(), None
        if sensing := self._sensing:
            acceleration = (qvel[:6] - base_velocity_before) / self.timestep
            truth = Truth(
                *(np.array([x]) for x in (qpos, qvel, acceleration, self._foot_contact()))
            )
            sensing.history.current = sensing.history.current or truth
            sensing.history.send(self._steps, truth)
            readings = sensing.read(self._steps, lambda: truth).of_world(0)
            readings = self._mapped(readings, self._steps * self.timestep, qpos)
        return Measurement(self._steps * self.timestep, qpos, qvel, readings)
