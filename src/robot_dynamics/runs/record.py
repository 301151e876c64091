"""A finished run, and its folder on disk."""

import json
import math
import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from robot_dynamics._base.archive import parse_json, read_arrays
from robot_dynamics._base.files import (
    check_writable,
    leftovers,
    read_text,
    temporary_beside,
    user_path,
)
from robot_dynamics._base.locks import LOCK_INSIDE, locked
from robot_dynamics._base.verdict import Verdict
from robot_dynamics.errors import InputError
from robot_dynamics.loading import load_written
from robot_dynamics.obstacles import read_obstacles
from robot_dynamics.runs.data import RunData
from robot_dynamics.runs.metrics import summary_lines
from robot_dynamics.runs.recorder import write_trajectory
from robot_dynamics.terrain import Terrain

FORMAT_VERSION = 1
MAX_TRAJECTORY_BYTES = 2**31
RUN_FILES = ("run.json", "model.xml", "trajectory.npz", "report.html")
# A finished run waits in this subfolder while its files replace an earlier run's, one by one. Files
# that a kill leaves there take precedence, so no reader gets half of each run.
_INCOMING = ".incoming-run"


@dataclass(frozen=True, eq=False, kw_only=True)
class Run(RunData):
    """The record of a run. `trajectory` has one row per step of the plant."""

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the run folder: all of its data or none, and then its report.

        The folder must be new or empty; with `overwrite` it may hold an earlier run.
        """
        with locked(check_destination(folder, overwrite)):
            save_data(self, folder, overwrite)
            save_report(self, folder)

    def export(
        self,
        path: str | os.PathLike[str],
        *,
        start: float = -math.inf,
        end: float = math.inf,
        overwrite: bool = False,
    ) -> None:
        """Write a .gif, an .mp4 or a .csv, of the whole run or the part between two times in s.

        A name that ends in .html gets the report, of the whole run.
        """
        from robot_dynamics.runs.export import export

        export(self, user_path(path), start, end, overwrite)


def save_data(run: Run, folder: str | os.PathLike[str], overwrite: bool) -> None:
    """Write all of a run but its report, or nothing, to a folder that the caller has locked."""
    target = check_destination(folder, overwrite)
    header = {"format_version": FORMAT_VERSION, "versions": run.versions}
    text = json.dumps(header | {"metrics": run.metrics, "settings": run.settings}, indent=1)
    place = target / _INCOMING if target.exists() else target
    draft = temporary_beside(place)
    try:
        for leftover in (*leftovers(target), *leftovers(target / _INCOMING)):
            shutil.rmtree(leftover, ignore_errors=True)
        draft.mkdir(parents=True)
        (draft / "run.json").write_text(text + "\n", encoding="utf-8")
        (draft / "model.xml").write_text(run.mjcf, encoding="utf-8")
        write_trajectory(draft / "trajectory.npz", run.trajectory)
        check_destination(folder, overwrite)
        _move_into_place(target)
        draft.rename(place)
        _move_into_place(target)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Save the run somewhere else.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def save_report(run: Run, folder: str | os.PathLike[str]) -> None:
    """Draw the report of a run whose data is saved."""
    page = user_path(folder) / "report.html"
    with suppress(OSError):
        for leftover in leftovers(page):  # of a process that was killed as it drew
            leftover.unlink()
    try:
        run.export(page, overwrite=True)
    except InputError as error:
        raise InputError(f"{error} {without_report(folder)}") from error


def without_report(folder: str | os.PathLike[str]) -> str:
    """Return what to say when a run's report was not drawn."""
    page = Path(folder) / "report.html"
    return f"The run is saved, but not its report. To draw that: robodyn view {folder} --to {page}"


def check_destination(folder: str | os.PathLike[str], overwrite: bool) -> Path:
    """Return the folder's full path, if saving a run there would work and would lose nothing."""
    try:
        target = user_path(folder).resolve()
        held = set(target.iterdir()) if target.exists() else set()
        names = {path.name for path in held.difference(leftovers(target / _INCOMING))}
        names.discard(LOCK_INSIDE)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Give another folder.") from error
    check_writable(target)
    if target == Path.cwd():
        raise InputError(f"{folder} is the working directory. Give the run a folder of its own.")
    if names and not names & {"run.json", _INCOMING}:
        raise InputError(f"{folder} holds files and no run. Give a new or empty folder.")
    if names and not overwrite:
        raise InputError(f"{folder} already holds a run. Give another folder, or use --overwrite.")
    return target


def _move_into_place(target: Path) -> None:
    """Move a waiting run's files into place. Files that the user added to an earlier run stay."""
    if (incoming := target / _INCOMING).exists():
        (target / "report.html").unlink(missing_ok=True)  # it tells of the earlier run
        for path in sorted(incoming.iterdir()):
            path.replace(target / path.name)
        incoming.rmdir()


def _current(folder: Path, name: str) -> Path:
    waiting = folder / _INCOMING / name
    return waiting if os.path.exists(waiting) else folder / name  # noqa: PTH110


def _folder_advice(path: Path) -> str:
    near = [
        path.parent / "run.json",
        *sorted(path.glob("*/run.json")),
        *sorted(path.glob("*/*/run.json")),
    ]
    if (path / "policy.npz").exists():
        return f"To watch its policy: robodyn walk ROBOT --policy {path / 'policy.npz'} --view"
    if found := next((file for file in near if file.exists()), None):
        return f"Give one such as {found.parent}."
    return "Give the --out folder of walk or balance. To see a robot: robodyn inspect ROBOT --view"


def load_run(folder: str | os.PathLike[str]) -> Run:
    """Read a run folder. Its robot, ground and obstacles are read back from model.xml."""
    path = user_path(folder)
    facts, model, arrays = (_current(path, name) for name in RUN_FILES[:3])
    if os.path.exists(path) and not os.path.exists(facts):  # noqa: PTH110
        raise InputError(f"{path} is no run's folder. {_folder_advice(path)}")
    text, mjcf = read_text(facts, InputError), read_text(model, InputError)
    try:
        header = parse_json(text)
        if int(header["format_version"]) != FORMAT_VERSION:
            raise InputError(
                f"{facts} has format_version {header['format_version']!r}, and this "
                f"release reads {FORMAT_VERSION}. Upgrade robot-dynamics."
            )
        parts: dict[str, Any] = {
            key: dict(header[key]) for key in ("settings", "metrics", "versions")
        }
        format(parts["metrics"]["seconds"], "g")
        if "verdict_parts" in parts["metrics"]:
            Verdict.of_table(parts["metrics"])
        summary_lines(parts["metrics"])
        parts["metrics"]["fell"] = bool(parts["metrics"]["fell"])
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"{facts} is damaged ({error!r}). Restore it.") from error
    trajectory = read_arrays(arrays, MAX_TRAJECTORY_BYTES)
    robot, rows = load_written(model), np.size(trajectory.get("time", ()))
    widths = {"time": (), "qpos": (robot.nq,), "qvel": (robot.nv,), "ctrl": (len(robot.joints),)}
    signals = {name: column.shape[1:] for name, column in trajectory.items()}
    for name, width in (signals | widths).items():
        if not rows or np.shape(trajectory.get(name, ())) != (rows, *width):
            raise InputError(f"{arrays}: {name} does not fit model.xml. Restore it.")
    try:
        parts |= {"terrain": Terrain.of_mjcf(mjcf), "obstacles": read_obstacles(mjcf)}
    except (ValueError, LookupError) as error:
        raise InputError(f"{model} is damaged ({error!r}). Restore it.") from error
    return Run(robot=robot, mjcf=mjcf, trajectory=trajectory, **parts)
