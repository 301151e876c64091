"""Looking a robot over in a web page: its joints, shapes, inertias and feet."""

import math
from typing import Any

import numpy as np

from robot_dynamics.errors import check_types
from robot_dynamics.reports import shape_mesh
from robot_dynamics.robot import Inertia, Pose, Robot, Shape
from robot_dynamics.viewer.scene import Scene
from robot_dynamics.viewer.window import PORT, opened, within_range

_ENDLESS = 100.0  # rad or m: a limit past this is none, and its slider spans one turn


def equivalent_box(inertia: Inertia) -> Shape:
    """Return the solid box that has a body's mass and inertia."""
    moments, axes = np.linalg.eigh(inertia.matrix)
    halves = np.sqrt(np.maximum(1.5 * (moments.sum() - 2 * moments) / inertia.mass, 1e-8))
    return Shape("box", tuple(halves.tolist()), Pose(inertia.com, axes))


def _layers(scene: Scene) -> dict[str, list[Any]]:
    """Add what can be shown beside the robot, and return its handles by switch."""
    robot, names = scene.robot, [frame.name for frame in scene.bodies]

    def add(body: int, name: str, shape: Shape, color: tuple[float, ...], opacity: float) -> Any:
        mesh = shape_mesh(shape)._replace(color=color)
        return scene.add(f"{names[body]}/{name}", mesh, opacity=opacity, cast_shadow=False)

    feet = []
    for leg in robot.feet:
        body, radius = leg.contact.body, max(1.15 * leg.contact.radius, 0.02 * scene.size)
        balls = (Shape("sphere", (radius,), Pose(point)) for point in leg.contact.points)
        label = scene.nodes.add_label(f"{names[body]}/name", leg.name, position=leg.contact.center)
        feet += [
            *(add(body, f"sole{i}", x, (0, 0.7, 0.3), 0.9) for i, x in enumerate(balls)),
            label,
        ]
    feet += [scene.nodes.add_label(f"{names[wheel]}/name", "wheel") for wheel in robot.wheels]
    forward = scene.nodes.add_frame(
        f"{names[0]}/axes", axes_length=1.1 * scene.size, axes_radius=0.008 * scene.size
    )
    bodies = list(enumerate(robot.bodies))
    return {
        "Robot": scene.looks,
        "Feet": feet,
        "Axes (x is red)": [forward],
        "Collision shapes": [
            add(i, f"shape{k}", shape, (0.95, 0.5, 0.1), 0.55)
            for i, body in bodies
            for k, shape in enumerate(body.shapes)
        ],
        "Inertias, as boxes": [
            add(i, "inertia", equivalent_box(body.inertia), (0.5, 0.25, 0.9), 0.5)
            for i, body in bodies
        ],
    }


def show_robot(robot: Robot, *, port: int = PORT) -> None:
    """Serve the standing robot, with a slider for each joint, until Finish or Ctrl-C."""
    check_types(robot=(robot, Robot))
    with opened(robot.name, port) as window:
        gui, scene, sliders = window.gui, Scene(window, robot), list[Any]()
        about = f"{robot.kind}, {robot.mass:.4g} kg, standing {robot.standing_height:.3f} m high"
        feet = ", ".join(f"{leg.name} {leg.foot_name}" for leg in robot.legs)
        wheels = ", ".join(robot.bodies[wheel].name for wheel in robot.wheels)
        facts = (
            ("Robot", about),
            ("Feet", feet),
            ("Wheels", wheels),
            ("Left to you", " ".join(robot.problems)),
        )
        window.show_status((label, text) for label, text in facts if text)

        def stand() -> None:
            for slider, position in zip(sliders, robot.standing_joints.tolist(), strict=True):
                slider.value = round(position, 3)

        window.buttons("Inspect", {"Stand": stand, "Finish": window.close})
        layers = [
            (gui.add_checkbox(label, i < 3), handles)
            for i, (label, handles) in enumerate(_layers(scene).items())
        ]
        for joint, at in zip(robot.joints, robot.standing_joints.round(3).tolist(), strict=True):
            ends = np.array([joint.lower, joint.upper])
            low, high = (
                np.where(abs(ends) < _ENDLESS, ends, (at - math.pi, at + math.pi)).round(3).tolist()
            )
            sliders.append(
                gui.add_slider(
                    joint.name, min(low, at), max(high, at), 0.001, at, marks=(), hint=joint.name
                )
            )
        while window.is_open:
            scene.show(np.r_[robot.standing_qpos[:7], [*map(within_range, sliders)]])
            for switch, handles in layers:
                for handle in handles:
                    handle.visible = switch.value
            window.act(0.05)
