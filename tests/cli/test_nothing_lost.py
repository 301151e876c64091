import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from robot_dynamics import InputError, JointCommand, Mpc, MujocoPlant, load_run, runs
from robot_dynamics._base.locks import locked
from robot_dynamics.cli import main, saving
from robot_dynamics.physics import Simulator
from robot_dynamics.runs import report

BALANCE = ["balance", "--seconds", "0.1", "--engine", "model", "--json"]
needs_posix = pytest.mark.skipif(os.name != "posix", reason="it sends POSIX signals")


@needs_posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGHUP", "SIGTERM"])
def test_a_signal_while_the_data_is_saved_loses_nothing(tmp_path, monkeypatch, name):
    def save_data(*arguments):
        signal.raise_signal(getattr(signal, name))
        runs.save_data(*arguments)

    monkeypatch.setattr(saving, "save_data", save_data)
    monkeypatch.setattr(report, "FIGURES", ())
    assert main([*BALANCE, "--out", str(tmp_path / "run")]) == 0
    assert load_run(tmp_path / "run").metrics["seconds"] == pytest.approx(0.1)


def test_ctrl_c_while_the_report_is_drawn_keeps_the_run(tmp_path, monkeypatch, capsys):
    def interrupt(_):
        raise KeyboardInterrupt

    out, page = tmp_path / "run", tmp_path / "run/report.html"
    monkeypatch.setattr(report, "FIGURES", [("", "", interrupt)])
    assert main([*BALANCE, "--out", str(out)]) == 130
    assert f"robodyn view {out} --to {page}" in capsys.readouterr().err and not page.exists()
    monkeypatch.setattr(report, "FIGURES", ())
    assert main(["view", str(out), "--to", str(page)]) == 0
    assert "balancer stayed up for 0.1 s" in page.read_text(encoding="utf-8")


def test_a_run_whose_folder_was_taken_meanwhile_goes_beside_it(tmp_path, monkeypatch, capsys):
    real, out = runs.run, tmp_path / "run"

    def run(*arguments, **options):
        out.mkdir()
        (out / "notes.txt").write_text("mine", encoding="utf-8")
        return real(*arguments, **options)

    monkeypatch.setattr(runs, "run", run)
    monkeypatch.setattr(report, "FIGURES", ())
    assert main([*BALANCE, "--out", str(out)]) == 0
    assert f"saved in {tmp_path / 'run-2'}" in capsys.readouterr().err
    assert not load_run(tmp_path / "run-2").fell and os.listdir(out) == ["notes.txt"]  # noqa: PTH208


@pytest.mark.parametrize("command", ["walk go2", "balance", "train go2", "evaluate go2"])
def test_a_folder_in_use_is_refused_at_the_start(tmp_path, capsys, command):
    out = tmp_path / "runs/first"
    with locked(out), ThreadPoolExecutor() as other:
        assert (
            other.submit(main, [*command.split(), "--out", str(out), "--overwrite"]).result() == 2
        )
    assert "is in use by another job" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_another_process_holds_a_folder_until_it_is_killed(tmp_path):
    code = (
        "import sys, pathlib; from robot_dynamics._base.locks import locked\n"
        "with locked(pathlib.Path(sys.argv[1])): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, tmp_path / "run"], **pipes) as other:
        other.stdout.readline()
        with pytest.raises(InputError, match="in use"), locked(tmp_path / "run"):
            pass
        other.kill()
    with locked(tmp_path / "run"):
        pass
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/full")
def test_a_full_standard_output_is_a_message():
    with open("/dev/full", "w", encoding="utf-8") as full:  # noqa: PTH123
        command = [sys.executable, "-m", "robot_dynamics", "inspect", "go2", "--json"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 2
    assert (
        done.stderr == "error: Standard output: No space left on device. Send it somewhere else.\n"
    )


@pytest.mark.slow
def test_a_snapshot_of_another_robot_or_dt_is_refused(go2):
    own = Simulator(go2, dt=0.005)
    with pytest.raises(InputError, match="another dt"):
        own.restore(Simulator(go2, dt=0.002).save())
    with pytest.raises(InputError, match="another robot"):
        own.restore(Simulator(go2.carrying(3), dt=0.005).save())
    own.restore(Simulator(go2, dt=0.005).save())
    with pytest.raises(InputError, match="dt cannot change"):
        own.dt = 0.01
    assert own.dt == 0.005


def test_the_engine_moves_as_well_far_from_the_origin(go2):
    simulator, starts = Simulator(go2, worlds=4), np.array([0, 262_143.9, -3e5 - 0.3, 1e7 + 0.3])
    simulator.qpos[:, 0], simulator.qpos[:, 2], simulator.qvel[:, 0] = starts, 10, 1
    simulator.step(JointCommand.standing(go2), round(0.5 / simulator.dt))
    assert simulator.qpos[:, 0] - starts == pytest.approx(0.5, abs=1e-3)


def test_an_mpc_says_why_it_cannot_be_pickled_or_take_nanoseconds(go2):
    mpc, now = Mpc(go2), MujocoPlant(go2).reset()
    with pytest.raises(InputError, match="cannot be copied or pickled"):
        pickle.dumps(mpc)
    mpc.step(now)
    for time in (1.8e18, 2.5e6):  # by the Unix clock, and from the start
        with pytest.raises(InputError, match="in seconds"):
            mpc.step(replace(now, time=time))
