"""Running the trials that a sweep's folder does not have yet, and keeping each as it arrives."""

import json
import os
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from robot_dynamics._base.archive import parse_json, versions
from robot_dynamics._base.files import read_text, user_path, write_new_files
from robot_dynamics._base.locks import locked
from robot_dynamics._base.settings import to_table
from robot_dynamics.errors import InputError, InputWarning
from robot_dynamics.jobs import Submit, completed_jobs, workers
from robot_dynamics.sweeps.plan import Entry, Plan
from robot_dynamics.sweeps.ranking import Ranking
from robot_dynamics.sweeps.report import sweep_report

FORMAT_VERSION = 1
_SUMMARIES = ("sweep.json", "ranking.csv", "report.html")
_FIELDS: dict[str, Any] = {"robot": str, "seed": int, "passed": bool, "failures": list}
_FIELDS |= {"policy": str | None, "error": type(None)}


def run_sweep(
    file: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    ray: str | None = None,
    threads: int | None = None,
    on_trial: Callable[[dict[str, Any], int, int], object] | None = None,
) -> Ranking:
    """Run a sweep's file, in `threads` processes or on the Ray cluster at an address.

    `out` is by default beside the file, and named after it. Trials that it holds are not run again.
    `on_trial` gets each new trial's record, how many have ended, and how many there are in all.
    """
    path = user_path(file)
    plan, pool = Plan(path), workers(threads, ray)
    folder = _checked_folder(
        path.with_name(f"{path.stem}-sweep") if out is None else user_path(out)
    )
    with locked(folder):
        return _run_trials(plan, pool, folder, on_trial)


def _run_trials(
    plan: Plan,
    pool: AbstractContextManager[Submit],
    folder: Path,
    on_trial: Callable[[dict[str, Any], int, int], object] | None,
) -> Ranking:
    entries = {entry.key: entry for entry in plan.entries}
    records = {key: record for key in entries if (record := _stored(folder, key))}
    if jobs := {key: entry.job for key, entry in entries.items() if key not in records}:
        with pool as submit:
            write_new_files({folder / "trials/.sweep": b""}, overwrite=True)
            for key, outcome, error in completed_jobs(submit, jobs):
                records[key] = _save_record(folder, entries[key], outcome, error)
                if on_trial:
                    on_trial(records[key], len(records), len(entries))
    # What is searched may have changed since a trial was stored.
    trials = [records[key] | {"values": dict(entry.values)} for key, entry in entries.items()]
    ranking = Ranking(folder, plan.choices.suite, plan.searched, trials)
    contents = _json(ranking.facts()), ranking.to_csv().encode(), sweep_report(ranking).encode()
    write_new_files({folder / x: y for x, y in zip(_SUMMARIES, contents, strict=True)}, True)
    return ranking


def _json(content: dict[str, Any]) -> bytes:
    return json.dumps({"format_version": FORMAT_VERSION} | content, indent=1).encode() + b"\n"


def _checked_folder(folder: Path) -> Path:
    taken = [name for name in _SUMMARIES if os.path.exists(folder / name)]  # noqa: PTH110
    if taken and not (folder / "trials").is_dir():
        raise InputError(f"{folder} holds {taken[0]}, and is no sweep's. Give another folder.")
    return folder


def _stored(folder: Path, key: str) -> dict[str, Any] | None:
    path = folder / "trials" / f"{key}.json"
    if not os.path.exists(path):  # noqa: PTH110
        return None
    text = read_text(path, InputError)
    try:
        record = parse_json(text)
        version = int(record.pop("format_version"))
        if version == FORMAT_VERSION and _is_complete(record, key):
            return record
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        version = FORMAT_VERSION
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path} has format_version {version!r}, and this release reads {FORMAT_VERSION}. "
            "Upgrade robot-dynamics."
        )
    warnings.warn(f"{path} is damaged, so that trial is run again.", InputWarning, 2)
    return None


def _is_complete(record: dict[str, Any], key: str) -> bool:
    """Return whether a record has all that the ranking and the report take from it."""
    figures = (x for x in record["figures"].values() if x is not None)
    return (
        all(isinstance(record[name], kind) for name, kind in _FIELDS.items())
        and all(abs(x) < 1e100 for x in (record["score"], record["margin"]))
        and all(isinstance(x, int | float) for x in figures)
        and record["trial"] == key
    )


def _save_record(
    folder: Path, entry: Entry, outcome: Any, error: BaseException | None
) -> dict[str, Any]:
    """Return a trial's record, and store it unless it ended in an error."""
    record = {"trial": entry.key, "robot": entry.robot, "seed": entry.job.seed}
    record |= {"values": to_table(entry.values), "error": error and str(error)}
    if error:
        return record
    result, policy = outcome
    record |= result | {"policy": policy and f"trials/{entry.key}.npz", "versions": versions()}
    # The record goes last, since it is what marks the trial as finished.
    files = {folder / f"trials/{entry.key}.npz": policy} if policy else {}
    write_new_files(files | {folder / f"trials/{entry.key}.json": _json(record)}, overwrite=True)
    return record
