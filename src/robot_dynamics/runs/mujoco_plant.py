"""MuJoCo as a plant."""

from typing import Any

import mujoco
import numpy as np

from robot_dynamics.errors import ConfigError, ModelError
from robot_dynamics.hardware import JointCommand, Measurement, contact_fade
from robot_dynamics.hardware.actuators import Motors
from robot_dynamics.hardware.delay import DelayLine
from robot_dynamics.hardware.sensors import SensorModel, Truth
from robot_dynamics.orientation import Array
from robot_dynamics.robot import Robot
from robot_dynamics.runs.simulated import MAX_TIMESTEP, SimulatedPlant


class MujocoPlant(SimulatedPlant):
    """A `Plant` in MuJoCo. `model` and `data` are MuJoCo's own, for those who want to look inside.

    Its options are `timestep`, `pushes`, `terrain`, `actuators`, `sensors` and `seed`.
    """

    engine = "mujoco"

    def __init__(self, robot: Robot, **options: Any) -> None:
        super().__init__(robot, **options)
        if not 0 < self.timestep <= MAX_TIMESTEP:
            raise ConfigError(
                f"timestep is {self.timestep} s; use more than 0, up to {MAX_TIMESTEP}."
            )
        try:
            self.model = mujoco.MjModel.from_xml_string(self.to_mjcf())
        except ValueError as error:
            raise ModelError(f"MuJoCo cannot simulate {robot.name}: {error}") from error
        self.data, self._posed = mujoco.MjData(self.model), mujoco.MjData(self.model)
        self._motors = Motors(robot, curve=self.actuators.curve)
        self._feet = np.array([leg.bodies[-1] + 1 for leg in robot.legs], dtype=int)
        self.reset()

    def reset(self) -> Measurement:
        """Stand the robot at the origin, at time zero."""
        mujoco.mj_resetDataKeyframe(self.model, self.data, 0)
        self._steps = 0
        self._commands = DelayLine(self.actuators.delay, self.timestep, JointCommand())
        self._sensing = self.sensors and SensorModel(
            self.robot, self.sensors, self.timestep, self.seed, 1
        )
        return self._measure(np.zeros(6))

    def step(self, command: JointCommand) -> tuple[Measurement, Array]:
        """Apply a command for one time step. Return the new state, and the torques applied."""
        data, time = self.data, self._steps * self.timestep
        if self._commands.steps:
            self._commands.send(self._steps, command.copy())
            command = self._commands.at(self._steps)
        qvel = data.qvel.copy()
        torques = self._motors.torques(command, data.qpos[7:], qvel[6:])
        if not np.isfinite(torques).all():
            raise self._refuse_torques(time, torques)
        data.ctrl = torques
        if self.pushes:
            data.xfrc_applied[1, :3] = self._push_force(time)
        mujoco.mj_step(self.model, data)
        self._steps += 1
        return self._measure(qvel[:6]), torques

    def _measure(self, base_velocity_before: Array) -> Measurement:
        data, readings = self.data, None
        if sensing := self._sensing:
            acceleration = (data.qvel[:6] - base_velocity_before) / self.timestep
            parts = data.qpos, data.qvel, acceleration, self._foot_contact()
            truth = Truth(*(np.array([part]) for part in parts))
            sensing.history.current = sensing.history.current or truth
            sensing.history.send(self._steps, truth)
            readings = sensing.read(self._steps, lambda: truth).of_world(0)
        return Measurement(self._steps * self.timestep, data.qpos, data.qvel, readings)

    def _foot_contact(self) -> Array:
        # A step leaves the bodies' poses one step old, and the forces need them so.
        posed = self._posed
        posed.qpos = self.data.qpos
        mujoco.mj_kinematics(self.model, posed)
        centers = np.reshape([leg.sole_center for leg in self.robot.legs], (-1, 3, 1))
        rotations = posed.xmat[self._feet].reshape(-1, 3, 3)
        x, y, z = (posed.xpos[self._feet] + (rotations @ centers)[..., 0]).T
        ground = self.terrain.height(x, y) if self.terrain else 0
        return contact_fade(z - [leg.sole_radius for leg in self.robot.legs] - ground)

    def signals(self) -> dict[str, Any]:
        """Return the ground's force (legs, 3) on each lower leg over the last step, N."""
        mujoco.mj_rnePostConstraint(self.model, self.data)
        return {"foot_forces": self.data.cfrc_ext[self._feet, 3:]}
