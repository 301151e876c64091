"""The balance task: a two-wheeled robot stays up, at the speeds that a joystick asks for."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import casadi as ca
import numpy as np

from robot_dynamics._base.settings import bounded, positive
from robot_dynamics._base.types import Expr
from robot_dynamics.hardware import JointCommand, Noise
from robot_dynamics.learning.tasks.random import Random
from robot_dynamics.learning.tasks.state import Onboard, State
from robot_dynamics.learning.tasks.task import Task, TaskSettings, Terms
from robot_dynamics.learning.tasks.variation import Variation
from robot_dynamics.robot import Axle, DcMotor, Robot

_WEIGHTS = {"speed": 1.0, "turn": 0.5, "lean": -1.0, "jerk": -0.5, "alive": 0.5, "fall": -10.0}
_JOINT_TRAVEL = 0.1  # rad by which an action of 1 moves a joint that is not a wheel


@dataclass(frozen=True, kw_only=True)
class BalanceSettings(TaskSettings):
    """For `balance`.

    `BalanceTask.defaults` scales these to a robot.
    """

    commands: tuple[float, float] = positive((0.6, 1.5), 20)  # the largest: m/s and rad/s
    command_every: float = positive(4.0)  # s, on average
    start_lean: float = bounded(0.2, 0, 1)  # rad, at most


class BalanceTask(Task):
    """A wheel's action is a torque, forward if positive. Other actions are PD targets."""

    name, follows = "balance", "velocity"
    settings: BalanceSettings

    def __init__(
        self, robot: Robot, settings: Mapping[str, Any] | None = None, terrain: str = "flat"
    ) -> None:
        self._axle = axle = Axle.of(robot)
        self._wheels, motor = list(axle.joints), robot.wheel_motor
        self._back_emf = motor.back_emf if isinstance(motor, DcMotor) else 0.0
        self._damping = self._back_emf + robot.joint_values("damping")[self._wheels].mean()
        super().__init__(robot, settings, terrain)

    def defaults(self) -> BalanceSettings:
        """Return the settings, with commands within what the motors allow."""
        robot, axle = self.robot, self._axle
        torque, speed = (
            robot.joint_values(name)[self._wheels].min() for name in ("torque_limit", "speed_limit")
        )
        top = axle.radius * min(speed, torque / self._damping if self._damping else math.inf)
        variation = Variation(
            friction=(0.8, 1.5),
            mass=0.1,
            strength=0.1,
            delay=(0.0, 0.01),
            push=0.1,
            orientation=Noise(0.005, 0.01),
            gyro=Noise(0.01, 0.01),
            joint_velocities=Noise(0.3),
        )
        return BalanceSettings(
            period=0.01,
            episode_steps=1000,
            weights=_WEIGHTS,
            variation=variation,
            commands=(round(min(0.6, top / 2), 2), round(min(1.5, top / 2 / axle.track), 2)),
        )

    def ppo_defaults(self) -> Mapping[str, Any]:
        """Return a discount whose horizon is as long as a change of speed takes."""
        return {"discount": 0.99, "gae_lambda": 0.95}

    def memory(self) -> Mapping[str, Any]:
        """Return the last action."""
        return {"action": np.zeros(len(self.robot.joints))}

    def remember(self, seen: Onboard, action: Expr) -> Terms:
        """Store this action."""
        return {"action": action}

    def observe(self, seen: Onboard) -> Terms:
        """Return what the IMU, the encoders, the command and the memory say."""
        held = [i for i in range(len(self.robot.joints)) if i not in self._wheels]
        command = seen.command[[0, 2]] / ca.DM(self.settings.commands)
        return {
            "gyro": seen.gyro,
            "up": seen.up[:2],
            "command": ca.fmin(ca.fmax(command, -1), 1),
            "wheel_speeds": ca.DM(self._axle.signs) * seen.joint_velocities[self._wheels],
            "joint_offsets": (seen.joint_positions - self.standing)[held, 0],
            "last_action": seen.memory["action"],
        }

    def act(self, seen: Onboard, action: Expr) -> JointCommand:
        """Return the wheels' torques, which a DC motor loses with speed, and the PD targets."""
        robot, axle, wheels = self.robot, self._axle, self._wheels
        kp, kd, scale = robot.joint_values("kp"), robot.joint_values("kd"), np.zeros(action.numel())
        # Enough to use the tyres' grip, at twice the speed that is asked for.
        max_torque = robot.weight * axle.radius / 2
        max_torque += 2 * self._damping * self.settings.commands[0] / axle.radius
        scale[wheels] = axle.signs * np.minimum(
            max_torque, robot.joint_values("torque_limit")[wheels]
        )
        kp[wheels], kd[wheels] = 0, self._back_emf
        position = self.standing + _JOINT_TRAVEL * action
        return JointCommand(position=position, kp=kp, kd=kd, torque=ca.DM(scale) * action)

    def _new_command(self, random: Random) -> Expr:
        speed, turn = ca.vertsplit(random.around(self.settings.commands) * random.chance(0.7, 2))
        return ca.vertcat(speed, 0, turn)

    def reset(self, random: Random) -> Terms:
        """Start at rest, leaning, at any heading."""
        lean, yaw = ca.vertsplit(random.around((self.settings.start_lean, math.pi)))
        pose = self._axle.base_pose(self._axle.balance_lean + lean, yaw)
        return {"qpos": [*pose, self.standing], "command": self._new_command(random)}

    def advance(self, now: State, random: Random) -> Terms:
        """Change the command now and then."""
        is_due = random.chance(self.settings.period / self.settings.command_every)
        return {"command": ca.if_else(is_due, self._new_command(random), self.command(now))}

    def command(self, now: State) -> Expr:
        """Return the forward speed, a zero, and the yaw rate that are asked for."""
        return now.variables["command"]

    def _errors(self, now: State) -> tuple[Expr, Expr]:
        """Return the errors of speed, m/s, and of yaw rate, rad/s."""
        return now.velocity[0] - self.command(now)[0], now.yaw_rate - self.command(now)[2]

    def _lean(self, now: State) -> Expr:
        return ca.atan2(-now.up[0], now.up[2]) - self._axle.balance_lean

    def rewards(self, now: State) -> Terms:
        """Return the reward terms."""
        speed_error, turn_error = self._errors(now)
        return {
            "speed": ca.exp(-ca.fabs(speed_error) / (0.5 * self.settings.commands[0])),
            "turn": ca.exp(-ca.fabs(turn_error) / (0.5 * self.settings.commands[1])),
            "lean": self._lean(now) ** 2,
            "jerk": ca.sumsqr(now.action - now.last_action),
            "alive": 1,
            "fall": self.terminations(now)["tilt"],
        }

    def terminations(self, now: State) -> Terms:
        """End when the robot has tipped over."""
        return {"tilt": now.tilt > 0.8}

    def privileged(self, now: State) -> Terms:
        """Return the true motion."""
        return {"errors": self._errors(now), "lean": self._lean(now), "speed": now.velocity[0]}

    def measures(self, now: State) -> Terms:
        """Return the speed along the command, the speed asked for, and the errors."""
        asked, (speed_error, turn_error) = self.command(now)[0], self._errors(now)
        return {
            "speed": ca.sign(asked) * now.velocity[0],
            "asked_speed": ca.fabs(asked),
            "speed_error": ca.fabs(speed_error),
            "turn_error": ca.fabs(turn_error),
        }
