"""The ground as the MPC sees it: one plane, fitted to where the feet last stood."""

from collections.abc import Sequence
from typing import NamedTuple

import casadi as ca

from robot_dynamics._base.types import Expr

_STEEPEST = 0.7  # the tangent of 35 degrees


class Ground(NamedTuple):
    """The plane z = height + slope_x x + slope_y y, in numbers or in symbols."""

    height: Expr = 0.0  # m, at the world's origin
    slope_x: Expr = 0.0
    slope_y: Expr = 0.0
    foot_offset: Expr = 0.0  # m, of a foot's frame above the plane when the foot is down

    def rise(self, way: Expr) -> Expr:
        """Return how much the plane rises along a displacement or a velocity (x, y, ...)."""
        return self.slope_x * way[0] + self.slope_y * way[1]

    def under(self, point: Expr) -> Expr:
        """Return the plane's height under a point (x, y, ...), m."""
        return self.height + self.rise(point)

    def normal(self) -> Expr:
        """Return the plane's unit normal (3,), on symbols."""
        normal = ca.vertcat(-self.slope_x, -self.slope_y, 1)
        return normal / ca.norm_2(normal)

    def local(self, vector: Expr) -> Expr:
        """Return a symbolic vector (3,) in the plane's own axes, whose z is the normal."""
        along, normal = ca.vertcat(1, 0, self.slope_x), self.normal()
        along = along / ca.norm_2(along)
        return ca.horzcat(along, ca.cross(normal, along), normal).T @ vector

    def attitude(self, yaw: Expr) -> tuple[Expr, Expr]:
        """Return the pitch and roll of a base that is parallel to the plane, at a heading, rad."""
        cos, sin = ca.cos(yaw), ca.sin(yaw)
        pitch = -ca.atan(self.rise((cos, sin)))
        return pitch, ca.atan(self.rise((-sin, cos)) * ca.cos(pitch))

    def towards(self, points: Sequence[Expr], share: Expr, spread: float) -> "Ground":
        """Return the plane moved some share of the way to that which best fits points (n, 3).

        Across a line of points that is narrower than `spread`, m, the slope stays as it is.
        """
        middle: Expr = sum(points) / len(points)
        offsets = [point - middle for point in points]
        xx, xy, xz, yy, yz = (
            sum(d[i] * d[j] for d in offsets) for i, j in ((0, 0), (0, 1), (0, 2), (1, 1), (1, 2))
        )
        xz, yz = xz - self.rise((xx, xy)), yz - self.rise((xy, yy))
        xx, yy = xx + spread**2, yy + spread**2
        scale = share / (xx * yy - xy * xy)
        slopes = (
            self.slope_x + scale * (yy * xz - xy * yz),
            self.slope_y + scale * (xx * yz - xy * xz),
        )
        tilted = Ground(0.0, *(ca.fmin(ca.fmax(slope, -_STEEPEST), _STEEPEST) for slope in slopes))
        level = (1 - share) * self.under(middle) + share * middle[2]
        return Ground(level - tilted.rise(middle), *tilted[1:3], self.foot_offset)
