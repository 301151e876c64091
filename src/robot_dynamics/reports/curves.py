"""A training's learning curves."""

from matplotlib.figure import Figure

from robot_dynamics._base.types import Array

_ACROSS = 5  # panels


def learning_curves(steps: Array, curves: dict[str, Array]) -> Figure:
    """Return a small panel for each named curve, against millions of steps."""
    rows = -(-len(curves) // _ACROSS)
    figure = Figure(figsize=(11, 1.65 * rows + 0.2))
    grid = figure.add_gridspec(rows, _ACROSS, wspace=0.35, hspace=0.55)
    grid.update(left=0.055, right=0.99, bottom=0.25 / figure.get_figheight())
    grid.update(top=1 - 0.25 / figure.get_figheight())
    for place, (name, values) in enumerate(curves.items()):
        axes = figure.add_subplot(grid[place])
        axes.plot(steps / 1e6, values, lw=1.2, color="#0072b2", marker="." * (len(steps) == 1))
        axes.set_title(name, fontsize=9, pad=3, y=1, parse_math=False)
        axes.locator_params(nbins=3)
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
    return figure
