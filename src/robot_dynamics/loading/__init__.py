"""From a file, or a built-in's name, to a Robot."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from robot_dynamics._base.files import user_path
from robot_dynamics.errors import ConfigError, ModelError, suggest
from robot_dynamics.loading.anatomy.gaits import find_abilities, find_gait
from robot_dynamics.loading.anatomy.hints import Hints
from robot_dynamics.loading.anatomy.limbs import named_limbs
from robot_dynamics.loading.anatomy.roles import with_roles
from robot_dynamics.loading.anatomy.symmetry import find_mirror
from robot_dynamics.loading.assembly import assemble
from robot_dynamics.loading.builtin import builtin_names, measured_builtin, read_builtin
from robot_dynamics.loading.datasheet import with_wheel_motor
from robot_dynamics.loading.description import Description
from robot_dynamics.loading.footless import as_it_is
from robot_dynamics.loading.fusing import fuse
from robot_dynamics.loading.legged import standing_on
from robot_dynamics.loading.linkages import as_serial, linkages, without_play
from robot_dynamics.loading.macros import expand, is_xacro
from robot_dynamics.loading.markup import parse_xml
from robot_dynamics.loading.measured import read_measured
from robot_dynamics.loading.motors import with_motor_defaults
from robot_dynamics.loading.overrides import Overrides
from robot_dynamics.loading.packages import Finder
from robot_dynamics.loading.plausibility import with_problems
from robot_dynamics.loading.proportions import in_proportion
from robot_dynamics.loading.servos import PRESETS as PRESETS
from robot_dynamics.loading.template import write_template as write_template
from robot_dynamics.loading.urdf import read_urdf
from robot_dynamics.robot import Pose, Robot

__all__ = ["builtin_names", "load_robot"]

_CHANGEABLE = "joint", "link", "servo", "actuators"


def load_robot(source: str | os.PathLike[str]) -> Robot:
    """Load a built-in robot by name, a URDF, xacro or MJCF file, or a robot TOML.

    What can safely be repaired is, and is listed in `Robot.repairs`. Anything else raises an
    `InputError` that names the file and, where there is one, the line.
    """
    return load_changed(source, {})


def load_changed(source: str | os.PathLike[str], changes: Mapping[str, Any]) -> Robot:
    """Load a robot with some tables of a robot TOML laid over it. Errors start with their key."""
    path = measured_builtin(str(source), Path(source)) or user_path(source)
    if changes:
        robot, description = _with_changes(str(source), path, changes)
    elif path.suffix.lower() == ".toml":
        robot, description = _from_toml(Overrides(path))
    else:
        robot, _, description = _mended(_read(str(source), path, {}, {}), Hints())
        robot = _with_anatomy(robot, description, Hints(), {})
    robot, description = with_wheel_motor(replace(robot, drives=description.drives), description)
    return with_problems(with_motor_defaults(robot, description), description)


def load_written(path: Path) -> Robot:
    """Load an MJCF file that we wrote, whose axes are right as they are, and need no guessing."""
    from robot_dynamics.loading.mjcf import read_mjcf

    description, hints = read_mjcf(path), Hints(forward="+x", up="+z")
    # Each leg's last body has a site. The recorded `qpos` is in this base's frame, so that stays.
    feet = parse_xml(path).node.xpath("//body[site]/@name")
    robot = as_it_is(description, hints if feet else replace(hints, feet=()))
    if feet and not robot.legs:
        chains = [limb.chain for limb in named_limbs(fuse(description), feet)]
        robot = standing_on(description, chains, hints)
    robot = _with_anatomy(robot, description, hints, {})
    bodies = tuple(replace(body, looks=()) for body in robot.bodies)
    return with_motor_defaults(replace(robot, bodies=bodies), description)


def _mended(given: Description, hints: Hints) -> tuple[Robot, Pose, Description]:
    """Return the robot, its base's frame, and its description once that has been mended."""
    given = without_play(in_proportion(given))
    found = linkages(given)
    robot, frame = assemble(description := as_serial(given, found.values()), hints)
    # Only a leg's linkage is made serial: a gripper's joints stay the user's to drive.
    in_legs = {robot.joints[joint].name for leg in robot.legs for joint in leg.joints}
    if found.keys() - in_legs and robot.why_no_legs not in robot.problems:
        description = as_serial(given, [found[name] for name in found if name in in_legs])
        robot, frame = assemble(description, hints)
    return robot, frame, description


def _with_anatomy(
    robot: Robot, description: Description, hints: Hints, mirrored: Mapping[int, int]
) -> Robot:
    """Return the standing robot with its joints' roles, its mirror, its gait and its abilities."""
    robot = with_roles(robot, description.stated)
    mirror = (
        None if hints.symmetric is False else find_mirror(robot, mirrored, bool(hints.symmetric))
    )
    if hints.symmetric and not mirror:
        raise ModelError(
            "anatomy.symmetric is true, but some joints have no partner. Name each one's `mirror`."
        )
    gait, abilities = find_gait(robot, hints), find_abilities(robot, hints)
    return replace(robot, mirror=mirror, gait=gait, abilities=abilities)


def _with_changes(name: str, path: Path, changes: Mapping[str, Any]) -> tuple[Robot, Description]:
    import tomli_w

    if unknown := changes.keys() - set(_CHANGEABLE):
        raise ConfigError(f"{min(unknown)} cannot be changed. {suggest(min(unknown), _CHANGEABLE)}")
    text = tomli_w.dumps({"file": name if name in builtin_names() else path.name, **changes})
    try:
        layer = Overrides(label := path.with_name("changes"), text)
        return (
            _from_toml(Overrides(path), layer)
            if path.suffix.lower() == ".toml"
            else _from_toml(layer)
        )
    except ConfigError as error:
        raise ConfigError(
            re.sub(rf"^{re.escape(str(label))}(:[0-9]+)?: ", "", str(error))
        ) from None


def _from_toml(toml: Overrides, changes: Overrides | None = None) -> tuple[Robot, Description]:
    layers, name = [toml], toml.source
    if name and (table := measured_builtin(name, toml.located(name))):
        layers, name = [Overrides(table), toml], None
    if name:
        description = _read(name, toml.located(name), toml.xacro_arguments, toml.packages)
    else:
        description = replace(read_measured(layers[0].file), is_measured=True)
    for layer in layers:
        description = layer.changed(description)
    if changes:
        kept = {key: getattr(description, key) for key in ("confirmed", "toml")}
        description = replace(changes.changed(description), **kept)
    hints = toml.hints if name else Hints(forward="+x", up="+z")
    try:
        robot, frame, description = _mended(description, hints)
        for layer in layers:
            robot = layer.finished(robot, description, frame.inverse())
        if changes:
            robot = replace(changes.finished(robot, description, frame.inverse()), imu=robot.imu)
        return _with_anatomy(robot, description, hints, toml.mirrored(robot)), description
    except ModelError as error:
        raise (
            toml.file.error(str(error)) if str(error).startswith("anatomy.") else error
        ) from None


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
        return read_urdf(
            expand(path, xacro_arguments, packages) if is_xacro(root) else root, finder
        )
    if root.tag == "mujoco":
        from robot_dynamics.loading.mjcf import read_mjcf

        return read_mjcf(path)
    raise ModelError(
        f"{root.where}: the root element is <{root.tag}>. "
        "Give a URDF (<robot>) or an MJCF file (<mujoco>)."
    )
