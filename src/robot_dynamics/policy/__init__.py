"""Trained policies: their file, running them with NumPy alone, and exporting them."""

from robot_dynamics.policy.controller import Policy, load_policy
from robot_dynamics.policy.definition import (
    POSTURE as POSTURE,
    TARGETS as TARGETS,
    Definition as Definition,
    Follows as Follows,
    Network as Network,
)
from robot_dynamics.policy.fingerprint import Fingerprint as Fingerprint
from robot_dynamics.policy.graph import Graph as Graph
from robot_dynamics.policy.recovery import Recovering

__all__ = ["Policy", "Recovering", "load_policy"]
