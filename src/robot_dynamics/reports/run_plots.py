"""The figures of a run's report. Each returns None if the run lacks its signals."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from robot_dynamics._base.blocks import blocks, peak_and_rms
from robot_dynamics._base.types import Array
from robot_dynamics.hardware import LOADED
from robot_dynamics.orientation import heading_velocity, quat_to_zyx
from robot_dynamics.reports.drawing import LEG_COLORS, draw_robot
from robot_dynamics.reports.recording import Recording

_DETAIL = 3.0  # s at the end of the run, in the plots that show single steps
_MAX_POINTS = 6000


def panels(rows: int, height: float, bottom: str = "time (s)") -> tuple[Figure, Any]:
    """Return a figure, and its axes one over another."""
    figure = Figure(figsize=(11, height))
    axes = figure.subplots(rows, sharex=True, squeeze=False)[:, 0]
    figure.subplots_adjust(0.08, 0.5 / height, 0.88, 1 - 0.1 / height, hspace=0.15)
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.margins(x=0)
    axes[-1].set_xlabel(bottom)
    return figure, axes


def legend(axes: Any) -> None:
    """Put a legend beside some axes."""
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def thinned(run: Recording) -> dict[str, Array]:
    """Return no more rows of the trajectory than a plot can show."""
    skip = len(run.trajectory["time"]) // _MAX_POINTS + 1
    return {name: np.concatenate([*blocks(x, skip=skip)]) for name, x in run.trajectory.items()}


def _ending(run: Recording) -> dict[str, Array]:
    """Return the last seconds in which the robot stepped, or else simply the last."""
    coarse, time = thinned(run), run.trajectory["time"]
    is_lifted = coarse.get("foot_forces", np.ones((1, 1, 3)))[:, :, 2].min(axis=1) <= 0
    stepping = coarse["time"][np.flatnonzero(is_lifted)]
    end = stepping[-1] + 0.1 if len(stepping) and stepping[-1] > time[0] + 0.5 else time[-1]
    rows = slice(*time.searchsorted([min(end, time[-1]) - _DETAIL, end], "right"))
    return {name: values[rows] for name, values in run.trajectory.items()}


def _frames(run: Recording) -> Figure:
    time, qpos = run.trajectory["time"], run.trajectory["qpos"]
    stride = 0.75 * np.sqrt(max(run.robot.standing_height, 0.01))  # s, most of a trot's cycle
    moments = np.linspace([time[0], max(time[-1] - stride, time[0])], time[-1], 5).T.ravel()
    figure = Figure(figsize=(11, 4))
    figure.subplots_adjust(0, 0, 1, 0.94, 0.02, 0.15)
    for axes, row in zip(figure.subplots(2, 5).flat, time.searchsorted(moments), strict=True):
        draw_robot(axes, run.robot, qpos[row], terrain=run.terrain, obstacles=run.obstacles)
        axes.set_title(f"{time[row]:.2f} s", fontsize=9, pad=2)
    return figure


def _tracking(run: Recording) -> Figure:
    data = thinned(run)
    time, qpos = data["time"], data["qpos"]
    measured = [*heading_velocity(qpos, data["qvel"]).T, *[qpos[:, 2]] * (not run.robot.balances)]
    figure, axes = panels(len(measured) + 1, 1.5 * (len(measured) + 1))
    unknown = np.zeros((0, 3))
    asked = [*data.get("reference_velocity", unknown).T, data.get("reference_height", unknown)]
    labels = ("forward (m/s)", "left (m/s)", "turn (rad/s)", "height (m)")
    for panel, values, reference, label in zip(axes, measured, asked, labels, strict=False):
        panel.plot(time, values, lw=1, color=LEG_COLORS[0], label="measured")
        if len(reference):
            panel.plot(time, reference, "k--", lw=1, label="reference")
        panel.set_ylabel(label)
    axes[-1].plot(time, quat_to_zyx(qpos[:, 3:7])[:, 1:], lw=1, label=["pitch", "roll"])
    axes[-1].set_ylabel("angle (rad)")
    legend(axes[0])
    legend(axes[-1])
    return figure


def _gait(run: Recording) -> Figure | None:
    data = _ending(run)
    if not run.robot.feet or "foot_forces" not in data:
        return None
    names = [leg.name for leg in run.robot.feet]
    figure, [axes] = panels(1, 0.8 + 0.3 * len(names))
    loaded = data["foot_forces"][:, :, 2] > LOADED * run.robot.weight
    planned = data.get("planned_contacts", np.zeros_like(loaded)) > 0
    for foot, color in zip(range(len(names)), cycle(LEG_COLORS)):
        for down, half, fill in ((planned, 0.42, "#d5d8dc"), (loaded, 0.25, color)):
            axes.fill_between(
                data["time"], foot - half, foot + half, down[:, foot], color=fill, lw=0
            )
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    return figure


def _forces(run: Recording) -> Figure | None:
    data = _ending(run)
    if not run.robot.feet or "foot_forces" not in data:
        return None
    figure, axes = panels(len(run.robot.feet), 1 + len(run.robot.feet))
    for foot, (panel, color) in enumerate(zip(axes, cycle(LEG_COLORS))):
        upward = data["foot_forces"][:, foot, 2]
        panel.plot(data["time"], upward, lw=1, color=color, label="measured")
        if "planned_forces" in data:
            panel.plot(
                data["time"], data["planned_forces"][:, foot, 2], "k--", lw=1, label="planned"
            )
        panel.set_ylim(0, max(panel.get_ylim()[1], run.robot.weight / 2))
        panel.set_ylabel(f"{run.robot.feet[foot].name} (N)")
    legend(axes[0])
    return figure


def _torques(run: Recording) -> Figure | None:
    applied, limits = run.trajectory["ctrl"], run.robot.joint_values("torque_limit")
    if not applied.size:
        return None
    figure, [axes] = panels(1, 3.2, "")
    figure.subplots_adjust(bottom=0.32)
    places, (peaks, rms) = np.arange(len(limits)), peak_and_rms(applied)
    axes.bar(places, peaks, color="#a9cce3", label="peak")
    axes.bar(places, rms, color=LEG_COLORS[0], label="RMS")
    near = limits < 5 * peaks.max()
    axes.hlines(limits[near], places[near] - 0.4, places[near] + 0.4, "black", label="limit")
    axes.set_xticks(places, run.robot.joint_names, rotation=35, ha="right", parse_math=False)
    axes.set_ylabel("torque (N·m)")
    legend(axes)
    return figure


def _solve_times(run: Recording) -> Figure | None:
    data = thinned(run)
    if "mpc_ms" not in data or "wbc_ms" not in data:
        return None
    figure, [axes] = panels(1, 2.4)
    for name, label in (("mpc_ms", "MPC"), ("wbc_ms", "whole body")):
        axes.semilogy(data["time"], data[name], lw=0.7, label=label)
    axes.set_ylabel("duration (ms)")
    legend(axes)
    return figure


# Title, caption and what draws it.
RUN_FIGURES = (
    (
        "Frames",
        "Collision shapes, over the whole run (top) and over its last moments (bottom).",
        _frames,
    ),
    (
        "Tracking",
        "The base's motion in the axes of its heading, against what was asked.",
        _tracking,
    ),
    (
        "Gait",
        "When each foot carried load in the last steps, over the MPC's plan, if any, in grey.",
        _gait,
    ),
    ("Contact forces", "The ground's upward force on each foot, in the last steps.", _forces),
    ("Torques", "Over the whole run. A limit far above the peaks is not drawn.", _torques),
    ("Solve times", "Wall-clock time of each MPC call and each whole-body step.", _solve_times),
)
