"""A command's warnings: each is printed once, and kept for its verdict."""

import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from robot_dynamics._base.verdict import Verdict
from robot_dynamics.errors import InputWarning

shown: list[str] = []


@contextmanager
def showing_warnings() -> Iterator[None]:
    """Print and keep the warnings of one command."""
    shown.clear()
    with warnings.catch_warnings():
        warnings.simplefilter("default", InputWarning)
        warnings.showwarning = lambda message, *_, **__: show([str(message)])
        yield


def show(notes: Iterable[str | None]) -> None:
    """Print those warnings that are new."""
    for note in notes:
        if note and note not in shown:
            shown.append(note)
            with suppress(OSError):  # the terminal may have gone
                print(f"warning: {note}", file=sys.stderr)


def with_shown(verdict: Verdict) -> Verdict:
    """Return a verdict that also has every warning that was shown."""
    return replace(verdict, warnings=tuple(dict.fromkeys([*shown, *verdict.warnings])))
