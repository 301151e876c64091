"""The underside of a foot: the ball that it rolls on, or the flat outline that it stands on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.robot import UP, Shape, reaches, spread_directions, unit

_ROLL = 0.35  # rad: how far a ball rolls from upright in a step
_MOST_TILT = 0.6  # rad, of a sole from level with all joints at zero
_RISE = 0.03  # the slope up to which the edge of a sole still counts as flat
_LEAST_CORNER = 0.02  # of a sole's length: an outline's point that stands out less is dropped


class Outline(NamedTuple):
    """The flat underside of a foot, in its body: the hull of balls of `radius` at the corners."""

    corners: Array  # (n, 3) m, anticlockwise from above
    radius: float  # m
    up: Array  # its normal

    @property
    def center(self) -> Array:
        """The middle of its length and its width, m."""
        local = self.corners @ self._axes.T
        return (local.max(axis=0) + local.min(axis=0)) / 2 @ self._axes

    @property
    def size(self) -> Array:
        """Its length along the robot, and its width, m."""
        return np.ptp(self.corners @ self._axes[:2].T, axis=0)

    def narrowed(self) -> "Outline":
        """Return the line along its middle."""
        half = self.size[0] / 2 * self._axes[0]
        return self._replace(corners=np.array([self.center + half, self.center - half]))

    @property
    def _axes(self) -> Array:
        forward = unit(np.cross((0, 1, 0), self.up))
        return np.array([forward, np.cross(self.up, forward), self.up])


def _ring(axis: Array, offset: float = 0.0) -> Array:
    """Return 16 unit vectors at right angles to an axis, in order round it."""
    first = unit(np.cross(axis, np.eye(3)[np.argmin(np.abs(axis))]))
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)[:, None] + offset
    return np.cos(angles) * first + np.sin(angles) * np.cross(axis, first)


def _depths(shapes: Sequence[Shape], directions: Array) -> Array:
    return np.array([reaches(shape, directions) for shape in shapes])


def fit_ball(shapes: Sequence[Shape], down: Array) -> tuple[Array, float]:
    """Return the centre and radius of the ball that meets the floor as the shapes do.

    The two agree exactly when the unit vector `down` points at the floor, and nearly around that.
    """
    lowest = max(shapes, key=lambda shape: float(shape.support(down) @ down))
    if lowest.kind == "sphere":
        return lowest.pose.position, lowest.size[0]
    ring = _ring(down)
    directions = unit(np.vstack([down, down + _ROLL / 2 * ring, down + _ROLL * ring]))
    # A ball reaches centre · d + radius along a direction d.
    depths = _depths(shapes, directions).max(axis=0)
    radius = np.linalg.lstsq(np.c_[directions, np.ones(len(directions))], depths)[0][3]
    radius = float(np.clip(radius, 0, 0.25 * abs(depths[0])))
    center = np.linalg.lstsq(directions, depths - radius)[0]
    return center + down * (depths[0] - radius - center @ down), radius


def flat_outline(shapes: Sequence[Shape]) -> Outline:
    """Return what a foot would rest on, if it were set down loose about as the file holds it."""
    up = _resting_normal(shapes)
    directions = unit(_RISE * _ring(up, 0.1) - up)
    lowest = [shapes[index] for index in _depths(shapes, directions).argmax(axis=0)]
    radius = min(x.size[0] if x.kind in ("sphere", "capsule") else 0.0 for x in lowest)
    points = np.array([x.support(d) - radius * d for x, d in zip(lowest, directions, strict=True)])
    floor = radius - _depths(shapes, -up[None]).max()
    points += np.outer(floor - points @ up, up)
    return Outline(_corners(points), radius, up)


def _resting_normal(shapes: Sequence[Shape]) -> Array:
    """Return the direction near up in which the shapes' middle is nearest to the floor."""
    points = np.vstack([shape.support(spread_directions(200)) for shape in shapes])
    middle, size = (points.max(axis=0) + points.min(axis=0)) / 2, np.ptp(points, axis=0).max()
    grid, best = np.mgrid[-1:1:9j, -1:1:9j].reshape(2, -1).T, np.zeros(2)
    for reach in _MOST_TILT / 3.0 ** np.arange(9):
        tilts = np.clip(best + reach * grid, -_MOST_TILT, _MOST_TILT)
        downs = -unit(np.c_[tilts, np.ones(len(tilts))])
        heights = _depths(shapes, downs).max(axis=0) - downs @ middle
        # The last term keeps a line, which would rest at any roll, as level as it can be.
        best = tilts[np.argmin(heights + 0.02 * size * np.abs(tilts).sum(axis=1))]
    return UP if np.abs(best).max() < 0.002 else unit(np.r_[best, 1])


def _corners(points: Array) -> Array:
    """Return a convex outline without the points that barely stand out from their neighbours."""
    least = _LEAST_CORNER * np.ptp(points, axis=0).max()
    while len(points) > 2:
        before, after = np.roll(points, 1, axis=0), np.roll(points, -1, axis=0)
        along = unit(after - before)
        reach = np.clip(
            np.sum((points - before) * along, 1), 0, np.linalg.norm(after - before, axis=1)
        )
        prominence = np.linalg.norm(points - before - reach[:, None] * along, axis=1)
        if prominence.min() > least:
            break
        points = np.delete(points, prominence.argmin(), axis=0)
    return points
