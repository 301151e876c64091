"""What commands print. Results go to standard output, and progress to standard error."""

import io
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table

from robot_dynamics._base.verdict import Verdict
from robot_dynamics.cli.warning_log import show
from robot_dynamics.errors import InputError


def console(*, stderr: bool = False) -> Console:
    """Return a console that prints text as it is, since some of it is the user's."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


@contextmanager
def _printing() -> Iterator[None]:
    """Turn a standard output that cannot be written into a message."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        with suppress(OSError):  # or Python would try again, and fail, as it exits
            sys.stdout.close()
        raise InputError(f"Standard output: {error.strerror}. Send it somewhere else.") from error


@_printing()
def print_line(text: str, style: str | None = None) -> None:
    """Print a line, and leave any wrapping to the terminal."""
    console().print(text, style=style, soft_wrap=True)


@_printing()
def print_json(content: dict[str, Any]) -> None:
    """Print one JSON object."""
    print(json.dumps(content, allow_nan=False), flush=True)


def table(rows: Iterable[Sequence[str]], header: Sequence[str] = ()) -> Table:
    """Return rows in aligned columns."""
    grid = Table(*header, box=None, show_header=bool(header))
    for row in rows:
        grid.add_row(*row)
    for column in grid.columns:
        column.overflow = "fold"
    return grid


@_printing()
def print_table(rows: Iterable[Sequence[str]], header: Sequence[str] = ()) -> None:
    """Print rows in aligned columns."""
    console().print(table(rows, header))


@contextmanager
def progress(label: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Show a bar on a terminal, and yield the function that sets how much is done."""
    screen = console(stderr=True)
    columns = TextColumn(label, markup=False), BarColumn(), TimeRemainingColumn()
    with Progress(*columns, console=screen, transient=True, disable=not screen.is_terminal) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done: bar.update(task, completed=done)


def print_verdict(verdict: Verdict) -> None:
    """Print a verdict, in red if the job was not done. Its warnings go to standard error."""
    show(verdict.warnings)
    print_line(verdict.outcome, "bold" if verdict.is_done else "bold red")
    for text in filter(None, (verdict.why, verdict.advice)):
        print_line(text)


def print_report(folder: Path | None) -> None:
    """Say where the report is, or how to get one."""
    print_line(f"Report: {folder / 'report.html'}" if folder else "For a report, add --out DIR.")
