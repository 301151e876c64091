"""Reading mesh files, and reducing them to convex collision shapes."""

from pathlib import Path

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.errors import ModelError
from robot_dynamics.robot import read_parts, spread_directions

MAX_MESH_BYTES = 128 * 2**20
_MAX_VERTICES = 600


def check_mesh_size(path: Path) -> None:
    """Refuse a mesh file that is past the limit. Reading one takes many times its size."""
    if path.stat().st_size > MAX_MESH_BYTES:
        raise ModelError(
            f"{path} is larger than the limit of {MAX_MESH_BYTES >> 20} MiB for a mesh. "
            "Export it with fewer triangles."
        )


def read_vertices(path: Path) -> Array:
    """Return the vertices (n, 3) of a mesh file."""
    return np.vstack([part.vertices for part in read_parts(path)])


def hull_vertices(vertices: Array) -> Array:
    """Return those of the vertices (n, 3) that lie on their convex hull, or the main ones."""
    from scipy.spatial import ConvexHull

    hull = vertices[ConvexHull(vertices).vertices]
    if len(hull) <= _MAX_VERTICES:
        return hull
    directions = spread_directions(_MAX_VERTICES)
    return hull[np.unique([np.argmax(hull @ direction) for direction in directions])]
