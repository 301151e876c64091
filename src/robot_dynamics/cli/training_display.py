"""What `robodyn train` shows while it trains."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar

from robot_dynamics.cli.output import console, table
from robot_dynamics.training import summary_lines

_LINE_EVERY = 5.0  # s, where standard error is no terminal


@contextmanager
def display() -> Iterator[Callable[[dict[str, float]], Any]]:
    """Yield the function that shows metrics: in place on a terminal, or else a line at a time."""
    screen, due = console(stderr=True), 0.0

    def show(figures: dict[str, float]) -> None:
        nonlocal due
        clocks = f"{figures['seconds']:.0f} s, {figures['steps'] / 1e6:.2f} M steps"
        lines = summary_lines(figures)
        if screen.is_terminal and figures["seconds"] >= due:
            bar = ProgressBar(total=1, completed=figures["done"], width=40)
            live.update(Group(table([("Training", clocks), *lines]), bar), refresh=True)
            due = figures["seconds"] + 0.25
        elif figures["seconds"] >= due:
            texts = (f"{label.lower()} {text}" for label, text in lines)
            screen.print("; ".join([clocks, *texts]), soft_wrap=True)
            due = figures["seconds"] + _LINE_EVERY

    options: dict[str, Any] = {"transient": True, "auto_refresh": False, "redirect_stdout": False}
    with Live("Compiling", console=screen, **options) as live:
        live.refresh()
        yield show
