"""Tests that any controller can take, judged in MuJoCo."""

from robot_dynamics.evaluation.walking import Trial, judge_walk, walking_commands, walking_test

__all__ = ["Trial", "judge_walk", "walking_commands", "walking_test"]
