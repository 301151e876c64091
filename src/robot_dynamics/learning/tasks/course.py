"""Ground to learn on, and the curriculum that moves each robot across it.

The ground that is named repeats along x. Along y it grows, from nothing to past its full size.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Expr
from robot_dynamics.learning.tasks.random import Random
from robot_dynamics.terrain import TREAD, Terrain, boxes, can_grow, parse_terrain

_LENGTH = 24.0  # m along x
_GROWTH, _WIDTH = 16.0, 24.0  # m along y: over which a height field grows, and in all
_LANES, _LANE = 12, 3.0  # boxes grow in lanes of this width, m
_FAR, _CLEAR = 100.0, 1.2  # m: to where the outer boxes reach; of the level ground between fields
_BUMP_RATIO = 0.625  # the bumps' peak-to-peak height, divided by a step's height
_MARGIN = 1.25  # the hardest ground's size, divided by the size that was asked for
_LEVEL_STEP = 0.08
_STRETCH_SHARE, _STRETCH = 0.4, 0.4  # of robots on a path that try harder ground; how much harder
_LEVEL_SHARE, _ASIDE = 0.2, -6.0  # of robots that start beside a path, and their y, m

Box = tuple[float, float, float, float, float]


@dataclass(frozen=True, eq=False)
class Course:
    """The ground, and `rise`: the height of the steps that a policy is meant to master, m."""

    terrain: Terrain
    rise: float
    size: float  # m, of the thing that grows, as it was asked for
    what: str = "steps"  # that thing
    pitch: float = 0.0  # m between the places to start on a path of boxes; 0 for anywhere

    @staticmethod
    def named(text: str) -> "Course | None":
        """Return a course as hard as the named terrain, or None for "flat"."""
        if not (asked := parse_terrain(text)):
            return None
        if asked.boxes is not None:
            return _path(asked.name)
        if not can_grow(asked):
            rise = max(np.abs(np.diff(asked.heights, axis=axis)).max() for axis in range(2))
            return Course(_repeated(asked), float(rise), float(np.ptp(asked.heights)), "relief")
        kind, size = asked.name.split(":")
        scale = {"stairs": 1.0, "rough": 1 / _BUMP_RATIO}.get(kind)
        rise = abs(float(size) * scale if scale else TREAD * math.tan(math.radians(float(size))))
        return Course(_mixed(_MARGIN * rise, text), rise, rise)

    @property
    def is_path(self) -> bool:
        """Whether it is made of boxes, which are best crossed along x."""
        return self.pitch > 0

    def size_at(self, level: float) -> float:
        """Return the size of the thing that grows at a level from 0 to 1, m."""
        return _MARGIN * self.size * level

    def place(self, level: Expr, random: Random) -> Expr:
        """Return (x, y) at which a robot starts, given its level from 0 to 1."""
        # Some robots go back to easier ground, so that none of it is forgotten.
        share = ca.if_else(random.chance(0.25), random.uniform(-0.2, 1), 1)
        if not self.is_path:
            y = level * share * _GROWTH + random.uniform(0, 2) * level
            return ca.vertcat(random.uniform(2, _LENGTH - 2), y)
        places = math.floor(_LENGTH / 4 / self.pitch)
        x = self.pitch * ca.floor(random.uniform(-places, places + 1)) + random.around(0.15)
        harder = ca.fmin(level + random.uniform(0, _STRETCH), 1)
        lane = _lane(ca.if_else(random.chance(_STRETCH_SHARE), harder, level * share))
        y = _LANE * (lane + 0.5) + random.around(0.6)
        return ca.vertcat(x, ca.if_else(random.chance(_LEVEL_SHARE), _ASIDE, y))

    def next_level(self, level: Expr, success: Expr, has_fallen: Expr, way: Expr) -> Expr:
        """Return the level after an episode, given its mean success and its ends (2, 2)."""
        change = ca.if_else(has_fallen, -1, (success > 0.6) - (success < 0.4))
        if self.is_path:  # only a crossing counts, since standing before a step is easy
            harder = ca.floor(way[1, 0] / _LANE) - _lane(level)
            has_failed = ca.logic_or(has_fallen, success < 0.75)
            has_crossed = ca.fabs(way[0, 1] - way[0, 0]) > min(self.pitch, 2)
            change = ca.if_else(has_failed, -(harder <= 0), has_crossed * (harder >= 0))
            change *= way[1, 0] > 0
        return ca.fmin(ca.fmax(level + _LEVEL_STEP * change, 0), 1)


def _lane(level: Expr) -> Expr:
    return ca.floor(level * (_LANES - 0.01))


def _mixed(rise: float, name: str) -> Terrain:
    """Return six sections of 4 m, each a flight of stairs, bumps or a ramp."""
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


def _repeated(ground: Terrain) -> Terrain:
    """Return a height map beside its mirror images, or the middle of a large one."""
    counts = np.round(np.divide((_LENGTH, _WIDTH), ground.spacing)).astype(int)
    cuts = np.maximum(ground.heights.shape - counts, 0) // 2
    part = ground.heights[cuts[0] :, cuts[1] :][: counts[0], : counts[1]]
    heights = np.pad(part - part.mean(), [(0, x) for x in counts - part.shape], "reflect")
    growth = np.minimum(np.arange(counts[1]) * ground.spacing[1] / _GROWTH, 1)
    return Terrain(_MARGIN * growth * heights, ground.spacing, name=ground.name)


@lru_cache(maxsize=2)
def _path(name: str) -> Course:
    kind, size = name.split(":")[0], float(name.split(":")[1])
    lane, what, grown = {
        "staircase": (_flights, "steps", size),
        "gaps": (_trenches, "gaps", size),
        "stones": (_stones, "gaps between stones", boxes.APART),
    }[kind]
    found = [(-_FAR, _FAR, -_FAR, 0.0, 0.0)]
    for number in range(_LANES):
        period, pitch, blocks = lane(size, _MARGIN * (number + 1) / _LANES)
        repeats, y = math.ceil(_LENGTH / 2 / period), number * _LANE
        last = _FAR if number == _LANES - 1 else y + _LANE
        for x in period * np.arange(-repeats, repeats):
            found += [(x + a, x + b, y + c, y + d, top) for a, b, c, d, top in blocks]
        level, end = blocks[0][4], repeats * period
        found += [(-_FAR, -end, y, last, level), (end, _FAR, y, last, level)]
    floor = min(min(box[4] for box in found), -boxes.DEPTH * (kind != "staircase"))
    terrain = Terrain.of_boxes(np.round(found, 4), round(floor, 4), name)
    return Course(terrain, size * (kind == "staircase"), grown, what, pitch)


# Each of these returns a lane's period, the pitch of its level places, and one period's boxes.


def _spans(edges: list[float], tops: list[float]) -> Iterator[Box]:
    return ((a, b, 0, _LANE, top) for a, b, top in zip(edges, edges[1:], tops, strict=False))


def _flights(rise: float, share: float) -> tuple[float, float, list[Box]]:
    run = [TREAD] * (boxes.STEPS - 1)
    edges = np.cumsum([0, _CLEAR / 2, *run, _CLEAR, *run, _CLEAR / 2]).tolist()
    # Heights are about zero, so that the step from one lane to the next is small.
    levels = boxes.STEPS / 2 - np.abs(np.arange(-boxes.STEPS, boxes.STEPS + 1))
    return edges[-1], edges[-1] / 2, [*_spans(edges, (share * rise * levels).tolist())]


def _trenches(width: float, share: float) -> tuple[float, float, list[Box]]:
    period = _CLEAR + _MARGIN * width
    solid = (period - share * width) / 2
    return period, period, [*_spans([0, solid], [0]), *_spans([period - solid, period], [0])]


def _stones(side: float, share: float) -> tuple[float, float, list[Box]]:
    rows = round(_LANE / (side + boxes.APART))
    pitch, half, random = _LANE / rows, share * boxes.APART / 2, np.random.default_rng(0)
    period = _LANE + _CLEAR
    blocks = [*_spans([0, _CLEAR / 2], [0]), *_spans([period - _CLEAR / 2, period], [0])]
    for i, j in np.ndindex(rows, rows):
        x, y, top = _CLEAR / 2 + i * pitch, j * pitch, share * boxes.UNEVEN * random.uniform(-1, 1)
        blocks.append((x + half, x + pitch - half, y + half, y + pitch - half, top))
    return period, period, blocks
