"""Ground made of boxes, on a path along x: a staircase, gaps and stepping stones."""

import numpy as np

from robot_dynamics.errors import ConfigError
from robot_dynamics.terrain.ground import TREAD, Terrain

START, END = 1.0, 6.0  # m along x, between which the path is not clear
HALF_WIDTH, DEPTH, _LENGTH = 2.0, 0.5, 100.0  # m, of the path, its trenches and each clear end
STEPS, _LANDING = 6, 1.2
_TRENCHES, _PITCH = 3, 1.5  # and m from the start of one to that of the next
_FIELD, APART, UNEVEN = 3.0, 0.1, 0.03  # m, of stones


def _across(start: float, end: float, top: float = 0.0) -> tuple[float, ...]:
    return start, end, -HALF_WIDTH, HALF_WIDTH, top


def _check(what: str, size: float, least: float, most: float) -> None:
    if not least <= size <= most:
        raise ConfigError(f"{what} {size} m; use from {least:g} to {most:g}.")


def staircase(rise: float) -> Terrain:
    """Return six steps up, a landing and six steps down."""
    _check("The steps rise by", rise, 0.001, 1)
    edges = START + np.cumsum([0, *[TREAD] * (STEPS - 1), _LANDING, *[TREAD] * (STEPS - 1)])
    levels = [*range(1, STEPS), *range(STEPS, 0, -1)]
    boxes = [_across(edges[i], edges[i + 1], rise * level) for i, level in enumerate(levels)]
    return Terrain.of_boxes(boxes, 0.0, f"staircase:{rise:g}")


def gaps(width: float) -> Terrain:
    """Return three trenches across the path."""
    _check("The gaps are", width, 0.001, 1)
    starts = START + _PITCH * np.arange(_TRENCHES)
    spans = zip([-_LENGTH, *(starts + width)], [*starts, _LENGTH], strict=True)
    return Terrain.of_boxes([_across(*span) for span in spans], -DEPTH, f"gaps:{width:g}")


def stones(side: float, seed: int = 0) -> Terrain:
    """Return a field of square stones, each a little high or low."""
    _check("The stones are", side, 0.05, 1)
    pitch, random = side + APART, np.random.default_rng(seed)
    xs = START + APART + pitch * np.arange(round(_FIELD / pitch))
    rows = round(2 * HALF_WIDTH / pitch)
    ys = pitch * (np.arange(rows) - rows / 2) + APART / 2
    boxes = [(x, x + side, y, y + side, random.uniform(-UNEVEN, UNEVEN)) for x in xs for y in ys]
    ends = _across(-_LENGTH, START), _across(xs[-1] + pitch, _LENGTH)
    return Terrain.of_boxes([*ends, *boxes], -DEPTH, f"stones:{side:g}")
