"""From a file, or a built-in's name, to a Robot."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from robot_dynamics.errors import ModelError
from robot_dynamics.loading.anatomy.hints import Hints
from robot_dynamics.loading.assembly import assemble
from robot_dynamics.loading.builtin import builtin_names, read_builtin
from robot_dynamics.loading.description import Description
from robot_dynamics.loading.macros import expand, is_xacro
from robot_dynamics.loading.markup import parse_xml
from robot_dynamics.loading.motors import with_motor_defaults
from robot_dynamics.loading.overrides import Overrides
from robot_dynamics.loading.packages import Finder
from robot_dynamics.loading.problems import with_problems
from robot_dynamics.loading.urdf import read_urdf
from robot_dynamics.robot import Robot

__all__ = ["builtin_names", "load_robot"]


def load_robot(source: str | os.PathLike[str]) -> Robot:
    """Load a built-in robot by name, a URDF, xacro or MJCF file, or a robot TOML.

    What can safely be repaired is, and is listed in `Robot.repairs`. Anything else raises an
    `InputError` that names the file and, where there is one, the line.
    """
    path = Path(source).expanduser()
    if path.suffix.lower() == ".toml":
        toml = Overrides(path)
        named = toml.source, toml.located(toml.source)
        description = toml.changed(_read(*named, toml.xacro_arguments, toml.packages))
        try:
            robot, frame = assemble(description, toml.hints)
        except ModelError as error:
            raise (
                toml.file.error(str(error)) if str(error).startswith("anatomy.") else error
            ) from None
        robot = toml.finished(robot, description, frame.inverse())
    else:
        description = _read(str(source), path, {}, {})
        robot, _ = assemble(description, Hints())
    return with_problems(with_motor_defaults(robot, description), description)


def _read(
    name: str, path: Path, xacro_arguments: Mapping[str, Any], packages: Mapping[str, Path]
) -> Description:
    if name in builtin_names() and not path.is_file():
        return read_builtin(name)
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises for an overlong name)
        raise ModelError(
            f"{path}: no such file. Give a URDF, xacro or MJCF file, or the name of a built-in "
            f"robot: {', '.join(builtin_names())}."
        )
    root, finder = parse_xml(path), Finder(path, packages)
    if root.tag == "robot":
        return read_urdf(expand(root, xacro_arguments, finder) if is_xacro(root) else root, finder)
    if root.tag == "mujoco":
        from robot_dynamics.loading.mjcf import read_mjcf

        return read_mjcf(path)
    raise ModelError(
        f"{root.where}: the root element is <{root.tag}>. "
        "Give a URDF (<robot>) or an MJCF file (<mujoco>)."
    )
