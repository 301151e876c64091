"""An evaluation's report.html, with its controllers side by side."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics._base.verdict import Verdict
from robot_dynamics.evaluation.folder import run_folder
from robot_dynamics.evaluation.scorecard import Scorecard
from robot_dynamics.evaluation.walking import (
    SHOWN,
    Trial,
    command_label,
    marks,
    misses,
    worst_figure,
)
from robot_dynamics.reports import (
    Cell,
    Marked,
    Table,
    command_bars,
    interval_bars,
    page,
    replay,
    torque_bars,
)
from robot_dynamics.robot import Robot, joint_labels

_Results = Mapping[str, Sequence[Trial]]


def walking_report(robot: Robot, results: _Results, verdict: Verdict) -> str:
    """Return the page of the walking test."""
    each, limits = list(results.values()), marks(robot)
    commands = [command_label(trial.command) for trial in each[0]]
    passes = [sum(trial.passed for trial in trials) for trials in each]
    counts = (Cell(f"{x} of {len(commands)}", x < len(commands)) for x in passes)
    rows: list[list[str | Cell]] = [["Commands passed", *counts, ""]]
    figures: list[Any] = []
    for name, (words, spec, unit) in SHOWN.items():
        label, side = words.capitalize(), "over" if name == "clearance" else "at most"
        mark = f"{side} {limits[name]:{spec}}{unit}" if name in limits else ""
        rows.append([label, *(_cell(name, worst_figure(x, name), limits) for x in each), mark])
        # A trial that fell has no bars: its figures tell of the fall, and not of a walk.
        values = [[None if x.run.fell else x.figures[name] for x in trials] for trials in each]
        share = "of the time" if name == "saturation" else "of its size"
        axis = f"{words} ({unit.strip() or share})"
        marked = Marked(axis, np.array(values, float), limits.get(name), "%" in spec)
        caption = "By vx, vy and yaw rate. Dashes are the mark. A fall has no bar." * (not figures)
        figures.append((label, caption, command_bars(list(results), commands, marked)))
    replays = []
    for name, trials in results.items():
        shown = next((i for i, trial in enumerate(trials) if not trial.passed), 0)
        times, qpos = (trials[shown].run.trajectory[key] for key in ("time", "qpos"))
        caption = " ".join([f"{name}, at ({commands[shown]}).", *trials[shown].failures[:1]])
        replays.append((caption, replay(robot, times, qpos)))
    failures = (
        f"{name} ({command}): {' '.join(trial.failures)}"
        for name, trials in results.items()
        for command, trial in zip(commands, trials, strict=True)
        if trial.failures
    )
    return page(
        verdict,
        header=["Worst command", *results, "Mark"],
        rows=rows,
        replays=replays,
        tables=_by_command(results, limits),
        figures=figures,
        details={"Marks that were missed": "\n".join(failures)},
    )


def _cell(name: str, value: float | None, limits: Mapping[str, float]) -> Cell:
    _, spec, unit = SHOWN[name]
    is_missed = name in limits and misses(name, value, limits[name])
    return Cell("" if value is None else f"{value:{spec}}{unit}", is_missed)


def _by_command(results: _Results, limits: Mapping[str, float]) -> Iterator[Table]:
    header = ["vx, vy, turn", "", *(words.capitalize() for words, _, _ in SHOWN.values())]
    for i, (name, trials) in enumerate(results.items()):
        rows = [
            [
                Cell(
                    command_label(x.command), link=f"{run_folder(i, len(results), j)}/report.html"
                ),
                Cell("pass" if x.passed else "fell" if x.run.fell else "fail", not x.passed),
                *(_cell(figure, x.figures[figure], limits) for figure in SHOWN),
            ]
            for j, x in enumerate(trials)
        ]
        yield Table(name, "Each command links to its run. Missed marks are red.", header, rows)


def scorecard_report(card: Scorecard, verdict: Verdict) -> str:
    """Return the page of the robustness suite."""
    names, scores, joints = list(card.scores), list(card.scores.values()), card.robot.joint_names

    def walked(values: list[list[float]]) -> Array:
        return np.where([[score["passed"]] for score in scores], values, np.nan)

    peaks, rms = (
        walked([list(score[kind].values()) for score in scores])
        for kind in ("peak_torques", "rms_torques")
    )
    intervals = {
        f"{kind} ({first['unit'] or 'less is better'})": walked(
            [[score["limits"][kind][end] for end in ("mean", "low", "high")] for score in scores]
        )
        for kind, first in scores[0]["limits"].items()
    }
    torques = torque_bars(names, joint_labels(card.robot), peaks, rms)
    figures = [("Torques", "Peak (pale) and RMS, undisturbed.", torques)]
    if intervals:
        caption = "The most that each walks through: means over seeds, with 95% intervals."
        figures.insert(0, ("Limits", caption, interval_bars(names, intervals)))
    return page(
        verdict,
        header=["Mean (95% interval)", *names],
        rows=[[Cell(x, x == "NO") for x in row] for row in card.rows()[: -len(joints)]],
        figures=figures if any(score["passed"] for score in scores) else [],
        details={},
    )
