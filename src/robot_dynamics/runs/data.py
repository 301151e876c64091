"""What a run consists of. It is judged, drawn and exported from this alone."""

from dataclasses import dataclass, field
from typing import Any

from robot_dynamics._base.archive import versions
from robot_dynamics._base.types import Array
from robot_dynamics.obstacles import Obstacles
from robot_dynamics.robot import Robot
from robot_dynamics.terrain import Terrain


@dataclass(frozen=True, eq=False, kw_only=True)
class RunData:
    """The fields of a `Run`."""

    robot: Robot
    mjcf: str = field(repr=False)  # the robot and its world
    trajectory: dict[str, Array] = field(repr=False)  # time, qpos, qvel, ctrl, and signals
    settings: dict[str, Any] = field(repr=False)
    metrics: dict[str, Any]
    terrain: Terrain | None = field(default=None, repr=False)  # on disk, it is in the MJCF alone
    obstacles: Obstacles | None = field(default=None, repr=False)  # likewise
    versions: dict[str, str] = field(default_factory=lambda: dict(versions()), repr=False)

    @property
    def fell(self) -> bool:
        """Whether the run ended in what its controller counts as a fall."""
        return bool(self.metrics["fell"])
