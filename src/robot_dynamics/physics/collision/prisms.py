"""One kind of shape for all: boxes, cylinders, capsules and spheres as rounded prisms."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.robot import Shape, primitive

WIDTH = 17  # numbers in a prism's record


def prism_rows(shapes: Iterable[Shape]) -> Array:
    """Return the records (n, WIDTH) of some shapes' prisms."""
    rows = []
    for shape in map(primitive, shapes):
        first, last = shape.size[0], shape.size[-1]
        sizes = {
            "box": (*shape.size, 0, 0),
            "cylinder": (0, 0, last, first, 0),
            "capsule": (0, 0, last, 0, first),
            "sphere": (0, 0, 0, 0, first),
        }[shape.kind]
        rows.append(
            [*shape.pose.position.tolist(), *shape.pose.rotation.T.ravel().tolist(), *sizes]
        )
    return np.reshape(rows, (-1, WIDTH))


def _quadrant(a: Expr, b: Expr) -> tuple[Expr, Expr, Expr]:
    """Return the signed distance of (a, b) from where both are negative, and its slopes."""
    over_a, over_b = ca.fmax(a, 0), ca.fmax(b, 0)
    length = ca.hypot(over_a, over_b)
    is_outside, scale = length > 1e-12, 1 / ca.fmax(length, 1e-12)
    return (
        ca.if_else(is_outside, length, ca.fmax(a, b)),
        ca.if_else(is_outside, over_a * scale, a >= b),
        ca.if_else(is_outside, over_b * scale, a < b),
    )


@dataclass(frozen=True, eq=False)
class Prism:
    """A box that is grown by `rim` in its xy plane, which makes its core, and then by `radius`."""

    center: Expr  # m
    rotation: Expr
    half: Expr  # (3,) m
    rim: Expr
    radius: Expr

    @staticmethod
    def of(record: Expr) -> "Prism":
        """Return the prism that WIDTH numbers describe."""
        center, rotation, *sizes = ca.vertsplit(record, [0, 3, 12, 15, 16, WIDTH])
        return Prism(center, ca.reshape(rotation, 3, 3), *sizes)

    @property
    def record(self) -> Expr:
        """The WIDTH numbers that describe the prism."""
        return ca.veccat(self.center, self.rotation, self.half, self.rim, self.radius)

    def placed(self, rotation: Expr, origin: Expr) -> "Prism":
        """Return the prism transformed by a rotation and a translation."""
        center = origin + rotation @ self.center
        return replace(self, center=center, rotation=rotation @ self.rotation)

    def reach(self, direction: Expr) -> Expr:
        """Return how far the prism extends from its centre along a unit direction, m."""
        local = self.rotation.T @ direction
        return ca.dot(self.half, ca.fabs(local)) + self.rim * ca.norm_2(local[:2]) + self.radius

    def corner(self, direction: Expr) -> Expr:
        """Return the core's farthest point along a direction, in the prism's own frame."""
        local = self.rotation.T @ direction
        _, x, y = _quadrant(ca.fabs(local[0]), ca.fabs(local[1]))
        return ca.copysign(self.half + self.rim * ca.vertcat(x, y, 0), local)

    def distance(self, point: Expr) -> tuple[Expr, Expr]:
        """Return a point's distance, negative inside, and the direction in which it grows."""
        local = self.rotation.T @ (point - self.center)
        beyond = ca.fabs(local) - self.half
        across, x, y = _quadrant(beyond[0], beyond[1])
        distance, out, z = _quadrant(across - self.rim, beyond[2])
        normal = ca.copysign(ca.vertcat(out * x, out * y, z), local)
        return distance - self.radius, self.rotation @ normal

    def gap_along(self, other: "Prism", axis: Expr) -> Expr:
        """Return the gap to another prism along a unit axis: a lower bound on their distance."""
        return ca.dot(axis, self.center - other.center) - self.reach(axis) - other.reach(axis)

    def rough_gap(self, other: "Prism") -> Expr:
        """Return a cheap lower bound on the distance to another prism."""
        distance, normal = other.distance(self.center)
        return distance - self.reach(normal)
