"""An evaluation's report.html, with its controllers side by side."""

from collections.abc import Mapping, Sequence

import numpy as np

from robot_dynamics.evaluation.scorecard import Scorecard
from robot_dynamics.evaluation.walking import (
    SHOWN,
    Trial,
    command_label,
    commands_left_out,
    marks,
    worst_figure,
)
from robot_dynamics.reports import Marked, command_bars, interval_bars, page, replay, torque_bars
from robot_dynamics.robot import Robot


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
    panels = []
    for name, (words, spec, unit) in SHOWN.items():
        label, form = words.capitalize(), f"{{:{spec}}}{unit}"
        values = [[trial.figures[name] for trial in trials] for trials in each]
        found = (worst_figure(trials, name) for trials in each)
        side = "over" if name == "clearance" else "at most"
        mark = f"{side} {form.format(limits[name])}" if name in limits else ""
        rows.append([label, *("" if x is None else form.format(x) for x in found), mark])
        panels.append(Marked(label, np.array(values, float), limits.get(name), "%" in form))
    figure = command_bars(list(results), commands, panels)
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
        " ".join([f"{robot.name} {verdict}.", *commands_left_out(robot)]),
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
    peaks, rms = (
        np.array([list(score[kind].values()) for score in scores])
        for kind in ("peak_torques", "rms_torques")
    )
    torques = torque_bars(names, joints, peaks, rms)
    figures = [("Torques", "Peak (pale) and RMS, undisturbed.", torques)]
    intervals = {
        (kind.capitalize(), first["unit"] or "less is better"): np.array(
            [[score["limits"][kind][end] for end in ("mean", "low", "high")] for score in scores]
        )
        for kind, first in scores[0]["limits"].items()
    }
    if intervals:
        caption = "The most that each walks through: means over seeds, with 95% intervals."
        figures.insert(0, ("Limits", caption, interval_bars(names, intervals)))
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
