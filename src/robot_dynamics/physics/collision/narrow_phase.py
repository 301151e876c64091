"""Where two prisms touch, or are about to.

The best separating axis picks a corner of each prism. The distance to a convex shape is convex, so
bisection finds the nearest point on each edge from that corner, even once they overlap.
"""

from dataclasses import dataclass

import casadi as ca

from robot_dynamics._base.types import Expr
from robot_dynamics.compiler import Program
from robot_dynamics.dynamics import point_velocity
from robot_dynamics.physics.collision.prisms import Prism

POINTS = 4  # for a pair, at most: enough for one face to rest on another
_BISECTIONS = 11
_CLIMB_STEPS = 16
_MIN_SPACING = 0.002  # m: a point nearer than this to an earlier one adds nothing
_DEPTH_WEIGHT = 10.0  # in choosing points, the weight of depth against spacing


@dataclass(frozen=True, eq=False)
class ContactPoint:
    """A point of contact. A positive impulse pushes the first prism along `normal`."""

    is_real: Expr
    point: Expr
    normal: Expr
    gap: Expr  # m, negative if they overlap


def best(options: list[tuple[Expr, Expr]]) -> tuple[Expr, Expr]:
    """Return the (score, value) with the highest score; the first, if several tie."""
    top, chosen = options[0]
    for score, value in options[1:]:
        top, chosen = ca.fmax(top, score), ca.if_else(score > top, value, chosen)
    return top, chosen


def _unit(vector: Expr, otherwise: Expr) -> Expr:
    square = ca.sumsqr(vector)
    return ca.if_else(square > 1e-8, vector * (1 / ca.sqrt(ca.fmax(square, 1e-8))), otherwise)


def separation(first: Prism, second: Prism) -> tuple[Expr, Expr]:
    """Return a lower bound on the distance, and its separating axis, towards the first prism."""
    own, others = ca.horzsplit(first.rotation), ca.horzsplit(second.rotation)
    axes = [second.distance(first.center)[1], first.distance(second.center)[1], *own, *others]
    axes += [_unit(ca.cross(a, b), a) for a in own for b in others]
    axes = [axis * ca.copysign(1, ca.dot(axis, first.center - second.center)) for axis in axes]
    return best([(first.gap_along(second, axis), axis) for axis in axes])


def _best_axis(first: Prism, second: Prism, gap_and_axis: Expr, axes: list[Expr]) -> Expr:
    """Return the (gap, axis) with the widest gap, among the given pair and some other axes."""
    tried = [(first.gap_along(second, axis), axis) for axis in axes]
    return ca.vertcat(*best([(gap_and_axis[0], gap_and_axis[1:]), *tried]))


def _hill_climb(program: Program, first: Prism, second: Prism, gap_and_axis: Expr) -> None:
    """Append a search for the axis that separates two cylinders, which no edge or face gives."""
    turn, passes = program.keep(0.5, _CLIMB_STEPS * (first.rim * second.rim > 0))
    with program.loop(count=passes):
        axis = gap_and_axis[1:]
        directions = [_unit(ca.cross(prism.rotation[:, 2], axis), 0) for prism in (first, second)]
        axes = [
            _unit(axis + sign * turn * direction, axis)
            for direction in directions
            for sign in (1, -1)
        ]
        better = ca.if_else(passes, _best_axis(first, second, gap_and_axis, axes), gap_and_axis)
        program.assign(
            (gap_and_axis, better), (turn, ca.if_else(better[0] > gap_and_axis[0], turn, turn / 2))
        )


