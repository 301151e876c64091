"""Rigid placements, mass properties and collision shapes, as plain numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache
from typing import Any, Literal, TypeAlias

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.orientation import zyx_to_rotmat

ShapeKind: TypeAlias = Literal["sphere", "capsule", "cylinder", "box", "ellipsoid", "mesh"]

UP = np.array([0.0, 0.0, 1.0])
# What a left-right mirror multiplies a vector by, and an axis of rotation.
VECTOR_FLIP, ROTATION_FLIP = np.array([1, -1, 1]), np.array([-1, 1, -1])


@cache
def _array_fields(kind: Any) -> list[str]:
    return [attribute.name for attribute in fields(kind) if attribute.type is Array]


class FrozenArrays:
    """Base of frozen dataclasses whose `Array` fields become read-only copies of what is given."""

    def __post_init__(self: Any) -> None:
        for name in _array_fields(self.__class__):
            array = np.array(getattr(self, name), dtype=float)
            array.setflags(write=False)
            object.__setattr__(self, name, array)


@dataclass(frozen=True, eq=False)
class Pose(FrozenArrays):
    """A frame placed in another, so that `a_T_b @ b_T_c` is `a_T_c`."""

    position: Array = field(default_factory=lambda: np.zeros(3))  # m
    rotation: Array = field(default_factory=lambda: np.eye(3))

    def __matmul__(self, other: "Pose") -> "Pose":
        return Pose(self.apply(other.position), self.rotation @ other.rotation)

    def apply(self, points: Array) -> Array:
        """Return points (..., 3) of the inner frame, expressed in the outer one."""
        return points @ self.rotation.T + self.position

    def inverse(self) -> "Pose":
        """Return the outer frame placed in the inner one."""
        return Pose(-self.rotation.T @ self.position, self.rotation.T)


@dataclass(frozen=True, eq=False)
class Inertia(FrozenArrays):
    """The mass properties of a rigid body."""

    mass: float = 0.0  # kg
    com: Array = field(default_factory=lambda: np.zeros(3))  # m
    matrix: Array = field(default_factory=lambda: np.zeros((3, 3)))  # kg·m², about the com

    def placed(self, pose: Pose) -> "Inertia":
        """Return the same body, seen from the frame in which `pose` places it."""
        rotation = pose.rotation
        return Inertia(self.mass, pose.apply(self.com), rotation @ self.matrix @ rotation.T)

    @staticmethod
    def combined(parts: Sequence["Inertia"]) -> "Inertia":
        """Return the inertia of parts welded together, all given in one frame."""
        mass = float(sum(part.mass for part in parts))
        com = np.sum([part.mass * part.com for part in parts], axis=0) / (mass or 1.0)
        matrix = np.zeros((3, 3))
        for part in parts:
            arm = part.com - com
            matrix += part.matrix + part.mass * (arm @ arm * np.eye(3) - np.outer(arm, arm))
        return Inertia(mass, com, matrix)


@dataclass(frozen=True, eq=False)
class Shape(FrozenArrays):
    """A convex collision shape.

    `size` is in metres, as in MuJoCo: (radius,) for a sphere; (radius, half length along z) for a
    capsule or cylinder; three half extents for a box or ellipsoid. A mesh is the convex hull of
    `vertices` (n, 3).
    """

    kind: ShapeKind
    size: tuple[float, ...]
    pose: Pose = field(default_factory=Pose)
    vertices: Array = field(default_factory=lambda: np.zeros((0, 3)))

    def placed(self, pose: Pose) -> "Shape":
        """Return the same shape, seen from the frame in which `pose` places its body."""
        return replace(self, pose=pose @ self.pose)

    def support(self, directions: Array) -> Array:
        """Return the shape's farthest point along each unit direction (..., 3), in the body."""
        local, size = directions @ self.pose.rotation, np.array(self.size)
        along_axis = np.sign(local) * (0, 0, 1)
        match self.kind:
            case "sphere":
                points = size[0] * local
            case "capsule":
                points = size[0] * local + size[1] * along_axis
            case "cylinder":
                points = size[0] * unit(local * (1, 1, 0)) + size[1] * along_axis
            case "box":
                points = size * np.sign(local)
            case "ellipsoid":
                points = size * unit(size * local)
            case "mesh":
                points = self.vertices[np.argmax(local @ self.vertices.T, axis=-1)]
        return self.pose.apply(points)


def rod(radius: float, start: Array, end: Array) -> Shape:
    """Return the capsule round the line between two points, m."""
    x, y, z = unit(end - start)
    pose = Pose((start + end) / 2, zyx_to_rotmat([np.arctan2(y, x), np.arccos(z), 0]))
    return Shape("capsule", (radius, float(np.linalg.norm(end - start)) / 2), pose)


def reaches(shape: Shape, directions: Array) -> Array:
    """Return how far from its body's origin a shape extends along unit directions (n, 3), m."""
    return np.sum(shape.support(directions) * directions, axis=1)


def unit(vectors: Array) -> Array:
    """Return vectors (..., 3) scaled to length one; zero stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)


def axis_rotation_terms(axis: Array) -> tuple[Array, Array, Array]:
    """Return (A, C, S) such that A + C cos(angle) + S sin(angle) turns about a unit axis."""
    along = np.outer(axis, axis).astype(float)
    x, y, z = axis
    return along, np.eye(3) - along, np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])


def spread_directions(count: int) -> Array:
    """Return unit vectors (count, 3) spread evenly over the sphere, on a Fibonacci spiral."""
    index = np.arange(count)
    z, angle = 1 - (2 * index + 1) / count, index * np.pi * (3 - np.sqrt(5))
    ring = np.sqrt(1 - z**2)
    return np.stack([ring * np.cos(angle), ring * np.sin(angle), z], axis=1)
