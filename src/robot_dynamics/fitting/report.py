"""A fit's report.html."""

from typing import Any

import numpy as np

from robot_dynamics._base.verdict import Verdict
from robot_dynamics.fitting.result import Fit
from robot_dynamics.reports import Cell, Table, page, replay_plots

_MOST_PLOTS = 12


def fit_report(fit: Fit, verdict: Verdict) -> str:
    """Return the page: the errors, each number with its status, and the replays over the logs."""
    rows = [["Held out", f"{fit.rms_before:.4f}", f"{fit.rms_after:.4f}"]]
    figures: list[Any] = []
    for trace in fit.traces:
        squares = [np.ma.masked_invalid(x - trace.logged) ** 2 for x in (trace.before, trace.after)]
        rows.append([trace.name, *(f"{np.sqrt(x.mean()):.4f}" for x in squares)])
        worst = int(squares[1].mean(axis=0).argmax())
        if len(figures) < _MOST_PLOTS:
            paths = (x[:, worst] for x in (trace.logged, trace.before, trace.after))
            caption = f"{fit.joint_names[worst]}, the joint that the fit follows worst."
            figures.append((trace.name, caption, replay_plots(trace.time, *paths)))
    numbers = Table(
        "Numbers",
        "Determined: known within 10%. Rough: known less well, though the prior will not do. "
        "Undetermined: the prior is kept.",
        ["", "Prior", "Fitted", "Within", "Unit", ""],
        [[Cell(text, text == "undetermined") for text in x.cells()] for x in fit.numbers],
    )
    header = ["Error, rad rms", "Before", "After"]
    return page(verdict, header=header, rows=rows, tables=[numbers], figures=figures, details={})
