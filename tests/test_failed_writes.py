"""A full disk or a kill leaves the earlier result, or else the new one, and whole."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace

import pytest

from robot_dynamics import InputError, load_run
from robot_dynamics._base.files import temporary_beside, write_new_files
from robot_dynamics.cli import main
from robot_dynamics.jobs.parcel import CodeBundle
from robot_dynamics.runs import report
from robot_dynamics.training.events import event_log
from robot_dynamics.training.folder import FILES, Folder

resource = pytest.importorskip("resource")

# Each fork is killed just before another of its steps on the disk, until one gets through.
KILLS = """
import dataclasses, itertools, os, signal, sys
from robot_dynamics import load_run
from robot_dynamics.runs import report

report.write_report = lambda run: "new"
old = load_run(sys.argv[1])
rows = {name: column[:2] for name, column in old.trajectory.items()}
new = dataclasses.replace(old, settings={}, trajectory=rows, mjcf=old.mjcf + " ")
for last in itertools.count():
    old.save(str(last))
    open(f"{last}/notes.txt", "w").close()
    if not os.fork():
        steps = itertools.count()
        def kill(event, _):
            if event in ("open", "os.mkdir", "os.rename", "os.rmdir") and next(steps) == last:
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(kill)
        new.save(str(last), overwrite=True)
        os._exit(0)
    if not os.WIFSIGNALED(os.wait()[1]):
        break
"""


@contextmanager
def room_for(size):
    """Let the system refuse to write a file past a size."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    was_off, sys.dont_write_bytecode = sys.dont_write_bytecode, True  # it would be cut short
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        sys.dont_write_bytecode = was_off


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def run(stored, monkeypatch):
    monkeypatch.setattr(report, "write_report", lambda _: "x" * 20_000)
    return load_run(stored / "run_v1")


@pytest.mark.parametrize("size", [0, 5000])
def test_a_run_that_does_not_fit_changes_nothing(run, tmp_path, size):
    run.save(tmp_path / "run")
    before = contents(tmp_path)
    for name in ("run", "other"):
        with pytest.raises(InputError, match="File too large"), room_for(size):
            replace(run, settings={}).save(tmp_path / name, overwrite=True)
    assert contents(tmp_path) == before


def test_a_report_that_does_not_fit_leaves_the_run_and_no_earlier_report(run, tmp_path):
    run.save(tmp_path / "run")
    with pytest.raises(InputError, match="The run is saved, but not its report"), room_for(15_000):
        replace(run, settings={}).save(tmp_path / "run", overwrite=True)
    assert load_run(tmp_path / "run").settings == {}
    assert not (tmp_path / "run/report.html").exists()


@pytest.mark.slow
def test_a_kill_at_any_step_leaves_one_whole_run_and_the_users_files(run, stored, tmp_path):
    subprocess.run([sys.executable, "-c", KILLS, stored / "run_v1"], cwd=tmp_path, check=True)
    found = set()
    for folder in [path for path in tmp_path.iterdir() if path.is_dir()]:
        left = load_run(folder)
        found.add((bool(left.settings), len(left.trajectory["time"]), left.mjcf == run.mjcf))
        run.save(folder, overwrite=True)
        names = ["model.xml", "notes.txt", "report.html", "run.json", "trajectory.npz"]
        assert sorted(path.name for path in folder.iterdir()) == names
    assert found == {(True, 8, True), (False, 2, False)}


def test_a_run_that_is_interrupted_as_it_moves_in_is_read_whole(run, tmp_path, monkeypatch):
    def once(*paths):
        monkeypatch.setattr(os, "replace", interrupt)
        os.rename(*paths)  # noqa: PTH104

    def interrupt(*_):
        raise KeyboardInterrupt

    run.save(tmp_path / "run")
    monkeypatch.setattr(os, "replace", once)
    with pytest.raises(KeyboardInterrupt):
        replace(run, settings={}, mjcf=run.mjcf + " ").save(tmp_path / "run", overwrite=True)
    left = load_run(tmp_path / "run")
    assert (left.settings, left.mjcf) == ({}, run.mjcf + " ")


def test_a_training_that_does_not_fit_replaces_none_of_its_files(tmp_path):
    Folder(tmp_path, False, False).write(dict.fromkeys(FILES, b"old"))
    before = contents(tmp_path)
    temporary_beside(tmp_path / FILES[0]).write_bytes(b"what a kill left")
    with pytest.raises(InputError, match="File too large"), room_for(100):
        Folder(tmp_path, False, True).write({FILES[0]: b"new", FILES[1]: bytes(101)})
    assert contents(tmp_path) == before


def test_files_that_belong_together_are_replaced_together(tmp_path):
    """Exports, evaluations and sweeps write theirs this way."""
    write_new_files({tmp_path / "a": b"old", tmp_path / "b": b"old"}, overwrite=False)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="/b: File too large"), room_for(100):
        write_new_files({tmp_path / "a": b"new", tmp_path / "b": bytes(101)}, overwrite=True)
    assert contents(tmp_path) == before


def test_a_worker_with_no_room_for_the_users_code_says_so():
    parcel = CodeBundle(".", (("task.py", bytes(101)),))
    with pytest.raises(InputError, match="File too large"), room_for(100), parcel.opened():
        pass


@pytest.mark.parametrize(
    "command",
    [
        "view run_v1 --to old.csv",
        pytest.param("view run_v1 --to old.gif", marks=pytest.mark.slow),
        pytest.param("view run_v1 --to old.mp4", marks=pytest.mark.slow),
        "inspect dog --mjcf old.xml",
        "export policy_v1.npz --to old.py",
    ],
)
def test_an_export_that_does_not_fit_is_explained(stored, tmp_path, monkeypatch, capsys, command):
    monkeypatch.chdir(shutil.copytree(stored, tmp_path / "files"))
    words = command.split()
    (tmp_path / "files" / words[-1]).write_text("old")
    before = contents(tmp_path)
    with room_for(500):
        status = main([*words, "--overwrite"])
    assert status == 2 and f"{words[-1]}: File too large" in capsys.readouterr().err
    assert contents(tmp_path) == before


def test_a_full_disk_under_tensorboards_events_is_an_error_and_no_wait(tmp_path):
    pytest.importorskip("tensorboardX")
    with event_log(tmp_path, False) as log, room_for(3000):
        log({"steps": 1, "reward": 1.0})
        with pytest.raises(InputError, match="--resume"):
            log({"steps": 2} | {f"reward.term{i}": 1.0 for i in range(300)})
