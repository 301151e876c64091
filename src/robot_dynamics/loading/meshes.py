"""Finding a URDF's mesh files, and reducing them to convex collision shapes."""

from os.path import isfile
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import numpy as np

from robot_dynamics.orientation import Array


def find_mesh(reference: str, urdf: Path) -> Path | None:
    """Return the file that a URDF's `filename` means, or None.

    There is no ROS to resolve `package://`, and absolute paths often belong to another computer.
    So ever shorter tails of the path are looked up beside the URDF and in the folders above it.
    """
    scheme, _, rest = reference.replace("\\", "/").rpartition("://")
    path = PurePosixPath(unquote(rest) if scheme else rest)
    parts = path.parts
    tails = [PurePosixPath(*parts[start:]) for start in range(len(parts))]
    folders = urdf.resolve().parents[:4]
    candidates = (folder / tail for tail in tails for folder in folders)
    return next(filter(isfile, candidates), None)


def read_vertices(path: Path) -> Array:
    """Return the vertices (n, 3) of a mesh file."""
    import trimesh

    return np.asarray(trimesh.load(path, force="mesh").vertices)


def hull_vertices(vertices: Array) -> Array:
    """Return those of the vertices (n, 3) that lie on their convex hull."""
    from scipy.spatial import ConvexHull

    return vertices[ConvexHull(vertices).vertices]
