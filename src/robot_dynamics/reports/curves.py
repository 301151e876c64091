"""A training's learning curves."""

from textwrap import fill

from matplotlib.figure import Figure

from robot_dynamics._base.types import Array
from robot_dynamics.reports.axes import WIDTH, scale_to_usual

_ACROSS = 2  # panels


def learning_curves(steps: Array, curves: dict[str, Array]) -> Figure:
    """Return a small panel for each titled curve, against millions of steps."""
    rows = -(-len(curves) // _ACROSS)
    figure = Figure(figsize=(WIDTH, height := 1.45 * rows + 0.25))
    grid = figure.add_gridspec(rows, _ACROSS, wspace=0.4, hspace=0.75)
    grid.update(left=0.13, right=0.98, bottom=0.45 / height, top=1 - 0.38 / height)
    for place, (name, values) in enumerate(curves.items()):
        axes = figure.add_subplot(grid[place])
        axes.plot(steps / 1e6, values, lw=1.2, color="#0072b2", marker="." * (len(steps) == 1))
        scale_to_usual(axes, values[len(values) // 20 :])
        axes.set_title(fill(name, 26), fontsize=10, pad=3, y=1, parse_math=False)
        axes.locator_params(nbins=3)
        axes.tick_params(labelsize=9)
        axes.spines[["top", "right"]].set_visible(False)
        if place >= len(curves) - _ACROSS:
            axes.set_xlabel("millions of steps", labelpad=2)
    return figure
