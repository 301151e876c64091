"""Reward terms on how feet are lifted and put down.

`swing` (legs,) is the clock's sine, positive while a leg should be in the air. `lifts` (legs,) are
the feet's heights as shares of the swing's. `pace` is the speed that counts as 1, m/s.
"""

import casadi as ca

from robot_dynamics._base.types import Expr
from robot_dynamics.learning.tasks.state import State
from robot_dynamics.learning.tasks.task import Terms
from robot_dynamics.robot import contact_centers

_NARROWEST = 0.85  # of the standing distance between two feet
_SPARE_LIFT = 0.3  # of the swing's height


def stepping_terms(now: State, swing: Expr, stepping: Expr, lifts: Expr, pace: float) -> Terms:
    """Return how well the feet keep to the clock, and hold the ground."""
    legs = len(now.robot.legs)
    in_air = ca.fmin(ca.fmax(3 * swing, 0), 1)
    on_ground = ca.fmin(ca.fmax(-3 * swing, 0) + 1 - stepping, 1)
    return {
        "rhythm": ca.sum1(now.loaded * (on_ground - in_air)) / legs,
        "dragging": ca.sumsqr(ca.fmin(ca.fmax(swing - lifts, 0), 1)) / (legs / 2),
        "slip": ca.sum1(now.slip) / (legs / 2 * pace),
    }


def placing_terms(now: State, swing: Expr, lifts: Expr, highs: Expr, pace: float) -> Terms:
    """Return how far feet are too close, tilted, too fast as they come down, and too high.

    `highs` are like `lifts`, but over the highest ground that each foot may have to clear.
    """
    robot, legs = now.robot, len(now.robot.legs)
    standing = contact_centers(robot, robot.body_poses(robot.standing_joints))[:, 1]
    places, velocities = now.foot_centers[:, 1], now.foot_velocities / pace
    pairs = [(i, leg.partner) for i, leg in enumerate(robot.legs) if leg.side == "left"]
    gaps = [
        (places[i] - places[j]) / (standing[i] - standing[j]) for i, j in pairs if j is not None
    ]
    # Our rigid contact stops a foot within a step, so `slip` never sees one that lands skidding.
    is_landing = ca.fmax(1 - lifts, 0) * (velocities[:, 2] < 0) * bool(robot.feet)
    excess = ca.fmax(highs - ca.fmax(swing, 0) - _SPARE_LIFT, 0)
    return {
        "apart": sum(ca.fmax(_NARROWEST - gap, 0) for gap in gaps),
        "level": ca.sum1(now.sole_tilts),
        "landing": ca.sum1(is_landing * ca.sum2(velocities**2)) / legs,
        "prancing": ca.sum1(ca.fmin(excess, 1)) / (legs / 2),
    }
