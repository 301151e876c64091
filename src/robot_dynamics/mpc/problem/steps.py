"""A foot's step on ground that is seen: where it lands, and its way there."""

from typing import Any, NamedTuple

import casadi as ca

from robot_dynamics._base.types import Expr
from robot_dynamics.mpc.problem.formulas import swing_curve
from robot_dynamics.mpc.problem.ground import Ground

_QUICKEST = 0.7  # of the way to a foothold in one interval


class Step(NamedTuple):
    """One foot's step, in numbers or in symbols. In stance, only the plane counts."""

    height: Expr  # the plane on which it stands, or will land: as in `Ground`
    slope_x: Expr
    slope_y: Expr
    start: Expr  # m, of the lift-off above that plane
    top: Expr  # m, of the swing above it
    x: Expr  # m, the foothold
    y: Expr
    begin: Expr  # of the swing, between which the foot moves along the ground
    end: Expr
    yaw: Expr  # rad, of the axes for the last two
    guide_ahead: Expr  # 1 if the foot is led to the foothold along that axis, and 0 if it is free
    guide_aside: Expr

    @staticmethod
    def by_foot(column: Expr) -> list["Step"]:
        """Return each foot's step, from a column that has each field's values for all the feet."""
        rows = ca.reshape(column, -1, len(Step._fields))
        return [Step(*ca.horzsplit(row)) for row in ca.vertsplit(rows)]

    @property
    def pulled_from(self) -> Expr:
        """The share of the swing at which the foot has nearly arrived over its foothold."""
        return self.begin + 0.7 * (self.end - self.begin)

    def ground(self, foot_offset: Expr) -> Ground:
        """Return its plane."""
        return Ground(self.height, self.slope_x, self.slope_y, foot_offset)

    def lift(self, elapsed: Expr, duration: Expr, swing: Any) -> tuple[Expr, Expr, Expr]:
        """Return the foot's height above the plane, and its first two time derivatives."""
        return swing_curve(elapsed, duration, swing, self.start, self.top)

    def velocity(self, position: Expr, elapsed: Expr, duration: Expr, dt: Expr) -> Expr:
        """Return the velocity (2,) that takes a foot smoothly from where it is to the foothold."""
        span = (self.end - self.begin) * duration
        done = ca.fmin(ca.fmax((elapsed + dt / 2 - self.begin * duration) / span, 0), 0.999)
        # Along 3u² - 2u³, the speed is this many times the distance that is left.
        rate = 6 * done / ((1 - done) * (1 + 2 * done) * span)
        return ca.fmin(rate, _QUICKEST / dt) * (ca.vertcat(self.x, self.y) - position[:2])
