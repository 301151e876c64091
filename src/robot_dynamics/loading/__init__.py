"""From a file, or a built-in's name, to a Robot."""

import os
from pathlib import Path

from robot_dynamics.errors import ModelError
from robot_dynamics.loading.assembly import assemble
from robot_dynamics.loading.builtin import builtin_names, load_builtin
from robot_dynamics.loading.markup import parse_xml
from robot_dynamics.loading.urdf import read_urdf
from robot_dynamics.robot import Robot

__all__ = ["builtin_names", "load_robot"]


def load_robot(source: str | os.PathLike[str]) -> Robot:
    """Load a built-in robot by name, or a URDF or MJCF file, whatever its extension.

    What can safely be repaired is, and is listed in `Robot.repairs`. Anything else raises a
    `ModelError` that names the file and, where there is one, the line.
    """
    if str(source) in builtin_names() and not Path(source).is_file():
        return load_builtin(str(source))
    path = Path(source).expanduser()
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises for an overlong name)
        raise ModelError(
            f"{path}: no such file. Give a URDF or MJCF file, or the name of a built-in robot: "
            f"{', '.join(builtin_names())}."
        )
    root = parse_xml(path)
    if root.tag == "robot":
        return assemble(read_urdf(root))
    if root.tag == "mujoco":
        from robot_dynamics.loading.mjcf import read_mjcf

        return assemble(read_mjcf(path))
    raise ModelError(
        f"{root.where}: the root element is <{root.tag}>. "
        "Give a URDF (<robot>) or an MJCF file (<mujoco>)."
    )
