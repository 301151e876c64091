"""Kinds of ground by name, as `--terrain` takes them."""

import re

import numpy as np

from robot_dynamics._base.files import DECIMAL, user_path
from robot_dynamics._base.types import Array
from robot_dynamics.errors import ConfigError
from robot_dynamics.terrain import boxes, files
from robot_dynamics.terrain.ground import MAX_POINTS, Terrain

_MARGIN, _STRAYING = 3.0, 0.2  # ground beside a way: m, and a share of its length


def parse_terrain(text: str, seed: int = 0) -> Terrain | None:
    """Return the ground that a name such as "slope:10" means, or None for "flat".

    Rough ground and a file's are centred on the origin. The others begin 1 m ahead of it.
    """
    if text == "flat":
        return None
    if match := re.fullmatch(rf"(.+\.png): ?({DECIMAL.pattern})", text, re.IGNORECASE):
        return files.read_png(user_path(match[1]), float(match[2]))
    if text.lower().endswith(".npy"):
        return files.read_npy(user_path(text))
    if not (
        match := re.fullmatch(
            rf"(slope|rough|stairs|staircase|gaps|stones): ?({DECIMAL.pattern})", text
        )
    ):
        raise ConfigError(
            f"The terrain is {text!r}; use flat, slope:DEG, rough:M or stairs:M; or, of boxes, "
            "staircase:RISE, gaps:WIDTH or stones:SIDE; or FILE.png:HEIGHT or FILE.npy."
        )
    kind, size = match[1], float(match[2])
    if kind in ("rough", "stones"):
        return (Terrain.rough if kind == "rough" else boxes.stones)(size, seed)
    if kind in ("staircase", "gaps"):
        return (boxes.staircase if kind == "staircase" else boxes.gaps)(size)
    return Terrain.slope(size, start=1.0) if kind == "slope" else Terrain.stairs(size)


def can_grow(ground: Terrain) -> bool:
    """Return whether ground from `parse_terrain` is a slope, bumps or stairs, of any size."""
    return ground.name.partition(":")[0] in ("slope", "rough", "stairs")


def built_in_terrain(text: str, seed: int, way: Array) -> Terrain | None:
    """Return the ground of `parse_terrain`, carried on under and around some points (n, 2), m."""
    if not (ground := parse_terrain(text, seed)) or not can_grow(ground):
        return ground
    margin = _MARGIN + _STRAYING * np.ptp(way, axis=0).max()
    low, high = ground.bounds
    short = np.fmax([low - way.min(axis=0) + margin, way.max(axis=0) + margin - high], 0).T
    if not short.any():
        return ground
    heights, spacing, is_rough = ground.heights, np.array(ground.spacing), "rough" in ground.name
    if not is_rough:  # it is the same all along y, so its rows there need only lie farther apart
        spacing[1] += short[1].sum() / (heights.shape[1] - 1)
        low[1], short[1] = low[1] - short[1, 0], 0
    more = np.ceil(np.fmin(short / spacing[:, None], MAX_POINTS)).astype(int)
    while np.prod(more.sum(axis=1) + heights.shape) > MAX_POINTS:
        # Give up the margin beside the way before any of its length.
        aside = np.ptp(way, axis=0).argmin()
        rows = aside if more[aside].any() and np.ptp(way[:, aside]) < _MARGIN else slice(None)
        more[rows] = more[rows] * 0.95
    if is_rough:
        heights = np.pad(heights, more, "reflect")
    else:  # each end goes on at its own slope
        before, after = (np.arange(1, count + 1)[:, None] for count in more[0])
        first, last = heights[0] - heights[1], heights[-1] - heights[-2]
        heights = np.vstack(
            [heights[0] + first * before[::-1], heights, heights[-1] + last * after]
        )
    return Terrain(heights, tuple(spacing), tuple(low - more[:, 0] * spacing), ground.name)
