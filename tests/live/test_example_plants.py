import json
import multiprocessing
from functools import partial
from pathlib import Path

import pytest
from clocks import Clock, simulate_when_told

from robot_dynamics import load_run
from robot_dynamics.cli import main

PLANTS = Path(__file__).parents[2] / "examples/plants"


@pytest.fixture
def one_clock(monkeypatch):
    """Keep both processes in step. If one alone stalls in mid-stride, the robot may fall."""
    near, far = multiprocessing.Pipe()

    def let_it_run(seconds):
        near.send(seconds)
        assert near.poll(120), "the simulated robot has stopped"
        near.recv()

    monkeypatch.syspath_prepend(PLANTS)
    monkeypatch.setattr("simulated_robot.simulate", partial(simulate_when_told, far))
    Clock(let_it_run).pace_live_runs(monkeypatch)
    with near, far:
        yield


@pytest.mark.slow
def test_walk_rehearses_against_another_process(tmp_path, capfd, stored, one_clock):
    (file := tmp_path / "s.toml").write_text(
        "[live]\nstale = 1\nrise_seconds = 0.8\nhalt_seconds = 1"
    )
    arguments = ["walk", "go2", "--plant", str(PLANTS / "rehearsal.py"), "--config", str(file)]
    assert main([*arguments, "--check", "--seconds", "0.5"]) == 0
    assert "LF foot left" in capfd.readouterr().out
    arguments += ["--policy", str(stored / "policy_v1.npz"), "--vx", "0.4", "--seconds", "2"]
    assert main([*arguments, "--json", "--out", str(tmp_path / "run")]) == 0
    assert json.loads(capfd.readouterr().out)["fault"] is None
    assert load_run(tmp_path / "run").metrics["distance"] > 0.5
