"""Obstacles and dents in the page. Each kind is one mesh, drawn many times over."""

import math
import time
from typing import Any

import numpy as np
import trimesh
from numpy.typing import ArrayLike, NDArray

from robot_dynamics.obstacles import Obstacles, half_extents
from robot_dynamics.orientation import rotmat_to_quat
from robot_dynamics.physics import Simulator
from robot_dynamics.robot import OBSTACLE_COLOR
from robot_dynamics.viewer.scene import Scene

_SOIL = (226, 208, 170)
_SHALLOWEST, _DEEPEST = np.array([0.6, 0.48, 0.3]), np.array([0.16, 0.1, 0.05])
_DARKENING = 0.06  # picture sizes of depth, over which a dent goes 63% of the way to the darkest
_REFRESH = 0.25  # s
_MAX_DENTS = 20_000  # the nearest to the view's centre


def _linear(colors: ArrayLike) -> NDArray[np.uint8]:
    """Return sRGB colours, from 0 to 1, as the linear bytes that a batch of meshes takes."""
    return np.round(255 * np.power(colors, 2.2)).astype(np.uint8)


def add_obstacles(scene: Scene, obstacles: Obstacles | None) -> None:
    """Put obstacles in a scene."""
    if not obstacles:
        return
    solids = {
        "box": trimesh.creation.box((2, 2, 2)),
        "sphere": trimesh.creation.icosphere(2),
        "cylinder": trimesh.creation.cylinder(1, 2, sections=24),
    }
    for kind, solid in solids.items():
        if shapes := [shape for shape in obstacles.shapes if shape.kind == kind]:
            scene.nodes.add_batched_meshes_simple(
                f"/world/obstacles/{kind}",
                solid.vertices,
                solid.faces,
                rotmat_to_quat([shape.pose.rotation for shape in shapes]),
                np.array([shape.pose.position for shape in shapes]),
                batched_scales=np.array([half_extents(shape) for shape in shapes]),
                batched_colors=_linear(OBSTACLE_COLOR),
                flat_shading=True,
                lod="off",
            )


class Dents:
    """The first world's dents, as tiles on the undented surface that are darker when deeper."""

    def __init__(self, scene: Scene, simulator: Simulator) -> None:
        self._scene, self._simulator, self._shown_at = scene, simulator, -math.inf
        if scene.floor:
            scene.floor.plane_color, scene.floor.plane_opacity = _SOIL, 1.0
        corners = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)])
        self._tiles: Any = scene.nodes.add_batched_meshes_simple(
            "/world/dents",
            corners * simulator.dent_size / 2,
            np.array([(0, 1, 2), (0, 2, 3)]),
            np.eye(1, 4),
            np.zeros((1, 3)),
            lod="off",
            cast_shadow=False,
            visible=False,
        )

    def show(self) -> None:
        """Redraw the dents, unless that was done a moment ago."""
        if time.perf_counter() < self._shown_at + _REFRESH:
            return
        self._shown_at, scene, tiles = time.perf_counter(), self._scene, self._tiles
        dents = self._simulator.dents()
        tiles.visible = len(dents) > 0
        if not tiles.visible:
            return
        nearest = np.hypot(*(dents[:, :2] - scene.center[:2]).T).argsort()[:_MAX_DENTS]
        x, y, depth = dents[np.sort(nearest)].T
        lightness = np.exp(-depth / (_DARKENING * scene.size))
        tiles.batched_positions = np.c_[x, y, scene.ground_height(x, y) + 0.004 * scene.size]
        tiles.batched_wxyzs = np.tile((1.0, 0.0, 0.0, 0.0), (len(x), 1))
        tiles.batched_colors = _linear(_DEEPEST + np.outer(lightness, _SHALLOWEST - _DEEPEST))
