"""What both of a balancer's controllers do besides balancing: follow a target, and hold joints."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.balancer.design import Design
from robot_dynamics.balancer.law import reachable
from robot_dynamics.errors import ConfigError, check_types
from robot_dynamics.hardware import (
    BaseController,
    Goal,
    JointCommand,
    Measurement,
    Motors,
    Velocity,
    within_limits,
)
from robot_dynamics.orientation import quat_to_yaw, wrap_to_pi
from robot_dynamics.robot import Axle, Robot

_ARRIVED = 0.3  # of the track: nearer to a goal than this, the robot stops steering towards it
_CRUISE, _SPIN = 0.5, 1.5  # m/s and rad/s, on the way to a goal
_SAG = 2e-4  # m: tyres that start above the simulators' soft floor would spin


class Balancing(BaseController):
    """The base of `Lqr` and `Rig`. `target` may be changed at any time."""

    can_get_up = False
    robot: Robot

    def __init__(self, design: Design, target: Velocity | Goal | None) -> None:
        self.design, self.robot, self.target = design, design.robot, target or Velocity()
        self._wheels, self._limits = list(design.axle.joints), Motors(self.robot).torque_limits
        self._holding = JointCommand.standing(self.robot)
        for gains in (self._holding.kp, self._holding.kd):
            gains[self._wheels] = 0  # type: ignore[index]

    @property
    def target(self) -> Velocity | Goal:
        """A forward speed and a yaw rate, or a place to drive to."""
        return self._target

    @target.setter
    def target(self, target: Velocity | Goal) -> None:
        check_types(target=(target, Velocity | Goal))
        if isinstance(target, Velocity) and target.vy:
            raise ConfigError(f"vy is {target.vy}, but wheels do not roll sideways. Leave it at 0.")
        self._target = target

    def limitation(self) -> str | None:
        """Return a note if the target is more than it allows itself."""
        if not isinstance(target := self._target, Velocity):
            return None
        speed, turn = map(float, reachable(self.design, target.vx, target.yaw_rate))
        if (speed, turn) == (target.vx, target.yaw_rate):
            return None
        return (
            f"The robot will go at {speed:.3g} m/s and {turn:.3g} rad/s: more would leave "
            "its motors too little to balance with, or tip it over sideways. Ask for less."
        )

    def _desired_speeds(self, qpos: Array) -> dict[str, float]:
        """Return the speed and the turn that the target asks for."""
        if isinstance(target := self._target, Velocity):
            return {"speed": target.vx, "turn": target.yaw_rate}
        yaw, gain = float(quat_to_yaw(qpos[3:7])), 0.12 * self.design.pace
        way = complex(target.x - qpos[0], target.y - qpos[1]) * np.exp(-1j * yaw)
        if abs(way) > _ARRIVED * self.design.axle.track:
            bearing = math.atan2(way.imag, way.real)
        else:
            bearing = 0.0 if target.yaw is None else float(wrap_to_pi(target.yaw - yaw))
        speed = np.clip(gain * way.real, -_CRUISE, _CRUISE)
        speed *= max(math.cos(bearing), 0) ** 2
        return {"speed": speed, "turn": np.clip(3 * gain * bearing, -_SPIN, _SPIN)}

    def _command(self, now: Measurement, torques: Array, back_emf: float = 0.0) -> JointCommand:
        """Return the command that gives the wheels these joint torques, and holds the rest."""
        all_torques, kd = np.zeros(len(self._limits)), np.array(self._holding.kd)
        all_torques[self._wheels], kd[self._wheels] = torques, back_emf
        holding = self._holding
        command = JointCommand(position=holding.position, kp=holding.kp, kd=kd, torque=all_torques)
        return within_limits(command, now.qpos[7:], now.qvel[6:], self._limits)

    @staticmethod
    def _signals(memory: Mapping[str, Array]) -> dict[str, Any]:
        return {
            "reference_velocity": (memory["speed_reference"][0], 0, memory["turn_reference"][0]),
            "pitch_estimate": memory["pitch"][0],
            "speed_estimate": memory["speed"][0],
        }

    def summary(self) -> dict[str, Any]:
        """Return the design's settings and figures."""
        return self.design.summary()


def leaning_qpos(robot: Robot, lean: float | None = None) -> Array:
    """Return `qpos` of a balancer on the floor, pitched forward by `lean`, rad, or in balance."""
    axle = Axle.of(robot)
    if lean is not None and not abs(lean) < 1:
        raise ConfigError(f"lean is {lean}; give it in radians, between -1 and 1.")
    pitch = axle.balance_lean if lean is None else lean
    qpos = np.array([*axle.base_pose(pitch), *robot.standing_joints])
    qpos[2] -= _SAG
    return qpos
