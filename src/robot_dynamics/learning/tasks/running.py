"""The running task: the velocity task, with a stride that quickens and takes flight with speed."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import casadi as ca

from robot_dynamics._base.types import Expr
from robot_dynamics.errors import ModelError
from robot_dynamics.learning.tasks.random import Random
from robot_dynamics.learning.tasks.state import State
from robot_dynamics.learning.tasks.task import Terms
from robot_dynamics.learning.tasks.velocity import VelocityTask
from robot_dynamics.learning.tasks.velocity_settings import VelocitySettings, is_trotter
from robot_dynamics.robot import Robot

_FROUDE = {2: 0.9, 4: 1.62}  # by the number of feet: the top speed over √(g L)
_FASTEST_JOINT = 0.55  # of a leg's length times its slowest pitching joint's speed limit
_RUNNING = 0.55  # the share of commands that are faster than a walk
_WIDENING = 0.4  # of the training, over which commands grow to the top speed


class RunTask(VelocityTask):
    """It still walks at low speeds. The top speed that is asked for grows as training goes on."""

    name = "run"

    def check_body(self, robot: Robot) -> None:
        """Take any robot with two feet or more."""
        if len(robot.feet) < 2:
            raise ModelError(
                f"The {self.name} task is for robots on feet, not {robot.name}. "
                f"{robot.describe_legs()}"
            )

    def defaults(self) -> VelocitySettings:
        """Return the velocity task's, with a top speed that suits the legs and their motors."""
        robot, settings = self.robot, super().defaults()
        joints = [robot.joints[i] for i in robot.legs[0].joints]
        slowest = min((x.speed_limit for x in joints if x.is_pitching), default=math.inf)
        top = _FROUDE.get(len(robot.feet), 1.0) * math.sqrt(robot.gravity * robot.leg_length)
        top = max(min(top, _FASTEST_JOINT * slowest * robot.leg_length), 1.2 * settings.commands[0])
        weights = {**settings.weights, "bounce": -0.2, "flight": 1.0}
        if is_trotter(robot):
            weights |= {"speed": 3.0, "turn": 1.2, "saturation": -0.7, "pose": -0.05, "slip": -4.0}
            # On grippy ground it learns a stride that slides, and loses speed, on any other.
            variation = settings.variation.updated({"friction": (0.4, 1.1)})
            settings = replace(settings, variation=variation)
        gait: dict[str, Any] = {
            "cadence": 1.35 if len(robot.feet) > 2 else 1.0,
            "running_duty": 0.36,
        }
        return replace(settings, top_speed=round(top, 1), stride=1.0, weights=weights, **gait)

    def ppo_defaults(self) -> Mapping[str, Any]:
        """Return larger networks and a longer view than a walk needs."""
        pace = {"learning_rate": 2e-3, "max_kl": 0.03, "discount": 0.975, "gae_lambda": 0.9}
        return pace | {"worlds": 512, "width": 96, "critic_width": 96}

    def _new_command(self, random: Random, place: Callable[[], Expr]) -> Expr:
        walk, most = super()._new_command(random, place), self.settings.commands
        share = ca.sqrt(random.uniform())  # the fastest are the hardest, and get more practice
        speed = most[0] + share * ((self.settings.top_speed or most[0]) - most[0])
        return ca.if_else(random.chance(_RUNNING), ca.vertcat(speed, 0.4 * walk[1:]), walk)

    def command(self, now: State) -> Expr:
        """Return the command, which is no faster than training has come to."""
        asked, walking = super().command(now), self.settings.commands[0]
        share = ca.fmin(0.2 + now.progress / _WIDENING, 1)
        speed = ca.fmin(asked[0], walking) + share * ca.fmax(asked[0] - walking, 0)
        return ca.vertcat(speed, asked[1:])

    def rewards(self, now: State) -> Terms:
        """Return the velocity task's terms, and pay for being in the air when every leg swings."""
        swing = self._pacing.stepping_at(now.memory).swing(now.memory["clock"])
        is_flying = (ca.mmin(swing) > 0) * (ca.sum1(now.loaded) == 0)
        return super().rewards(now) | {"flight": is_flying * now.memory["trotting"]}
