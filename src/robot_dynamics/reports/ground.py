"""The ground around a robot, as shaded tiles."""

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.robot import unit
from robot_dynamics.terrain import Terrain

REACH = 2.4  # picture sizes from the base to the edge of the ground that is drawn
BEHIND = 1.5  # picture sizes by which uneven ground is drawn farther back, to hide no foot
TONES = np.array([(0.91, 0.91, 0.89), (0.85, 0.85, 0.83)])  # of the squares
SIDE_TONE = (0.62, 0.62, 0.6)  # of the ground where it is cut
LIGHT = unit(np.array([0.45, -0.35, 0.82]))  # towards it, in the world
_MOST_LINES = 48  # along each side, beside those of the squares


def square(size: float) -> float:
    """Return the side of the ground's squares, m, in a picture whose half width is `size`."""
    return float(2.0 ** np.round(np.log2(size / 2)))


def creases(terrain: Terrain, low: Array, high: Array, most: int) -> list[Array]:
    """Return the x and the y between two corners at which the ground bends; `most` of each."""
    first, last = ((np.array([low, high]) - terrain.origin) / terrain.spacing).astype(int)
    first = np.clip(first - 1, 0, np.subtract(terrain.heights.shape, 1))
    last = np.maximum(last + 3, 1)
    patch, found = terrain.heights[first[0] : last[0], first[1] : last[1]], []
    for axis in (0, 1):
        widened = np.pad(patch, 1, "edge")  # so that the map's edge counts as a bend
        bends = np.abs(np.diff(widened, 2, axis)).max(axis=1 - axis) > 1e-5
        index = first[axis] + np.flatnonzero(bends)
        index = index[index % (len(index) // most + 1) == 0]
        at = terrain.origin[axis] + terrain.spacing[axis] * index
        found.append(np.r_[low[axis], at[(low[axis] < at) & (at < high[axis])], high[axis]])
    return found


def tiles(center: Array, size: float, terrain: Terrain | None, ahead: Array) -> tuple[Array, Array]:
    """Return the corners (n, 4, 3) and colours (n, 3) that a camera sees, in painting order."""
    middle = center[:2] + (BEHIND * size * unit(ahead[:2]) if terrain else 0)
    low, high, side = middle - REACH * size, middle + REACH * size, square(size)
    bends = creases(terrain, low, high, _MOST_LINES) if terrain else np.c_[low, high]
    xs, ys = (
        np.union1d(own, side * np.arange(np.ceil(own[0] / side), own[-1] / side)) for own in bends
    )
    x, y = np.meshgrid(xs, ys, indexing="ij")
    grid = np.stack([x, y, terrain.height(x, y) if terrain else 0 * x], axis=-1)
    tops = np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], axis=2)
    tops = tops.reshape(-1, 4, 3)
    middles = tops.mean(axis=1)
    normals = unit(np.cross(tops[:, 2] - tops[:, 0], tops[:, 3] - tops[:, 1]))
    shades = np.minimum(0.55 + 0.45 * np.maximum(normals @ LIGHT, 0) / LIGHT[2], 1.06)
    colors = TONES[np.floor(middles[:, :2] / side).sum(axis=1).astype(int) % 2] * shades[:, None]
    order = np.argsort(-middles[:, :2] @ ahead[:2])
    cuts = []
    for edge in (grid[0 if ahead[0] > 0 else -1], grid[:, 0 if ahead[1] > 0 else -1]):
        below = edge * (1, 1, 0) + (0, 0, grid[..., 2].min() - 0.06 * size)
        cuts.append(np.stack([edge[:-1], edge[1:], below[1:], below[:-1]], axis=1))
    corners = np.vstack([tops[order], *cuts])
    return corners, np.vstack([colors[order], np.tile(SIDE_TONE, (len(corners) - len(tops), 1))])
