"""The manual's pages of flags and of settings, from the code's own docstrings and comments.

`python tests/support/manual.py` rewrites them.
"""

import ast
import inspect
from dataclasses import fields
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Literal, get_args, get_origin, get_type_hints

from settings_page import settings_page

from robot_dynamics.cli import _COMMANDS

DOCS = Path(__file__).parents[2] / "docs"
_HEAD = """# Flags

<!-- Written by tests/support/manual.py, from the commands' docstrings. -->

This is `robodyn COMMAND --help`, with defaults other than 0 in brackets. `ROBOT` is a URDF, xacro
or MJCF file, a robot TOML, or a built-in's name. With `--json`, any command prints one JSON object
and nothing else. [Commands](commands.md) has what each gives back.
"""
_ROBOT = "A URDF, xacro or MJCF file, a robot TOML, or a built-in's name"


def _helps(kind):
    """Return the docstring under each field that a class itself declares."""
    return {
        field.target.id: " ".join(text.value.value.split())
        for field, text in pairwise(ast.parse(inspect.getsource(kind)).body[0].body)
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


def _row(kind, field, text):
    hint = get_type_hints(kind, include_extras=True)[field.name]
    marks = getattr(hint, "__metadata__", ())
    given = next((x for x in marks if hasattr(x, "metavar")), None)
    value = given and given.metavar
    for option in (hint, *get_args(hint)):
        if not value and get_origin(option) is Literal:
            value = "{" + ",".join(get_args(option)) + "}"
    flag = "--" + ((given and given.name) or field.name).replace("_", "-")
    is_positional = any("Positional" in repr(x) for x in marks)
    usage = value if is_positional else f"{flag} {value or ''}".strip()
    is_told = type(field.default) in (int, float, str) and field.default not in (0, float("inf"))
    text = text.removeprefix(f"{_ROBOT}.").replace(f"{_ROBOT};", "By default")
    return f"- `{usage}`: {text}" + f" ({field.default})" * is_told if text else f"- `{usage}`"


def _list(kind):
    helps = _helps(kind)
    shown = (x for x in fields(kind) if x.name in helps and x.name != "json")
    return "\n".join(_row(kind, x, helps[x.name]) for x in shown)


def flags_page():
    """Return the page: each command's own flags, and then those that several share."""
    sections, shared = [_HEAD], {}
    for name in _COMMANDS:
        kind = getattr(import_module(f"robot_dynamics.cli.{name}"), name.capitalize())
        sections.append(f"## {name}\n\n{kind.__doc__}\n\n{_list(kind)}\n")
        for base in kind.__mro__[1:-1]:
            shared.setdefault(base, []).append(f"`{name}`")
    for base, names in shared.items():
        sections.append(f"## {base.__doc__[:-1]}\n\nFor {' and '.join(names)}.\n\n{_list(base)}\n")
    return "\n".join(sections)


GENERATED = {DOCS / "flags.md": flags_page, DOCS / "settings.md": settings_page}

if __name__ == "__main__":
    for path, page in GENERATED.items():
        path.write_text(page(), "utf-8")
