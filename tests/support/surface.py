"""The surface that programs rely on: public names, their arguments, flags and JSON keys.

`python tests/support/surface.py FILE.json` records it, as is done once at each release.
"""

import contextlib
import dataclasses
import inspect
import io
import json
import re
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from robot_dynamics.cli import main

ROOT = Path(__file__).parents[2]
POLICY = str(ROOT / "tests/data/policy_v1.npz")
COMMANDS = "inspect", "walk", "balance", "train", "evaluate", "sweep", "export", "view"
# Short jobs whose JSON has every key of its kind. Each runs in an empty folder.
JOBS = {
    "inspect": ["inspect", "go2"],
    "walk": ["walk", "go2", "--goal", "1", "0", "--seconds", "0.1"],
    "walk --policy": ["walk", "go2", "--policy", POLICY, "--seconds", "0.1"],
    "balance": ["balance", "--seconds", "0.1"],
    "export": ["export", POLICY, "--to", "policy.py"],
    "view": ["view", str(ROOT / "tests/data/run_v1"), "--to", "run.csv"],
    "train": ["train", "go2", "--steps", "1"],
    "evaluate": ["evaluate", "go2", "--policy", POLICY, "--threads", "1"],
}


def parameters(value):
    """Return each parameter's name, kind and default, or None if it is no Python callable."""
    is_python = inspect.isclass(value) or inspect.isfunction(value) or inspect.ismethod(value)
    try:
        given = inspect.signature(value).parameters.values() if is_python else None
    except ValueError:
        return None
    return (
        None if given is None else [f"{x.name} {x.kind.name} {_default(x.default)}" for x in given]
    )


def _default(value):
    if value is inspect.Parameter.empty:
        return "required"
    return repr(value) if isinstance(value, int | float | str | None) else "optional"


def members(kind):
    """Return the parameters of a class's public members, which are None for its attributes."""
    ours = [x for x in kind.__mro__ if x.__module__.startswith("robot_dynamics")]
    names = {name for base in ours for name in vars(base)}
    names |= {x.name for x in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else set()
    return {x: parameters(getattr(kind, x, None)) for x in sorted(names) if x[0] != "_"}


def names(module):
    """Return the parameters of all that a module exports, and of each class's members."""
    found, module = {}, import_module(module)
    for name in module.__all__:
        found[name] = parameters(value := getattr(module, name))
        if inspect.isclass(value):
            found |= {f"{name}.{member}": x for member, x in members(value).items()}
    return found


def _printed(words):
    with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
        main(words)
    return text.getvalue()


def flags(command):
    """Return the flags in a command's help, and each flag's choices."""
    text = _printed([command, "--help"])
    choices = re.findall(r"(--[a-z][\w-]*) \{([\w,]+)\}", text)
    chosen = (f"{flag} {x}" for flag, listed in choices for x in listed.split(","))
    return sorted({*re.findall(r"--[a-z][\w-]*", text), *chosen})


def json_keys(job):
    """Return the paths to all keys in what a job prints, such as `trials/feet/LF/lift`."""

    def paths(value):
        if isinstance(value, list):
            return {path for item in value for path in paths(item)}
        items = value.items() if isinstance(value, dict) else ()
        return {x for key, item in items for x in (key, *(f"{key}/{y}" for y in paths(item)))}

    found = paths(json.loads(_printed([*JOBS[job], "--json"])))
    return sorted(path for path in found if "policy_v1" not in path)  # that key is a file's name


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    modules = re.findall(r"^## `([\w.]+)`", (ROOT / "docs/api.md").read_text("utf-8"), re.M)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        surface = {
            "names": {module: names(module) for module in modules},
            "flags": {command: flags(command) for command in COMMANDS},
            "json": {job: json_keys(job) for job in JOBS},
        }
    compact = re.sub(r'(?<=[\[,])\n {4,}(?=")|\n {3,}(?=\])', "", json.dumps(surface, indent=1))
    target.write_text(compact + "\n", "utf-8")
