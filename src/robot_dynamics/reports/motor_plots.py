"""Plots of single joints: a replay over its log, and torque over speed."""

import numpy as np
from matplotlib.figure import Figure

from robot_dynamics._base.types import Array
from robot_dynamics.reports.axes import MISSED, legend, panels

_MOST_POINTS = 3000


def replay_plots(time: Array, logged: Array, before: Array, after: Array) -> Figure:
    """Return a joint's logged angle with those of two models, and their errors."""
    figure, (angles, errors) = panels(2, 3.6)
    angles.plot(time, logged, color="black", lw=2, label="log")
    for label, path, color in (("before", before, "C1"), ("after", after, "C0")):
        angles.plot(time, path, color=color, lw=0.9, label=label)
        errors.plot(time, 1e3 * (path - logged), color=color, lw=0.9)
    angles.set_ylabel("angle (rad)")
    errors.set_ylabel("error (mrad)")
    legend(angles)
    return figure


def torque_speed_plot(curve: Array, points: dict[str, Array]) -> Figure:
    """Return each controller's (speed, torque), inside a motor's (speed, least, most torque)."""
    figure, [axes] = panels(1, 2.8, "speed (rad/s)")
    axes.plot(curve[:, 0], curve[:, 1], curve[:, 0], curve[:, 2], color=MISSED, lw=1)
    for i, (label, each) in enumerate(points.items()):
        peaks = np.r_[each.argmax(axis=0), each.argmin(axis=0)]
        shown = np.r_[each[:: len(each) // _MOST_POINTS + 1], each[peaks]]
        axes.scatter(*shown.T, s=3, color=f"C{i}", lw=0, label=label[-24:].replace("$", r"\$"))
    axes.set_ylabel("torque (N·m)")
    legend(axes)
    return figure
