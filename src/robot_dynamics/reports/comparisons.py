"""Bar charts of controllers side by side. In every array, the first axis is the controller."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from robot_dynamics._base.types import Array


class Marked(NamedTuple):
    """One figure of a test, and its pass mark if it has one."""

    title: str
    values: Array  # (controllers, commands), NaN where it was not measured
    mark: float | None
    is_share: bool


def command_bars(names: Sequence[str], commands: list[str], figures: list[Marked]) -> Figure:
    """Return a panel for each of eight figures, with a group of bars for each command."""
    figure, panels = _grid(names, 2, 4, 6)
    for axes, (title, values, mark, is_share) in zip(panels, figures, strict=True):
        if is_share:
            axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        _bars(axes, commands, values.tolist())
        axes.set_title(title, fontsize=10)
        axes.set_ylim(0, 1.1 * max(axes.get_ylim()[1], mark or 0))
        if mark is not None:
            axes.axhline(mark, color="black", ls="--", lw=1)
        if not np.nan_to_num(values).any():
            note = "Not measured" if np.isnan(values).all() else "Zero in every command"
            axes.text(0.5, 0.5, note, ha="center", color="#555", transform=axes.transAxes)
    return figure


def torque_bars(names: Sequence[str], joints: list[str], peaks: Array, rms: Array) -> Figure:
    """Return each joint's peak and root mean square torque, N·m."""
    figure, [axes] = _grid(names, 1, 1, 3.6)
    _bars(axes, joints, peaks.tolist(), alpha=0.35)
    _bars(axes, joints, rms.tolist())
    axes.set_ylabel("torque (N·m)")
    return figure


def interval_bars(names: Sequence[str], intervals: Mapping[tuple[str, str], Array]) -> Figure:
    """Return a panel for each title and unit, of rows (mean, low, high)."""
    figure, panels = _grid(names, 1, len(intervals), 3.2)
    for axes, ((title, unit), rows) in zip(panels, intervals.items(), strict=True):
        for i, (mean, low, high) in enumerate(rows):
            axes.bar(i, mean, color=f"C{i}")
            axes.vlines(i, low, high, "black")
        axes.set(xticks=[], title=title, xlabel=unit)
    return figure


def _grid(names: Sequence[str], rows: int, columns: int, height: float) -> tuple[Figure, Any]:
    """Return panels under a legend of the controllers."""
    figure = Figure(figsize=(11, height), layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False).ravel()
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    patches = [Patch(color=f"C{i}") for i in range(len(names))]
    legend = figure.legend(patches, names, loc="outside upper left", ncols=3, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure, panels


def _bars(
    axes: Any, labels: Sequence[str], series: Sequence[Sequence[float]], **style: Any
) -> None:
    width, places = 0.8 / len(series), np.arange(len(labels))
    for i, values in enumerate(series):
        axes.bar(places - 0.4 + (i + 0.5) * width, values, width, color=f"C{i}", **style)
    axes.set_xticks(places, labels, rotation=35, ha="right", fontsize=8, parse_math=False)
