"""A sweep's report.html."""

import math
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from robot_dynamics.page import page
from robot_dynamics.sweeps.ranking import Ranking, describe, spelt

_ROWS, _COLUMNS = 50, 4
_LEAST_SPAN = 0.1  # of an axis, so that trials which are alike look alike
_MEANINGS = {
    "walking": "The score is the share of the walking test's commands that passed. The margin is "
    "the room under the nearest mark, as a share of it.",
    "robustness": "The score is the mean share of each disturbance's scale that was walked "
    "through. The margin is the least such share.",
}


def _panel(axes: Any, values: list[Any], heights: list[float], colors: list[str]) -> None:
    places: Any = values
    are_numbers = all(type(value) in (int, float) for value in values)
    if are_numbers and len(set(values)) > 6:
        axes.set_xscale("log" if 0 < 20 * min(values) < max(values) else "linear")
    else:
        labels = list(dict.fromkeys(map(spelt, sorted(values) if are_numbers else values)))
        jitter = np.random.default_rng(0).uniform(-0.12, 0.12, len(values))
        places = [labels.index(spelt(value)) for value in values] + jitter
        axes.set_xticks(range(len(labels)), labels, fontsize=8, parse_math=False)
        axes.set_xlim(-0.5, len(labels) - 0.5)
    axes.scatter(places, heights, 18, colors, alpha=0.7, linewidths=0)
    axes.spines[["top", "right"]].set_visible(False)


def _figure(trials: list[dict[str, Any]], columns: dict[str, list[Any]], figure: str) -> Figure:
    across = min(len(columns), _COLUMNS)
    down = math.ceil(len(columns) / across)
    drawing = Figure(figsize=(11, 2.8 * down), layout="constrained")
    colors = ["C0" if trial["passed"] else "C1" for trial in trials]
    for number, (name, values) in enumerate(columns.items()):
        axes = drawing.add_subplot(down, across, number + 1)
        _panel(axes, values, [trial[figure] for trial in trials], colors)
        low, high = (-0.05, 1.05) if figure == "score" else axes.get_ylim()
        padding = max(_LEAST_SPAN - (high - low), 0) / 2
        axes.set_ylim(low - padding, high + padding)
        axes.set_xlabel(name, parse_math=False)
        axes.set_ylabel(figure * (number % across == 0))
    return drawing


def sweep_report(ranking: Ranking) -> str:
    """Return the page: the best rows, and each trial's figures against each searched setting."""
    trials = [trial for trial in ranking.trials if not trial["error"]]
    columns = {key: [trial["values"][key] for trial in trials] for key in ranking.searched}
    if not columns or len({trial["robot"] for trial in trials}) > 1:
        columns["robot"] = [trial["robot"] for trial in trials]
    caption = f"{_MEANINGS[ranking.suite]} Each dot is a trial, and is blue if it passed."
    figures = [
        (name.capitalize(), caption * (name == "score"), _figure(trials, columns, name))
        for name in ("score", "margin")
        if trials
    ]
    (header, rows), broken = ranking.table(), len(ranking.trials) - len(trials)
    passes = sum(trial["passed"] for trial in trials)
    errors = (f"{text}\n  " + "\n  ".join(where) for text, where in ranking.errors.items())
    missed = (f"{describe(x)}: {x['failures'][0]}" for x in trials[:1000] if x["failures"])
    best = (f"{x['rank']}: {x['policy']}" for x in ranking.rows[:_ROWS] if x["policy"])
    return page(
        f"{passes} of {len(ranking.trials)} trials passed"
        + f"; {broken} broke" * bool(broken)
        + ".",
        is_bad=bool(broken) or not passes,
        header=header,
        rows=rows[:_ROWS],
        figures=figures,
        details={
            "Errors": "\n".join(errors),
            "The first mark that each trial missed": "\n".join(missed),
            "Policies, by rank": "\n".join(best),
        },
    )
