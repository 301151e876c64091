"""What is drawn over the robot: forces, cones, its centre of mass and support, plans and goals."""

from collections.abc import Iterable, Mapping
from itertools import compress
from typing import Any

import numpy as np
from scipy.spatial import ConvexHull

from robot_dynamics._base.types import Array
from robot_dynamics.hardware import LOADED, Goal, as_controller
from robot_dynamics.mpc import Mpc
from robot_dynamics.orientation import zyx_to_quat
from robot_dynamics.robot import Axle, Pose, unit, world_poses
from robot_dynamics.runs import Push
from robot_dynamics.viewer.scene import Scene
from robot_dynamics.viewer.window import Window

_ANGLES = np.linspace(0, 2 * np.pi, 17)
_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES), 0 * _ANGLES], axis=1)
_UP = np.array([0.0, 0.0, 1.0])
# By layer: its colour, its width in pixels, and the switch that shows it.
_LAYERS = {
    "forces": ((214, 39, 40), 4, "Forces (red)"),
    "cones": ((240, 150, 140), 1.5, "Forces (red)"),
    "support": ((30, 30, 30), 2.5, "Support (black)"),
    "plan": ((120, 70, 220), 3, "Plan (violet)"),
    "map": ((60, 170, 220), 1.5, "Plan (violet)"),
    "pushes": ((230, 159, 0), 9, None),
    "goal": ((0, 170, 70), 5, None),
}


def _polyline(points: Array) -> Array:
    return np.stack([points[:-1], points[1:]], axis=1)


def _hull(points: Array) -> Array:
    """Return the corners of the polygon round some points, in order."""
    return (
        points[ConvexHull(points[:, :2], qhull_options="QJ").vertices]
        if len(points) > 3
        else points
    )


def recent(pushes: Iterable[Push], time: float) -> list[Push]:
    """Return the pushes that act at a time, or did just before: long enough to be seen."""
    return [x for x in pushes if x.time <= time < x.time + x.duration + 0.6 and (x.fx or x.fy)]


