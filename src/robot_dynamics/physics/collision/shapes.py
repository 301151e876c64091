"""The points at which a body's shapes could touch the ground."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.compiler import Program
from robot_dynamics.dynamics import constant
from robot_dynamics.physics.collision.ribs import is_disc, ribs, toward_nose
from robot_dynamics.robot import Body, Pose, Shape, reaches, spread_directions

_DIRECTIONS = spread_directions(2000)
_TOLERANCE = 0.005  # of a body's size: a part that protrudes by less than this is not missed
_MAX_VERTICES, _VERTICES_PER_ROW = 128, 8
_TILT = 0.02  # rad

GroundKind: TypeAlias = Literal["flat", "smooth", "steep", "boxes"]


@dataclass(frozen=True, eq=False)
class Point:
    """A ball, or with no radius a point, in a body's frame."""

    center: Expr
    radius: float = 0.0
    is_real: Expr = 1  # zero if the point is a duplicate


def _ball(center: Array, radius: float) -> Shape:
    return Shape("sphere", (radius,), Pose(center))


def _parts(shape: Shape) -> list[Shape]:
    """Split a box into its corners and a capsule into its ends, all as balls."""
    if shape.kind == "box":
        corners = np.array(list(itertools.product((-1, 1), repeat=3))) * shape.size
        return [_ball(corner, 0.0) for corner in shape.pose.apply(corners)]
    if shape.kind == "capsule":
        ends = np.outer((-1, 1), (0, 0, shape.size[1]))
        return [_ball(end, shape.size[0]) for end in shape.pose.apply(ends)]
    return [_simplified(shape)] if shape.kind == "mesh" else [shape]


def _simplified(hull: Shape) -> Shape:
    """Simplify a hull: greedily add the vertex that most reduces the error, to a tolerance."""
    ends = hull.vertices @ _DIRECTIONS.T
    whole, kept = ends.max(axis=0), [0]
    covered, tolerance = ends[0], 0.2 * _TOLERANCE * np.ptp(hull.vertices, axis=0).max()
    while len(kept) < _MAX_VERTICES and (whole - covered).max() > tolerance:
        kept.append(int(ends[:, (whole - covered).argmax()].argmax()))
        covered = np.maximum(covered, ends[kept[-1]])
    return replace(hull, vertices=hull.vertices[kept])


class Bounds:
    """The box around some shapes, along given axes (3, 3) of their body."""

    def __init__(self, shapes: Sequence[Shape], axes: Array) -> None:
        ends = np.vstack([s.support(np.vstack([axes.T, -axes.T])) for s in shapes]) @ axes
        self._axes, self._half = axes, np.ptp(ends, axis=0) / 2
        self.middle = axes @ (ends.max(0) + ends.min(0)) / 2
        self.radius = float(np.linalg.norm(self._half))
        self.sides = (axes * self._half).round(9)  # (3, 3): from the middle to three faces

    def least(self, plane: Expr) -> Expr:
        """Return the least of `plane` · (x, y, z, 1) in the box."""
        along = constant(self._axes).T @ plane[:3]
        middle = plane[3] + ca.dot(plane[:3], constant(self.middle))
        return middle - ca.dot(ca.fabs(along), constant(self._half))


