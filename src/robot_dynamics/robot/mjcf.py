"""A Robot written as MJCF, with the settings that every MuJoCo run shares."""

import math
from collections.abc import Sequence
from typing import Any, Protocol
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.orientation import rotmat_to_quat
from robot_dynamics.robot.bodies import Body, Joint
from robot_dynamics.robot.geometry import Shape
from robot_dynamics.robot.legs import Leg

FLOOR_FRICTION = 0.8
OBSTACLE_CLASS, GROUND_CLASS = "obstacle", "ground"
OBSTACLE_COLOR = (0.76, 0.6, 0.46)


class Mechanism(Protocol):
    """As much of a `Robot` as its MJCF holds."""

    @property
    def name(self) -> str: ...
    @property
    def bodies(self) -> tuple[Body, ...]: ...
    @property
    def joints(self) -> tuple[Joint, ...]: ...
    @property
    def legs(self) -> tuple[Leg, ...]: ...
    @property
    def wheels(self) -> tuple[int, ...]: ...
    @property
    def gravity(self) -> float: ...
    @property
    def standing_qpos(self) -> Array: ...


def write_mjcf(
    robot: Mechanism,
    timestep: float,
    field: dict[str, Any] | None = None,
    lift: float = 0.0,
    friction: float = FLOOR_FRICTION,
    obstacles: Sequence[Shape] = (),
    pairs: Sequence[tuple[tuple[int, int], tuple[int, int]]] = (),
) -> str:
    """Return the model's text. Numbers keep every digit, so MuJoCo sees exactly our robot.

    `field` holds the attributes of a height field and its `pos`, to use in place of the plane; or
    else "boxes" to stand on the plane. The robot stands `lift` higher on it, m. It meets
    `obstacles` as it does the floor, and itself only at `pairs`, which name each shape by its
    body's index and its own in that body.
    """
    model = Element("mujoco", model=robot.name)
    _add(model, "compiler", angle="radian", inertiafromgeom="false")
    # With MuJoCo's default cone, a loaded foot creeps by centimetres a minute.
    gravity = (0, 0, -robot.gravity)
    option = _add(
        model, "option", timestep=timestep, gravity=gravity, cone="elliptic", impratio=100
    )
    # Only this integrator shows a joint's damping to the contact solver. With the others, a light
    # wheel on a damped joint slips as if on ice.
    if any(robot.joints[wheel - 1].damping for wheel in robot.wheels):
        option.set("integrator", "discrete")
    # The robot's shapes meet the floor, and each other only as listed pairs.
    defaults = _add(model, "default")
    _add(defaults, "geom", contype=1, conaffinity=0, friction=friction)
    assets, world = _add(model, "asset"), _add(model, "worldbody")
    _add_floor(world, assets, defaults, field)
    if obstacles:
        fixed = SubElement(defaults, "default", {"class": OBSTACLE_CLASS})
        _add(fixed, "geom", contype=0, conaffinity=1, rgba=(*OBSTACLE_COLOR, 1))
    for shape in obstacles:
        _add_shape(world, assets, shape).set("class", OBSTACLE_CLASS)
    standing = robot.standing_qpos
    standing[2] += lift

    elements: list[Element] = []
    names = {shape: "shape{}_{}".format(*shape) for pair in pairs for shape in pair}
    for index, body in enumerate(robot.bodies):
        if body.joint is None:
            element = _add(world, "body", name=body.name, pos=standing[:3])
            _add(element, "freejoint")
        else:
            element = _add(elements[body.parent], "body", name=body.name, pos=body.offset)
            _add_joint(element, body.joint)
        _add_inertial(element, body)
        for part, shape in enumerate(body.shapes):
            geom = _add_shape(element, assets, shape)
            if name := names.get((index, part)):
                geom.set("name", name)
        elements.append(element)
    for leg in robot.legs:
        _add(elements[leg.bodies[-1]], "site", name=leg.foot_name, pos=leg.foot)

    if pairs:
        _add(defaults, "pair", condim=1)  # no friction, as in our engine
        contact = _add(model, "contact")
        for first, second in pairs:
            _add(contact, "pair", geom1=names[first], geom2=names[second])

    actuators = _add(model, "actuator")
    for joint in robot.joints:
        limits = _range("ctrlrange", -joint.torque_limit, joint.torque_limit)
        _add(actuators, "motor", name=joint.name, joint=joint.name, **limits)
    _add(_add(model, "keyframe"), "key", name="standing", qpos=standing)
    indent(model)
    return tostring(model, encoding="unicode") + "\n"


