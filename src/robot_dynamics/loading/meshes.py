"""Reading mesh files, and reducing them to convex collision shapes."""

from pathlib import Path

import numpy as np

from robot_dynamics.orientation import Array

_MAX_VERTICES = 600


def read_vertices(path: Path) -> Array:
    """Return the vertices (n, 3) of a mesh file."""
    import trimesh

    return np.asarray(trimesh.load(path, force="mesh").vertices)


def hull_vertices(vertices: Array) -> Array:
    """Return those of the vertices (n, 3) that lie on their convex hull, or the main ones."""
    from scipy.spatial import ConvexHull

    hull = vertices[ConvexHull(vertices).vertices]
    if len(hull) <= _MAX_VERTICES:
        return hull
    # Keep the extremes along directions spread evenly over the sphere, on a Fibonacci spiral.
    index = np.arange(_MAX_VERTICES)
    z, angle = 1 - (2 * index + 1) / _MAX_VERTICES, index * np.pi * (3 - np.sqrt(5))
    ring = np.sqrt(1 - z**2)
    directions = np.stack([ring * np.cos(angle), ring * np.sin(angle), z], axis=1)
    return hull[np.unique([np.argmax(hull @ direction) for direction in directions])]
