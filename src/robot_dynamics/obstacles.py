"""Things that stand in the robot's way and never move: boxes, spheres and cylinders."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from numbers import Integral
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from robot_dynamics._base.settings import finite_array
from robot_dynamics._base.types import Array
from robot_dynamics.errors import ConfigError
from robot_dynamics.orientation import quat_to_rotmat, zyx_to_rotmat
from robot_dynamics.robot import OBSTACLE_CLASS, Pose, Shape, ShapeKind

__all__ = ["Obstacles", "box", "cylinder", "sphere"]

MAX_OBSTACLES = 100_000
_FARTHEST = 1e5  # m, for a size or a coordinate
_SIZE_COUNTS: dict[ShapeKind, int] = {"box": 3, "sphere": 1, "cylinder": 2}


def box(
    center: ArrayLike, size: ArrayLike, yaw: float = 0.0, pitch: float = 0.0, roll: float = 0.0
) -> Shape:
    """Return a box with three full side lengths, in m, turned about z, then y, then x, in rad."""
    rotation = zyx_to_rotmat(_numbers("(yaw, pitch, roll)", (yaw, pitch, roll), 3))
    halves = _lengths("size", size, 3) / 2
    return Shape("box", tuple(halves.tolist()), Pose(_numbers("center", center, 3), rotation))


def sphere(center: ArrayLike, radius: float) -> Shape:
    """Return a sphere, in m."""
    size = _lengths("radius", radius, 1).tolist()
    return Shape("sphere", tuple(size), Pose(_numbers("center", center, 3)))


def cylinder(center: ArrayLike, radius: float, height: float) -> Shape:
    """Return an upright cylinder, in m. Its centre is halfway up."""
    size = _lengths("radius", radius, 1).item(), _lengths("height", height, 1).item() / 2
    return Shape("cylinder", size, Pose(_numbers("center", center, 3)))


class _Ground(Protocol):
    def height(self, x: ArrayLike, y: ArrayLike) -> Array: ...


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Obstacles:
    """Fixed shapes in world coordinates. They may overlap each other and the ground."""

    shapes: tuple[Shape, ...]

    def __init__(self, shapes: Iterable[Shape]) -> None:
        if not isinstance(shapes, Iterable):
            raise ConfigError(f"shapes is a {type(shapes).__name__}; give a list of shapes.")
        object.__setattr__(self, "shapes", tuple(islice(shapes, MAX_OBSTACLES + 1)))
        if len(self) > MAX_OBSTACLES:
            raise ConfigError(f"There are too many obstacles; give {MAX_OBSTACLES:,} at most.")
        _check(self.shapes)

    def __len__(self) -> int:
        return len(self.shapes)

    def __repr__(self) -> str:
        return f"<Obstacles: {len(self):,}>"

    @cached_property
    def _circles(self) -> Array:
        """The x, y and radius (3, n) of a circle around each, seen from above, m."""
        circles = [(*shape.pose.position[:2], math.hypot(*shape.size)) for shape in self.shapes]
        return np.reshape(circles, (-1, 3)).T.copy()

    @staticmethod
    def scattered(
        count: int,
        density: float = 0.25,
        size: tuple[float, float] = (0.2, 0.6),
        clear: float = 1.5,
        seed: int = 0,
        terrain: _Ground | None = None,
    ) -> "Obstacles":
        """Return a random mix of the three kinds, on the floor or a terrain, around the origin.

        They fill a square, `density` of them per m². Each side, diameter and height is drawn from
        the range `size`, m. No part of any is within `clear` m of the origin, seen from above.
        """
        if not (isinstance(count, Integral) and 0 <= count <= MAX_OBSTACLES):
            raise ConfigError(f"count is {count!r}; use from 0 to {MAX_OBSTACLES:,} obstacles.")
        if not (isinstance(seed, Integral) and seed >= 0):
            raise ConfigError(f"seed is {seed!r}; use a whole number, 0 or more.")
        (density,), (clear,) = _lengths("density", density, 1), _numbers("clear", clear, 1)
        smallest, largest = _lengths("size", size, 2)
        if smallest > largest or clear < 0:
            raise ConfigError(
                f"size is {size} and clear is {clear}; give the smaller size first, and a clear "
                "radius of 0 or more."
            )
        random = np.random.default_rng(seed)
        # Short numbers keep the model.xml of the largest world within the limit on a file's size.
        places = _places(random, count, density, clear + largest / math.sqrt(2))
        halves = random.uniform(smallest, largest, (count, 3)).round(3).clip(smallest, largest) / 2
        yaws = random.uniform(-math.pi, math.pi, count)
        kinds = random.choice(list(_SIZE_COUNTS), count)
        rotations = zyx_to_rotmat(np.outer(yaws * (kinds == "box"), (1, 0, 0)))
        heights = halves[:, 2] + (terrain.height(*places.T) if terrain else 0)
        centers = np.column_stack([places, heights])
        # A size's last number is the vertical one for all three kinds.
        return Obstacles(
            Shape(kind, tuple(half[-_SIZE_COUNTS[kind] :]), Pose(center, rotation))
            for kind, half, center, rotation in zip(
                kinds.tolist(), halves.tolist(), centers, rotations, strict=True
            )
        )


def near(obstacles: Obstacles | None, path: Array, reach: float) -> list[Shape]:
    """Return obstacles that may be within `reach` m of points (n, 2), from above, nearest first."""
    if not obstacles:
        return []
    (x, y, radii), squares = obstacles._circles, np.full(len(obstacles), np.inf)
    for at_x, at_y in path:
        squares = np.fmin(squares, (x - at_x) ** 2 + (y - at_y) ** 2)
    gaps = np.sqrt(squares) - radii
    found = np.flatnonzero(gaps <= reach)
    return [obstacles.shapes[index] for index in found[gaps[found].argsort()]]


def half_extents(shape: Shape) -> Array:
    """Return half an obstacle's width along each of its own axes, m."""
    return np.array((shape.size[0],) * (3 - len(shape.size)) + shape.size)