def _add(parent: Element, tag: str, **attributes: Any) -> Element:
    """Add a child element, spelling numbers and arrays of them as MJCF does."""
    text = {
        key: value if isinstance(value, str) else " ".join(map(repr, np.ravel(value).tolist()))
        for key, value in attributes.items()
    }
    return SubElement(parent, tag, text)


def _range(attribute: str, lower: float, upper: float) -> dict[str, tuple[float, float]]:
    if math.isinf(lower) and math.isinf(upper):
        return {}
    return {attribute: (max(lower, -1e9), min(upper, 1e9))}


def _add_floor(
    world: Element, assets: Element, defaults: Element, field: dict[str, Any] | None
) -> None:
    squares = {"builtin": "checker", "rgb1": (0.8,) * 3, "rgb2": (0.7,) * 3}
    _add(assets, "texture", name="floor", type="2d", width=64, height=64, **squares)
    _add(assets, "material", name="floor", texture="floor", texuniform="true")
    _add(world, "light", directional="true", pos=(0, 0, 3))
    shape = {"type": "plane", "size": (0, 0, 0.1)}
    if field and "boxes" in field:
        shape["pos"], bottom = field["pos"], field["pos"][2] - 0.1
        blocks = SubElement(defaults, "default", {"class": GROUND_CLASS})
        _add(blocks, "geom", type="box", material="floor", contype=0, conaffinity=1)
        for *sides, top in field["boxes"]:
            low, high = np.array([*sides, bottom, top]).reshape(3, 2).T
            _add(world, "geom", pos=(low + high) / 2, size=(high - low) / 2).set(
                "class", GROUND_CLASS
            )
    elif field:
        _add(assets, "hfield", name="floor", **{key: field[key] for key in field if key != "pos"})
        shape = {"type": "hfield", "hfield": "floor", "pos": field["pos"]}
    _add(world, "geom", name="floor", material="floor", contype=0, conaffinity=1, **shape)


def _add_joint(element: Element, joint: Joint) -> None:
    _add(
        element,
        "joint",
        name=joint.name,
        type=joint.kind,
        axis=joint.axis,
        damping=joint.damping,
        frictionloss=joint.friction,
        armature=joint.armature,
        **_range("range", joint.lower, joint.upper),
    )


def _add_inertial(element: Element, body: Body) -> None:
    # MuJoCo would diagonalise a `fullinertia` itself, but only to six digits or so.
    moments, axes = np.linalg.eigh(body.inertia.matrix)
    axes[:, 2] *= np.linalg.det(axes)
    _add(
        element,
        "inertial",
        mass=body.inertia.mass,
        pos=body.inertia.com,
        quat=rotmat_to_quat(axes),
        diaginertia=moments,
    )


def _add_shape(element: Element, assets: Element, shape: Shape) -> Element:
    extent: dict[str, Any] = {"size": shape.size}
    if shape.kind == "mesh":
        extent = {"mesh": f"hull{len(assets)}"}
        _add(assets, "mesh", name=extent["mesh"], vertex=shape.vertices)
    quat = rotmat_to_quat(shape.pose.rotation)
    return _add(element, "geom", type=shape.kind, pos=shape.pose.position, quat=quat, **extent)
