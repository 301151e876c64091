"""Rigid-body dynamics of a floating tree, in MuJoCo's coordinates."""

from robot_dynamics.dynamics.compiled import Dynamics
from robot_dynamics.dynamics.floating import FloatingTree as FloatingTree
from robot_dynamics.dynamics.friction import dry_friction as dry_friction
from robot_dynamics.dynamics.spatial import (
    Factor as Factor,
    SpatialInertia as SpatialInertia,
    constant as constant,
    cross_motion as cross_motion,
    force_at as force_at,
    inverse as inverse,
    inverse_3x3 as inverse_3x3,
    point_velocity as point_velocity,
    solve_positive_definite as solve_positive_definite,
)
from robot_dynamics.dynamics.tree import Tree as Tree

__all__ = ["Dynamics"]
