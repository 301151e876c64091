"""Sweeps and evaluations by the real command, on this machine's cores and on a Ray cluster."""

import json
import os
import socket
import subprocess
import sys
import time
from functools import partial

import pytest
from cluster import ENVIRONMENT, cluster, free_port, is_working, kill

from robot_dynamics.cli import main
from robot_dynamics.jobs.pool import completed_jobs, workers
from robot_dynamics.sweeps import run_sweep

TASK = """
import os
import time
from contextlib import suppress
from pathlib import Path

from beside import SCALE
from robot_dynamics.learning import VelocityTask

class Mine(VelocityTask):
    def rewards(self, now):
        if self.settings.exploration == 0.5:
            raise ValueError("too bold")
        with open(os.environ["STARTS"], "a") as log:
            print("started", file=log)
        with suppress(FileExistsError):  # the trial that makes this link waits to be killed
            os.symlink(str(os.getsid(0)), os.environ["STUCK"])
            time.sleep(1000)
        return super().rewards(now) | {"mine": SCALE * float(Path("data.txt").read_text())}
"""
SWEEP = """
robots = ["robot.toml"]
seeds = [0, 1]
send = ["data.txt"]
[train]
task = "task.py"
steps = 2000
[ppo]
worlds = 32
[search]
task.exploration = [0.5, 0.2, 0.3]
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it finds processes in /proc")


def command(*words, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "robot_dynamics", *map(str, words), "--json"],
        env=os.environ | ENVIRONMENT,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        **options,
    )


def finished(process):
    out, errors = process.communicate(timeout=400)
    assert out, errors
    return json.loads(out), errors


def wait_for(condition):
    for _ in range(4000):
        if condition():
            return
        time.sleep(0.05)
    raise AssertionError("it never happened")


def test_a_job_that_raises_or_dies_stops_no_other():
    jobs = {"dies": partial(os._exit, 1), "raises": partial(int, "x"), "works": partial(int, "3")}
    with workers(1, None) as submit:
        ends = {key: (result, str(error)) for key, result, error in completed_jobs(submit, jobs)}
    assert ends["works"] == (3, "None")
    assert "the process died" in ends["dies"][1]
    assert "ValueError: invalid literal" in ends["raises"][1]


@pytest.mark.long
def test_an_mpc_sweep_ranks_and_then_runs_only_what_is_new(tmp_path, capsys):
    file = tmp_path / "lift.toml"
    file.write_text('robots = ["go2"]\n[search]\nmpc.swing.height = [0.01, 0.06]')
    assert main(["sweep", str(file)]) == 0
    assert "report.html" in capsys.readouterr().out
    stored = json.loads((tmp_path / "lift-sweep/sweep.json").read_text())
    best, worst = stored["ranking"]
    assert (best["values"], best["score"]) == ({"mpc.swing.height": 0.06}, 1)
    assert worst["score"] < 0.5
    assert "dragged" in " ".join(stored["trials"][0]["failures"])

    file.write_text('robots = ["go2"]\n[mpc.swing]\nheight = 0.06')
    ranking = run_sweep(file, on_trial=pytest.fail)
    assert [row["margin"] for row in ranking.rows] == [best["margin"]]
    (tmp_path / "report.html").write_text("mine")
    assert main(["sweep", str(file), "--out", str(tmp_path)]) == 2


@pytest.mark.long
@on_linux
def test_a_cluster_gives_the_local_results_through_kills_and_errors(tmp_path, monkeypatch, stored):
    pytest.importorskip("ray")
    monkeypatch.setenv("STARTS", str(starts := tmp_path / "starts"))
    monkeypatch.setenv("STUCK", str(stuck := tmp_path / "stuck"))
    stuck.touch()
    files = {"task.py": TASK, "beside.py": "SCALE = 0.1", "data.txt": "2", "s.toml": SWEEP}
    (home := tmp_path / "a user's földer").mkdir()
    for name, text in (files | {"robot.toml": 'file = "go2"'}).items():
        (home / name).write_text(text)
    local, _ = finished(sweep := command("sweep", home / "s.toml", "--out", tmp_path / "local"))
    assert sweep.returncode == 1
    errors = [trial["error"] for trial in local["trials"]]
    assert all(f"{home / 'task.py'}:13: ValueError: too bold" in error for error in errors[:2])
    assert errors[2:] == [None] * 4

    with cluster() as (address, nodes):
        evaluate = "evaluate", "go2", "--policy", stored / "policy_v1.npz"
        here, there = command(*evaluate, "--threads", 1), command(*evaluate, "--ray", address)
        assert finished(here)[0] == finished(there)[0]

        words, kept = ("sweep", home / "s.toml", "--ray", address), home / "s-sweep/trials"
        stuck.unlink()
        driver = command(*words)
        wait_for(lambda: stuck.is_symlink() and list(kept.glob("*.json")))
        kill(driver)
        driver.communicate()
        before = {path: path.stat().st_mtime_ns for path in kept.glob("*.json")}
        assert 0 < len(before) < 4
        wait_for(lambda: not any(map(is_working, nodes)))  # Ray ends a dead driver's trials

        starts.write_text("")
        stuck.unlink()
        driver = command(*words)
        wait_for(stuck.is_symlink)
        for name in ("task.py", "beside.py", "data.txt", "robot.toml"):
            (home / name).unlink()  # no worker may need the driver's disk
        kill(next(node for node in nodes if node.pid == int(stuck.readlink().name)))
        remote, progress = finished(driver)

    assert len([line for line in progress.splitlines() if " of 6: " in line]) == 6 - len(before)
    assert len(starts.read_text().split()) == 4 - len(before) + 1  # one was started twice
    assert all(path.stat().st_mtime_ns == time for path, time in before.items())
    assert remote["ranking"] == local["ranking"]
    for trial in local["trials"][2:]:
        policies = ((x / trial["policy"]).read_bytes() for x in (kept.parent, tmp_path / "local"))
        assert len(set(policies)) == 1


@pytest.mark.long
def test_an_address_that_is_no_cluster_is_refused(tmp_path):
    pytest.importorskip("ray")
    (tmp_path / "s.toml").write_text('robots = ["go2"]')
    with socket.create_server(("127.0.0.1", 0)) as silent:
        addresses = f"127.0.0.1:{free_port()}", f"127.0.0.1:{silent.getsockname()[1]}", "local"
        flags = [("--ray", x, "--out", tmp_path / str(i)) for i, x in enumerate(addresses)]
        for process in [command("sweep", tmp_path / "s.toml", *each) for each in flags]:
            _, errors = process.communicate(timeout=120)
            assert process.returncode == 2
            assert "Cannot join a Ray cluster" in errors
            assert "Traceback" not in errors