class Overlays:
    """Adds its switches to the panel where it is made."""

    def __init__(self, window: Window, scene: Scene, friction: float, has_plan: bool) -> None:
        self._scene, self._friction, robot = scene, friction, scene.robot
        labels = dict.fromkeys(label for _, _, label in _LAYERS.values() if label)
        self._switches = {
            label: window.gui.add_checkbox(label, True, visible=has_plan or "Plan" not in label)
            for label in labels
        }
        # A slow page updates lines later than poses. In this frame they stay with the robot.
        self._frame = scene.nodes.add_frame("/world/overlays", show_axes=False)
        self._handles: dict[str, Any] = {
            name: scene.nodes.add_line_segments(
                f"/world/overlays/{name}",
                np.zeros((1, 2, 3)),
                color,
                thickness=width,
                thickness_units="screen",
                visible=False,
            )
            for name, (color, width, _) in _LAYERS.items()
        }
        # What meets the ground, as a name, a body, and the centre and radius of a ball in it.
        self._balls = [
            (x.name, x.bodies[-1], x.contact.center, x.contact.radius) for x in robot.legs
        ]
        if robot.balances:
            radius = Axle.of(robot).radius
            self._balls = [(robot.bodies[i].name, i, np.zeros(3), radius) for i in robot.wheels]

    def _bottoms(self, poses: list[Pose]) -> Array:
        points = [poses[body].apply(center) - r * _UP for _, body, center, r in self._balls]
        return np.reshape(points, (-1, 3))

    def _outlines(self, poses: list[Pose]) -> list[Array]:
        """Return the points (n, 3) on which each foot or wheel stands."""
        bottoms, robot = self._bottoms(poses), self._scene.robot
        if not robot.feet:
            return [point[None] for point in bottoms]
        pairs = zip(robot.legs, bottoms, strict=True)
        return [at + leg.sole_corners @ poses[leg.contact.body].rotation.T for leg, at in pairs]

    def show(
        self,
        qpos: Array,
        signals: Mapping[str, Any],
        controller: Any = None,
        pushes: Iterable[Push] = (),
    ) -> list[str]:
        """Draw an instant, and return the names of the feet or wheels that carry load."""
        scene, robot = self._scene, self._scene.robot
        poses, size = world_poses(robot, qpos), scene.size
        points = self._bottoms(poses)
        forces = signals.get("foot_forces", signals.get("wheel_forces", 0 * points))
        is_loaded = forces[:, 2] > LOADED * robot.weight
        feet, pulls = points[is_loaded], forces[is_loaded] * (0.9 * size / robot.weight)
        centers = [x.apply(body.inertia.com) for x, body in zip(poses, robot.bodies, strict=True)]
        com = np.average(centers, axis=0, weights=[body.inertia.mass for body in robot.bodies])
        shadow = np.r_[com[:2], scene.ground_height(*com[:2]) + 0.005 * size]
        outlines = compress(self._outlines(poses), is_loaded)
        corners = _hull(np.vstack([np.zeros((0, 3)), *outlines])) + 0.005 * size * _UP
        target = controller and as_controller(controller).target
        layers = {
            "forces": [np.stack([feet, feet + pulls], axis=1)],
            "cones": [self._cone(foot) for foot in feet],
            "support": [
                _polyline(np.vstack([corners, corners[:1]])),
                _polyline(np.array([com + 0.35 * size * _UP, shadow])),
                _polyline(shadow + 0.03 * size * _CIRCLE),
            ],
            "plan": self._plan(controller) if isinstance(controller, Mpc) else [],
            "map": [controller.seen_footholds() + 0.01 * _UP]
            if isinstance(controller, Mpc)
            else [],
            "pushes": [self._arrow(qpos[:3], push) for push in pushes],
            "goal": [
                *(self._flag(target) if isinstance(target, Goal) else []),
                *(self._cross(signals["target_hand"]) if "target_hand" in signals else []),
            ],
        }
        self._frame.position = qpos[:3]
        for name, parts in layers.items():
            handle, label = self._handles[name], _LAYERS[name][2]
            segments = np.concatenate([np.zeros((0, 2, 3)), *parts])
            handle.visible = len(segments) > 0 and (not label or self._switches[label].value)
            if handle.visible:
                handle.points = (segments - qpos[:3]).astype(np.float32)
        return [ball[0] for ball, is_down in zip(self._balls, is_loaded, strict=True) if is_down]

    def _arrow(self, base: Array, push: Push) -> Array:
        way = self._scene.size * unit(np.array([push.fx, push.fy, 0]))
        head, side = base - 0.3 * way, 0.12 * np.cross(way, _UP)
        tails = head - way, head - 0.25 * way + side, head - 0.25 * way - side
        return np.array([(tail, head) for tail in tails])

    def _cone(self, apex: Array) -> Array:
        x, y = apex[:2, None] + 0.01 * np.array([[0, 1, 0], [0, 0, 1]])
        here, east, north = self._scene.ground_height(x, y)
        along, normal = unit(np.array([[0.01, 0, east - here], [here - east, here - north, 0.01]]))
        ways = unit(self._friction * _CIRCLE + _UP) @ [along, np.cross(normal, along), normal]
        rim = apex + 0.22 * self._scene.size * ways
        return np.concatenate([_polyline(rim), [(apex, point) for point in rim[:-1:2]]])

    def _plan(self, mpc: Mpc) -> list[Array]:
        """Return the base's path, and a ring where each foot will next land."""
        if not (plan := mpc.plan):
            return []
        parts, size = [_polyline(plan.states[::4, 6:9])], self._scene.size
        lands = np.diff(plan.contacts, axis=0) > 0
        for node in np.flatnonzero(lands.any(axis=1)):
            state, joints = plan.states[node + 1], np.array(mpc.robot.standing_joints)
            joints[mpc.model.joints] = state[12:]
            poses = world_poses(mpc.robot, np.r_[state[6:9], zyx_to_quat(state[9:12]), joints])
            for x, y, _ in self._bottoms(poses)[lands[node]]:
                center = x, y, self._scene.ground_height(x, y) + 0.005 * size
                parts.append(_polyline(center + 0.05 * size * _CIRCLE))
        return parts

    def _cross(self, point: Array) -> list[Array]:
        arms = 0.06 * self._scene.size * np.eye(3)
        return [np.stack([point - arms, point + arms], axis=1)]

    def _flag(self, goal: Goal) -> list[Array]:
        size = self._scene.size
        foot = np.array([goal.x, goal.y, self._scene.ground_height(goal.x, goal.y) + 0.005 * size])
        return [
            _polyline(foot + 0.15 * size * _CIRCLE),
            _polyline(np.array([foot, foot + size * _UP])),
        ]
