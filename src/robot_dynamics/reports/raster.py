"""A robot's visual meshes as pixels, by a depth buffer in NumPy: no display and no OpenGL."""

from typing import Any

import numpy as np
from matplotlib.colors import to_rgb
from numpy.typing import NDArray

from robot_dynamics._base.types import Array
from robot_dynamics.reports.drawing import body_color, picture_frame
from robot_dynamics.reports.meshes import Mesh, shape_mesh, visual_meshes
from robot_dynamics.robot import Robot, unit, world_poses

_DETAIL = 1 / 110  # of the picture's half width: vertices that are nearer to each other are merged
_FINE = 2  # samples along each side of a pixel
_EMPTY = np.iinfo(np.int64).max
_LIGHT = unit(np.array([-0.35, 0.65, -0.67]))  # towards it: right, up and ahead of the camera


class Looks:
    """The triangles of a robot. A body with no visual mesh has those of its collision shapes."""

    def __init__(self, robot: Robot) -> None:
        self._robot, size = robot, picture_frame(robot)[0]
        self._meshes: list[tuple[int, Mesh]] = []
        self.has_meshes = False
        for index, body in enumerate(robot.bodies):
            found = [_merged(mesh, _DETAIL * size) for mesh in visual_meshes(body, size)]
            self.has_meshes |= bool(found)
            color = to_rgb(body_color(robot, index))
            found = found or [shape_mesh(shape)._replace(color=color) for shape in body.shapes]
            self._meshes += [(index, mesh) for mesh in found]

    def paint(self, picture: NDArray[np.uint8], qpos: Array, camera: Array) -> None:
        """Draw over a picture. `camera` (3, 4) maps the world to column, row and depth, pixels."""
        poses, corners, colors = world_poses(self._robot, qpos), [], []
        for body, (vertices, faces, color) in self._meshes:
            placed = _FINE * (poses[body].apply(vertices) @ camera[:, :3].T + camera[:, 3])
            corners.append(placed[faces])
            colors.append(np.broadcast_to(color[:3], (len(faces), 3)))
        triangles = np.vstack(corners)
        extent = np.array([triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1)) + _FINE])
        low, high = np.clip(extent[:, :2] // _FINE, 0, picture.shape[1::-1]).astype(int)
        if (high <= low).any():
            return
        triangles[..., :2] -= _FINE * low
        normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        nearest = _nearest(triangles, normals, *(_FINE * (high - low)))

        # Either side of a triangle may face the camera, as files do not agree on winding.
        facing = unit(normals * (1, -1, 1) * -np.sign(normals[:, 2:]))
        lit = np.maximum(facing @ _LIGHT, 0)[:, None]
        shaded = (0.1 + 0.88 * np.vstack(colors)) * (0.4 + 0.65 * lit) + 0.14 * lit**12
        table = np.vstack([np.c_[255 * np.fmin(shaded, 1), np.ones(len(lit))], np.zeros(4)])
        table = table.astype(np.float32) / _FINE**2
        parts = (nearest[i::_FINE, j::_FINE] for i in range(_FINE) for j in range(_FINE))
        layer: Any = sum(table[part] for part in parts)
        window = picture[low[1] : high[1], low[0] : high[0]]
        window[:] = layer[..., :3] + window * (1 - layer[..., 3:])


def _merged(mesh: Mesh, cell: float) -> Mesh:
    """Return a mesh that has one vertex in each cell of a grid."""
    cells = np.round(mesh.vertices / cell).astype(np.int64) @ (1 << 40, 1 << 20, 1)
    _, index, counts = np.unique(cells, return_inverse=True, return_counts=True)
    vertices = np.column_stack([np.bincount(index, x) for x in mesh.vertices.T]) / counts[:, None]
    faces = np.sort(index[mesh.faces], axis=1)
    return Mesh(vertices, np.unique(faces[np.diff(faces).all(axis=1)], axis=0), mesh.color)


def _spans(first: Array, last: Array, limit: int) -> tuple[Any, Any]:
    """Return the pixels whose centres lie in some intervals, and the interval of each."""
    start, stop = (np.clip(np.ceil(x - 0.5), 0, limit).astype(np.int64) for x in (first, last))
    counts = np.maximum(stop - start, 0)
    owner = np.repeat(np.arange(len(counts)), counts)
    return np.arange(len(owner)) + (start - np.cumsum(counts) + counts)[owner], owner


def _nearest(triangles: Array, normals: Array, width: int, height: int) -> Any:
    """Return the index (height, width) of the triangle that each pixel shows, or -1."""
    order = np.argsort(triangles[..., 1], axis=1)[..., None]
    top, middle, bottom = np.take_along_axis(triangles, order, axis=1).transpose(1, 0, 2)
    rows, owner = _spans(top[:, 1], np.where(np.abs(normals[:, 2]) > 1e-6, bottom[:, 1], 0), height)
    top, middle, bottom, y = top[owner], middle[owner], bottom[owner], rows + 0.5
    is_upper = (y < middle[:, 1])[:, None]
    edges = (top, bottom), (np.where(is_upper, top, middle), np.where(is_upper, middle, bottom))
    one, other = (a + (b - a) * ((y - a[:, 1]) / (b[:, 1] - a[:, 1]))[:, None] for a, b in edges)
    columns, line = _spans(np.fmin(one, other)[:, 0], np.fmax(one, other)[:, 0], width)
    slope = -normals[owner, 0] / normals[owner, 2]
    depth = (one[:, 2] + slope * (0.5 - one[:, 0]))[line] + slope[line] * columns
    # The depth goes in the high bits and the triangle in the low, so one minimum finds both.
    keys, buffer = (
        (64 * depth).astype(np.int64) << 24 | owner[line],
        np.full(height * width, _EMPTY),
    )
    np.minimum.at(buffer, rows[line] * width + columns, keys)
    return np.where(buffer == _EMPTY, -1, buffer & 0xFFFFFF).reshape(height, width)
