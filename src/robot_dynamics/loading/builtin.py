"""Built-in robots: tables of published figures, in the `robots` folder."""

import tomllib
from dataclasses import replace
from importlib.resources import files
from typing import Any

import numpy as np

from robot_dynamics.loading.assembly import assemble
from robot_dynamics.loading.description import Description, Link
from robot_dynamics.orientation import zyx_to_rotmat
from robot_dynamics.robot import Inertia, Joint, Robot, Shape
from robot_dynamics.robot.geometry import Pose

_TABLES = files(__package__) / "robots"
_Z_ALONG = {"x": (0, np.pi / 2, 0), "y": (0, 0, np.pi / 2), "z": (0, 0, 0)}  # ZYX angles


def builtin_names() -> list[str]:
    """Return the names that `load_robot` knows without a file."""
    return sorted(table.name.removesuffix(".toml") for table in _TABLES.iterdir())


def load_builtin(name: str) -> Robot:
    """Return a built-in robot, with the controller settings that its table carries."""
    table = tomllib.loads((_TABLES / f"{name}.toml").read_text(encoding="utf-8"))
    links: list[Link] = []
    index_of: dict[str, int] = {}
    standing = {}
    for link_name, row in table["link"].items():
        parent = index_of.get(row.get("parent"), -1)
        pose = links[parent].pose_in_base @ Pose(row["offset"]) if links else Pose()
        joint = None
        if "joint" in row:
            joint = Joint(kind="hinge", **table["motor"], **row["joint"])
            standing[joint.name] = row["standing"]
        shapes = tuple(_shape(**shape) for shape in row.get("shapes", ()))
        index_of[link_name] = len(links)
        links.append(Link(link_name, name, parent, pose, joint, _inertia(row), shapes))
    robot = assemble(Description(name, links, [], standing))
    return replace(robot, tuning=table.get("tuning", {}))


def _inertia(row: dict[str, Any]) -> Inertia:
    if "mass" not in row:
        return Inertia()
    (xx, yy, zz), (xy, xz, yz) = row["moments"], row["products"]
    return Inertia(row["mass"], row["com"], np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]))


def _shape(kind: Any, size: list[float], at: Any, along: str = "z") -> Shape:
    return Shape(kind, tuple(size), Pose(at, zyx_to_rotmat(_Z_ALONG[along])))
