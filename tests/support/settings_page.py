"""The manual's page of settings: each field's value for a built-in robot, and its comment."""

import ast
import inspect
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from itertools import groupby, takewhile
from typing import Literal, get_args, get_origin

from robot_dynamics import load_robot
from robot_dynamics.balancer import ImuErrors, LqrSettings
from robot_dynamics.estimation import EstimatorSettings
from robot_dynamics.evaluation import CrossingSettings, RobustnessSettings
from robot_dynamics.evaluation.sizing import SizingSettings
from robot_dynamics.hardware import Actuators, Mapper, Muscles, Noise, Sensors
from robot_dynamics.learning import ObstacleSettings, TaskSettings, find_task
from robot_dynamics.live import LiveSettings
from robot_dynamics.mpc import derive_settings
from robot_dynamics.physics import PhysicsSettings, Soil
from robot_dynamics.training import PpoSettings

_HEAD = """# Settings

<!-- Written by tests/support/manual.py, from the settings' docstrings and comments. -->

A TOML file for `--config` changes only the settings that it names. In Python,
`settings.updated({"swing": {"height": 0.06}})` does the same.

```toml
format_version = 1  # optional

[mpc]
horizon = 0.8
swing.height = 0.06
```

Values in brackets are `anymal_c`'s for the MPC, and for a task those of `go2`, `dog` or `balancer`.
Many are scaled to the robot: `run.json` and `training.json` hold those that were used.
"""


def _groups():
    """Return the tables that each group of commands takes, as names and settings."""
    mpc, wbc = derive_settings(load_robot("anymal_c"))
    pairs = ("velocity", "go2"), ("getup", "go2"), ("goal", "dog"), ("balance", "balancer")
    tasks = {name: find_task(name)(load_robot(robot)).settings for name, robot in pairs}
    parts = [(f"mpc.{name}", getattr(mpc, name)) for name in ("swing", "friction", "steps", "sqp")]
    return {
        "For `walk` and `evaluate`": [
            ("mpc", mpc),
            *parts,
            ("wbc", wbc),
            ("estimator", EstimatorSettings()),
            ("sensors", Sensors.typical()),
            ("sensors.height_map", Mapper.typical()),
            ("actuators", Actuators()),
            ("actuators.muscles", Muscles()),
        ],
        "For `walk`": [
            ("physics", PhysicsSettings()),
            ("physics.soil", Soil()),
            ("live", LiveSettings()),
        ],
        "For `evaluate`": [
            ("robustness", RobustnessSettings()),
            ("terrain", CrossingSettings()),
            ("sizing", SizingSettings()),
        ],
        "For `train`": [
            ("ppo", PpoSettings()),
            ("task", TaskSettings()),
            ("task.variation", tasks["velocity"].variation),
            ("task.obstacles", ObstacleSettings()),
            *(("task", settings) for settings in tasks.values()),
            ("task.stamina", tasks["goal"].stamina),
        ],
        "For `balance`": [
            ("lqr", LqrSettings()),
            ("lqr.tolerances", LqrSettings().tolerances),
            ("sensors", ImuErrors()),
        ],
    }


def _comments(kind):
    """Return the comment after each field that a class declares, or else the one above it."""
    source = inspect.getsource(kind)
    lines, found = [line.strip() for line in source.splitlines()], {}
    for node in ast.parse(source).body[0].body:
        if isinstance(node, ast.AnnAssign):
            above = takewhile(lambda x: x.startswith("#"), lines[node.lineno - 2 :: -1])
            after = lines[node.end_lineno - 1].partition("  # ")[2]
            found[node.target.id] = after or " ".join(x[2:] for x in [*above][::-1]).rstrip(".")
    return found


def _shown(value):
    """Return a value as it is typed, or nothing for one that is derived or too long to show."""
    if isinstance(value, Noise):
        return f"noise {value.noise:g}, bias {value.bias:g}"
    if isinstance(value, tuple):
        return f"[{', '.join(map(_shown, value))}]"
    if isinstance(value, Mapping) and all(isinstance(x, float) for x in value.values()):
        return ", ".join(f"`{name}` {x:g}" for name, x in value.items())
    if isinstance(value, bool | str):
        return str(value).lower()
    return f"{value:.4g}" if isinstance(value, int | float) else ""


def _section(name, settings):
    kind = type(settings)
    comments, entries = _comments(kind), []
    if kind is not TaskSettings and issubclass(kind, TaskSettings):
        shared = _comments(TaskSettings)
        comments = {key: text for key, text in comments.items() if key not in shared}
        comments |= {"weights": ""}
    for field in fields(settings):
        value = getattr(settings, field.name)
        has_a_table = is_dataclass(value) and not isinstance(value, Noise)
        if field.name not in comments or (has_a_table and not comments[field.name]):
            continue
        shown = _shown(value)
        if get_origin(field.type) is Literal:
            shown += "".join(f", or {x}" for x in get_args(field.type) if x != value)
        entries.append((f"`{field.name}`" + f" ({shown})" * bool(shown), comments[field.name]))
    rows = [
        "- " + ", ".join(entry for entry, _ in alike) + f": {text}" * bool(text)
        for text, alike in groupby(entries, lambda pair: pair[1])
    ]
    summary = inspect.getdoc(kind).partition("\n")[0]
    return "\n".join([f"### `[{name}]`\n\n{summary}\n", *rows, ""])


def settings_page():
    """Return the page."""
    sections = [_HEAD]
    for heading, tables in _groups().items():
        sections += [f"## {heading}\n", *(_section(*table) for table in tables)]
    return "\n".join(sections)
