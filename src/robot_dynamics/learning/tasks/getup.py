"""The get-up task: from any fall to a quiet stand."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import casadi as ca
import numpy as np

from robot_dynamics._base.settings import bounded, positive
from robot_dynamics._base.types import Array, Expr
from robot_dynamics.dynamics import constant
from robot_dynamics.errors import ModelError
from robot_dynamics.hardware import JointCommand
from robot_dynamics.learning.tasks.legged import LeggedTask
from robot_dynamics.learning.tasks.random import Random
from robot_dynamics.learning.tasks.state import Onboard, State
from robot_dynamics.learning.tasks.task import TaskSettings, Terms
from robot_dynamics.learning.tasks.variation import Variation
from robot_dynamics.physics import SETTLING, PhysicsSettings, Simulator, crouching, dropped
from robot_dynamics.robot import Robot

_BANK = 768  # fallen states
_TOPPLING = 0.4  # s between looks at one that topples
_HASTY = 0.6  # of a joint's speed limit
_STOOP = 1 - math.cos(0.2)  # at this tilt, in rad, standing has lost a third of its pay
_UP_TILT, _UP_HEIGHT = 0.4, 0.8  # rad; of the standing height
_WEIGHTS = {"upright": 1.0, "height": 2.0, "pose": 2.0, "quiet": 1.0, "feet": 0.5}
_WEIGHTS |= {"haste": -3.0, "jerk": -0.3, "effort": -0.5, "limits": -0.5}
# A biped that is paid to be upright only sits up. It must get its hips up, and over its feet.
_BALANCING = {"upright": 0.25, "rising": 2.0, "poised": 1.0, "feet": 0.0, "quiet": 2.0}
_BALANCING |= {"haste": -4.0, "effort": -0.2, "limits": -0.1}


@dataclass(frozen=True, kw_only=True)
class GetUpSettings(TaskSettings):
    """For `getup`.

    `GetUpTask.defaults` scales these to a robot.
    """

    action_scale: float = positive(0.5, 10)  # rad from a joint's present angle, at an action of 1
    gain_scale: float = positive(1.0, 10)  # on the robot's kp and kd
    standing_share: float = bounded(0.1, 0, 1)  # of the episodes, which start on their feet
    halfway_share: float = bounded(0.0, 0, 1)  # of the others, which start part of the way up
    lift: float = bounded(0.0, 0, 1)  # of the weight, that helps at first and is then withdrawn
    lift_until: float = positive(0.5, 1)  # of the training


def fallen_states(robot: Robot, physics: PhysicsSettings) -> Array:
    """Return `qpos` (n, nq) of robots that fell limply, in their standing pose or in any other."""
    random, sim = np.random.default_rng(0), Simulator(robot, _BANK, settings=physics)
    sim.qpos = np.vstack([dropped(robot, random, _BANK // 3, x) for x in (0, 0.5, 0.9)])
    sim.step(JointCommand(kd=robot.joint_values("kd")), round(SETTLING / sim.dt))
    return np.c_[np.zeros((_BANK, 2)), sim.qpos[:, 2:]].round(4)


def halfway_states(robot: Robot, physics: PhysicsSettings) -> Array:
    """Return `qpos` (n, nq) of robots that crouch, and of the same as they topple over."""
    sim = Simulator(robot, _BANK // 3, settings=physics)
    sim.qpos = start = crouching(robot, np.random.default_rng(0), _BANK // 3)
    states, holding = [start, start], replace(JointCommand.standing(robot), position=start[:, 7:])
    for _ in range(3):
        sim.step(holding, round(_TOPPLING / sim.dt))
        states.append(sim.qpos.copy())
    return np.pad(np.vstack(states)[:, 2:], ((0, 0), (2, 0))).round(4)


class GetUpTask(LeggedTask):
    """Episodes start from a bank of falls, and never end early. Actions move the present pose."""

    name, is_symmetric = "getup", True
    settings: GetUpSettings

    def check_body(self, robot: Robot) -> None:
        """Take any robot with two legs or more."""
        if len(robot.legs) < 2:
            raise ModelError(
                f"The {self.name} task is for robots with legs, not {robot.name}. "
                f"{robot.describe_legs()}"
            )

    def defaults(self) -> GetUpSettings:
        """Return the settings. A body that must balance gets longer, and a lift at first."""
        balances, period = (
            not self.robot.is_statically_stable,
            max(0.02, 1 / self.robot.drives.rate),
        )
        return GetUpSettings(
            period=period,
            episode_steps=round((5 if balances else 3) / period),
            exploration=0.5,
            cutoff_tilt=math.pi,
            weights=_WEIGHTS | (_BALANCING if balances else {"rising": 0.0, "poised": 0.0}),
            standing_share=0.05 if balances else 0.1,
            halfway_share=0.5 * balances,
            variation=Variation.realistic().updated({"push": 0.1, "payload": (-0.05, 0.1)}),
            physics=PhysicsSettings(self_collision=True),
            gain_scale=1.5 if balances else 1.0,
            lift=0.7 * balances,
        )

    def ppo_defaults(self) -> Mapping[str, Any]:
        """Return a long view, since the reward comes at the end of a manoeuvre."""
        width = 96 if self.robot.is_statically_stable else 128
        pace = {"learning_rate": 2e-3, "max_kl": 0.03, "discount": 0.98, "gae_lambda": 0.9}
        sizes = {"worlds": 512, "width": width, "critic_width": width, "horizon": 24}
        return pace | sizes | {"deviations": (0.6, 1.5), "final_deviations": (0.15, 0.5)}

    def memory(self) -> Mapping[str, Any]:
        """Return the last action, and the targets of servos that tell no angles."""
        memory = {"action": np.zeros(len(self.robot.joints))}
        return memory | ({} if self.robot.drives.tells_positions else {"targets": self.standing})

    def _pose(self, seen: Onboard) -> Expr:
        return seen.memory.get("targets", seen.joint_positions)

    def observe(self, seen: Onboard) -> Terms:
        """Return what the IMU and the encoders say, and the last action."""
        speeds = {} if self.robot.drives.servo else {"joint_velocities": seen.joint_velocities}
        return {
            "gyro": seen.gyro,
            "up": seen.up,
            "joint_offsets": self._pose(seen) - self.standing,
            **speeds,
            "last_action": seen.memory["action"],
        }

    def act(self, seen: Onboard, action: Expr) -> JointCommand:
        """Return targets near the present angles, and within the joints' limits."""
        robot, settings = self.robot, self.settings
        reach = settings.action_scale * self.radian
        if not robot.drives.tells_positions:  # no faster than the servo can follow
            reach = constant(0.7 * robot.joint_values("speed_limit") * settings.period)
        lower, upper = (constant(robot.joint_values(x).clip(-1e3, 1e3)) for x in ("lower", "upper"))
        targets = ca.fmin(ca.fmax(self._pose(seen) + reach * action, lower), upper)
        kp, kd = (settings.gain_scale * robot.joint_values(gain) for gain in ("kp", "kd"))
        return JointCommand(position=targets, kp=kp, kd=kd)

    def remember(self, seen: Onboard, action: Expr) -> Terms:
        """Store this action."""
        kept = {"targets": self.act(seen, action).position} if "targets" in seen.memory else {}
        return kept | {"action": action}

    def reset(self, random: Random) -> Terms:
        """Start from a fall, or now and then standing."""
        fallen = random.row_of(fallen_states(self.robot, self.settings.physics))
        if share := self.settings.halfway_share:
            halfway = random.row_of(halfway_states(self.robot, self.settings.physics))
            fallen = ca.if_else(random.chance(share), halfway, fallen)
        is_standing = random.chance(self.settings.standing_share)
        return {"qpos": ca.if_else(is_standing, constant(self.robot.standing_qpos), fallen)}

    def force(self, now: State) -> Expr:
        """Return a lift for a trunk that is upright, which fades as training goes on."""
        share = self.settings.lift * ca.fmax(1 - now.progress / self.settings.lift_until, 0)
        return ca.vertcat(0, 0, share * self.robot.weight * _ramp(now.up[2], -0.6, 0.4))

    def rewards(self, now: State) -> Terms:
        """Pay for being upright, then high, and then for standing still in the standing pose."""
        robot, joints = self.robot, len(self.robot.joints)
        height, upright = now.height / robot.standing_height, _ramp(now.up[2], 0, 0.9)
        is_up = _ramp(now.up[2], 0.7, 0.95) * _ramp(height, 0.6, 0.9)
        is_up *= 0.5 + 0.5 * ca.exp((now.up[2] - 1) / _STOOP)  # or a biped stays bent forward
        is_posed = constant([joint.role != "wheel" for joint in robot.joints])
        offsets = is_posed * (now.joint_positions - self.standing) / self.radian
        speeds = ca.fabs(now.joint_velocities) * constant(1 / robot.joint_values("speed_limit"))
        lower, upper = (constant(robot.joint_values(x).clip(-1e3, 1e3)) for x in ("lower", "upper"))
        room = ca.fmin(now.joint_positions - lower, upper - now.joint_positions)
        motion = ca.sumsqr(now.joint_velocities) / joints + ca.sumsqr(now.spin)
        under = ca.sum1(now.foot_positions[:, :2]).T / len(robot.legs) - now.position[:2]
        apart = ca.sqrt(ca.sumsqr(under) + 1e-6) / robot.standing_height
        planted = (1 - _ramp(now.foot_clearance / robot.leg_length, 0, 0.15)) * (1 - now.sole_tilts)
        return {
            "upright": (1 + now.up[2]) / 2 + ca.exp(-4 * (1 - now.up[2])),
            "height": upright * ca.fmin(height / 0.95, 1),
            "pose": is_up * ca.exp(-3 * ca.norm_2(offsets) / math.sqrt(joints)),
            "quiet": is_up / (1 + motion + 10 * ca.sumsqr(now.qvel[:3])),
            "feet": upright * ca.sum1(now.loaded * (1 - now.sole_tilts)) / len(robot.legs),
            "rising": ca.fmin(height / 0.95, 1),
            "poised": ca.exp(-4 * apart) * ca.sum1(planted) / len(robot.legs),
            "haste": ca.sum1(ca.fmin(ca.fmax(speeds - _HASTY, 0), 1)),
            "jerk": ca.sumsqr(now.action - now.last_action) / joints,
            "effort": ca.sum1(now.effort) / joints,
            "limits": ca.sum1(1 - _ramp(room, 0, 0.05)) / joints,
        }

    def falls(self, now: State) -> Terms:
        """Return what counts as down. It ends no episode."""
        return {
            "tilt": now.tilt > _UP_TILT,
            "height": now.height < _UP_HEIGHT * self.robot.standing_height,
        }

    def privileged(self, now: State) -> Terms:
        """Return the true height and motion, the feet's contacts, and the lift."""
        lift = {"lift": self.force(now)[2] / self.robot.weight} if self.settings.lift else {}
        motion = ca.vertcat(now.qvel[2], ca.norm_2(now.qvel[:2]))
        feet = {"loaded": now.loaded, "clearance": now.foot_clearance}
        return {"height": now.height, "motion": motion} | feet | lift

    def measures(self, now: State) -> Terms:
        """Return the share of the time in which it is up."""
        return {"up": sum(self.falls(now).values()) == 0, "height": now.height}

    def advice(self, means: Mapping[str, float]) -> list[str]:
        """Return advice if the robot mostly stays down."""
        if means.get("up", 1) > self.settings.standing_share + 0.25:
            return []
        return [
            f"The robot is up for only {means['up']:.0%} of the time. Train for longer, or raise "
            "task.lift. Check with `robodyn inspect` that its trunk and limbs have shapes."
        ]


def _ramp(value: Expr, low: float, high: float) -> Expr:
    return ca.fmin(ca.fmax((value - low) * (1 / (high - low)), 0), 1)
