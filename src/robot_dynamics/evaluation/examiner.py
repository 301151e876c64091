"""The walking test for a policy in training: it ends at the first command that is failed.

A policy that is trained on a path of boxes must also cross that, and a runner must run. One that
gets up takes the get-up test in its place.
"""

import warnings

from robot_dynamics._base.verdict import Verdict
from robot_dynamics.errors import InputWarning
from robot_dynamics.evaluation import walking
from robot_dynamics.evaluation.crossing import Crossing, Crossings, CrossingSettings
from robot_dynamics.evaluation.getting_up import Rise, getting_up, seconds_allowed
from robot_dynamics.hardware import Velocity
from robot_dynamics.policy import Policy
from robot_dynamics.robot import Robot
from robot_dynamics.runs import MujocoPlant, run, timestep_for, verdict_of

_FALLS, _RISING = 20, 0.8  # and the share of them from which it must get up
_RUNNING = 0.9  # of the top speed


class Examiner:
    """Tests one policy after another, starting with the command that the last one failed."""

    def __init__(self, robot: Robot, path: str | None = None) -> None:
        self._path, self._tries = path, list[Crossing]()
        self._robot, self._commands = robot, walking.walking_commands(robot)
        self.passed: bool | None = None  # of the last policy
        self._failures, self._rises = list[str](), list[Rise]()
        self._running: Verdict | None = None

    def passes(self, policy: Policy) -> bool:
        """Return whether a policy passes the walking test and crosses any path. Sets its target."""
        robot, commands = policy.robot or self._robot, self._commands
        if policy.definition.follows != "velocity":
            self._rises = [getting_up(robot, policy, seed) for seed in range(_FALLS)]
            self.passed = sum(x.passed for x in self._rises) >= _RISING * _FALLS
            return self.passed
        for index, command in enumerate(commands):
            with warnings.catch_warnings(action="ignore", category=InputWarning):
                policy.target = command  # which may be faster than it was trained to go
            self._failures = walking.walking_trial(robot, policy, command, walking.SECONDS).failures
            if self._failures:
                commands.insert(0, commands.pop(index))
                break
        self.passed = not self._failures
        if top := policy.definition.training.get("task_settings", {}).get("top_speed"):
            policy.target = Velocity(round(_RUNNING * top, 1))
            plant = MujocoPlant(robot, timestep=timestep_for(policy.period), self_collision=True)
            self._running = verdict_of(run(policy, plant, seconds=walking.SECONDS))
        if self._path:
            kind, size = self._path.split(":")
            self._tries = Crossings(robot, policy).tries(kind, float(size), CrossingSettings(), 0)
        return self.is_satisfied

    @property
    def is_satisfied(self) -> bool:
        """Whether the last policy did all that was asked."""
        ran = self._running.is_done if self._running else True
        return bool(self.passed) and ran and all(x.crossed for x in self._tries)

    @property
    def verdict(self) -> Verdict:
        """What the last policy did."""
        if self._rises:
            return self._rising_verdict()
        walk = self._walking_verdict()
        if ran := self._running:
            why = f"{walk.why} {ran.why}".strip()
            walk = Verdict(
                walk.is_done and ran.is_done, f"{walk.outcome} Running, {ran.outcome}", why
            )
        if not self._tries:
            return walk
        last, count = self._tries[-1], len(self._tries)
        did = f"crosses {self._path} in {count} of {count} tries"
        did = did if last.crossed else f"does not cross {self._path}, in try {count}"
        why = f"{walk.why} {last.verdict}".strip()
        return Verdict(self.is_satisfied, f"{walk.outcome} It {did}.", why)

    def _rising_verdict(self) -> Verdict:
        count, allowed = sum(x.passed for x in self._rises), seconds_allowed(self._robot)
        outcome = (
            f"In MuJoCo it gets up from {count} of {len(self._rises)} falls within {allowed:g} s."
        )
        hasty = sum(x.speed > 1 for x in self._rises)
        why = f"In {hasty} of them a joint went faster than its limit." * bool(hasty)
        return Verdict(bool(self.passed), outcome, why)

    def _walking_verdict(self) -> Verdict:
        if self.passed:
            left_out = " ".join(walking.commands_left_out(self._robot))
            return Verdict(True, "It passes the walking test in MuJoCo.", left_out)
        label = walking.command_label(self._commands[0])
        outcome = f"It fails the walking test in MuJoCo at ({label})."
        return Verdict(False, outcome, self._failures[0])
