"""A run as a GIF, an MP4 or a CSV file. None needs a display."""

import csv
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from robot_dynamics._base.blocks import blocks
from robot_dynamics._base.files import temporary_beside
from robot_dynamics.errors import ConfigError, InputError
from robot_dynamics.hardware import COMMAND_FIELDS
from robot_dynamics.reports import Recording, write_gif, write_mp4
from robot_dynamics.runs import report
from robot_dynamics.runs.data import RunData
from robot_dynamics.runs.judging import verdict_of


def recording(run: RunData) -> Recording:
    """Return what a run's plots and films are drawn from."""
    world = run.terrain, run.obstacles
    return Recording(run.robot, run.trajectory, run.settings, run.metrics, *world, verdict_of(run))


def export(run: RunData, path: Path, start: float, end: float, overwrite: bool) -> None:
    """Write the part of a run between two times, whole or not at all."""
    writers = {".gif": write_gif, ".mp4": write_mp4, ".csv": _csv, ".html": _report}
    if not (write := writers.get(path.suffix.lower())):
        raise ConfigError(f"{path}: end the name in .gif, .mp4 or .csv, or .html for the report.")
    times = run.trajectory["time"]
    rows = slice(int(times.searchsorted(start - 1e-9)), int(times.searchsorted(end + 1e-9)))
    if not (start <= end and rows.start < rows.stop):
        raise ConfigError(
            f"Nothing lies from {start:g} to {end:g} s. Give times from {times[0]:g} to "
            f"{times[-1]:g}."
        )
    draft = temporary_beside(path)
    try:
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists. Give another place, or use --overwrite.")
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            write(recording(run), rows, draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give a place that can be written.") from error


def _report(run: Recording, _: slice, path: Path) -> None:
    path.write_text(report.write_report(run), encoding="utf-8")


def _csv(run: Recording, rows: slice, path: Path) -> None:
    names = ["time", "qpos", "qvel", "ctrl"]
    columns = {name: run.trajectory[name][rows] for name in [*names, *run.trajectory]}
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(x for name, column in columns.items() for x in _headings(run, name, column))
        for pieces in zip(*map(blocks, columns.values()), strict=True):
            writer.writerows(np.hstack([x.reshape(len(x), x[0].size) for x in pieces]).tolist())


def _headings(run: Recording, name: str, column: Any) -> list[str]:
    joints, legs = run.robot.joint_names, [leg.name for leg in run.robot.legs]
    pose = [*"xyz", "qw", "qx", "qy", "qz"]
    labels: dict[str, Any] = {
        "qpos": [pose + joints],
        "qvel": [["vx", "vy", "vz", "wx", "wy", "wz", *joints]],
        "command": [COMMAND_FIELDS, joints],
        **dict.fromkeys(("ctrl", "reading_joint_positions", "reading_joint_velocities"), (joints,)),
        "reference_velocity": [["vx", "vy", "yaw_rate"]],
        "estimated_pose": [pose],
        **dict.fromkeys(("estimated_velocity", "target_hand"), ("xyz",)),
        **dict.fromkeys(("foot_forces", "planned_forces"), (legs, "xyz")),
        **dict.fromkeys(("planned_contacts", "estimated_contacts"), (legs,)),
    }
    axes = labels.get(name, ())
    if tuple(map(len, axes)) != column.shape[1:]:
        axes = [list(map(str, range(size))) for size in column.shape[1:]]
    return [".".join((name, *parts)) for parts in product(*axes)]
