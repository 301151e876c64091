"""Trained policies: their file, running them with NumPy alone, and exporting them."""

from robot_dynamics.policy.controller import Policy, load_policy
from robot_dynamics.policy.definition import (
    TARGETS as TARGETS,
    Definition as Definition,
    Follows as Follows,
    Network as Network,
)
from robot_dynamics.policy.fingerprint import Fingerprint as Fingerprint

__all__ = ["Policy", "load_policy"]