def distance(shape: Shape, points: Array) -> Array:
    """Return how far points (n, 3) are outside an obstacle; zero within it, m."""
    local = np.abs((points - shape.pose.position) @ shape.pose.rotation)
    # The axes about which a shape is round count as one, as they do in its size.
    rounded = 4 - len(shape.size)
    spans = np.column_stack([np.linalg.norm(local[:, :rounded], axis=1), local[:, rounded:]])
    return np.linalg.norm(np.maximum(spans - shape.size, 0), axis=1)


def read_obstacles(mjcf: str) -> Obstacles | None:
    """Return the obstacles of a model that a plant wrote, or None if it has none."""
    import mujoco

    spec, shapes = mujoco.MjSpec.from_string(mjcf), []
    for geom in spec.worldbody.geoms:
        kind = geom.type.name.removeprefix("mjGEOM_").lower()
        if geom.classname.name == OBSTACLE_CLASS and kind in _SIZE_COUNTS:
            size = tuple(geom.size[: _SIZE_COUNTS[kind]].tolist())
            shapes.append(Shape(kind, size, Pose(geom.pos, quat_to_rotmat(geom.quat))))
    return Obstacles(shapes) or None


def _places(random: np.random.Generator, count: int, density: float, hole: float) -> Array:
    """Return points (count, 2), spread evenly over a square less a disc of radius `hole`, m."""
    half_side = max(math.sqrt(count / density + math.pi * hole**2) / 2, hole)
    places = np.zeros((0, 2))
    while len(places) < count:
        drawn = random.uniform(-half_side, half_side, (count, 2)).round(3)
        places = np.vstack([places, drawn[np.hypot(*drawn.T) >= hole]])
    return places[:count]


def _numbers(name: str, value: ArrayLike, count: int) -> Array:
    numbers: Array = np.atleast_1d(finite_array(name, value))
    if numbers.shape != (count,):
        raise ConfigError(f"{name} is {value!r}; give {count} number{'s' * (count > 1)}.")
    return numbers


def _lengths(name: str, value: ArrayLike, count: int) -> Array:
    lengths = _numbers(name, value, count)
    if not 0 < lengths.min() <= lengths.max() < _FARTHEST:
        raise ConfigError(f"{name} is {value!r}; use more than 0 and less than {_FARTHEST:,.0f}.")
    return lengths


def _check(shapes: tuple[Shape, ...]) -> None:
    for index, shape in enumerate(shapes):
        if not isinstance(shape, Shape) or shape.kind not in _SIZE_COUNTS:
            kind = shape.kind if isinstance(shape, Shape) else type(shape).__name__
            raise ConfigError(f"Obstacle {index} is a {kind}; use box(), sphere() or cylinder().")
        count, pose = _SIZE_COUNTS[shape.kind], shape.pose
        if len(shape.size) != count or not all(0 < length < _FARTHEST for length in shape.size):
            raise ConfigError(
                f"Obstacle {index} has size {shape.size}; a {shape.kind} needs {count}, each more "
                f"than 0 and less than {_FARTHEST:,.0f} m."
            )
        if (pose.position.shape, pose.rotation.shape) != ((3,), (3, 3)):
            raise _misplaced(index)
    centers = np.reshape([shape.pose.position for shape in shapes], (-1, 3))
    axes = np.reshape([shape.pose.rotation for shape in shapes], (-1, 3, 3))
    with np.errstate(invalid="ignore"):
        is_rigid = (np.abs(axes @ axes.swapaxes(1, 2) - np.eye(3)) < 1e-6).all(axis=(1, 2))
        is_placed = is_rigid & (np.linalg.det(axes) > 0) & (np.abs(centers) < _FARTHEST).all(axis=1)
    if not is_placed.all():
        raise _misplaced(int(is_placed.argmin()))


def _misplaced(index: int) -> ConfigError:
    return ConfigError(
        f"Obstacle {index} has a pose that cannot be used; give it a rotation matrix, and a centre "
        f"(x, y, z) within {_FARTHEST:,.0f} m of the origin."
    )
