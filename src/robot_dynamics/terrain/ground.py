"""Height fields, with the same triangles in both engines; and ground that is made of boxes."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.errors import ConfigError
from robot_dynamics.robot import (
    FLOOR_FRICTION,
    GROUND_CLASS,
    FrozenArrays,
    Robot,
    spread_directions,
    write_mjcf,
)

MAX_POINTS = 1_000_000
_NEAR = 50.0  # m from the origin, within which boxes' edges are on the grid
TREAD, _RISER = 0.3, 0.02  # m along x: a step's top with its riser, and the riser alone


def surface(corners: tuple[Expr, Expr, Expr, Expr], u: Expr, v: Expr) -> tuple[Expr, Expr, Expr]:
    """Return the height at (u, v) in a unit cell, and its slopes along u and v.

    The corners are at (0, 0), (1, 0), (0, 1) and (1, 1). As in MuJoCo, the diagonal joins the
    first and the last.
    """
    first, along_u, along_v, last = corners
    twist = (last - along_v) - (along_u - first)
    is_below = u > v
    slope_u, slope_v = last - along_v - is_below * twist, along_v - first + is_below * twist
    return first + u * slope_u + v * slope_v, slope_u, slope_v


def _columns(boxes: Array, floor: float) -> tuple[Array, Array, Array]:
    xs, ys = np.unique(boxes[:, :2]), np.unique(boxes[:, 2:4])
    if (len(xs) + 1) * (len(ys) + 1) > 4 * MAX_POINTS:
        raise ConfigError(f"The boxes have {len(xs):,} by {len(ys):,} edges. Line more of them up.")
    tops = np.full((len(xs) + 1, len(ys) + 1), floor)
    spans = np.c_[xs.searchsorted(boxes[:, :2]), ys.searchsorted(boxes[:, 2:4])] + 1
    for (left, right, near, far), top in zip(spans.tolist(), boxes[:, 4], strict=True):
        tops[left:right, near:far] = np.maximum(tops[left:right, near:far], top)
    return xs, ys, tops


def _tops(columns: tuple[Array, Array, Array], x: ArrayLike, y: ArrayLike) -> Array:
    xs, ys, tops = columns
    return tops[
        np.searchsorted(xs, np.asarray(x), "right"), ys.searchsorted(np.asarray(y), "right")
    ]


@dataclass(frozen=True, eq=False)
class Terrain(FrozenArrays):
    """Heights (nx, ny) in m, on a grid whose first point is at `origin`.

    Past its edge our engine carries the edge's height on; MuJoCo has no ground there.

    With `boxes`, those are the ground, on a plane at the least of the heights. Only pictures take
    the grid. Our engine carries the ground at its edge on, here too.
    """

    heights: Array = field(repr=False)
    spacing: tuple[float, float] = (0.1, 0.1)  # m, along x and y
    origin: tuple[float, float] = (0.0, 0.0)  # m
    name: str = "custom"
    # (n, 5) m: the least and greatest x, the same of y, and the height of the top.
    boxes: Array | None = field(default=None, repr=False)
    allowed: Array | None = field(default=None, repr=False)  # (nx, ny): False where no foot may go

    def __post_init__(self) -> None:
        super().__post_init__()
        heights = self.heights
        if np.ndim(self.spacing) == 0:
            object.__setattr__(self, "spacing", (self.spacing, self.spacing))
        if heights.ndim != 2 or min(heights.shape) < 2 or heights.size > MAX_POINTS:
            raise ConfigError(
                f"heights has shape {heights.shape}; give from 2×2 to {MAX_POINTS:,} points."
            )
        numbers = np.r_[heights.ravel(), self.spacing, self.origin]
        if (
            len(numbers) != heights.size + 4
            or not (np.abs(numbers) < 1e5).all()
            or min(self.spacing) <= 0
        ):
            raise ConfigError(
                "A terrain needs finite heights, an origin (x, y) and two positive spacings."
            )

    @staticmethod
    def slope(degrees: float, start: float = -math.inf) -> "Terrain":
        """Return a plane that rises along x through the origin, or is level up to x = `start`."""
        if not abs(degrees) <= 60:
            raise ConfigError(f"The slope is {degrees} degrees; use from -60 to 60.")
        x = np.arange(-40, 81) * 0.5
        run = np.maximum(x, 0) if math.isfinite(start) else x
        shift = start if math.isfinite(start) else 0.0
        heights = np.outer(run * math.tan(math.radians(degrees)), np.ones(81))
        return Terrain(heights, (0.5, 0.5), (x[0] + shift, -20.0), f"slope:{degrees:g}")

    @staticmethod
    def rough(height: float, seed: int = 0, size: float = 24.0) -> "Terrain":
        """Return random bumps, `height` from peak to peak, on a 0.1 m grid around the origin."""
        if not (0 <= height <= 1 and 1 <= size <= 99 and seed >= 0):
            raise ConfigError(
                f"The roughness is {height} m over {size} m with seed {seed}; use a height from 0 "
                "to 1, a size from 1 to 99, and a seed of 0 or more."
            )
        half = round(size / 0.2)
        bumps = np.random.default_rng(seed).uniform(size=(2 * half + 1, 2 * half + 1))
        heights = height * ((bumps - bumps.min()) / np.ptp(bumps) - 0.5)
        return Terrain(heights, (0.1, 0.1), (-0.1 * half, -0.1 * half), f"rough:{height:g}")

    @staticmethod
    def stairs(rise: float, start: float = 1.0) -> "Terrain":
        """Return five steps up and five down along x, with 0.3 m treads, from x = `start`."""
        if not abs(rise) <= 1:
            raise ConfigError(f"The steps are {rise} m high; use from -1 to 1.")
        per_step, before = round(TREAD / _RISER), 300
        passed = np.clip(np.ceil(np.arange(-before, 701) / per_step), 0, 10)
        heights = np.outer(rise * (5 - np.abs(passed - 5)), np.ones(41))
        return Terrain(heights, (_RISER, 0.5), (start - before * _RISER, -10.0), f"stairs:{rise:g}")

    @staticmethod
    def of_boxes(boxes: ArrayLike, floor: float, name: str = "custom") -> "Terrain":
        """Return boxes that stand on a plane, with a grid over their edges near the origin."""
        boxes = np.array(boxes, float)
        edges = [x[np.abs(x) < _NEAR] for x in (boxes[:, :2], boxes[:, 2:4])]
        spacing = _RISER * np.array([1, 10 if len(np.unique(edges[1])) < 3 else 1.25])
        count = np.prod([np.ptp(at) + 2 for at in edges] / spacing)
        spacing[1] *= max(2 * count / MAX_POINTS, 1)
        x, y = (
            np.arange(at.min() - 0.99, at.max() + 1, step)
            for at, step in zip(edges, spacing, strict=True)
        )
        heights = _tops(_columns(boxes, floor), x[:, None], y)
        heights[0, 0] = floor  # even if boxes hide it all
        return Terrain(heights, tuple(spacing.tolist()), (x[0], y[0]), name, boxes)

    @staticmethod
    def of_mjcf(text: str) -> "Terrain | None":
        """Return the ground of a model that `to_mjcf` wrote, or None if it is flat."""
        import mujoco

        spec = mujoco.MjSpec.from_string(text)
        if blocks := [x for x in spec.worldbody.geoms if x.classname.name == GROUND_CLASS]:
            corners = np.array([(x.pos - x.size, x.pos + x.size) for x in blocks]).transpose(
                0, 2, 1
            )
            boxes = np.c_[corners[:, :2].reshape(-1, 4), corners[:, 2, 1]]
            return Terrain.of_boxes(boxes, spec.geom("floor").pos[2])
        if not spec.hfields:
            return None
        model = spec.compile()
        (*half, relief, _), (*middle, lowest) = model.hfield_size[0], model.geom("floor").pos
        shares = model.hfield_data.reshape(model.hfield_nrow[0], model.hfield_ncol[0]).T
        spacing = np.multiply(half, 2) / np.subtract(shares.shape, 1)
        return Terrain(lowest + relief * shares, tuple(spacing), tuple(np.subtract(middle, half)))

    @property
    def bounds(self) -> tuple[Array, Array]:
        """The least and the greatest (x, y) of the grid, m."""
        low = np.array(self.origin)
        return low, low + np.multiply(self.spacing, np.subtract(self.heights.shape, 1))

    @cached_property
    def columns(self) -> tuple[Array, Array, Array]:
        """The boxes' edges along x (m,) and y (n,), and the heights (m + 1, n + 1) between them."""
        return _columns(np.zeros((0, 5)) if self.boxes is None else self.boxes, self.heights.min())

    def height(self, x: ArrayLike, y: ArrayLike) -> Array:
        """Return the ground's height under some points, m."""
        if self.boxes is not None:
            return _tops(self.columns, x, y)
        cells = []
        for at, origin, spacing, count in zip(
            (x, y), self.origin, self.spacing, self.heights.shape, strict=True
        ):
            place = np.fmin(np.fmax(np.subtract(at, origin) / spacing, 0), count - 1)
            index = np.minimum(place.astype(int), count - 2)
            cells.append((index, place - index))
        ((i, u), (j, v)), grid = cells, self.heights
        return surface((grid[i, j], grid[i + 1, j], grid[i, j + 1], grid[i + 1, j + 1]), u, v)[0]

    def allows(self, x: Array, y: Array) -> Array | None:
        """Return whether a foot may go at each of some points, or None if it may go anywhere."""
        if self.allowed is None:
            return None
        places = np.rint((np.stack([x, y], axis=-1) - self.origin) / self.spacing).astype(int)
        i, j = np.moveaxis(np.clip(places, 0, np.subtract(self.heights.shape, 1)), -1, 0)
        return self.allowed[i, j]

    def lift(self, robot: Robot, x: ArrayLike = 0.0, y: ArrayLike = 0.0) -> Array:
        """Return how much higher than on a flat floor the robot stands, level, at some points."""
        directions = np.vstack([(0, 0, -1), spread_directions(100)[50:]])
        bodies = zip(robot.bodies, robot.body_poses(robot.standing_joints), strict=True)
        points = [s.placed(pose).support(directions) for body, pose in bodies for s in body.shapes]
        px, py, pz = np.unique(
            np.vstack(points or [np.array([0, 0, -robot.standing_height])]), axis=0
        ).T
        ground = self.height(np.expand_dims(x, -1) + px, np.expand_dims(y, -1) + py)
        return (ground - pz).max(axis=-1) - robot.standing_height

    def to_mjcf(
        self, robot: Robot, timestep: float = 0.0025, friction: float = FLOOR_FRICTION
    ) -> str:
        """Return a self-contained MuJoCo model of a robot that stands on this ground."""
        return write_mjcf(robot, timestep, height_field(self), float(self.lift(robot)), friction)


def height_field(terrain: Terrain) -> dict[str, Any]:
    """Return the attributes of MuJoCo's height field for a terrain, and the `pos` of its geom.

    For ground that is made of boxes, return those as "boxes", and the `pos` of their plane.
    """
    heights = terrain.heights
    if terrain.boxes is not None:
        return {"boxes": terrain.boxes, "pos": (0, 0, heights.min())}
    lowest, relief = float(heights.min()), float(np.ptp(heights)) or 1e-9
    half = np.multiply(terrain.spacing, np.subtract(heights.shape, 1)) / 2
    return {
        "nrow": heights.shape[1],
        "ncol": heights.shape[0],
        "size": (*half, relief, 1.0),
        "elevation": ((heights.T[::-1] - lowest) / relief).round(7),  # as in an image
        "pos": (*(half + terrain.origin), lowest),
    }
