"""The goal task: step to one goal after another, by torques alone. And `stand`, with no goal.

`proximity` is measured from the goal's circle, since from its centre the two near bands could never
be earned. `progress` and `goal` together make going on pay more than waiting at the edge.

The plain rewards alone leave a robot standing, kneeling or skating, so others shape its way. With
less pay for `stable`, a clumsy robot learns to fall to end its penalties. Without `lean`, any
stable tilt is as good as level. Without `haste`, it bounds until it is exhausted.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import casadi as ca
import numpy as np

from robot_dynamics._base.settings import Settings, bounded, positive
from robot_dynamics._base.types import Expr
from robot_dynamics.dynamics import constant
from robot_dynamics.errors import ConfigError
from robot_dynamics.hardware import JointCommand
from robot_dynamics.learning.tasks.clutter import WORLD
from robot_dynamics.learning.tasks.legged import LeggedTask
from robot_dynamics.learning.tasks.random import Random
from robot_dynamics.learning.tasks.state import Onboard, State
from robot_dynamics.learning.tasks.task import TaskSettings, Terms
from robot_dynamics.orientation import quat_to_euler_wxyz
from robot_dynamics.physics import FALLING, MARGINAL

_RESTORING = 0.5  # times the robot's weight, per metre outside the world
_COLLISION = -3.0  # the term's weight, which only a task with obstacles has
_START = 0.5  # m
_LIMIT_MARGIN = 0.2  # rad


def _penalty_ramp(now: State) -> Expr:
    """Return a factor that rises from 0 to 1 over the second fifth of training.

    At full weight from the start, the penalties that it scales would teach the robot not to move at
    all.
    """
    return ca.fmin(ca.fmax(5 * now.progress - 1, 0), 1)


@dataclass(frozen=True, kw_only=True)
class Stamina(Settings):
    """Effort is the mean over joints of torque as a share of its limit. Rates are per step."""

    full: float = positive(100.0)
    resting_effort: float = bounded(0.1, 0, 0.9)  # up to which the robot rests
    recovery: float = bounded(0.1, 0)
    gentle: float = bounded(0.1, 0)  # the cost of the least effort beyond rest
    hard: float = bounded(0.5, 0)  # the cost of full effort

    def strength(self, stamina: Expr) -> Expr:
        """Return the share of torque left: all down to half stamina, and then falling to half."""
        return ca.fmin(0.5 + stamina / self.full, 1)

    def after(self, stamina: Expr, effort: Expr) -> Expr:
        """Return the stamina after a step. Below a tenth, effort costs double."""
        exertion = (effort - self.resting_effort) / (1 - self.resting_effort)
        cost = (self.gentle + (self.hard - self.gentle) * exertion) * (
            1 + (stamina < self.full / 10)
        )
        change = ca.if_else(exertion > 0, -cost, self.recovery)
        return ca.fmin(ca.fmax(stamina + change, 0), self.full)


@dataclass(frozen=True, kw_only=True)
class GoalSettings(TaskSettings):
    """For `goal` and `stand`.

    `GoalTask.defaults` scales these to a robot.
    """

    exploration: float = positive(0.4, 1)
    start_height: float = positive(_START)  # m
    goal_radius: float = positive(2.0)  # m, within which a goal is reached
    goal_distance: tuple[float, float] = positive((3.0, 6.0), WORLD / 2)  # m, of a new goal
    goal_speed: float = positive(0.7)  # m/s, beyond which the penalty "haste" outweighs the gain
    stamina: Stamina = Stamina()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.obstacles:
            object.__setattr__(self, "weights", {"collision": _COLLISION, **self.weights})
        if not self.goal_radius < self.goal_distance[0] <= self.goal_distance[1]:
            raise ConfigError(
                f"goal_distance is {list(self.goal_distance)}; give the nearest and then the "
                f"farthest, both beyond the goal_radius of {self.goal_radius} m."
            )


class StandTask(LeggedTask):
    """Land on the feet and stay there. Actions are torques, as shares of their limits."""

    name = "stand"
    settings: GoalSettings

    def defaults(self) -> GoalSettings:
        """Return the settings, with the start and the torque penalty scaled to the robot."""
        robot = self.robot
        height, moment = robot.standing_height, robot.weight * robot.leg_length
        return GoalSettings(
            start_height=float(np.clip(_START, height, 1.35 * height)),
            weights={
                "contact": 0.1,
                "tilt": -5.0,
                "energy": -0.01 * min(10 / moment, 1),
                "exhaustion": -1.0,
                "bounds": -0.1,
                "stable": 2.0,
                "stray": -1.0,
                "height": -5.0,
                "limits": -2.0,
                "lean": -10.0,
                **self._shaping(),
            },
        )

    def _shaping(self) -> dict[str, float]:
        """Return the weights of the terms that differ between the two tasks."""
        return {"slip": -1.0, "jerk": -0.05, "moving": -1.0}

    def ppo_defaults(self) -> Mapping[str, Any]:
        """Return decaying exploration, and smaller updates than PD targets need."""
        return {"final_deviations": (0.1, 0.2), "learning_rate": 3e-3, "max_kl": 0.03}

    def memory(self) -> Mapping[str, Any]:
        """Return the stamina, which the policy keeps count of wherever it runs."""
        return {"stamina": self.settings.stamina.full}

    def remember(self, seen: Onboard, action: Expr) -> Terms:
        """Spend or regain stamina."""
        effort = ca.norm_1(action) / action.numel()
        return {"stamina": self.settings.stamina.after(seen.memory["stamina"], effort)}

    def observe(self, seen: Onboard) -> Terms:
        """Return what the robot sees from where it is: 38 numbers for 12 joints, and ranges."""
        scatter = self.settings.obstacles
        return {
            "joint_positions": seen.joint_positions,
            "joint_velocities": seen.joint_velocities,
            "foot_contact": seen.foot_contact,
            "orientation": quat_to_euler_wxyz(seen.orientation),
            "own_position": np.zeros(3),
            "goal": seen.command if self.follows == "goal" else np.zeros(3),
            "stamina": seen.memory["stamina"] / self.settings.stamina.full,
            **({"ranges": seen.ranges / scatter.reach} if scatter else {}),
        }

    def act(self, seen: Onboard, action: Expr) -> JointCommand:
        """Return the torques, which are less when the robot is tired."""
        strength = self.settings.stamina.strength(seen.memory["stamina"])
        return JointCommand(torque=strength * self.torque_limits * action)

    def reset(self, random: Random) -> Terms:
        """Start upright and still, in the air over the origin."""
        return {"qpos": np.r_[0, 0, self.settings.start_height, self.robot.standing_qpos[3:]]}

    def _beyond(self, now: State) -> Expr:
        """Return (3,) how far the base is outside the world, m."""
        inside = ca.fmin(ca.fmax(now.position, constant([-WORLD, -WORLD, 0])), WORLD)
        return now.position - inside

    def force(self, now: State) -> Expr:
        """Return the gentle pull back into the world."""
        return -_RESTORING * self.robot.weight * ca.fmin(ca.fmax(self._beyond(now), -2), 2)

    def rewards(self, now: State) -> Terms:
        """Return the reward terms. Those from `stable` on are only reward shaping."""
        lower, upper = (
            np.clip(self.robot.joint_values(end), -1e9, 1e9) for end in ("lower", "upper")
        )
        room = ca.fmin(now.joint_positions - constant(lower), constant(upper) - now.joint_positions)
        terms = {
            "contact": ca.sum1(now.loaded),
            "tilt": now.tilt > FALLING,
            "energy": ca.norm_1(now.torques),
            "exhaustion": now.memory["stamina"] <= 0,
            "bounds": ca.norm_1(self._beyond(now)),
            "stable": now.tilt < MARGINAL,
            "stray": now.stray_contacts > 0,
            "height": ca.fmax(0.95 - now.height / self.robot.standing_height, 0),
            "limits": ca.sum1(ca.fmax(_LIMIT_MARGIN - room / self.radian, 0)),
            "slip": _penalty_ramp(now) * ca.sum1(now.slip),
            "jerk": _penalty_ramp(now) * ca.sumsqr(now.action - now.last_action),
            "lean": _penalty_ramp(now) * ca.sumsqr(now.up[:2]),
        }
        if self.settings.obstacles:
            terms["collision"] = now.collisions > 0
        if self.follows == "goal":
            return terms
        return terms | {"moving": ca.norm_2(now.velocity[:2]) + 0.2 * ca.norm_2(now.spin)}

    def terminations(self, now: State) -> Terms:
        """End when the tilt is that of a fall."""
        return {"tilt": now.tilt > FALLING}

    def falls(self, now: State) -> Terms:
        """Count sinking as a fall too, though it does not end an episode."""
        return self.terminations(now) | {"sunk": now.height < 0.5 * self.robot.standing_height}

    def privileged(self, now: State) -> Terms:
        """Return the true motion."""
        motion = {"velocity": now.velocity, "spin": now.spin, "height": now.height}
        return motion | {"loaded": now.loaded, "action": now.action}

    def measures(self, now: State) -> Terms:
        """Return the speed, the shares of time in two classes of tilt, and the feet's slip."""
        is_stable = now.tilt < MARGINAL
        return {
            "speed": ca.norm_2(now.velocity[:2]),
            "stable": is_stable,
            "marginal": (now.tilt <= FALLING) - is_stable,
            "slip": ca.sum1(now.slip) / ca.fmax(ca.sum1(now.loaded), 1),
        }


