"""The terms that come with the library. Each is on if the body needs it, or if it is asked for."""

import math
from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import Any

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Expr
from robot_dynamics.dynamics import constant
from robot_dynamics.errors import ConfigError, suggest
from robot_dynamics.mpc.problem.model import LINEAR, CentroidalModel
from robot_dynamics.mpc.problem.terms import Moment, Term, by_name, cost, inequality, load_terms
from robot_dynamics.robot import Leg, Robot

_WIDTH_EMPHASIS = 2.0  # narrow steps save sway, but leave no room to catch a fall


@inequality(scale=0.05)
def joint_position_limits(at: Moment, margin: Expr = 0.05, heel: Expr = 0.0) -> list[Expr]:
    """Keep each planned joint `margin` inside its range, rad.

    A swinging foot is planned level, but may as well hang at its ankle's limit. A standing one's
    ankle may pass its limit by `heel`, rad, which lifts the heel.
    """
    flat = ((leg, at.contacts[i]) for i, leg in enumerate(at.robot.legs) if leg.contact.is_flat)
    joints = at.robot.joints
    counts = {j: down for leg, down in flat for j in leg.joints if joints[j].role == "ankle"}
    return [
        counts.get(index, 1)
        * (side * (limit - at.joint_positions[i]) - margin + heel * (index in counts))
        for i, (index, joint) in enumerate((index, joints[index]) for index in at.model.joints)
        for side, limit in ((-1, joint.lower), (1, joint.upper))
        if math.isfinite(limit)
    ]


@inequality(scale=0.1)
def joint_speed_limits(at: Moment, share: Expr = 0.8) -> list[Expr]:
    """Keep each planned joint under a share of its speed limit. Past 0.8, its torque fades."""
    return [
        share - side * at.joint_velocities[i] / limit
        for i, limit in enumerate(at.robot.joint_values("speed_limit")[at.model.joints].tolist())
        for side in (-1, 1)
        if math.isfinite(limit)
    ]


@inequality(scale=0.02)
def foot_clearance(at: Moment, gap: Expr = 0.03) -> list[Expr]:
    """Keep a gap between any two feet as seen from above, m."""
    feet, legs = at.foot_positions, at.robot.legs
    return [
        ca.sqrt(ca.sumsqr(feet[i, :2] - feet[j, :2]) + 1e-8)
        - (legs[i].contact.radius + legs[j].contact.radius + gap)
        for i, j in combinations(range(len(legs)), 2)
    ]


@cost(weight=75.0)
def foot_placement(at: Moment, width: Expr = 0.9) -> list[Expr]:
    """Keep the feet round the capture point, and a share of their standing `width` apart.

    The capture point is taken relative to the reference's velocity. Values are in leg lengths.
    """
    model, robot, posed = at.model, at.robot, at.model.posed(at.state)
    com, poses = model.nominal_com, robot.body_poses(robot.standing_joints)
    capture = posed.in_world(constant(com)) + model.falling_time * (
        at.velocity - at.reference[LINEAR]
    )
    errors = [(capture - ca.sum1(at.foot_positions).T / len(robot.legs))[:2]]
    for i, apart in _pairs_apart(at).items():
        left, right = (poses[x.leg.contact.body].apply(x.point) for x in model.feet[i : i + 2])
        errors.append(_WIDTH_EMPHASIS * (apart - width * (left - right)[1]))
    return [error / robot.leg_length for error in errors]


def _pairs_apart(at: Moment) -> dict[int, Expr]:
    """Return how far each left foot, by its index, is to the left of its partner, m."""
    posed = at.model.posed(at.state)
    places = [foot.position(posed)[1] for foot in at.model.feet]
    return {i: places[i] - places[i + 1] for i in range(0, len(places) - 1, 2)}


