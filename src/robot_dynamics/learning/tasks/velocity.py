"""The velocity task: go at the speeds that a joystick asks for, on a robot's own sensors."""

import copy
import math
from collections.abc import Callable, Mapping
from typing import Any

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Expr
from robot_dynamics.dynamics import constant
from robot_dynamics.errors import ModelError
from robot_dynamics.hardware import JointCommand
from robot_dynamics.learning.tasks import rolling
from robot_dynamics.learning.tasks.climbing import Climbing, path_command, path_heading
from robot_dynamics.learning.tasks.columns import column
from robot_dynamics.learning.tasks.legged import LeggedTask
from robot_dynamics.learning.tasks.pacing import Pacing
from robot_dynamics.learning.tasks.random import Random
from robot_dynamics.learning.tasks.relief import Relief
from robot_dynamics.learning.tasks.state import Onboard, State
from robot_dynamics.learning.tasks.step_rewards import placing_terms, stepping_terms
from robot_dynamics.learning.tasks.task import Terms
from robot_dynamics.learning.tasks.velocity_settings import (
    VelocitySettings,
    is_trotter,
    natural_speed,
    perceptive_settings,
    settings_for,
)
from robot_dynamics.orientation import zyx_to_quat
from robot_dynamics.robot import Robot

_QUIET = 0.5  # the share of its actions' reach that a biped has while it stands
_BRACED = 3.0  # times its ankles' kp while it stands, since real ones are too soft to hold it up
_PAID_OVER = 0.4  # of a cycle, over which the speed that is paid for is smoothed
_AT_ONCE = 0.3  # of that pay, which is for the speed of the moment
_LEAD = 1.5  # steps: the joints lag their targets by about one, and hold each for another
_ASIDE_REACH, _ASIDE_COST = 0.5, 8.0  # factors on a biped's joints that roll or yaw a leg


