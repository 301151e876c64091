"""The manual's page of flags, from the commands' own help.

`python tests/support/manual.py` rewrites it.
"""

import ast
import inspect
from dataclasses import fields
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Literal, get_args, get_origin, get_type_hints

from robot_dynamics.cli import _COMMANDS

PAGE = Path(__file__).parents[2] / "docs/flags.md"
_HEAD = """# Flags

<!-- Written by tests/support/manual.py. Change the commands' docstrings, and run that. -->

This is what `robodyn COMMAND --help` prints, with defaults other than 0 in brackets.
[Commands](commands.md) has what each gives back.
"""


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
    cells = f"`{usage}`", text + f" ({field.default})" * is_told
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _table(kind):
    helps = _helps(kind)
    rows = [_row(kind, x, helps[x.name]) for x in fields(kind) if x.name in helps]
    return "\n".join(["| Flag | Meaning |", "|---|---|", *rows])


def flags_page():
    """Return the page: each command's own flags, and then those that several share."""
    sections, shared = [_HEAD], {}
    for name in _COMMANDS:
        kind = getattr(import_module(f"robot_dynamics.cli.{name}"), name.capitalize())
        sections.append(f"## {name}\n\n{kind.__doc__}\n\n{_table(kind)}\n")
        for base in kind.__mro__[1:-1]:
            shared.setdefault(base, []).append(f"`{name}`")
    for base, names in shared.items():
        sections.append(f"## {base.__doc__[:-1]}\n\nFor {' and '.join(names)}.\n\n{_table(base)}\n")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(flags_page(), "utf-8")
