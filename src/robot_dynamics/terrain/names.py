"""Kinds of ground by name, as `--terrain` takes them."""

import re

from robot_dynamics._base.files import DECIMAL
from robot_dynamics.errors import ConfigError
from robot_dynamics.terrain.ground import Terrain


def parse_terrain(text: str, seed: int = 0) -> Terrain | None:
    """Return the ground that "slope:DEG", "rough:M" or "stairs:M" means, or None for "flat".

    A slope and the stairs begin 1 m ahead of the origin.
    """
    if text == "flat":
        return None
    if not (match := re.fullmatch(rf"(slope|rough|stairs): ?({DECIMAL.pattern})", text)):
        raise ConfigError(f"The terrain is {text!r}; use flat, slope:DEG, rough:M or stairs:M.")
    kind, size = match[1], float(match[2])
    if kind == "rough":
        return Terrain.rough(size, seed)
    return Terrain.slope(size, start=1.0) if kind == "slope" else Terrain.stairs(size)
