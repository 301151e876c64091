"""A robot on its ground, in the page."""

from typing import Any

import numpy as np
from matplotlib.colors import to_rgb

from robot_dynamics._base.types import Array
from robot_dynamics.reports import (
    Mesh,
    body_color,
    outline_shapes,
    picture_frame,
    shape_mesh,
    terrain_meshes,
    visual_meshes,
)
from robot_dynamics.robot import Body, Robot, Shape
from robot_dynamics.terrain import Terrain
from robot_dynamics.viewer.window import Window


def _covers_bone(body: Body, bone: Shape) -> bool:
    """Return whether one of a body's own shapes runs along most of a bone."""
    along = bone.pose.rotation[:, 2]
    spans = (np.ptp(x.support(np.array([along, -along])) @ along) for x in body.shapes)
    return any(span > 1.2 * bone.size[1] for span in spans)


class Scene:
    """Nodes are named by number, since the names in a robot's file may be anything.

    To follow the robot, the world is moved under a camera that the user keeps control of.
    """

    def __init__(self, window: Window, robot: Robot, terrain: Terrain | None = None) -> None:
        self.robot, self.terrain, self.size = robot, terrain, picture_frame(robot)[0]
        self.nodes = nodes = window.server.scene
        camera, height = window.server.initial_camera, robot.standing_height
        camera.look_at = (0.0, 0.0, 0.5 * height)
        camera.position = np.add(camera.look_at, np.multiply((1.9, -4.2, 2.0), self.size))
        camera.fov, camera.near = 0.75, self.size / 50
        self._world, self.center = nodes.add_frame("/world", show_axes=False), np.zeros(3)
        self._spacing = spacing = float(10 ** np.round(np.log10(self.size / 4)))
        self.floor: Any = None
        if terrain:
            for part, mesh in enumerate(terrain_meshes(terrain)):
                self.add(f"/world/ground{part}", mesh, cast_shadow=False)
        else:
            self.floor = nodes.add_grid(
                "/world/ground",
                400 * spacing,
                400 * spacing,
                cell_size=spacing,
                section_size=10 * spacing,
                cell_color=(215, 218, 222),
                section_color=(170, 175, 182),
                fade_distance=25 * self.size,
            )

        self.bodies: list[Any] = []
        for index, body in enumerate(robot.bodies):
            parent = self.bodies[body.parent].name if index else "/world"
            self.bodies.append(nodes.add_frame(f"{parent}/{index}", False, position=body.offset))
        looks = [visual_meshes(body, self.size) for body in robot.bodies]
        self.looks = [
            self.add(f"{frame.name}/look{part}", mesh)
            for frame, meshes in zip(self.bodies, looks, strict=True)
            for part, mesh in enumerate(meshes)
        ]
        for part, (index, shape, is_bone) in enumerate(outline_shapes(robot, self.size)):
            if not (looks[index] or (is_bone and _covers_bone(robot.bodies[index], shape))):
                mesh = shape_mesh(shape)._replace(color=to_rgb(body_color(robot, index)))
                self.looks.append(self.add(f"{self.bodies[index].name}/look{part}", mesh))

    def add(self, name: str, mesh: Mesh, **style: Any) -> Any:
        """Add a mesh, and return its handle."""
        color: Any = tuple(round(255 * float(x)) for x in mesh.color)
        return self.nodes.add_mesh_simple(
            name, mesh.vertices, mesh.faces, color=color, flat_shading=True, **style
        )

    def ground_height(self, x: Any, y: Any) -> Array:
        """Return the ground's height under some points, m."""
        return self.terrain.height(x, y) if self.terrain else np.zeros_like(x)

    def show(self, qpos: Array, follow: float = 0.0) -> None:
        """Pose the robot, and move the view a share of the way to it."""
        self.bodies[0].position, self.bodies[0].wxyz = qpos[:3], qpos[3:7]
        for frame, body, joint, q in zip(
            self.bodies[1:], self.robot.bodies[1:], self.robot.joints, qpos[7:], strict=True
        ):
            if joint.kind == "slide":
                frame.position = body.offset + q * joint.axis
            else:
                frame.wxyz = np.array([np.cos(q / 2), *(np.sin(q / 2) * joint.axis)])
        self.center += follow * (np.r_[qpos[:2], self.ground_height(*qpos[:2])] - self.center)
        self._world.position = -self.center
        if self.floor:
            self.floor.position = np.round(self.center / (10 * self._spacing)) * 10 * self._spacing

    def hit(self, origin: Any, direction: Any) -> Array | None:
        """Return where in the world a ray of the page meets the ground, if it does nearby."""
        points = self.center + origin + np.outer(np.linspace(0, 100 * self.size, 10_000), direction)
        is_under = points[:, 2] <= self.ground_height(points[:, 0], points[:, 1])
        return points[is_under.argmax()] if is_under.any() else None