@inequality(scale=0.05)
def knee_bend(at: Moment, least: Expr = 0.3) -> list[Expr]:
    """Keep each knee bent by `least` from straight, rad, where it could not lift its foot."""
    margins = []
    for leg in at.robot.legs:
        if leg.knee is None:
            continue
        bend, knee = _standing_bend(at.robot, leg), at.model.joints.index(leg.knee)
        change = at.joint_positions[knee] - at.robot.standing_joints[leg.knee]
        margins.append(math.copysign(1, bend) * (bend + change) - least)
    return margins


def _standing_bend(robot: Robot, leg: Leg) -> float:
    """Return the angle about a knee's axis from its thigh to its shank, rad."""
    assert leg.knee is not None
    poses = robot.body_poses(robot.standing_joints)
    hip, knee, foot = poses[leg.hip + 1], poses[leg.knee + 1], poses[leg.contact.body]
    has_ankle = leg.contact.is_flat and leg.knee != leg.joints[-1]
    end = poses[leg.knee + 2].position if has_ankle else foot.apply(leg.contact.center)
    axis = knee.rotation @ robot.joints[leg.knee].axis
    thigh, shank = np.cross(axis, [knee.position - hip.position, end - knee.position])
    return math.atan2(np.cross(thigh, shank) @ axis, thigh @ shank)


@inequality(scale=0.02)
def legs_apart(at: Moment, gap: Expr = 0.05) -> list[Expr]:
    """Keep each left foot a gap to the left of its partner, in leg lengths."""
    halves = [np.abs(x.corners[:, 1]).max() + x.leg.contact.radius for x in at.model.feet]
    pairs = _pairs_apart(at).items()
    return [(apart - sum(halves[i : i + 2])) / at.robot.leg_length - gap for i, apart in pairs]


@cost(weight=20_000.0)
def hand_position(at: Moment, point: Expr = (0.0, 0.0, 0.0)) -> Expr:
    """Keep the planned arm's hand at a point, in units of its reach. An `Mpc` moves the point."""
    return (at.hand_position - point) / (at.model.arm.reach if at.model.arm else 1)


_FOR_TWO_LEGS = foot_placement, knee_bend, legs_apart, joint_position_limits
_FOR_AN_ARM = hand_position, joint_position_limits
LIMITS = by_name([joint_speed_limits, foot_clearance, *_FOR_TWO_LEGS, *_FOR_AN_ARM])


def needed_terms(model: CentroidalModel, perceptive: bool) -> dict[str, Term]:
    """Return the terms without which a body would not walk, or would not reach."""
    balances = not model.robot.is_statically_stable
    on_steps = (knee_bend.tuned(least=0.45), joint_position_limits.tuned(heel=0.2)) * perceptive
    return by_name(_FOR_TWO_LEGS * balances + _FOR_AN_ARM * bool(model.arm)) | by_name(on_steps)


def named_terms(names: Iterable[str]) -> dict[str, Term]:
    """Return the named built-in terms, and all the terms of each FILE.py, which is run."""
    terms: list[Term] = []
    for name in dict.fromkeys(names):
        if name not in LIMITS and not name.lower().endswith(".py"):
            raise ConfigError(f"There are no terms {name!r}. {suggest(name, [*LIMITS, 'FILE.py'])}")
        terms += [LIMITS[name]] if name in LIMITS else load_terms(name)
    return by_name(terms)


def tuned_terms(terms: Mapping[str, Term], table: Mapping[str, Any]) -> dict[str, Term]:
    """Return terms with a table's parameters. Naming a built-in term there turns it on."""
    known, tuned = LIMITS | dict(terms), dict(terms)
    for name, changes in table.items():
        if name not in known:
            raise ConfigError(f"terms.{name} is no term. {suggest(name, known)} Or name its file.")
        if not isinstance(changes, Mapping):
            raise ConfigError(
                f"terms.{name} is not a table. Write [terms.{name}] above its values."
            )
        try:
            tuned[name] = known[name].tuned(**changes)
        except ConfigError as error:
            raise ConfigError(f"terms.{error}") from None
    return tuned
