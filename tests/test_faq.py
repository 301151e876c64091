"""Claims of docs/faq.md that no other test holds."""

import os
import re
import subprocess
import sys
import tomllib
from dataclasses import replace
from itertools import count
from pathlib import Path

import casadi as ca
import numpy as np
import pytest
from copies import Copy

from robot_dynamics import Measurement, Mpc, MujocoPlant, Velocity, load_robot, run
from robot_dynamics.dynamics import Dynamics
from robot_dynamics.mpc import CentroidalModel, controller
from robot_dynamics.physics import Simulator

ROOT = Path(__file__).parents[1]
WATCHED_COMMANDS = """
import sys

def note(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print("NETWORK", arguments)

sys.addaudithook(note)
from robot_dynamics.cli import main
assert main("inspect go2".split()) == 0
assert main("walk go2 --vx 0.3 --seconds 0.5 --out run".split()) == 0
assert main("view run --to run.gif --between 0 0.1".split()) == 0
assert main(["export", sys.argv[1], "--to", "policy.h"]) == 0
"""


def test_the_package_is_pure_python_and_training_needs_no_gpu_library():
    files = [path for path in (ROOT / "src").rglob("*.*") if "__pycache__" not in path.parts]
    assert not {path.suffix for path in files} & {".c", ".cpp", ".pyx", ".so", ".dll", ".dylib"}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    needs = " ".join(project["dependencies"] + project["optional-dependencies"]["learn"])
    assert not re.search(r"torch|cuda|\bpin\b", needs)
    assert "<" not in project["requires-python"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Python needs some of its environment there")
def test_a_first_walk_needs_no_program_variable_display_or_network(stored, tmp_path):
    command = [sys.executable, "-c", WATCHED_COMMANDS, stored / "policy_v1.npz"]
    bare = {"HOME": str(tmp_path), "PATH": ""}
    done = subprocess.run(command, cwd=tmp_path, env=bare, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "NETWORK" not in done.stdout
    assert all((tmp_path / name).exists() for name in ("run/report.html", "run.gif", "policy.h"))


def test_the_mpcs_arithmetic_does_not_depend_on_how_the_urdf_was_written(data, tmp_path):
    def operations(path):
        x, u = ca.SX.sym("x", 24), ca.SX.sym("u", 24)
        flow = CentroidalModel(load_robot(path), "full").flow(x, u)
        return ca.Function("flow", [x, u], [flow]).n_instructions()

    original = data / "robots/a1_urdf/a1.urdf"
    disguised = Copy(original).disguised().save(tmp_path / "copy.urdf")
    assert operations(disguised) == pytest.approx(operations(original), rel=0.1)


@pytest.mark.slow
def test_solves_are_timed_and_those_over_the_period_are_counted(anymal, monkeypatch):
    mpc = Mpc(anymal)
    for index, ms in enumerate((15, 25, 15)):
        monkeypatch.setattr(controller, "perf_counter", count(step=ms / 1000).__next__)
        mpc.step(Measurement(0.02 * index, anymal.standing_qpos, np.zeros(anymal.nv)))
    metrics = mpc.summary()["metrics"]
    assert (metrics["solves"], metrics["late_solves"]) == (3, 1)
    assert (metrics["mpc_ms_median"], metrics["wbc_ms_median"]) == pytest.approx((15, 15), rel=0.01)


def test_an_edited_robot_never_meets_its_old_code(tmp_path):
    for torso in (3.8, 3.9):
        (path := tmp_path / "dog.toml").write_text(f'file = "dog"\n[link.torso]\nmass = {torso}')
        robot = load_robot(path)
        assert Dynamics(robot).mass_matrix(robot.standing_qpos)[0, 0] == pytest.approx(torso + 1.2)


@pytest.mark.slow
@pytest.mark.parametrize("rate", [1.5, -1.5])
def test_the_mpc_makes_three_whole_turns(go2, rate):
    metrics = run(Mpc(go2, target=Velocity(yaw_rate=rate)), MujocoPlant(go2), seconds=14).metrics
    assert metrics["turned"] * np.sign(rate) > 3 * 2 * np.pi
    assert metrics["max_tilt"] < 0.1 and metrics["failed_solves"] == 0


def test_a_stated_inertia_takes_the_place_of_the_repair(data, tmp_path):
    urdf = (data / "ocs2/anymal_c/anymal.urdf").as_posix()
    (path := tmp_path / "r.toml").write_text(f'file = "{urdf}"\n[link.hatch]\nmoments = [1, 1, 1]')
    faulty = [repair for repair in load_robot(path).repairs if "inertia" in repair]
    assert faulty and not any("'hatch'" in repair for repair in faulty)


@pytest.mark.parametrize(("kp", "kd", "speed"), [(0.5, 0.5, 0.39), (2, 2, 0.4), (1.3, 0.5, 0.64)])
def test_a_policy_trots_on_drivers_whose_gains_are_wrong(trot, go2, kp, kd, speed):
    class WrongGains(MujocoPlant):
        def step(self, command):
            return super().step(replace(command, kp=kp * command.kp, kd=kd * command.kd))

    trot.target = Velocity(0.5)
    metrics = run(trot, WrongGains(go2), seconds=3).metrics
    assert not metrics["fell"]
    assert metrics["mean_vx"] == pytest.approx(speed, abs=0.05)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="CPUs cannot be restricted here")
def test_threads_default_to_the_cpus_that_are_allowed(dog):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert Simulator(dog, 64).threads == 1
    finally:
        os.sched_setaffinity(0, allowed)
