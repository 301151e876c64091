"""Where a stair's nose meets the middle of a shape, between its corners and ends."""

import itertools

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.dynamics import constant
from robot_dynamics.robot import Shape, reaches, rod, spread_directions

_SLAB = 1.5  # a shape's width over its thickness, from which one rib does not stand for it
_INSIDE = 0.999  # so that a rib never outranks the shape's own points on level ground
_TAPERS = {"mesh": 0.8, "ellipsoid": 0.8}  # a round shape's ribs are this much of its box's
_THIN = 3.0  # a disc's radius over its half length, from which a nose could pass through its face
_LINE = np.array([(-1, 0), (1, 0)])
_RECTANGLE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)])
_OCTAGON = np.array([(np.cos(angle), np.sin(angle)) for angle in np.linspace(0, 2 * np.pi, 9)])


def is_disc(shape: Shape) -> bool:
    """Return whether a shape is a cylinder that is wider than it is long, as a wheel is."""
    return shape.kind == "cylinder" and shape.size[0] > shape.size[1]


def ribs(shape: Shape) -> list[Shape]:
    """Return capsules inside a shape: along a rod, or round the rim of a slab such as a sole."""
    if shape.kind == "sphere" or (is_disc(shape) and shape.size[0] < _THIN * shape.size[1]):
        return []
    axes = shape.pose.rotation
    if shape.kind == "mesh":
        axes = axes @ np.linalg.eigh(np.cov(shape.vertices.T))[1]
    ends = np.array([sign * reaches(shape, sign * axes.T) for sign in (-1, 1)])
    halves = np.ptp(ends, axis=0) / 2
    thin, wide, long = np.argsort(halves, kind="stable")
    spans = axes * (halves - halves[thin]) * _TAPERS.get(shape.kind, 1)
    is_slab = halves[wide] > _SLAB * halves[thin]
    outline = _OCTAGON if is_disc(shape) else _RECTANGLE if is_slab else _LINE
    points = axes @ ends.mean(axis=0) + _INSIDE * outline @ spans[:, [long, wide]].T
    directions = np.vstack([axes.T, -axes.T, spread_directions(200)])
    radii = _INSIDE * (reaches(shape, directions) - points @ directions.T).min(axis=1)
    return [
        rod(radius, points[i], points[j])
        for i, j in itertools.pairwise(range(len(points)))
        if (radius := float(min(radii[i], radii[j]))) > 0 and np.ptp(points[i] - points[j]) > 0
    ]


def toward_nose(part: Shape, nose: Expr, along: Expr, down: Expr) -> tuple[Expr, float]:
    """Return the centre and radius of the ball in a rib or a disc that is nearest to an edge."""
    middle, axis = constant(part.pose.position), constant(part.pose.rotation[:, 2])
    radius, half = part.size

    def without(vector: Array, direction: Expr) -> Expr:
        return vector - direction * ca.dot(vector, direction)

    way = without(nose - middle, along)
    if part.kind == "cylinder":
        way = without(way - down * ca.fmin(ca.dot(way, down), 0), axis)  # or to the wall below it
        return middle + way * ((radius - half) / ca.fmax(ca.norm_2(way), 1e-9)), half
    share = ca.dot(way, axis) / ca.fmax(ca.sumsqr(without(axis, along)), 1e-6)
    return middle + axis * ca.fmin(ca.fmax(share, -half), half), radius
