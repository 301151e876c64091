"""MuJoCo as a plant."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from robot_dynamics.errors import ConfigError, ModelError
from robot_dynamics.hardware import JointCommand, Measurement, Motors
from robot_dynamics.orientation import Array
from robot_dynamics.robot import Robot
from robot_dynamics.settings import Settings, bounded, positive, to_table

MAX_TIMESTEP = 0.0025  # s
_MAX_PUSH = 100  # times the robot's weight


def timestep_for(period: float) -> float:
    """Return the longest allowed time step that divides a controller's period, s."""
    return min(period / math.ceil(period / MAX_TIMESTEP - 1e-9), MAX_TIMESTEP)


@dataclass(frozen=True)
class Push(Settings):
    """A horizontal force on the base's centre of mass, in world axes."""

    time: float = bounded(0.0, 0)  # s
    fx: float = 0.0  # N
    fy: float = 0.0  # N
    duration: float = positive(0.1)  # s


class MujocoPlant:
    """A `Plant`: the robot on a flat floor, starting at rest in its standing pose.

    `model` and `data` are MuJoCo's own, for those who want to look inside.
    """

    def __init__(
        self, robot: Robot, *, timestep: float = MAX_TIMESTEP, pushes: Iterable[Push] = ()
    ) -> None:
        if not 0 < timestep <= MAX_TIMESTEP:
            raise ConfigError(f"timestep is {timestep} s; use more than 0, up to {MAX_TIMESTEP}.")
        self.robot, self.timestep, self.pushes = robot, timestep, tuple(pushes)
        limit = _MAX_PUSH * robot.weight
        if any(np.hypot(push.fx, push.fy) > limit for push in self.pushes):
            raise ConfigError(
                f"A push is over {_MAX_PUSH} times the robot's weight; use {limit:.0f} N or less."
            )
        try:
            self.model = mujoco.MjModel.from_xml_string(self.to_mjcf())
        except ValueError as error:
            raise ModelError(f"MuJoCo cannot simulate {robot.name}: {error}") from error
        self.data = mujoco.MjData(self.model)
        self._motors = Motors(robot)
        self._feet = np.array([leg.bodies[-1] + 1 for leg in robot.legs], dtype=int)
        self.reset()

    def to_mjcf(self) -> str:
        """Return the model that is simulated."""
        return self.robot.to_mjcf(self.timestep)

    def reset(self) -> Measurement:
        """Stand the robot at the origin, at time zero."""
        mujoco.mj_resetDataKeyframe(self.model, self.data, 0)
        self._steps = 0
        return Measurement(0.0, self.data.qpos, self.data.qvel)

    def step(self, command: JointCommand) -> tuple[Measurement, Array]:
        """Apply a command for one time step. Return the new state, and the torques applied."""
        data, time = self.data, self._steps * self.timestep
        qpos, qvel = data.qpos, data.qvel
        torques = self._motors.torques(command, qpos[7:], qvel[6:])
        if not np.isfinite(torques).all():
            raise ConfigError(
                f"At {time:.4f} s the command gives torques {torques}. Mend the controller."
            )
        data.ctrl = torques
        if self.pushes:
            data.xfrc_applied[1, :2] = self._push_force(time)
        mujoco.mj_step(self.model, data)
        self._steps += 1
        return Measurement(self._steps * self.timestep, qpos, qvel), torques

    def _push_force(self, time: float) -> tuple[float, float]:
        """Return the mean force over the step from `time`, so that each impulse is exact."""
        fx = fy = 0.0
        for push in self.pushes:
            overlap = min(time + self.timestep, push.time + push.duration) - max(time, push.time)
            if (share := overlap / self.timestep) > 1e-9:
                fx, fy = fx + share * push.fx, fy + share * push.fy
        return fx, fy

    def signals(self) -> dict[str, Any]:
        """Return the ground's force (legs, 3) on each lower leg over the last step, N."""
        mujoco.mj_rnePostConstraint(self.model, self.data)
        return {"foot_forces": self.data.cfrc_ext[self._feet, 3:]}

    def summary(self) -> dict[str, Any]:
        """Return the plant's settings."""
        return {"settings": {"engine": "mujoco", "pushes": to_table(self.pushes)}}
