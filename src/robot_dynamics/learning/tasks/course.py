"""Rough ground to learn on, and the curriculum that moves each robot across it.

Along x come stairs, bumps and a ramp. Along y they all grow, from nothing to their full size.
"""

import math
from dataclasses import dataclass

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Expr
from robot_dynamics.errors import ConfigError
from robot_dynamics.learning.tasks.random import Random
from robot_dynamics.terrain import TREAD, Terrain, can_grow, parse_terrain

_LENGTH = 24.0  # m along x: six sections of 4 m, each a flight of stairs, bumps or a ramp
_GROWTH, _WIDTH = 16.0, 24.0  # m along y: over which the ground grows, and in all
_BUMP_RATIO = 0.625  # the bumps' peak-to-peak height, divided by a step's height
_MARGIN = 1.25  # the hardest ground's size, divided by the size that was asked for
_LEVEL_STEP = 0.08


@dataclass(frozen=True, eq=False)
class Course:
    """The ground, and `rise`: the height of the steps that a policy is meant to master, m."""

    terrain: Terrain
    rise: float

    @staticmethod
    def named(text: str) -> "Course | None":
        """Return a course as hard as the named terrain, or None for "flat"."""
        if not (asked := parse_terrain(text)):
            return None
        if not can_grow(asked):
            raise ConfigError(f"Training cannot use {text}. Use slope:DEG, rough:M or stairs:M.")
        kind, size = asked.name.split(":")
        scale = {"stairs": 1.0, "rough": 1 / _BUMP_RATIO}.get(kind)
        rise = abs(float(size) * scale if scale else TREAD * math.tan(math.radians(float(size))))
        return Course(_ground(_MARGIN * rise, text), rise)

    def place(self, level: Expr, random: Random) -> Expr:
        """Return (x, y) at which a robot starts, given its level from 0 to 1."""
        # Some robots go back to easier ground, so that none of it is forgotten.
        share = ca.if_else(random.chance(0.25), random.uniform(-0.2, 1), 1)
        y = level * share * _GROWTH + random.uniform(0, 2) * level
        return ca.vertcat(random.uniform(2, _LENGTH - 2), y)

    def next_level(self, level: Expr, success: Expr, has_fallen: Expr) -> Expr:
        """Return the level after an episode, given its mean success."""
        change = ca.if_else(has_fallen, -1, (success > 0.6) - (success < 0.4))
        return ca.fmin(ca.fmax(level + _LEVEL_STEP * change, 0), 1)


def _ground(rise: float, name: str) -> Terrain:
    stairs = Terrain.stairs(rise, start=0.5)
    dx, dy = stairs.spacing[0], 0.1
    x, y = np.meshgrid(np.arange(0, _LENGTH, dx), np.arange(0, _WIDTH, dy), indexing="ij")
    section = (x + dx / 2) // 4
    along = x - 4 * section
    bumps = Terrain.rough(min(_BUMP_RATIO * rise, 1), size=_WIDTH).height(x - 12, y - 12)
    ramp = np.maximum(1.5 - np.abs(along - 2), 0) * rise / TREAD
    heights = np.select(
        [np.isin(section, (1, 4)), section == 3], [bumps, ramp], stairs.height(along, 0)
    )
    return Terrain(heights * np.minimum(y / _GROWTH, 1), (dx, dy), name=name)
