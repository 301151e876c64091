"""An evaluation's folder, which never holds files of two evaluations side by side."""

import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from robot_dynamics._base.files import check_writable, leftovers, temporary_beside
from robot_dynamics.errors import InputError
from robot_dynamics.runs import RUN_FILES, Run

SUMMARY = "evaluation.json"  # removed first and written last, so it marks a complete evaluation
EARLIER = "earlier-evaluation"  # a backup, kept while the folder's own files are incomplete
_RUN_FOLDER = re.compile(r"(controller[0-9]+/)?command[0-9]+")


def run_folder(controller: int, controllers: int, command: int) -> str:
    """Return where a trial's run goes. Controllers and commands count from 0."""
    return f"controller{controller + 1}/" * (controllers > 1) + f"command{command + 1}"


def _run_folders(out: Path) -> list[Path]:
    found = sorted([*out.glob("command*"), *out.glob("controller*/command*")])
    return [x for x in found if _RUN_FOLDER.fullmatch(x.relative_to(out).as_posix())]


def _files(out: Path) -> list[Path]:
    """Return an evaluation's own files, from the summary down, relative to its folder."""
    paths = [out / name for name in (SUMMARY, "report.html", "trials.csv")]
    paths += [folder / name for folder in _run_folders(out) for name in RUN_FILES]
    return [path.relative_to(out) for path in paths if path.is_file()]


def check_folder(out: Path, overwrite: bool) -> None:
    """Refuse a folder if saving an evaluation there would fail, or would lose anything unasked."""
    check_writable(out)
    for folder in _run_folders(out):
        check_writable(folder)
    if (out / SUMMARY).exists() or (out / EARLIER / SUMMARY).exists():
        if not overwrite:
            raise InputError(f"{out} holds an evaluation. Give another folder, or use --overwrite.")
    elif held := _files(out):
        raise InputError(f"{out} holds {held[0]} and no evaluation. Give another folder.")


def write_folder(out: Path, contents: Mapping[str, str | Run], overwrite: bool) -> None:
    """Save texts and runs by name, in place of all of an earlier evaluation. Other files stay."""
    draft = temporary_beside(out / EARLIER)
    new = draft / "new"
    try:
        for leftover in leftovers(out / EARLIER):
            shutil.rmtree(leftover, ignore_errors=True)
        new.mkdir(parents=True)
        for name, content in contents.items():
            if isinstance(content, Run):
                content.save(new / name)
            else:
                (new / name).write_bytes(content.encode())
        check_folder(out, overwrite)
        _clear(out, draft)
        for file in reversed(_files(new)):
            (new / file).replace(_with_parent(out / file))
        _discard_copy(out, draft / "replaced")
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}. Save the evaluation somewhere else.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _clear(out: Path, draft: Path) -> None:
    """Remove the earlier evaluation's files, once there is a copy of them all."""
    if (out / SUMMARY).exists():
        for file in _files(out):
            shutil.copy2(out / file, _with_parent(draft / "copy" / file))
        _discard_copy(out, draft / "stale")
        (draft / "copy").rename(out / EARLIER)
    for file in _files(out):
        (out / file).unlink()
    for folder in (*_run_folders(out), *out.glob("controller[0-9]*")):
        with suppress(OSError):  # it has files of the user's
            folder.rmdir()


def _discard_copy(out: Path, trash: Path) -> None:
    if (out / EARLIER / SUMMARY).exists():
        (out / EARLIER).rename(trash)


def _with_parent(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
