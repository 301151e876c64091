"""A ring of range sensors, and where a ray meets an obstacle: for symbols and for NumPy alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from robot_dynamics._base.settings import Settings, bounded, positive
from robot_dynamics._base.types import Array, Expr, maths_for
from robot_dynamics.orientation import quat_to_yaw
from robot_dynamics.robot import Shape

MAX_BEAMS, MAX_REACH = 128, 10.0  # a count, and m
_PARALLEL = 1e-9  # stands in for a slope of zero


class Solids(NamedTuple):
    """Shapes side by side, as arrays that end in (shapes, 1), named as a `Prism`'s symbols are."""

    center: Array
    rotation: Array
    half: Array
    rim: Array
    radius: Array

    @staticmethod
    def of(shapes: Sequence[Shape]) -> "Solids":
        """Return some boxes, spheres and cylinders; there may be none."""
        rows = [[*x.pose.position, *x.pose.rotation.ravel(), *_sizes(x)] for x in shapes]
        table = np.reshape(rows, (-1, 17)).T[..., None]
        rotation = table[3:12].reshape(3, 3, len(shapes), 1)
        return Solids(table[:3], rotation, table[12:15], table[15], table[16])


def _sizes(shape: Shape) -> tuple[float, ...]:
    size = shape.size
    if shape.kind == "box":
        return *size, 0, 0
    return (0, 0, size[1], size[0], 0) if shape.kind == "cylinder" else (0, 0, 0, 0, size[0])


def distance_along(solid: Any, origin: Expr, direction: Sequence[Expr], reach: float) -> Expr:
    """Return how far unit rays go before they meet a solid, m: `reach` at most, and 0 from inside.

    `solid` is a `Prism` or `Solids`. `origin` and `direction` are x, y and z in the world, each of
    which may be many numbers. A box, a cylinder and a sphere are each what their bounding box has
    in common with a round solid: a ball for the sphere, and else an endless cylinder about z. So
    a ray is inside from the last of its four entries until the first of its four exits.
    """
    maths, half, axes = maths_for(solid.center), solid.half, range(3)
    offset = [origin[i] - solid.center[i] for i in axes]
    start, slope = (
        [sum(solid.rotation[i, j] * vector[i] for i in axes) for j in axes]
        for vector in (offset, direction)
    )
    rounding = solid.rim + solid.radius
    entries, exits = [], []
    for i, extent in enumerate((half[0] + rounding, half[1] + rounding, half[2] + solid.radius)):
        middle = maths.copysign(1, slope[i]) * -start[i]
        inverse_slope = 1 / maths.fmax(maths.fabs(slope[i]), _PARALLEL)
        entries.append((middle - extent) * inverse_slope)
        exits.append((middle + extent) * inverse_slope)

    def dot(a: Sequence[Expr], b: Sequence[Expr]) -> Expr:
        return a[0] * b[0] + a[1] * b[1] + (solid.radius > 0) * a[2] * b[2]

    inverse = 1 / maths.fmax(dot(slope, slope), _PARALLEL**2)
    nearest = -dot(start, slope) * inverse
    passing = [start[i] + nearest * slope[i] for i in axes]
    room = (half[0] + half[1] + rounding) ** 2 - dot(passing, passing)
    chord = maths.sqrt(maths.fmax(room, 0) * inverse)
    entry = reduce(maths.fmax, entries, maths.fmax(nearest - chord, 0))
    misses = entry >= reduce(maths.fmin, exits, nearest + chord)
    return maths.fmin(entry + misses * reach, reach)


@dataclass(frozen=True, kw_only=True)
class Beams(Settings):
    """Level beams, evenly spread to the left from the heading. They do not tilt with the base."""

    count: int = bounded(16, 1, MAX_BEAMS)
    reach: float = positive(2.0, MAX_REACH)  # m: what a beam reads if it meets nothing
    drop: float = 0.0  # m: they start this far straight below the base

    def rays(self, qpos: Expr) -> tuple[list[Expr], list[Expr]]:
        """Return the x, y and z of the beams' origin, and those of their directions (count,)."""
        maths, yaw = maths_for(qpos), quat_to_yaw(qpos[3:7])
        angles = np.linspace(0, 2 * np.pi, self.count, endpoint=False)
        ahead, left = (f(angles) if maths is np else maths.DM(f(angles)) for f in (np.cos, np.sin))
        cosine, sine = maths.cos(yaw), maths.sin(yaw)
        directions = [cosine * ahead - sine * left, sine * ahead + cosine * left, 0]
        return [qpos[0], qpos[1], qpos[2] - self.drop], directions

    def read(self, solids: Solids, qpos: Array) -> Array:
        """Return the ranges (count,), m, of a robot among some solids."""
        size = solids.half.sum(axis=0) + solids.rim + solids.radius
        apart = np.hypot(solids.center[0] - qpos[0], solids.center[1] - qpos[1])
        is_near = (apart - size)[:, 0] < self.reach
        near = Solids(*(part[..., is_near, :] for part in solids))
        return distance_along(near, *self.rays(qpos), self.reach).min(axis=0, initial=self.reach)
