"""Bar charts of controllers side by side. In every array, the first axis is the controller."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from robot_dynamics._base.types import Array
from robot_dynamics.reports.axes import WIDTH


class Marked(NamedTuple):
    """One figure of a test, and its pass mark if it has one."""

    label: str  # with its unit
    values: Array  # (controllers, commands), NaN where it was not measured
    mark: float | None
    is_share: bool


def command_bars(names: Sequence[str], commands: list[str], marked: Marked) -> Figure:
    """Return one figure of a test, with a group of bars for each command."""
    figure, [axes] = _grid(names, 1, 0.6 + (0.12 + 0.08 * len(names)) * len(commands))
    label, values, mark, is_share = marked
    if is_share:
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    _bars(axes, commands, values.tolist())
    largest = np.nanmax(values, initial=0)
    usual = 3 * max(mark or largest, np.median(np.nan_to_num(values)))
    axes.set(xlabel=label, xlim=(0, 1.1 * max(min(largest, usual), mark or 0) or 1))
    if mark is not None:
        axes.axvline(mark, color="black", ls="--", lw=1)
    if not largest:
        note = "Not measured" if np.isnan(values).all() else "Zero in every command"
        axes.text(0.5, 0.5, note, ha="center", color="#555", transform=axes.transAxes)
    return figure


def torque_bars(names: Sequence[str], joints: list[str], peaks: Array, rms: Array) -> Figure:
    """Return each joint's peak and root mean square torque, N·m."""
    figure, [axes] = _grid(names, 1, 0.6 + (0.12 + 0.06 * len(names)) * len(joints))
    _bars(axes, joints, peaks.tolist(), alpha=0.35)
    _bars(axes, joints, rms.tolist())
    axes.set_xlabel("torque (N·m)")
    return figure


def interval_bars(names: Sequence[str], intervals: Mapping[str, Array]) -> Figure:
    """Return a panel for each label, of rows (mean, low, high). A row of NaN has no bar."""
    figure, panels = _grid(names, len(intervals), (0.6 + 0.2 * len(names)) * len(intervals))
    for axes, (label, rows) in zip(panels, intervals.items(), strict=True):
        for i, (mean, low, high) in enumerate(rows):
            if np.isnan(mean):
                axes.text(0, i, " did not walk", va="center", color=f"C{i}")
            else:
                axes.barh(i, mean, color=f"C{i}")
                axes.hlines(i, low, high, "black")
        axes.set(yticks=[], xlabel=label, xlim=(0, None), ylim=(len(rows) - 0.5, -0.5))
    return figure


def _grid(names: Sequence[str], rows: int, height: float) -> tuple[Figure, Any]:
    """Return panels under a legend of the controllers."""
    figure = Figure(figsize=(WIDTH, height + 0.22 * len(names)), layout="constrained")
    panels = figure.subplots(rows, squeeze=False).ravel()
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    patches = [Patch(color=f"C{i}") for i in range(len(names))]
    short = [name if len(name) < 48 else f"…{name[-46:]}" for name in names]
    legend = figure.legend(patches, short, loc="outside upper left", frameon=False, borderpad=0)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure, panels


def _bars(
    axes: Any, labels: Sequence[str], series: Sequence[Sequence[float]], **style: Any
) -> None:
    width, places = 0.8 / len(series), np.arange(len(labels))
    for i, values in enumerate(series):
        axes.barh(places - 0.4 + (i + 0.5) * width, values, width, color=f"C{i}", **style)
    axes.set_yticks(places, labels, fontsize=9, parse_math=False)
    axes.set_ylim(len(labels) - 0.5, -0.5)
