"""What a robot looks like. Nothing but the viewer reads this, and mesh files only when it does."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.robot.geometry import Pose, Shape


@dataclass(frozen=True, eq=False)
class Look:
    """One visual part: a primitive, a mesh file, vertices with faces, or None if it is missing."""

    geometry: Shape | Path | tuple[Any, Any] | None
    pose: Pose = field(default_factory=Pose)
    scale: Array = field(default_factory=lambda: np.ones(3))
    color: tuple[float, ...] | None = None  # red, green and blue, from 0 to 1

    def placed(self, pose: Pose) -> "Look":
        """Return the same part, seen from the frame in which `pose` places its body."""
        return replace(self, pose=pose @ self.pose)
