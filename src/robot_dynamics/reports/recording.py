"""What the plots and films of a run are drawn from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from robot_dynamics._base.types import Array
from robot_dynamics._base.verdict import Verdict
from robot_dynamics.obstacles import Obstacles
from robot_dynamics.robot import Robot
from robot_dynamics.terrain import Terrain


@dataclass(frozen=True, eq=False)
class Recording:
    """A robot's motion in its world, with the fields of a `Run`."""

    robot: Robot
    trajectory: Mapping[str, Array]
    settings: Mapping[str, Any]
    metrics: Mapping[str, Any]
    terrain: Terrain | None
    obstacles: Obstacles | None
    verdict: Verdict
