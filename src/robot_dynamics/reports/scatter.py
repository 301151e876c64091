"""A sweep's trials, as a figure of each against the settings that were searched."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from robot_dynamics.reports.axes import WIDTH

_MIN_SPAN = 0.1  # of an axis, so that trials which are alike look alike


def trial_scatter(
    columns: Mapping[str, list[Any]],
    heights: list[float],
    passed: list[bool],
    label: str,
    format_value: Callable[[Any], str],
    limits: tuple[float, float] | None = None,
) -> Figure:
    """Return a panel for each setting in `columns`, with a dot for each trial.

    `label` and `limits` are those of the heights' axis. `format_value` gives a setting's value as
    text.
    """
    figure = Figure(figsize=(WIDTH, 2.1 * len(columns)), layout="constrained")
    colors = ["C0" if has_passed else "C1" for has_passed in passed]
    for number, (name, values) in enumerate(columns.items()):
        axes = figure.add_subplot(len(columns), 1, number + 1)
        axes.scatter(
            _places(axes, values, format_value), heights, 18, colors, alpha=0.7, linewidths=0
        )
        axes.spines[["top", "right"]].set_visible(False)
        low, high = limits or axes.get_ylim()
        padding = max(_MIN_SPAN - (high - low), 0) / 2
        axes.set_ylim(low - padding, high + padding)
        axes.set_xlabel(name, parse_math=False)
        axes.set_ylabel(label)
    return figure


def _places(axes: Any, values: list[Any], format_value: Callable[[Any], str]) -> Any:
    """Set up an x axis of numbers or of categories, and return each value's place on it."""
    are_numbers = all(type(value) in (int, float) for value in values)
    if are_numbers and len(set(values)) > 6:
        axes.set_xscale("log" if 0 < 20 * min(values) < max(values) else "linear")
        return values
    labels = list(dict.fromkeys(map(format_value, sorted(values) if are_numbers else values)))
    axes.set_xticks(range(len(labels)), labels, fontsize=9, parse_math=False)
    axes.set_xlim(-0.5, len(labels) - 0.5)
    jitter = np.random.default_rng(0).uniform(-0.12, 0.12, len(values))
    return [labels.index(format_value(value)) for value in values] + jitter
