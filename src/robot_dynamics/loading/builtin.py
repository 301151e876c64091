"""Built-in robots: tables of published figures, in the `robots` folder."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from robot_dynamics._base.settings import SettingsFile
from robot_dynamics.loading.description import Description, Link
from robot_dynamics.loading.inertias import solid_inertia
from robot_dynamics.loading.servos import with_drives
from robot_dynamics.orientation import zyx_to_rotmat
from robot_dynamics.robot import (
    GRAVITY,
    ROTATION_FLIP,
    VECTOR_FLIP,
    Inertia,
    Joint,
    Pose,
    Shape,
    rod,
)

_TABLES = Path(__file__).parent / "robots"
_Z_ALONG = {"x": (0, np.pi / 2, 0), "y": (0, 0, np.pi / 2), "z": (0, 0, 0)}  # ZYX angles


def builtin_names() -> list[str]:
    """Return the names that `load_robot` knows without a file."""
    return sorted(table.stem for table in _TABLES.glob("*.toml"))


def measured_builtin(name: str, path: Path) -> Path | None:
    """Return the table of a built-in that is a robot TOML itself, unless a file has its name."""
    if name not in builtin_names() or path.is_file():
        return None
    table = _TABLES / f"{name}.toml"
    return table if "\n[wheels]" in table.read_text(encoding="utf-8") else None


def read_builtin(name: str) -> Description:
    """Return a built-in robot, with the controller settings that its table carries."""
    file = SettingsFile(
        _TABLES / f"{name}.toml",
        ("gravity", "mirror", "motor", "link", "mpc", "wbc", "servo", "actuators"),
    )
    links: list[Link] = []
    index_of: dict[str, int] = {}
    standing = {}
    for link_name, row in _rows(file):
        parent = index_of.get(row.get("parent", ""), -1)
        pose = links[parent].pose_in_base @ Pose(row["offset"]) if links else Pose()
        joint = None
        if "joint" in row:
            joint = Joint(kind="hinge", **file.table("motor") | row["joint"])
        if joint and "standing" in row:
            standing[joint.name] = row["standing"]
        shapes = tuple(_shape(**shape) for shape in row.get("shapes", ()))
        index_of[link_name] = len(links)
        links.append(Link(link_name, name, parent, pose, joint, _inertia(row, shapes), shapes))
    gravity = file.content.get("gravity", GRAVITY)
    description = Description(name, name, links, [], standing, gravity=gravity, tuning=(file,))
    return with_drives(description, file)


def _rows(file: SettingsFile) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each link's name and row. A run of left links is followed by its mirror image."""
    left, right = file.content.get("mirror", (None, None))
    runs = groupby(file.table("link").items(), lambda item: bool(left) and item[0].startswith(left))
    for is_left, run in runs:
        yield from (rows := list(run))
        for name, row in rows if is_left else ():
            yield (
                re.sub(f"^{left}", right, name),
                _mirrored(row, partial(re.sub, f"^{left}", right)),
            )


def _mirrored(row: dict[str, Any], renamed: Callable[[str], str]) -> dict[str, Any]:
    factors = dict.fromkeys(("offset", "com", "at", "to"), VECTOR_FLIP) | {
        "products": ROTATION_FLIP
    }

    def flipped(table: dict[str, Any]) -> dict[str, Any]:
        return table | {key: table[key] * factors[key] for key in table.keys() & factors.keys()}

    image: dict[str, Any] = flipped(row) | {"parent": renamed(row["parent"])}
    image["shapes"] = list(map(flipped, row.get("shapes", ())))
    if joint := row.get("joint"):
        # Of the two ways to write the image's axis, take that nearer to the original.
        sign = np.sign(joint["axis"] * ROTATION_FLIP @ joint["axis"] + 1e-3)
        lower, upper = sorted((float(sign * joint["lower"]), float(sign * joint["upper"])))
        image["joint"] = joint | {"name": renamed(joint["name"]), "lower": lower, "upper": upper}
        image["joint"]["axis"] = sign * ROTATION_FLIP * joint["axis"] + 0.0
    return image


def _inertia(row: dict[str, Any], shapes: tuple[Shape, ...]) -> Inertia:
    if "mass" not in row:
        return Inertia()
    if "moments" not in row:
        return solid_inertia(shapes[0], row["mass"])
    (xx, yy, zz), (xy, xz, yz) = row["moments"], row["products"]
    return Inertia(row["mass"], row["com"], np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]))


def _shape(
    kind: Any, size: list[float], at: Any, along: str = "z", pitch: float = 0.0, to: Any = None
) -> Shape:
    if to is not None:
        return rod(size[0], np.array(at), np.array(to))
    rotation = zyx_to_rotmat([0, pitch, 0]) @ zyx_to_rotmat(_Z_ALONG[along])
    return Shape(kind, tuple(size), Pose(at, rotation))
