"""What commands print. Results go to standard output, and progress to standard error."""

import io
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table


def console(*, stderr: bool = False) -> Console:
    """Return a console that prints text as it is, since some of it is the user's."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def print_line(text: str, style: str | None = None) -> None:
    """Print a line, and leave any wrapping to the terminal."""
    console().print(text, style=style, soft_wrap=True)


def print_json(content: dict[str, Any]) -> None:
    """Print one JSON object."""
    print(json.dumps(content, allow_nan=False))


def table(rows: Iterable[Sequence[str]], header: Sequence[str] = ()) -> Table:
    """Return rows in aligned columns."""
    grid = Table(*header, box=None, show_header=bool(header))
    for row in rows:
        grid.add_row(*row)
    for column in grid.columns:
        column.overflow = "fold"
    return grid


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


def print_report(folder: Path | None) -> None:
    """Say where the report is, or how to get one."""
    print_line(f"Report: {folder / 'report.html'}" if folder else "For a report, add --out DIR.")
