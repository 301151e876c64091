"""Rigid-body dynamics of a floating tree, in MuJoCo's coordinates."""

from robot_dynamics.dynamics.compiled import Dynamics

__all__ = ["Dynamics"]
