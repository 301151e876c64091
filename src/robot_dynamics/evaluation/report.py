"""An evaluation's report.html, with its controllers side by side."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from robot_dynamics.evaluation.scorecard import Scorecard
from robot_dynamics.evaluation.walking import SHOWN, Trial, command_label, marks, worst_figure
from robot_dynamics.page import page
from robot_dynamics.replay import replay
from robot_dynamics.robot import Robot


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


def walking_report(robot: Robot, results: Mapping[str, Sequence[Trial]]) -> str:
    """Return the page of the walking test."""
    each, limits = list(results.values()), marks(robot)
    commands = [command_label(trial.command) for trial in each[0]]
    rows = [
        [
            "Commands passed",
            *(f"{sum(x.passed for x in trials)} of {len(trials)}" for trials in each),
            "",
        ]
    ]
    figure, panels = _grid(list(results), 2, 4, 6)
    for axes, (name, (words, spec, unit)) in zip(panels, SHOWN.items(), strict=True):
        label, form = words.capitalize(), f"{{:{spec}}}{unit}"
        values = [[trial.figures[name] for trial in trials] for trials in each]
        found = (worst_figure(trials, name) for trials in each)
        side = "over" if name == "clearance" else "at most"
        mark = f"{side} {form.format(limits[name])}" if name in limits else ""
        rows.append([label, *("" if x is None else form.format(x) for x in found), mark])
        if "%" in form:
            axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        _bars(axes, commands, np.array(values, float).tolist())
        axes.set_title(label, fontsize=10)
        axes.set_ylim(0, 1.1 * max(axes.get_ylim()[1], limits.get(name, 0)))
        if name in limits:
            axes.axhline(limits[name], color="black", ls="--", lw=1)
        if not any(x for some in values for x in some):
            is_measured = any(x is not None for some in values for x in some)
            note = "Zero in every command" if is_measured else "Not measured"
            axes.text(0.5, 0.5, note, ha="center", color="#555", transform=axes.transAxes)
    failed = [name for name, trials in results.items() if not all(x.passed for x in trials)]
    failures = (
        f"{name} ({command}): {' '.join(trial.failures)}"
        for name, trials in results.items()
        for command, trial in zip(commands, trials, strict=True)
        if trial.failures
    )
    replays = []
    for name, trials in results.items():
        shown = next((i for i, trial in enumerate(trials) if not trial.passed), 0)
        times, qpos = (trials[shown].run.trajectory[key] for key in ("time", "qpos"))
        replays.append((f"{name}, at ({commands[shown]})", replay(robot, times, qpos)))
    verdict = (
        f"fails the walking test with {', '.join(failed)}" if failed else "passes the walking test"
    )
    return page(
        f"{robot.name} {verdict}.",
        is_bad=bool(failed),
        header=["Worst command", *results, "Mark"],
        rows=rows,
        replays=replays,
        figures=[("By command", "For each vx, vy and yaw rate. Dashes are the marks.", figure)],
        details={"Marks that were missed": "\n".join(failures)},
    )


def scorecard_report(card: Scorecard) -> str:
    """Return the page of the robustness suite."""
    names, scores, joints = list(card.scores), list(card.scores.values()), card.robot.joint_names
    torques, [axes] = _grid(names, 1, 1, 3.6)
    for kind, alpha in (("peak_torques", 0.35), ("rms_torques", 1)):
        _bars(axes, joints, [list(score[kind].values()) for score in scores], alpha=alpha)
    axes.set_ylabel("torque (N·m)")
    figures = [("Torques", "Peak (pale) and RMS, undisturbed.", torques)]
    if kinds := scores[0]["limits"]:
        limits, panels = _grid(names, 1, len(kinds), 3.2)
        for axes, kind in zip(panels, kinds, strict=True):
            for i, found in enumerate(score["limits"][kind] for score in scores):
                axes.bar(i, found["mean"], color=f"C{i}")
                axes.vlines(i, found["low"], found["high"], "black")
            axes.set(
                xticks=[], title=kind.capitalize(), xlabel=kinds[kind]["unit"] or "less is better"
            )
        caption = "The most that each walks through: means over seeds, with 95% intervals."
        figures.insert(0, ("Limits", caption, limits))
    failed = [name for name, score in card.scores.items() if not score["passed"]]
    verdict = f"does not walk with {', '.join(failed)}" if failed else "walks, up to these limits"
    return page(
        f"{card.robot.name} {verdict}.",
        is_bad=bool(failed),
        header=["Mean (95% interval)", *names],
        rows=card.rows()[: -len(joints)],
        figures=figures,
        details={},
    )
