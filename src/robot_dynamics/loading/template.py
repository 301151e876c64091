"""Writing a robot TOML that holds what was derived, as a starting point for editing."""

import os
from pathlib import Path
from typing import Any

import tomli_w

from robot_dynamics.loading.builtin import builtin_names
from robot_dynamics.loading.overrides import Overrides
from robot_dynamics.robot import Robot
from robot_dynamics.settings import FORMAT_VERSION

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
    "sign",
    "offset",
)


def write_template(source: str, robot: Robot, folder: Path) -> str:
    """Return a TOML, to be kept in `folder`, that loads as the robot that `source` gave."""

    def relative(path: Path) -> str:
        target, home = path.expanduser().resolve(), folder.expanduser().resolve()
        is_near = (
            home.anchor == target.anchor and len(Path(os.path.commonpath([home, target])).parts) > 1
        )
        return Path(os.path.relpath(target, home) if is_near else target).as_posix()

    given: dict[str, Any] = {}
    path = Path(source)
    if path.suffix.lower() == ".toml":
        overrides = Overrides(path)
        given, source, path = (
            dict(overrides.file.content),
            overrides.source,
            overrides.located(overrides.source),
        )
        if overrides.packages:
            given["packages"] = {name: relative(at) for name, at in overrides.packages.items()}
    given["file"] = source if source in builtin_names() and not path.is_file() else relative(path)

    joints = dict(given.pop("joint", {}))
    for joint in robot.joints:
        joints[joint.name] = joints.get(joint.name, {}) | {
            k: getattr(joint, k) for k in _JOINT_KEYS
        }
    examples: dict[str, Any] = {
        "anatomy": {
            "forward": "+x",
            "up": "+z",
            "knees": "backward",
            "standing_height": round(robot.standing_height, 3),
        },
        "imu": {"position": [0.0, 0.0, 0.0], "rpy": [0.0, 0.0, 0.0]},
        "link": {robot.bodies[0].name: {"mass": round(robot.bodies[0].inertia.mass, 3)}},
        "xacro": {"an_argument": "its value"},
        "mpc": {"model": "full"},
    }
    notes = [*robot.guesses, *robot.problems]
    parts = [
        _commented("A robot TOML: give it to any command in place of the robot's file. SI units."),
        tomli_w.dumps({"format_version": FORMAT_VERSION, **given}),
        _commented("\n".join(["Guessed, or left open:", *notes])) if notes else "",
        _commented("Examples of what else can be set:"),
        *(
            _commented(tomli_w.dumps({key: table}))
            for key, table in examples.items()
            if key not in given
        ),
        _commented(
            "The joints as they were read or repaired. A joint also takes `standing`, its angle in\n"
            'the standing pose, and `fixed = true`. A pattern such as [joint."*"] sets many at once,\n'
            "but a joint's own table wins over it. A motor's angle is sign * joint angle + offset."
        ),
        tomli_w.dumps({"joint": joints}) if joints else "",
    ]
    return "\n".join(part for part in parts if part)


def _commented(text: str) -> str:
    lines = ("".join(filter(str.isprintable, line)) for line in text.splitlines())
    return "".join(f"# {line}".rstrip() + "\n" for line in lines)
