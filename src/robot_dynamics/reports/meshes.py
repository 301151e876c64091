"""Triangles for films and the viewer: of collision shapes, of visual meshes, and of the ground."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.robot import Body, Look, Shape, read_parts, unit
from robot_dynamics.terrain import Terrain

_AROUND, _UP = np.meshgrid(np.linspace(0, 2 * np.pi, 33)[1:] + 0.01, np.linspace(-1.5, 1.5, 16))
_DIRECTIONS = np.stack(
    [np.cos(_AROUND) * np.cos(_UP), np.sin(_AROUND) * np.cos(_UP), np.sin(_UP)], -1
).reshape(-1, 3)
_SQUARE = 0.5  # m
_GREY = (0.62, 0.65, 0.68)


class Mesh(NamedTuple):
    """Vertices (n, 3), faces (m, 3), and a colour from 0 to 1."""

    vertices: Array
    faces: Any
    color: tuple[float, ...] = _GREY


def shape_mesh(shape: Shape) -> Mesh:
    """Return a convex shape's surface, in its body."""
    from scipy.spatial import ConvexHull  # slow to import, as is trimesh

    points = shape.support(_DIRECTIONS @ shape.pose.rotation.T)
    points = shape.pose.apply(shape.vertices) if shape.kind == "mesh" else np.unique(points, axis=0)
    hull = ConvexHull(points, qhull_options="QJ")
    a, b, c = points[hull.simplices].transpose(1, 0, 2)
    is_outward = np.sum(np.cross(b - a, c - a) * hull.equations[:, :3], axis=1, keepdims=True) > 0
    return Mesh(points, np.where(is_outward, hull.simplices, hull.simplices[:, ::-1]))


def visual_meshes(body: Body, robot_size: float) -> list[Mesh]:
    """Return what a body's file says that it looks like; nothing if any of that is missing."""
    try:
        meshes = [mesh for look in body.looks for mesh in _placed(look)]
    except Exception:  # each of trimesh's formats fails in its own way
        return []
    fits = all(np.abs(mesh.vertices).max() < 20 * robot_size for mesh in meshes)
    return meshes if fits else []


def _placed(look: Look) -> Iterator[Mesh]:
    match look.geometry:
        case Shape() as shape:
            parts = [shape_mesh(shape)]
        case Path() as path:
            parts = _read(path)
        case (vertices, faces):
            parts = [Mesh(vertices, faces)]
        case _:
            raise FileNotFoundError
    for vertices, faces, color in parts:
        is_mirrored = np.prod(look.scale) < 0
        yield Mesh(
            look.pose.apply(vertices * look.scale),
            faces[:, ::-1] if is_mirrored else faces,
            (look.color or _GREY) if color == _GREY else color,
        )


@lru_cache(maxsize=32)
def _read(path: Path) -> list[Mesh]:
    """Return a file's parts. A texture counts as its mean colour."""
    parts = []
    for part in read_parts(path):
        material, color = getattr(part.visual, "material", None), _GREY
        image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
        if image and min(image.size) > 2:
            color = tuple(np.divide(image.convert("RGB").resize((1, 1)).getpixel((0, 0)), 255))
        elif material:
            color = tuple(material.main_color[:3] / 255)
        parts.append(Mesh(np.asarray(part.vertices), np.asarray(part.faces), color))
    return parts


def terrain_meshes(terrain: Terrain) -> Iterator[Mesh]:
    """Yield the ground's own triangles by shade: chequered, and darker where they fall along x."""
    index = np.arange(terrain.heights.size).reshape(terrain.heights.shape)
    places = np.indices(index.shape).reshape(2, -1).T * terrain.spacing + terrain.origin
    first, along_x, last, along_y = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    faces = np.stack([first, along_x, last, first, last, along_y], axis=-1).reshape(-1, 3)
    vertices = np.c_[places, terrain.heights.ravel()]
    a, b, c = vertices[faces].transpose(1, 0, 2)
    facing = unit(np.cross(b - a, c - a))[:, :2] @ (1, 0.5)
    squares = np.floor((a + b + c)[:, :2] / 3 / _SQUARE).sum(axis=1) % 2
    shades = np.round(np.clip(8 * facing, -3, 3)) + squares
    for shade in np.unique(shades):
        used, own = np.unique(faces[shades == shade], return_inverse=True)
        color = np.multiply((0.56, 0.55, 0.5), 1 - 0.08 * shade)
        yield Mesh(vertices[used], own.reshape(-1, 3), tuple(color))
