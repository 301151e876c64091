"""The walking test for a policy in training: it ends at the first command that is failed.

A policy that is trained on a path of boxes must also cross that.
"""

import warnings

from robot_dynamics._base.verdict import Verdict
from robot_dynamics.errors import InputWarning
from robot_dynamics.evaluation import walking
from robot_dynamics.evaluation.crossing import Crossing, Crossings, CrossingSettings
from robot_dynamics.policy import Policy
from robot_dynamics.robot import Robot


class Examiner:
    """Tests one policy after another, starting with the command that the last one failed."""

    def __init__(self, robot: Robot, path: str | None = None) -> None:
        self._path, self._tries = path, list[Crossing]()
        self._robot, self._commands = robot, walking.walking_commands(robot)
        self.passed: bool | None = None  # of the last policy
        self._failures: list[str] = []

    def passes(self, policy: Policy) -> bool:
        """Return whether a policy passes the walking test and crosses any path. Sets its target."""
        robot, commands = policy.robot or self._robot, self._commands
        for index, command in enumerate(commands):
            with warnings.catch_warnings(action="ignore", category=InputWarning):
                policy.target = command  # which may be faster than it was trained to go
            self._failures = walking.walking_trial(robot, policy, command, walking.SECONDS).failures
            if self._failures:
                commands.insert(0, commands.pop(index))
                break
        self.passed = not self._failures
        if self._path:
            kind, size = self._path.split(":")
            self._tries = Crossings(robot, policy).tries(kind, float(size), CrossingSettings(), 0)
        return self.is_satisfied

    @property
    def is_satisfied(self) -> bool:
        """Whether the last policy did all that was asked."""
        return bool(self.passed) and all(x.crossed for x in self._tries)

    @property
    def verdict(self) -> Verdict:
        """What the last policy did."""
        walk = self._walking_verdict()
        if not self._tries:
            return walk
        last, count = self._tries[-1], len(self._tries)
        did = f"crosses {self._path} in {count} of {count} tries"
        did = did if last.crossed else f"does not cross {self._path}, in try {count}"
        why = f"{walk.why} {last.verdict}".strip()
        return Verdict(self.is_satisfied, f"{walk.outcome} It {did}.", why)

    def _walking_verdict(self) -> Verdict:
        if self.passed:
            left_out = " ".join(walking.commands_left_out(self._robot))
            return Verdict(True, "It passes the walking test in MuJoCo.", left_out)
        label = walking.command_label(self._commands[0])
        outcome = f"It fails the walking test in MuJoCo at ({label})."
        return Verdict(False, outcome, self._failures[0])