class VelocityTask(LeggedTask):
    """Actions are PD targets about the standing pose, or a wheel's speed. A clock sets the gait."""

    name, follows, is_symmetric = "velocity", "velocity", True
    settings: VelocitySettings

    def __init__(
        self, robot: Robot, settings: Mapping[str, Any] | None = None, terrain: str = "flat"
    ) -> None:
        super().__init__(robot, settings, terrain)
        self._natural_speed, self._is_biped = natural_speed(robot), len(robot.legs) == 2
        self._is_aside = np.array([self._is_biped and not x.is_pitching for x in robot.joints])
        if robot.balances:
            self.standing = constant(rolling.crouched(robot))

    def check_body(self, robot: Robot) -> None:
        """Take any robot with two legs or more."""
        if len(robot.legs) < 2:
            other = " For two wheels with no legs, use the balance task." * robot.balances
            raise ModelError(
                f"The {self.name} task is for robots with legs, not {robot.name}. "
                f"{robot.describe_legs()}{other}"
            )

    def defaults(self) -> VelocitySettings:
        """Return the settings that suit the robot's anatomy and size."""
        if self.changes.get("perceptive"):
            return perceptive_settings(self.robot)
        return settings_for(self.robot, self.course.rise if self.course else 0)

    def for_training(self) -> "VelocityTask":
        """Feed a trotter's stride forward on level ground, which halves the samples needed.

        That is no default of the task's own, since policies trained elsewhere rely on those.
        """
        if type(self) is not VelocityTask or "stride" in self.changes or not self._is_plain_trot:
            return self
        guided, change = copy.copy(self), {"stride": self.settings.stride or 1.0}
        guided.changes, guided.settings = self.changes | change, self.settings.updated(change)
        return guided

    @property
    def _is_plain_trot(self) -> bool:
        return is_trotter(self.robot) and self.settings.foot_lift and not self.course

    def ppo_defaults(self) -> Mapping[str, Any]:
        """Return networks as large, and steps as small, as the body and the ground need."""
        if self.course:
            sizes = {"worlds": 512, "width": 96, "critic_width": 96}
            pace = {"learning_rate": 2e-3, "max_kl": 0.03, "discount": 0.98, "gae_lambda": 0.9}
            return sizes | pace
        if self.robot.drives.servo:  # late and nearly blind, so an action pays off slowly
            pace = {"learning_rate": 2e-3, "discount": 0.97, "gae_lambda": 0.9}
            return pace | {"worlds": 256, "minibatch": 512, "width": 64, "critic_width": 64}
        if self._is_plain_trot and self.settings.stride:  # only small corrections are left to learn
            sizes = {"worlds": 128, "minibatch": 256, "width": 48, "critic_width": 48}
            pace = {"learning_rate": 3.5e-3, "discount": 0.94, "gae_lambda": 0.75}
            return sizes | pace | {"deviations": (0.25, 0.55), "final_deviations": (0.12, 0.55)}
        return {} if is_trotter(self.robot) else {"learning_rate": 3e-3, "minibatch": 256}

    def driven_joints(self) -> list[int]:
        """Return the legs' joints, or else all."""
        in_legs = sorted(joint for leg in self.robot.legs for joint in leg.joints)
        return in_legs if self.settings.holds_upper_body else super().driven_joints()

    @property
    def _posed_joints(self) -> list[int]:
        """Those of the driven joints whose angle matters, as a wheel's does not."""
        return [joint for joint in self.driven_joints() if joint + 1 not in self.robot.wheels]

    @property
    def _pacing(self) -> Pacing:
        return Pacing(self.robot, self.settings)

    def memory(self) -> Mapping[str, Any]:
        """Return the gait's clock, the blend from standing to stepping, and the last action."""
        action = np.zeros(len(self.driven_joints()))
        memory = {"clock": 0, "trotting": 0, "action": action} | self._pacing.extra_memory()
        if steps := self.settings.history:
            offsets = len(self._posed_joints) * self.robot.drives.tells_positions
            memory["history"] = np.zeros(steps * (3 + offsets + len(action)))
        if self.settings.perceptive:
            memory["rises"] = np.zeros(len(self.robot.legs))
        return memory

    def mirrored_memory(self) -> Mapping[str, Any]:
        """Return the memory with the legs of the other side about to swing."""
        return {**self.memory(), "clock": self._pacing.stepping.mirror_lag}

    def remember(self, seen: Onboard, action: Expr) -> Terms:
        """Tick the clock, and store this action."""
        changes = self._pacing.advanced(seen) | {"action": action}
        if self.settings.history:
            offsets = self._encoders(seen).get("joint_offsets", ca.SX(0, 1))
            past = seen.memory["history"]
            changes["history"] = column([seen.gyro, offsets, seen.memory["action"], past])[
                : past.numel()
            ]
        if self.settings.perceptive:
            clock = seen.memory["clock"] + self._lead
            changes["rises"] = Climbing(self.robot, self.settings, seen, clock).rises
        return changes

    def observe(self, seen: Onboard) -> Terms:
        """Return what the IMU, the encoders, the command and the memory say."""
        phase = seen.memory["clock"] * (2 * math.pi / self._pacing.stepping.steps)
        command = self._pacing.paced(seen.command, seen.memory)
        observed = {
            "gyro": seen.gyro,
            "up": seen.up[:2],
            "command": self._pacing.normalised(command + self._pacing.homing(seen.memory)),
            "clock": seen.memory["trotting"] * ca.vertcat(ca.sin(phase), ca.cos(phase), 1),
            **self._encoders(seen),
            "last_action": seen.memory["action"],
        } | self._pacing.odometry(seen)
        if self.settings.top_speed:
            observed["hurry"] = self._pacing.hurry(seen.memory)
        if self.settings.history:
            observed["history"] = seen.memory["history"]
        if self.settings.perceptive:
            observed["heights"] = Relief(self.robot, seen.heights).seen
            observed["rises"] = seen.memory["rises"] * (1 / self.robot.leg_length)
        return observed

    def _encoders(self, seen: Onboard) -> Terms:
        """Return those of the joints' offsets and speeds that the robot can tell."""
        told = {"joint_offsets": (seen.joint_positions - self.standing)[self._posed_joints]}
        if self.robot.drives.servo:
            return told if self.robot.drives.tells_positions else {}
        return told | {"joint_velocities": seen.joint_velocities[self.driven_joints()]}

    @property
    def _lead(self) -> float:
        """The steps by which targets must run ahead of the clock."""
        return _LEAD + self.robot.drives.delay / self.settings.period

    def act(self, seen: Onboard, action: Expr) -> JointCommand:
        """Return the PD targets, and the wheels' speeds."""
        robot, settings, stepping = self.robot, self.settings, self._pacing.stepping_at(seen.memory)
        actions, asked = ca.SX.zeros(len(robot.joints)), self._pacing.asked(seen)
        if "trim" in seen.memory:
            asked += ca.vertcat(seen.memory["trim"], 0)
        actions[self.driven_joints()] = action
        reaches = settings.action_scale * constant(np.where(self._is_aside, _ASIDE_REACH, 1))
        clock = seen.memory["clock"] + self._lead * self._pacing.cadence(seen.memory)
        trotting = seen.memory["trotting"]
        if self._pacing.steps_when_shoved:  # or exploration alone would keep it stepping
            reaches *= _QUIET + (1 - _QUIET) * trotting
        targets = self.standing + reaches * self.radian * actions
        lifts = settings.foot_lift * trotting * ca.fmax(stepping.swing(clock), 0)
        if self.settings.perceptive:
            targets += Climbing(robot, settings, seen, clock).offsets(lifts)
        elif settings.foot_lift:
            targets += stepping.lift(lifts)
        if settings.stride:  # a whole leg is slower than a knee, so it gets a step more of lead
            targets += trotting * settings.stride * stepping.stride(clock + 1, asked)
        if settings.foot_placement:
            excess = self._pacing.odometry(seen)["speed"] - asked[:2]
            catch = stepping.catch(clock + 1, excess, seen.up)
            targets += trotting * settings.foot_placement * catch
        kp, kd = (settings.gain_scale * robot.joint_values(gain) for gain in ("kp", "kd"))
        if self._pacing.steps_when_shoved:
            is_ankle = np.array([joint.role == "ankle" for joint in robot.joints])
            kp = constant(kp) + constant((_BRACED - 1) * kp * is_ankle) * (1 - trotting)
        if robot.feet:
            return JointCommand(position=targets, kp=kp, kd=kd)
        if robot.balances:
            straighter = constant(robot.standing_joints) - self.standing
            targets += (1 - seen.memory["crouch"]) * straighter
        kp, kd = rolling.gains(robot, kp, kd, self._natural_speed)
        speeds = rolling.wheel_speeds(robot, asked, actions, self._natural_speed)
        return JointCommand(position=targets, velocity=speeds, kp=kp, kd=kd)

    def _new_command(self, random: Random, place: Callable[[], Expr]) -> Expr:
        is_used = random.chance([0.85, 0.6, 0.6])
        is_moving = random.chance(1 - self.settings.standing_share)
        command = random.around(self.settings.commands) * is_used * is_moving
        if not self.path:
            return command
        return ca.if_else(place()[1] > 0, path_command(command, self.settings, random), command)

    def reset(self, random: Random) -> Terms:
        """Start near the standing pose, at any heading."""
        robot = self.robot
        angles = random.around((math.pi, 0.05, 0.05))
        if self.path:
            angles[0] = path_heading(angles[0], random)
        quat = zyx_to_quat(angles)
        joints = constant(robot.standing_joints) + self.radian * random.around(
            0.08, len(robot.joints)
        )
        return {
            "qpos": [
                0,
                0,
                (1.02 if self._is_biped else 1.04) * robot.standing_height,
                quat,
                joints,
            ],
            "qvel": [random.around(0.2 * self._natural_speed, 2), np.zeros(robot.nv - 2)],
            "command": self._new_command(random, lambda: random.origin),
        } | ({"motion": np.zeros(3)} if self.settings.odometry else {})

    def advance(self, now: State, random: Random) -> Terms:
        """Change the command now and then."""
        is_due = random.chance(self.settings.period / self.settings.command_every)
        command = self._new_command(random, lambda: now.position)
        changes = {"command": ca.if_else(is_due, command, now.variables["command"])}
        return changes | ({"motion": self._motion(now)} if self.settings.odometry else {})

    def command(self, now: State) -> Expr:
        """Return the forward and leftward speeds and the yaw rate that are asked for."""
        return now.variables["command"]

    def _wanted(self, now: State) -> Expr:
        """Return the command that is paid for, which a runner has time to come up to."""
        return self._pacing.paced(self.command(now), now.memory)

    def _motion(self, now: State) -> Expr:
        """Return the forward and leftward speeds and the yaw rate that are paid for."""
        motion = ca.vertcat(now.velocity[:2], now.yaw_rate)
        if not self.settings.odometry:
            return motion
        mean, window = now.variables["motion"], _PAID_OVER * self.settings.gait_period
        return mean + (motion - mean) * min(self.settings.period / window, 1)

    def _errors(self, now: State) -> tuple[Expr, Expr]:
        """Return the errors of speed, m/s, and of yaw rate, rad/s."""
        error = self._motion(now) - self._wanted(now) - self._pacing.homing(now.memory)
        return ca.norm_2(error[:2]), ca.fabs(error[2])

    def _following(self, now: State) -> Terms:
        """Return how closely the command is followed, from 0 to 1."""
        speed_error, turn_error = self._errors(now)
        pace = self._natural_speed * (1 + 0.5 * self._pacing.hurry(now.memory))
        speed = _closeness(speed_error / (0.3 * pace))
        if not self.settings.odometry:
            return {"speed": speed, "turn": _closeness(turn_error / 0.4)}
        error = ca.vertcat(now.velocity[:2], now.yaw_rate) - self._wanted(now)
        pairs = {
            "speed": (speed, _closeness(ca.norm_2(error[:2]) / (0.4 * pace))),
            "turn": (_closeness(turn_error / 0.35), _closeness(ca.fabs(error[2]) / 0.6)),
        }
        return {name: mean + _AT_ONCE * (at_once - mean) for name, (mean, at_once) in pairs.items()}

    def rewards(self, now: State) -> Terms:
        """Return the reward terms, each independent of the robot's size."""
        robot, trotting = self.robot, now.memory["trotting"]
        pace = self._natural_speed * (1 + self._pacing.hurry(now.memory))
        swing = trotting * self._pacing.stepping_at(now.memory).swing(now.memory["clock"])
        lifts = now.foot_clearance / self.settings.swing_height
        forces, effort = now.foot_forces, now.effort[self.driven_joints()]
        sideways = ca.sum2(forces[:, :2] ** 2) - (2 * forces[:, 2]) ** 2
        offsets = (now.joint_positions - self.standing) / self.radian
        offsets *= constant(np.where(self._is_aside, math.sqrt(_ASIDE_COST), 1))
        height = 0.98 if self._is_biped and robot.feet else 0.95
        above, lean, highs = now.height, now.up[:2], lifts
        if self.scans:  # among steps, the trunk follows a smooth floor
            relief = Relief(robot, now.heights)
            above = now.position[2] - relief.trunk_floor
            lean -= ca.vertcat(relief.trunk_slope, 0) * now.up[2]
            highs = (now.foot_positions[:, 2] - relief.highest) / self.settings.swing_height
        terms = {
            **self._following(now),
            **stepping_terms(now, swing, trotting, lifts, pace),
            "tilt": ca.sumsqr(lean),
            "height": (above / robot.standing_height - height) ** 2,
            "bounce": (now.velocity[2] / pace) ** 2,
            "wobble": ca.sumsqr(now.spin[:2]),
            "pose": ca.sumsqr(offsets[self._posed_joints]),
            "jerk": ca.sumsqr(now.action - now.last_action),
            "effort": ca.sum1(effort) / effort.numel(),
            "saturation": ca.sum1(ca.fmax(effort - 0.5, 0)),
            "stumble": ca.sum1(sideways > (0.05 * robot.weight) ** 2),
            "stray": now.stray_contacts,
            "restless": (1 - trotting) * self._errors(now)[0] / pace,
            "alive": 1,
            "fall": sum(self.terminations(now).values()) > 0,
        }
        extra = placing_terms(now, swing, lifts, highs, pace)
        return terms | {name: term for name, term in extra.items() if name in self.settings.weights}

    def terminations(self, now: State) -> Terms:
        """End when the robot has tipped over or sunk."""
        tilt, height = (0.7, 0.7) if self._is_biped else (0.9, 0.5)
        return {"tilt": now.tilt > tilt, "height": now.height < height * self.robot.standing_height}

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
        } | ({"motion": self._motion(now) - self._wanted(now)} if self.settings.odometry else {})

    def measures(self, now: State) -> Terms:
        """Return the speed along the command, the speed asked for, and the errors."""
        asked, (speed_error, turn_error) = self._wanted(now)[:2], self._errors(now)
        size = ca.norm_2(asked)
        speed = ca.dot(now.velocity[:2], asked) / ca.fmax(size, 1e-6)
        is_following = speed_error < 0.15 * self._natural_speed + 0.25 * size
        progress = ca.dot(self._motion(now)[:2], asked)
        is_moving = ca.logic_or(progress > 0.25 * size**2, size < 0.15 * self._natural_speed)
        return {
            "speed": speed,
            "asked_speed": size,
            "speed_error": speed_error,
            "turn_error": turn_error,
            "success": is_moving if self.path else is_following,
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
