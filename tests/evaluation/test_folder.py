"""Wherever an overwrite is cut off, one whole evaluation is left, and no mix of two."""

import os
import shutil

from robot_dynamics import load_run
from robot_dynamics.evaluation.folder import EARLIER, SUMMARY, write_folder
from robot_dynamics.runs import report


def visible(folder):
    files = {x.relative_to(folder).as_posix(): x for x in folder.rglob("*") if x.is_file()}
    return {
        name: x.read_bytes() for name, x in files.items() if not name.startswith((".", EARLIER))
    }


def test_a_kill_at_any_step_leaves_one_whole_evaluation(stored, tmp_path, monkeypatch):
    def leave_a_copy_before(step):
        def stepping(*arguments, **keywords):
            shutil.copytree(out, tmp_path / "kills" / str(len(kills)))
            kills.append(tmp_path / "kills" / str(len(kills)))
            step(*arguments, **keywords)

        return stepping

    out, run, kills = tmp_path / "out", load_run(stored / "run_v1"), []
    monkeypatch.setattr(report, "write_report", lambda _: "report")
    write_folder(out, {SUMMARY: "old", "trials.csv": "old", "command2": run}, overwrite=False)
    (out / "notes.txt").write_text("mine")
    old = visible(out)
    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "unlink"):
            patch.setattr(os, name, leave_a_copy_before(getattr(os, name)))
        write_folder(out, {SUMMARY: "new", "report.html": "new", "command1": run}, overwrite=True)
    new = visible(out)
    assert old.keys() & new.keys() == {SUMMARY, "notes.txt"}
    assert {(left / SUMMARY).exists() for left in kills} == {True, False}

    for left in kills:
        held = visible(left)
        if SUMMARY in held:
            assert held in (old, new)
        else:
            assert held.items() <= old.items() or held.items() <= new.items()
            assert visible(left / EARLIER) | {"notes.txt": held["notes.txt"]} == old
        write_folder(left, {SUMMARY: "next"}, overwrite=True)
        assert sorted(path.name for path in left.iterdir()) == [SUMMARY, "notes.txt"]
