"""One field of obstacles that all of a task's worlds share: its free places, and ranges in it."""

import math
from dataclasses import dataclass

import casadi as ca
import numpy as np

from robot_dynamics._base.settings import Settings, bounded, positive
from robot_dynamics._base.types import Array, Expr
from robot_dynamics.compiler import Layout, Program
from robot_dynamics.errors import ConfigError
from robot_dynamics.hardware import MAX_BEAMS, MAX_REACH, Beams, Solids, distance_along
from robot_dynamics.obstacles import Obstacles
from robot_dynamics.physics import SpatialHash
from robot_dynamics.robot import Robot, outermost_points
from robot_dynamics.terrain import Terrain

WORLD = 32.0  # m: the world spans this each way, and from 0 to this upwards
STARTS = 24.0  # m each way, within which episodes start
_CELL = 0.25  # m, of the map of free places
_CELLS = round(2 * WORLD / _CELL)
_CLEARANCE = 0.1  # m, between an obstacle and a robot at its start
_MIN_FREE = 0.02  # of the world


@dataclass(frozen=True, kw_only=True)
class ObstacleSettings(Settings):
    """Boxes, spheres and cylinders that are scattered over the world, and beams to see them."""

    density: float = positive(0.25, 4)  # per m²
    size: tuple[float, float] = bounded((0.2, 0.6), 0.01, 10)  # m, of sides, diameters and heights
    seed: int = bounded(0, 0)
    beams: int = bounded(16, 1, MAX_BEAMS)  # level: one ahead, and the rest evenly to the left
    reach: float = positive(2.0, MAX_REACH)  # m, which a beam that meets nothing reads
    drop: float | None = bounded(None, -10, 10)  # m below the base; by default half its height

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.size[0] > self.size[1]:
            raise ConfigError(f"size is {list(self.size)}; put the smaller number first.")

    def beams_on(self, robot: Robot) -> Beams:
        """Return a robot's beams. At the base's height they would miss low obstacles."""
        drop = robot.standing_height / 2 if self.drop is None else self.drop
        return Beams(count=self.beams, reach=self.reach, drop=drop)

    def scattered(self, terrain: Terrain | None) -> Obstacles:
        """Return the field, on the floor or on a terrain."""
        count = math.ceil(self.density * (2 * WORLD) ** 2)
        return Obstacles.scattered(count, self.density, self.size, 0, self.seed, terrain)


class ObstacleField:
    """The lookup tables with which a program finds free places and ranges among obstacles."""

    def __init__(self, layout: Layout, obstacles: Obstacles, beams: Beams, robot: Robot) -> None:
        self._beams, self._grid = beams, SpatialHash(layout, obstacles.shapes, beams.reach)
        room = _radius(robot) + _CLEARANCE
        self._moves = layout.table(_moves_to_free_cells(Solids.of(obstacles.shapes), room))

    def clear(self, program: Program, place: Expr) -> Expr:
        """Append the search for the nearest (x, y) in the world at which the robot has room."""
        inside = ca.fmin(ca.fmax(place, -WORLD), WORLD - _CELL / 2)
        row, column = ca.vertsplit(ca.floor((inside + WORLD) * (1 / _CELL)))
        [index] = program.keep(row * _CELLS + column)
        return inside + program.gather(self._moves, index)

    def ranges(self, program: Program, qpos: Expr) -> Expr:
        """Append the reading of the beams, and return the symbol of their ranges, m."""
        reach, (origin, (x, y, z)) = self._beams.reach, self._beams.rays(qpos)
        origin, x, y, ranges = program.keep(ca.vertcat(*origin), x, y, ca.repmat(reach, x.numel()))
        with self._grid.each(program, origin) as (prism, _, is_real):
            nearer = ca.fmin(ranges, distance_along(prism, origin, (x, y, z), reach))
            program.assign((ranges, ca.if_else(is_real, nearer, ranges)))
        return ranges


def _radius(robot: Robot) -> float:
    """Return how far the standing robot reaches from its base, seen from above, m."""
    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    outwards = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    return float(np.hypot(*outermost_points(robot, outwards).T[:2]).max())


def _moves_to_free_cells(upright: Solids, room: float) -> Array:
    """Return the move (cells, 2), m, from each cell to the nearest with `room` all round."""
    from scipy.ndimage import distance_transform_edt

    centers = (np.arange(_CELLS) + 0.5) * _CELL - WORLD
    radii = np.hypot(*upright.half[:2]) + upright.rim + upright.radius + room + _CELL / math.sqrt(2)
    is_blocked = np.zeros((_CELLS, _CELLS), bool)
    for x, y, radius in np.hstack([*upright.center[:2], radii]):
        rows = np.abs(centers - x) < radius
        is_blocked[rows] |= np.hypot(centers[rows, None] - x, centers - y) < radius
    if is_blocked.mean() > 1 - _MIN_FREE:
        raise ConfigError(
            "task.obstacles leaves the robot almost no room to stand. Lower its density or size."
        )
    nearest = distance_transform_edt(is_blocked, return_distances=False, return_indices=True)
    return _CELL * (nearest - np.indices(is_blocked.shape)).reshape(2, -1).T
