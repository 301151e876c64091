"""What all plots share: one width that a phone can read, and scales that ignore spikes."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from robot_dynamics._base.types import Array

WIDTH = 4.8  # inches: at 360 px, 10-point text is 10 px high
MISSED = "#b3261e"
_USUAL = 8, 92  # percentiles that a scale must hold


def panels(rows: int, height: float, bottom: str = "time (s)") -> tuple[Figure, Any]:
    """Return a figure, and its axes one over another, with room above each for a legend."""
    figure = Figure(figsize=(WIDTH, height))
    axes = figure.subplots(rows, sharex=True, squeeze=False)[:, 0]
    gap = 0.26 * rows / (height - 0.5 - 0.26 * rows)
    figure.subplots_adjust(0.15, 0.5 / height, 0.96, 1 - 0.28 / height, hspace=gap)
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.margins(x=0)
    axes[-1].set_xlabel(bottom)
    return figure, axes


def legend(axes: Any) -> None:
    """Put a legend in a row above some axes."""
    tight = {"borderaxespad": 0, "borderpad": 0, "columnspacing": 1, "handlelength": 1.4}
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, frameon=False, **tight)


def scale_to_usual(axes: Any, values: Array, *held: Any, least: float = 0.0) -> None:
    """Scale the y axis to `held` and all but the spikes of `values`, and to a span of `least`."""
    values = values[np.isfinite(values)]
    if not values.size:
        return
    kept = np.hstack([np.percentile(values, _USUAL), *map(np.ravel, held)])
    low, high = np.nanmin(kept), np.nanmax(kept)
    room = high - low  # a peak that is no higher than this is no spike
    low, high = max(low - room, min(values.min(), low)), min(high + room, max(values.max(), high))
    padding = max(0.06 * (high - low), (least - (high - low)) / 2) or 1.0
    axes.set_ylim(low - padding, high + padding)