class GoalTask(StandTask):
    """As `StandTask`, with a goal on the ground. When one is reached, another appears."""

    name, follows = "goal", "goal"

    def _shaping(self) -> dict[str, float]:
        aims = {"proximity": 1.0, "progress": 100.0, "goal": 100.0, "haste": -3.0}
        return aims | {"slip": -1.5, "jerk": -0.1, "bounce": -1.0, "wobble": -0.03}

    def ppo_defaults(self) -> Mapping[str, Any]:
        """Return exploration that lasts until the robot steps, and a higher discount."""
        return {
            **super().ppo_defaults(),
            "deviations": (0.8, 1.5),
            "entropy": 0.005,
            "worlds": 512,
            "discount": 0.98,
            "gae_lambda": 0.9,
            # With a goal dead ahead, a symmetric policy could not choose a foot to start with.
            "symmetry": False,
        }

    def _new_goal(self, origin: Expr, random: Random) -> Terms:
        angle, distance = random.around(math.pi), random.uniform(*self.settings.goal_distance)
        step = distance * ca.vertcat(ca.cos(angle), ca.sin(angle))
        step = ca.if_else(ca.fabs(origin + step) > WORLD, -step, step)
        goal = random.clear(origin + step)
        if self.settings.obstacles:
            distance = ca.norm_2(goal - origin)
        return {"goal": goal, "distance": distance}

    def _distance(self, now: State) -> Expr:
        return ca.norm_2(now.variables["goal"] - now.position[:2])

    def reset(self, random: Random) -> Terms:
        """Start as in `StandTask`, with a goal in any direction."""
        return super().reset(random) | self._new_goal(random.origin, random)

    def advance(self, now: State, random: Random) -> Terms:
        """Store the distance, and replace a goal that has been reached."""
        kept = {"goal": now.variables["goal"], "distance": self._distance(now)}
        is_reached = kept["distance"] < self.settings.goal_radius
        new = self._new_goal(now.position[:2], random)
        return {name: ca.if_else(is_reached, new[name], kept[name]) for name in kept}

    def command(self, now: State) -> Expr:
        """Return the vector to the goal, which is at the standing height, in the heading's axes."""
        height = self.robot.standing_height - now.height
        return now.in_heading(ca.vertcat(now.variables["goal"] - now.position[:2], height))

    def rewards(self, now: State) -> Terms:
        """Return the goal's terms, and those of `StandTask`."""
        distance = self._distance(now)
        gap = distance - self.settings.goal_radius  # from its centre, no tier could be reached
        return {
            "proximity": ca.if_else(gap < 0.1, 0.8, ca.if_else(gap < 0.5, 0.4, -0.1 * gap)),
            "progress": now.variables["distance"] - distance,
            "goal": gap < 0,
            **super().rewards(now),
            "haste": ca.fmax(ca.norm_2(now.velocity[:2]) - self.settings.goal_speed, 0),
            "bounce": _penalty_ramp(now) * now.velocity[2] ** 2,
            "wobble": _penalty_ramp(now) * ca.sumsqr(now.spin),
        }

    def privileged(self, now: State) -> Terms:
        """Return the true motion, and how soon the goal will come."""
        distance, way = self._distance(now), self.command(now)[:2]
        nearness = ca.exp(2 * (self.settings.goal_radius - distance))
        approach = ca.dot(way, now.velocity[:2]) / ca.fmax(distance, 1e-3)
        return super().privileged(now) | {"goal": [distance, ca.fmin(nearness, 1), approach]}

    def measures(self, now: State) -> Terms:
        """Return the speed towards the goal, and goals per episode, beside `StandTask`'s."""
        distance, settings = self._distance(now), self.settings
        return super().measures(now) | {
            "speed": (now.variables["distance"] - distance) / settings.period,
            "goals": (distance < settings.goal_radius) * settings.episode_steps,
        }

    def advice(self, means: Mapping[str, float]) -> list[str]:
        """Return advice if the policy goes nowhere, or skates."""
        notes = []
        if means.get("speed", math.inf) < 0.05:
            notes.append(
                f"The policy only stands still: it nears its goals at {means['speed']:z.2f} m/s. "
                "Train for longer; or raise task.weights.progress and task.exploration."
            )
        if means.get("slip", 0) > 0.25:
            notes.append(
                f"The robot skates: loaded feet slide at {means['slip']:.2f} m/s. Train for "
                "longer, or make task.weights.slip more negative."
            )
        return notes