def _edge_points(program: Program, one: Prism, other: Prism, towards: Expr) -> list[list[Expr]]:
    """Return the nearest point on each edge at a corner, then the corners of its faces' near parts.

    Each is (gap, point on the surface, the other's outward normal).
    """
    corner = one.corner(towards)
    start, spans = one.center + one.rotation @ corner, []
    directions = [-one.rotation[:, k] * ca.copysign(1, corner[k]) for k in range(3)]
    for k, direction in enumerate(directions):
        middle, reach = ca.dot(direction, other.center - start), other.reach(direction)
        ends = ca.vertcat(middle - reach, middle + reach)
        spans.append(ca.fmin(ca.fmax(ends, 0), 2 * ca.fabs(corner[k])))
    start, edges, whole, brackets, bisections = program.keep(
        start, ca.horzcat(*directions), ca.horzcat(*spans), ca.horzcat(*spans), _BISECTIONS
    )

    def at(k: int, along: Expr, beside: Expr = 0) -> list[Expr]:
        gap, normal = other.distance(point := start + along * edges[:, k] + beside)
        return [gap - one.radius, point - one.radius * normal, normal]

    with program.loop(count=bisections):
        halved = []
        for k, (low, high) in enumerate(map(ca.vertsplit, ca.horzsplit(brackets))):
            middle = (low + high) / 2
            is_past = ca.dot(at(k, middle)[2], edges[:, k]) > 0
            halved.append(ca.if_else(is_past, ca.vertcat(low, middle), ca.vertcat(middle, high)))
        program.assign((brackets, ca.horzcat(*halved)))

    nearest = []
    for k in range(3):
        (gap, point, before), (next_gap, _, after) = at(k, brackets[0, k]), at(k, brackets[1, k])
        # Inside, the normal jumps at the deepest point. The true one is normal to the edge.
        falling, rising = (
            ca.fmax(-ca.dot(before, edges[:, k]), 0),
            ca.fmax(ca.dot(after, edges[:, k]), 0),
        )
        share = falling / ca.fmax(falling + rising, 1e-12)
        normal = _unit(before + share * (after - before), before)
        nearest.append([ca.fmin(gap, next_gap), point, normal])
    ends = [at(k, end) for k in range(3) for end in ca.vertsplit(whole[:, k])]
    return (
        nearest + ends + [at(k, whole[1, k], whole[1, k - 1] * edges[:, k - 1]) for k in range(3)]
    )


def contact_points(
    program: Program, first: Prism, second: Prism, gap_and_axis: Expr, closing: Expr, margin: float
) -> list[ContactPoint]:
    """Append the search for the points that are within `margin` (m) now, or after a step.

    `gap_and_axis` holds the symbols of `separation`'s gap and axis, which are improved. `closing`
    is the first's twist times dt and acceleration times dt² (6, 2), as the second sees them.
    """
    _hill_climb(program, first, second, gap_and_axis)
    found = []
    for one, other, sign in ((first, second, 1), (second, first, -1)):
        points = _edge_points(program, one, other, -sign * gap_and_axis[1:])
        found += program.keep(*(ca.vertcat(gap, point) for gap, point, _ in points))
        axes = [sign * normal for _, _, normal in points[:3]]
        program.assign((gap_and_axis, _best_axis(first, second, gap_and_axis, axes)))
    # A point that is inside near an edge is less deep than the overlap.
    excess = ca.fmax(ca.mmin(ca.horzcat(*found)[0, :]) - gap_and_axis[0], 0)
    found = [ca.vertcat(x[0] - excess, x[1:]) for x in found]

    normal = gap_and_axis[1:]
    # A point on a fast link curves in by millimetres in a step, which a row's straight line misses.
    moves = [point_velocity(closing[:, 0], x[1:]) for x in found]
    curves = (
        ca.dot(normal / 2, point_velocity(closing[:, 1], x[1:]) + ca.cross(closing[3:, 0], move))
        for x, move in zip(found, moves, strict=True)
    )
    found = [ca.vertcat(x[0] + ca.fmin(c, 0), x[1:]) for x, c in zip(found, curves, strict=True)]
    least = [x[0] + ca.fmin(ca.dot(normal, move), 0) for x, move in zip(found, moves, strict=True)]
    deepest, chosen = best([(-gap, x) for gap, x in zip(least, found, strict=True)])
    result, spacings = (
        [ContactPoint(-deepest < margin, chosen[1:], normal, chosen[0])],
        [1e9] * len(found),
    )
    for _ in range(POINTS - 1):
        options = []
        for k, (gap, x) in enumerate(zip(least, found, strict=True)):
            spacings[k] = ca.fmin(spacings[k], ca.norm_2(x[1:] - chosen[1:]))
            score = spacings[k] - _DEPTH_WEIGHT * (gap + deepest)
            options.append((ca.if_else(gap < margin, score, 0), x))
        score, chosen = best(options)
        result.append(ContactPoint(score > _MIN_SPACING, chosen[1:], normal, chosen[0]))
    return result
