"""Writing a robot TOML that holds what was derived, as a starting point for editing."""

import os
from pathlib import Path
from typing import Any

import tomli_w

from robot_dynamics._base.files import read_text, user_path
from robot_dynamics._base.settings import FORMAT_VERSION, to_table
from robot_dynamics.errors import ConfigError
from robot_dynamics.loading.anatomy.hints import Hints
from robot_dynamics.loading.builtin import builtin_names, measured_builtin
from robot_dynamics.loading.description import quoted
from robot_dynamics.loading.overrides import Overrides
from robot_dynamics.robot import Drives, Robot

_JOINT_KEYS = (
    "lower",
    "upper",
    "torque_limit",
    "speed_limit",
    "armature",
    "damping",
    "friction",
    "kp",
    "kd",
    "strength",
    "sign",
    "offset",
)


def write_template(source: str, robot: Robot, folder: Path) -> str:
    """Return a TOML, to be kept in `folder`, that loads as the robot that `source` gave."""

    def relative(path: Path) -> str:
        target, home = user_path(path).resolve(), user_path(folder).resolve()
        is_near = (
            home.anchor == target.anchor and len(Path(os.path.commonpath([home, target])).parts) > 1
        )
        return Path(os.path.relpath(target, home) if is_near else target).as_posix()

    given: dict[str, Any] = {}
    path = measured_builtin(source, Path(source)) or user_path(source)
    if path.suffix.lower() == ".toml":
        overrides = Overrides(path)
        if not overrides.source:  # measurements, which are their own best template
            return read_text(path, ConfigError)
        given, source, path = (
            dict(overrides.file.content),
            overrides.source,
            overrides.located(overrides.source),
        )
        if overrides.packages:
            given["packages"] = {name: relative(at) for name, at in overrides.packages.items()}
    given["file"] = source if source in builtin_names() and not path.is_file() else relative(path)

    joints, drives = dict(given.pop("joint", {})), robot.drives
    implied = {"strength": 1.0}
    if drives.servo:
        given.pop("actuators", None)
        given["servo"] = {k: x for k, x in to_table(drives.servo).items() if x is not None}
        implied |= {k: x for k, x in drives.servo.joint_figures().items() if k != "armature"}
    elif drives != Drives() or "actuators" in given:
        given["actuators"] = {"curve": drives.curve, "delay": drives.delay}
    is_set = {key for table in joints.values() for key in table}
    for joint in robot.joints:
        figures = {key: getattr(joint, key) for key in _JOINT_KEYS}
        joints[joint.name] = joints.get(joint.name, {}) | {
            key: x for key, x in figures.items() if x != implied.get(key) or key in is_set
        }
    examples = {
        "anatomy": "\n".join(_as_found(robot).lines()),
        "imu": "[imu]\nposition = [0.0, 0.0, 0.0]\nrpy = [0.0, 0.0, 0.0]",
        "link": f"[link.{quoted(robot.bodies[0].name)}]\nmass = 1.0",
        "xacro": '[xacro]\nan_argument = "its value"',
        "mpc": '[mpc]\nmodel = "full"',
    }
    notes = [*robot.guesses, *robot.problems]
    parts = [
        _commented("A robot TOML: give it to any command in place of the robot's file. SI units."),
        tomli_w.dumps({"format_version": FORMAT_VERSION, **given}),
        _commented("\n".join(["Guessed, or left open:", *notes])) if notes else "",
        _commented("Examples of what else can be set:"),
        *(_commented(text) for key, text in examples.items() if key not in given),
        _commented(
            "The joints as they were read or repaired. A joint also takes `standing`, its angle\n"
            "at rest, `role`, `mirror` and `fixed = true`. A pattern such as\n"
            '[joint."*"] sets many at once, but the table of one joint wins.\n'
            "A motor's angle is sign * joint angle + offset."
        ),
        tomli_w.dumps({"joint": joints}) if joints else "",
    ]
    return "\n".join(part for part in parts if part)


def _as_found(robot: Robot) -> Hints:
    """Return the anatomy as an example. Its axes are the usual ones, and may not be the file's."""
    return Hints(
        forward="+x",
        up="+z",
        feet=tuple(robot.bodies[leg.contact.body].name for leg in robot.legs) or None,
        knees="backward" if robot.feet else None,
        standing_height=round(robot.standing_height, 3) or None,
        symmetric=robot.mirror is not None,
        phases=robot.gait.phases if robot.gait else None,
        duty=robot.gait.duties[0] if robot.gait else None,
        **vars(robot.abilities),
    )


def _commented(text: str) -> str:
    lines = ("".join(filter(str.isprintable, line)) for line in text.splitlines())
    return "".join(f"# {line}".rstrip() + "\n" for line in lines)
