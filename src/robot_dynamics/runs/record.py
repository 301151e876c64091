"""A finished run, and its folder on disk."""

import json
import math
import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from robot_dynamics.archive import read_arrays, versions
from robot_dynamics.errors import InputError
from robot_dynamics.files import read_text, temporary_beside
from robot_dynamics.loading import load_written
from robot_dynamics.obstacles import Obstacles, read_obstacles
from robot_dynamics.orientation import Array
from robot_dynamics.robot import Robot
from robot_dynamics.runs.metrics import verdict
from robot_dynamics.runs.recorder import write_trajectory
from robot_dynamics.terrain import Terrain

FORMAT_VERSION = 1
MAX_TRAJECTORY_BYTES = 2**31
_FILES = ("run.json", "model.xml", "trajectory.npz", "report.html")


@dataclass(frozen=True, eq=False, kw_only=True)
class Run:
    """What happened. `trajectory` has one row per step of the plant."""

    robot: Robot
    mjcf: str = field(repr=False)  # the robot and its world
    trajectory: dict[str, Array] = field(repr=False)  # time, qpos, qvel, ctrl, and signals
    settings: dict[str, Any] = field(repr=False)
    metrics: dict[str, Any]
    terrain: Terrain | None = field(default=None, repr=False)  # on disk, it is in the MJCF alone
    obstacles: Obstacles | None = field(default=None, repr=False)  # likewise
    versions: dict[str, str] = field(default_factory=lambda: dict(versions()), repr=False)

    @property
    def fell(self) -> bool:
        """Whether it ended with the base tilted by 1 rad, or a quadruped's at half its height."""
        return bool(self.metrics["fell"])

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the run folder: all of it, or nothing.

        The folder must be new or empty; with `overwrite` it may hold an earlier run.
        """
        from robot_dynamics.runs.report import write_report

        target = check_destination(folder, overwrite)
        header = {"format_version": FORMAT_VERSION, "versions": self.versions}
        text = json.dumps(header | {"metrics": self.metrics, "settings": self.settings}, indent=1)
        draft = temporary_beside(target)
        try:
            draft.mkdir(parents=True)
            (draft / "run.json").write_text(text + "\n", encoding="utf-8")
            (draft / "model.xml").write_text(self.mjcf, encoding="utf-8")
            write_trajectory(draft / "trajectory.npz", self.trajectory)
            (draft / "report.html").write_text(write_report(self), encoding="utf-8")
            _publish(draft, check_destination(folder, overwrite))
        except OSError as error:
            raise InputError(f"{folder}: {error.strerror}. Save the run somewhere else.") from error
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def export(
        self,
        path: str | os.PathLike[str],
        *,
        start: float = -math.inf,
        end: float = math.inf,
        overwrite: bool = False,
    ) -> None:
        """Write a .gif, an .mp4 or a .csv, of all of it or of the part between two times in s."""
        from robot_dynamics.runs.export import export

        export(self, Path(path).expanduser(), start, end, overwrite)


def check_destination(folder: str | os.PathLike[str], overwrite: bool) -> Path:
    """Return the folder's full path, if saving a run there would work and would lose nothing."""
    try:
        target = Path(folder).expanduser().resolve()
        existing = next(path for path in (target.parent, *target.parents) if path.exists())
        names = {path.name for path in target.iterdir()} if target.exists() else set()
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Give another folder.") from error
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise InputError(f"{folder}: cannot make a folder in {existing}. Give another place.")
    if target == Path.cwd():
        raise InputError(f"{folder} is the working directory. Give the run a folder of its own.")
    if names and "run.json" not in names:
        raise InputError(f"{folder} holds files and no run. Give a new or empty folder.")
    if names and not overwrite:
        raise InputError(f"{folder} already holds a run. Give another folder, or use --overwrite.")
    return target


def _publish(draft: Path, target: Path) -> None:
    """Put a finished folder in place. Files that the user added to an earlier run stay."""
    if not target.exists():
        draft.rename(target)
        return
    earlier = target.rename(temporary_beside(target))
    try:
        draft.rename(target)
    except OSError:
        earlier.rename(target)
        raise
    for path in earlier.iterdir():
        if path.name not in _FILES:
            path.rename(target / path.name)
    shutil.rmtree(earlier)


def _what_to_give(path: Path) -> str:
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
    path = Path(folder).expanduser()
    if os.path.exists(path) and not os.path.exists(path / "run.json"):  # noqa: PTH110
        raise InputError(f"{path} is no run's folder. {_what_to_give(path)}")
    text, mjcf = (read_text(path / name, InputError) for name in ("run.json", "model.xml"))
    try:
        header = json.loads(text)
        if header["format_version"] != FORMAT_VERSION:
            raise InputError(
                f"{path / 'run.json'} has format_version {header['format_version']!r}, and this "
                f"release reads {FORMAT_VERSION}. Upgrade robot-dynamics."
            )
        parts: dict[str, Any] = {
            key: dict(header[key]) for key in ("settings", "metrics", "versions")
        }
        verdict("", parts["metrics"])
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path / 'run.json'} is damaged ({error!r}). Restore it.") from error
    trajectory = read_arrays(path / "trajectory.npz", MAX_TRAJECTORY_BYTES)
    robot, rows = load_written(path / "model.xml"), np.size(trajectory.get("time", ()))
    widths = {"time": (), "qpos": (robot.nq,), "qvel": (robot.nv,), "ctrl": (len(robot.joints),)}
    for name, width in widths.items():
        if not rows or np.shape(trajectory.get(name, ())) != (rows, *width):
            raise InputError(
                f"{path / 'trajectory.npz'}: {name} does not fit model.xml. Restore it."
            )
    parts |= {"terrain": Terrain.of_mjcf(mjcf), "obstacles": read_obstacles(mjcf)}
    return Run(robot=robot, mjcf=mjcf, trajectory=trajectory, **parts)
