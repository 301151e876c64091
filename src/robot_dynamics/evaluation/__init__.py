"""Tests that any controller can take, judged in MuJoCo."""

from robot_dynamics.evaluation.robustness import Outcome, RobustnessSettings, robustness_test
from robot_dynamics.evaluation.scorecard import Scorecard
from robot_dynamics.evaluation.walking import Trial, judge_walk, walking_commands, walking_test

__all__ = [
    "Outcome",
    "RobustnessSettings",
    "Scorecard",
    "Trial",
    "judge_walk",
    "robustness_test",
    "walking_commands",
    "walking_test",
]
