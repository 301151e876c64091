"""The velocity task: trot at the speeds that a joystick asks for, on IMU and encoders alone."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import casadi as ca
import numpy as np

from robot_dynamics._base.settings import Vector, bounded, positive
from robot_dynamics._base.types import Array, Expr
from robot_dynamics.dynamics import constant
from robot_dynamics.hardware import JointCommand
from robot_dynamics.learning.tasks.legged import LeggedTask
from robot_dynamics.learning.tasks.random import Random
from robot_dynamics.learning.tasks.state import Onboard, State
from robot_dynamics.learning.tasks.task import TaskSettings, Terms
from robot_dynamics.learning.tasks.variation import Variation
from robot_dynamics.orientation import zyx_to_quat
from robot_dynamics.robot import UP, contact_centers, place_foot

_STILL = 0.02  # a command under this share of the largest one means standing
_WEIGHTS = {
    "speed": 1.5,
    "turn": 0.7,
    "rhythm": 0.5,
    "dragging": -1.0,
    "slip": -1.0,
    "tilt": -5.0,
    "height": -10.0,
    "bounce": -1.0,
    "wobble": -0.02,
    "pose": -0.1,
    "jerk": -0.2,
    "effort": -0.3,
    "saturation": -2.0,
    "stumble": -0.5,
    "stray": -1.0,
    "restless": -0.5,
    "alive": 0.5,
    "fall": -30.0,
}


@dataclass(frozen=True, kw_only=True)
class VelocitySettings(TaskSettings):
    """`VelocityTask.defaults` scales these to a robot."""

    exploration: float = positive(0.2, 1)
    variation: Variation = field(default_factory=Variation.realistic)
    commands: Vector = positive((1.0, 0.5, 1.0), 20)  # the largest: m/s, m/s and rad/s
    command_every: float = positive(4.0)  # s, on average
    standing_share: float = bounded(0.1, 0, 1)  # of the commands, which are zero
    gait_period: float = positive(0.44, 5)  # s, rounded to an even number of steps
    swing_height: float = positive(0.07, 2)  # m
    foot_lift: bool = True  # lift the feet by the clock, under the policy's own targets
    action_scale: float = positive(0.8, 10)  # rad from the standing pose, at an action of 1
    gain_scale: float = positive(1.0, 10)  # on the robot's kp and kd


class VelocityTask(LeggedTask):
    """Actions are PD targets about the standing pose. A clock sets the rhythm of a trot."""

    name, follows = "velocity", "velocity"
    settings: VelocitySettings

    def defaults(self) -> VelocitySettings:
        """Return the settings, scaled to the robot's height and legs."""
        robot, height = self.robot, self.robot.standing_height
        rise = self.course.rise if self.course else 0
        return VelocitySettings(
            weights=_WEIGHTS,
            commands=(self._natural_speed, self._natural_speed / 2, 1.0),
            gait_period=round(2.1 * math.sqrt(robot.leg_length / robot.gravity), 2),
            swing_height=round(0.2 * height + min(0.6 * rise, 0.2 * height), 3),
        )

    def ppo_defaults(self) -> Mapping[str, Any]:
        """Return, for rough ground, larger networks and a higher discount."""
        sizes = {"worlds": 512, "width": 96, "critic_width": 96}
        pace = {"learning_rate": 2e-3, "max_kl": 0.03, "discount": 0.98, "gae_lambda": 0.9}
        return sizes | pace if self.course else {}

    @property
    def _natural_speed(self) -> float:
        """The robot's natural speed, m/s."""
        return round(min(1.0, math.sqrt(self.robot.standing_height / 0.3)), 2)

    @property
    def _cycle_steps(self) -> int:
        """The steps in one cycle of the gait. Counting them keeps the clock exact in float32."""
        return 2 * max(round(self.settings.gait_period / self.settings.period / 2), 2)

    def _phase(self, memory: Mapping[str, Expr]) -> Expr:
        return memory["clock"] * (2 * math.pi / self._cycle_steps)

    def _swing(self, memory: Mapping[str, Expr], lead: float = 0) -> Expr:
        """Return (legs,): a sine that peaks at 1 and is positive while a leg swings.

        The sine is evaluated `lead` steps from now.
        """
        gait, phase = self.robot.gait, self._phase(memory) + lead * 2 * math.pi / self._cycle_steps
        assert gait is not None
        lags = np.exp(2j * np.pi * np.array(gait.phases)).round(12)
        sines = constant(lags.real) * ca.sin(phase) - constant(lags.imag) * ca.cos(phase)
        lift_off = -np.cos(np.pi * np.array(gait.duties)).round(12)
        return (sines - constant(lift_off)) * constant(1 / (1 - lift_off))

    def _normalised(self, command: Expr) -> Expr:
        """Return a command divided by the largest in training, and clipped to ±1."""
        return ca.fmin(ca.fmax(command / constant(self.settings.commands), -1), 1)

    @cached_property
    def _lift_coefficients(self) -> Array:
        """(joints, legs, 2): joint offsets a s + b s² raise a foot by a share s of its swing."""
        robot, standing = self.robot, self.robot.standing_joints
        poses, lifts = robot.body_poses(standing), np.zeros((len(standing), len(robot.legs), 2))
        for index, (leg, center) in enumerate(
            zip(robot.legs, contact_centers(robot, poses), strict=True)
        ):
            joints, mount = list(leg.joints), poses[robot.bodies[leg.bodies[0]].parent]
            bounds = robot.joint_values("lower")[joints], robot.joint_values("upper")[joints]
            targets = center + np.outer((0.5, 1.0), self.settings.swing_height * UP)
            raised = [
                place_foot(robot, leg, mount, x, standing[joints], bounds)[0] for x in targets
            ]
            lifts[joints, index] = (raised - standing[joints]).T @ [[4, -4], [-1, 2]]
        return lifts.round(4)

    def memory(self) -> Mapping[str, Any]:
        """Return the clock, the blend from standing (0) to trotting (1), and the last action."""
        return {"clock": 0, "trotting": 0, "action": np.zeros(len(self.robot.joints))}

    def mirrored_memory(self) -> Mapping[str, Any]:
        """Return the memory with the other pair of legs about to swing."""
        return {**self.memory(), "clock": self._cycle_steps // 2}

    def remember(self, seen: Onboard, action: Expr) -> Terms:
        """Tick the clock, and fade the trot in or out over half a cycle."""
        clock, trotting = seen.memory["clock"] + 1, seen.memory["trotting"]
        is_asked = ca.norm_inf(self._normalised(seen.command)) > _STILL
        trotting += (2 * is_asked - 1) * (2 / self._cycle_steps)
        return {
            "clock": clock * (clock < self._cycle_steps),
            "trotting": ca.fmin(ca.fmax(trotting, 0), 1),
            "action": action,
        }

    def observe(self, seen: Onboard) -> Terms:
        """Return what the IMU, the encoders, the command and the memory say."""
        phase, trotting = self._phase(seen.memory), seen.memory["trotting"]
        return {
            "gyro": seen.gyro,
            "up": seen.up[:2],
            "command": self._normalised(seen.command),
            "clock": trotting * ca.vertcat(ca.sin(phase), ca.cos(phase), 1),
            "joint_offsets": seen.joint_positions - self.standing,
            "joint_velocities": seen.joint_velocities,
            "last_action": seen.memory["action"],
        }

    def act(self, seen: Onboard, action: Expr) -> JointCommand:
        """Return the PD targets."""
        robot, settings = self.robot, self.settings
        targets = self.standing + settings.action_scale * self.radian * action
        if settings.foot_lift:
            # The joints lag their targets by about a step, and hold each for another.
            share = seen.memory["trotting"] * ca.fmax(self._swing(seen.memory, lead=1.5), 0)
            targets += constant(self._lift_coefficients[..., 0]) @ share
            targets += constant(self._lift_coefficients[..., 1]) @ share**2
        kp, kd = (settings.gain_scale * robot.joint_values(gain) for gain in ("kp", "kd"))
        return JointCommand(position=targets, kp=kp, kd=kd)

    def _new_command(self, random: Random) -> Expr:
        is_used = random.chance([0.85, 0.6, 0.6])
        is_moving = random.chance(1 - self.settings.standing_share)
        return random.around(self.settings.commands) * is_used * is_moving

    def reset(self, random: Random) -> Terms:
        """Start near the standing pose, at any heading."""
        robot = self.robot
        quat = zyx_to_quat(random.around((math.pi, 0.05, 0.05)))
        joints = self.standing + self.radian * random.around(0.08, len(robot.joints))
        return {
            "qpos": [0, 0, 1.04 * robot.standing_height, quat, joints],
            "qvel": [random.around(0.2 * self._natural_speed, 2), np.zeros(robot.nv - 2)],
            "command": self._new_command(random),
        }

    def advance(self, now: State, random: Random) -> Terms:
        """Change the command now and then."""
        is_due = random.chance(self.settings.period / self.settings.command_every)
        return {"command": ca.if_else(is_due, self._new_command(random), self.command(now))}

    def command(self, now: State) -> Expr:
        """Return the forward and leftward speeds and the yaw rate that are asked for."""
        return now.variables["command"]

    def _errors(self, now: State) -> tuple[Expr, Expr]:
        """Return the errors of speed, m/s, and of yaw rate, rad/s."""
        command = self.command(now)
        return ca.norm_2(now.velocity[:2] - command[:2]), ca.fabs(now.yaw_rate - command[2])

    def rewards(self, now: State) -> Terms:
        """Return the reward terms, each independent of the robot's size."""
        robot, pace, trotting = self.robot, self._natural_speed, now.memory["trotting"]
        speed_error, turn_error = self._errors(now)
        swing = trotting * self._swing(now.memory)
        in_air = ca.fmin(ca.fmax(3 * swing, 0), 1)
        on_ground = ca.fmin(ca.fmax(-3 * swing, 0) + 1 - trotting, 1)
        shortfall = ca.fmax(swing - now.foot_clearance / self.settings.swing_height, 0)
        forces = now.foot_forces
        sideways = ca.sum2(forces[:, :2] ** 2) - (2 * forces[:, 2]) ** 2
        return {
            "speed": _closeness(speed_error / (0.3 * pace)),
            "turn": _closeness(turn_error / 0.4),
            "rhythm": ca.sum1(now.loaded * (on_ground - in_air)) / 4,
            "dragging": ca.sumsqr(ca.fmin(shortfall, 1)) / 2,
            "slip": ca.sum1(now.slip) / (2 * pace),
            "tilt": ca.sumsqr(now.up[:2]),
            "height": (now.height / robot.standing_height - 0.95) ** 2,
            "bounce": (now.velocity[2] / pace) ** 2,
            "wobble": ca.sumsqr(now.spin[:2]),
            "pose": ca.sumsqr((now.joint_positions - self.standing) / self.radian),
            "jerk": ca.sumsqr(now.action - now.last_action),
            "effort": ca.sum1(now.effort) / len(robot.joints),
            "saturation": ca.sum1(ca.fmax(now.effort - 0.5, 0)),
            "stumble": ca.sum1(sideways > (0.05 * robot.weight) ** 2),
            "stray": now.stray_contacts,
            "restless": (1 - trotting) * speed_error / pace,
            "alive": 1,
            "fall": sum(self.terminations(now).values()) > 0,
        }

    def terminations(self, now: State) -> Terms:
        """End when the robot has tipped over or sunk."""
        return {"tilt": now.tilt > 0.9, "height": now.height < 0.5 * self.robot.standing_height}

    def privileged(self, now: State) -> Terms:
        """Return the true motion, and the feet's contacts."""
        return {
            "velocity": now.velocity,
            "errors": self._errors(now),
            "up": now.up[:2],
            "height": now.height,
            "clearance": now.foot_clearance,
            "loaded": now.loaded,
            "ground": now.foot_ground - now.ground,
        }

    def measures(self, now: State) -> Terms:
        """Return the speed along the command, the speed asked for, and the errors."""
        asked, (speed_error, turn_error) = self.command(now)[:2], self._errors(now)
        size = ca.norm_2(asked)
        return {
            "speed": ca.dot(now.velocity[:2], asked) / ca.fmax(size, 1e-6),
            "asked_speed": size,
            "speed_error": speed_error,
            "turn_error": turn_error,
            "success": speed_error < 0.15 * self._natural_speed + 0.25 * size,
        }

    def advice(self, means: Mapping[str, float]) -> list[str]:
        """Return advice if the policy stands still, or is slow."""
        speed, asked = means.get("speed", math.inf), means.get("asked_speed", 0)
        if speed >= 0.6 * asked:
            return []
        return [
            f"The policy {'only stands still' if speed < 0.25 * asked else 'is slow'}: it makes "
            f"{speed:z.2f} m/s when asked for {asked:.2f}. Train for longer; or raise "
            "task.weights.speed, lower the penalties, or lower task.commands. If its motors are "
            "at their limits, check those with `robodyn inspect`."
        ]


def _closeness(error: Expr) -> Expr:
    """Return 1 at no error, falling to 0. It has a slope both far away and very near."""
    return (ca.exp(-error) + ca.exp(-0.5 * error**2)) / 2
