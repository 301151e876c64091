"""The figures of a run's report. Each returns None if the run lacks its signals."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from robot_dynamics._base.blocks import blocks, peak_and_rms
from robot_dynamics._base.types import Array
from robot_dynamics.hardware import LOADED
from robot_dynamics.orientation import heading_velocity, quat_to_zyx
from robot_dynamics.reports.axes import MISSED, WIDTH, legend, panels, scale_to_usual
from robot_dynamics.reports.drawing import LEG_COLORS, draw_robot
from robot_dynamics.reports.footholds import footholds
from robot_dynamics.reports.recording import Recording
from robot_dynamics.robot import joint_labels

_DETAIL = 3.0  # s at the end of the run, in the plots that show single steps
_MAX_POINTS, _MAX_PUSHES = 3000, 50


def thinned(run: Recording) -> dict[str, Array]:
    """Return no more rows of the trajectory than a plot can show."""
    skip = len(run.trajectory["time"]) // _MAX_POINTS + 1
    return {name: np.concatenate([*blocks(x, skip=skip)]) for name, x in run.trajectory.items()}


def mark_events(run: Recording, axes: Any) -> None:
    """Shade the pushes in some panels over time, and draw a line where the run went wrong."""
    low, high = axes[0].get_xlim()
    pushes = [x for x in run.settings.get("pushes", ()) if low < x["time"] + x["duration"]]
    pushes, failed = [x for x in pushes if x["time"] < high][:_MAX_PUSHES], run.verdict.time
    for panel in axes:
        for push in pushes:
            end = min(push["time"] + push["duration"], high)
            panel.axvspan(max(push["time"], low), end, color="#e69f00", alpha=0.35, lw=0.5)
        if failed is not None and low <= failed <= high:
            panel.axvline(failed, color=MISSED, lw=1.5)
        panel.set_xlim(low, high + 0.01 * (high - low))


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
    moments = np.linspace([time[0], max(time[-1] - stride, time[0])], time[-1], 3).T.ravel()
    figure = Figure(figsize=(WIDTH, 3))
    figure.subplots_adjust(0, 0, 1, 0.92, 0.02, 0.2)
    for axes, row in zip(figure.subplots(2, 3).flat, time.searchsorted(moments), strict=True):
        draw_robot(axes, run.robot, qpos[row], terrain=run.terrain, obstacles=run.obstacles)
        axes.set_title(f"{time[row]:.2f} s", fontsize=10, pad=2)
    return figure


def _speeds(run: Recording) -> Figure:
    data = thinned(run)
    time, measured = data["time"], heading_velocity(data["qpos"], data["qvel"])
    figure, axes = panels(3, 4.6)
    labels = ("forward (m/s)", "left (m/s)", "turn (rad/s)")
    lines = {"target_velocity": ("k--", "asked"), "reference_velocity": ("C1:", "aimed for")}
    lines = {name: line for name, line in lines.items() if name in data}
    for part, (panel, label) in enumerate(zip(axes, labels, strict=True)):
        panel.plot(time, measured[:, part], lw=1, color=LEG_COLORS[0], label="measured")
        for name, (style, words) in lines.items():
            panel.plot(time, data[name][:, part], style, lw=1.3, label=words)
        scale_to_usual(panel, measured[:, part], 0, *(data[x][:, part] for x in lines), least=0.2)
        panel.set_ylabel(label)
    legend(axes[0])
    mark_events(run, axes)
    return figure


def _posture(run: Recording) -> Figure | None:
    if "pitch_estimate" in run.trajectory:  # a balancer's own plot has it
        return None
    data = thinned(run)
    time, qpos = data["time"], data["qpos"]
    figure, axes = panels(2, 3.3)
    height = qpos[:, 2] - (run.terrain.height(*qpos[:, :2].T) if run.terrain else 0)
    axes[0].plot(time, height, lw=1, color=LEG_COLORS[0], label="measured")
    axes[0].axhline(run.robot.standing_height, color="black", ls="--", lw=1, label="standing")
    axes[0].set_ylabel("height (m)")
    axes[1].plot(time, quat_to_zyx(qpos[:, 3:7])[:, 1:], lw=1, label=["pitch", "roll"])
    axes[1].set_ylabel("tilt (rad)")
    for panel in axes:
        legend(panel)
    mark_events(run, axes)
    return figure


def _gait(run: Recording) -> Figure | None:
    data = _ending(run)
    if not run.robot.feet or "foot_forces" not in data:
        return None
    names = [leg.name for leg in run.robot.feet]
    figure, [axes] = panels(1, 1 + 0.28 * len(names))
    loaded = data["foot_forces"][:, :, 2] > LOADED * run.robot.weight
    planned = data.get("planned_contacts", np.zeros_like(loaded)) > 0
    for foot, color in zip(range(len(names)), cycle(LEG_COLORS)):
        for down, half, fill in ((planned, 0.42, "#d5d8dc"), (loaded, 0.25, color)):
            axes.fill_between(
                data["time"], foot - half, foot + half, down[:, foot], color=fill, lw=0
            )
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    mark_events(run, [axes])
    return figure


def _forces(run: Recording) -> Figure | None:
    data = _ending(run)
    if not run.robot.feet or "foot_forces" not in data:
        return None
    figure, axes = panels(len(run.robot.feet), 0.7 + len(run.robot.feet))
    for foot, (panel, color) in enumerate(zip(axes, cycle(LEG_COLORS))):
        upward = data["foot_forces"][:, foot, 2]
        panel.plot(data["time"], upward, lw=1, color=color, label="measured")
        if "planned_forces" in data:
            panel.plot(
                data["time"], data["planned_forces"][:, foot, 2], "k--", lw=1, label="planned"
            )
        scale_to_usual(panel, data["foot_forces"][..., 2], 0, run.robot.weight / 2)
        panel.set_ylabel(f"{run.robot.feet[foot].name} (N)")
    legend(axes[0])
    mark_events(run, axes)
    return figure


def _torques(run: Recording) -> Figure | None:
    applied, limits = run.trajectory["ctrl"], run.robot.joint_values("torque_limit")
    if not applied.size:
        return None
    figure, [axes] = panels(1, 0.9 + 0.18 * len(limits), "torque (N·m)")
    figure.subplots_adjust(left=0.36)
    places, (peaks, rms) = np.arange(len(limits)), peak_and_rms(applied)
    axes.barh(places, peaks, color="#a9cce3", label="peak")
    axes.barh(places, rms, color=LEG_COLORS[0], label="RMS")
    near = limits < 5 * peaks.max()
    axes.vlines(limits[near], places[near] - 0.4, places[near] + 0.4, "black", label="limit")
    axes.set_yticks(places, joint_labels(run.robot), fontsize=9, parse_math=False)
    axes.set_ylim(len(limits) - 0.5, -0.5)
    axes.margins(x=0.03)
    legend(axes)
    return figure


def _solve_times(run: Recording) -> Figure | None:
    data = thinned(run)
    if "mpc_ms" not in data or "wbc_ms" not in data:
        return None
    figure, [axes] = panels(1, 2.2)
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
        "Speed",
        "Along the robot's heading, against what was asked. In every plot, orange marks a push, "
        "and a red line the time from which it went wrong. A brief spike may be off the scale.",
        _speeds,
    ),
    ("Height and tilt", "Of the base, over the ground under it.", _posture),
    (
        "Footholds",
        "Where each foot landed, from above (higher ground is paler) and from the side.",
        footholds,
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