class Outline:
    """A body's shapes, each as simple parts with their box, and the box around them all.

    A part that is a capsule is one of a shape's `ribs`, which only ground made of boxes needs.
    """

    def __init__(self, body: Body, ground: GroundKind) -> None:
        split = [_parts(x) + (ribs(x) if ground == "boxes" else []) for x in body.shapes]
        self.parts = [part for parts in split for part in parts]
        self.bounds, self._ground = Bounds(body.shapes, np.eye(3)), ground
        if ground == "flat":  # a plane never meets what is inside the hull of the rest
            ends = np.array([reaches(part, _DIRECTIONS) for part in self.parts])
            shows = (ends > ends.max(axis=0) - _TOLERANCE * self.bounds.radius).any(axis=1)
            self.parts = list(itertools.compress(self.parts, shows))
        self.shapes = [
            (shown, Bounds(shown, shape.pose.rotation))
            for shape, parts in zip(body.shapes, split, strict=True)
            if (shown := [part for part in parts if part in self.parts])
        ]

    def count(self, part: Shape) -> int:
        """Return how many points a part offers."""
        if part.kind == "sphere":
            return {"steep": 5, "boxes": 2}.get(self._ground, 1) if part.size[0] else 1
        if part.kind in ("ellipsoid", "capsule"):
            return 1
        return 4 + (self._ground == "boxes" and is_disc(part))

    def points(self, program: Program, part: Shape, frame: Expr, nose: Expr) -> list[Point]:
        """Return a part's points, given the ground's normal and tangents (3, 3) in the body.

        `nose` (3, 2) is a point of the nearest edge of a box, and its direction, in the body. For a
        hull, this appends the steps that search its vertices.
        """
        center, rotation, down = (
            constant(part.pose.position),
            constant(part.pose.rotation),
            -frame[:, 0],
        )
        if part.kind == "capsule":
            return [Point(*toward_nose(part, nose[:, 0], nose[:, 1], down))]
        if part.kind == "sphere" and self._ground == "boxes":
            points = [Point(center + part.size[0] * down), Point(center, part.size[0])]
            return points[: self.count(part)]
        if part.kind == "sphere":
            # The ground under a ball's centre says nothing of a wall beside it.
            sides = [sign * part.size[0] * frame[:, i] for i in (1, 2) for sign in (1, -1)]
            points = [Point(center, part.size[0]), *(Point(center + side) for side in sides)]
            return points[: self.count(part)]
        if part.kind == "ellipsoid":
            stretched = constant(part.size) * (rotation.T @ down)
            return [
                Point(center + rotation @ (constant(part.size) * stretched) / ca.norm_2(stretched))
            ]
        if part.kind == "cylinder":
            points = [Point(center + offset) for offset in _cylinder_points(part, rotation, down)]
            if self.count(part) > len(points):
                points.append(Point(*toward_nose(part, nose[:, 0], nose[:, 1], down)))
            return points
        return _hull_points(program, part, frame)


def _cylinder_points(shape: Shape, rotation: Expr, down: Expr) -> list[Expr]:
    """Return the lowest point of each rim, and two more on the lower cap for standing on it."""
    (radius, half_length), axis = shape.size, rotation[:, 2]
    x, y, along = ca.vertsplit(rotation.T @ down)
    x = ca.if_else(x * x + y * y < 1e-8, 1, x)  # on its cap, any direction will do
    scale = radius / ca.hypot(x, y)
    rim = rotation[:, :2] @ (scale * ca.vertcat(x, y))
    side = rotation[:, :2] @ (math.sqrt(0.75) * scale * ca.vertcat(-y, x))
    cap = ca.copysign(half_length, along) * axis
    end = half_length * axis
    return [rim + end, rim - end, cap - rim / 2 + side, cap - rim / 2 - side]


def _hull_points(program: Program, shape: Shape, frame: Expr) -> list[Point]:
    """Return the lowest vertex along each of four directions that lean a little from straight down.

    On a flat face they are its corners, and on a round one they coincide.
    """
    vertices = shape.pose.apply(shape.vertices)
    rows = math.ceil(len(vertices) / _VERTICES_PER_ROW)
    table = program.layout.table(np.resize(vertices, (rows, 3 * _VERTICES_PER_ROW)))
    angles = 0.5 + np.arange(4) * np.pi / 2
    leaning = frame @ constant([-np.ones(4), _TILT * np.cos(angles), _TILT * np.sin(angles)])
    directions, depths, best = program.keep(leaning, ca.repmat(-1e9, 4), ca.SX.zeros(3, 4))
    with program.loop(table):
        new_depths, new_best = ca.SX(depths), ca.SX(best)
        for k, vertex in itertools.product(range(4), ca.vertsplit(table.current, 3)):
            depth = ca.dot(directions[:, k], vertex)
            new_best[:, k] = ca.if_else(depth > new_depths[k], vertex, new_best[:, k])
            new_depths[k] = ca.fmax(new_depths[k], depth)
        program.assign((depths, new_depths), (best, new_best))
    found = ca.horzsplit(best)
    return [
        Point(vertex, 0.0, math.prod(ca.sumsqr(vertex - other) > 0 for other in found[:k]))
        for k, vertex in enumerate(found)
    ]
