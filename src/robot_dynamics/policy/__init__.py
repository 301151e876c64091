"""Trained policies: their file, running them with NumPy alone, and exporting them."""

from robot_dynamics.policy.controller import Policy, load_policy

__all__ = ["Policy", "load_policy"]
