import csv
import json
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from robot_dynamics import load_policy, load_run
from robot_dynamics.cli import main
from robot_dynamics.evaluation import walking
from robot_dynamics.learning import VelocityTask
from robot_dynamics.training import train

SMALL = "[ppo]\nworlds = 32\nwidth = 8\ncritic_width = 8\n[task.weights]\nspeed = 2\n"
TASK = """import math
import casadi as ca
from robot_dynamics.learning import VelocityTask
class Mine(VelocityTask):
    # It inherits all but the name.
    def rewards(self, now):
        return super().rewards(now) | {{"<b>": {}}}
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.chdir(tmp_path)
    Path("small.toml").write_text(SMALL)


@pytest.mark.long
def test_a_seed_repeats_exactly_through_ctrl_c_a_kill_and_resuming(folder, capsys):
    start = ["train", "go2", "--steps", "200000", "--config", "small.toml", "--seed", "3"]
    assert main([*start, "--out", "go2", "--threads", "2", "--json"]) == 0
    printed = capsys.readouterr()
    assert json.loads(printed.out)["steps"] == 200_192
    assert all(word in printed.err for word in ("speed", "falls", "slip", "rhythm"))
    rows = list(csv.DictReader(Path("go2/metrics.csv").read_text().splitlines()))
    assert float(rows[-1]["reward"]) > float(rows[0]["reward"]) + 1
    assert Path("go2/report.html").read_text("utf-8").count("data:image/png") == 3

    command = [sys.executable, "-m", "robot_dynamics", *start, "--out", "b", "--resume"]
    stops = [signal.SIGINT, signal.SIGTERM] if sys.platform != "win32" else [signal.SIGTERM]
    for stop in stops:  # nothing handles the second, so it is a kill
        pipes = {"stderr": subprocess.PIPE, "stdout": subprocess.DEVNULL, "text": True}
        with subprocess.Popen([*command, "--threads", "1"], **pipes) as process:
            assert any("M steps" in line for line in process.stderr)
            process.send_signal(stop)
            assert (process.wait() == 130) == (stop == signal.SIGINT)
        assert 0 < load_policy("b").definition.training["steps"] < 200_000
    Path("b/.policy.npz.0123.tmp").write_text("what a kill in mid-write leaves")
    assert main(["train", "--out", "b", "--resume"]) == 0
    assert Path("b/policy.npz").read_bytes() == Path("go2/policy.npz").read_bytes()
    assert sorted(p.name for p in Path("b").iterdir()) == sorted(
        p.name for p in Path("go2").iterdir()
    )

    for arguments, message in (
        (["go2"], "--resume to go on with it, or --overwrite"),
        (["dog", "--resume"], "is another robot"),
        (["--task", "goal", "--resume"], "of the velocity task"),
    ):
        assert main(["train", *arguments, "--out", "b"]) == 2
        assert message in capsys.readouterr().err
    assert Path("b/policy.npz").read_bytes() == Path("go2/policy.npz").read_bytes()


@pytest.mark.slow
def test_a_stored_checkpoint_resumes_for_some_seconds(folder, stored):
    Path("old").mkdir()
    shutil.copy(stored / "checkpoint_v1.npz", "old/checkpoint.npz")
    assert main(["train", "--out", "old", "--resume", "--seconds", "0.01"]) == 0
    record = json.loads(Path("old/training.json").read_bytes())
    assert (record["format_version"], record["settings"]["task"]) == (1, "stand")
    assert record["metrics"]["steps"] >= 640 and record["settings"]["ppo"]["width"] == 2


def test_resuming_with_another_seed_is_refused(folder, stored, capsys):
    Path("old").mkdir()
    shutil.copy(stored / "checkpoint_v1.npz", "old/checkpoint.npz")
    assert main(["train", "--out", "old", "--resume", "--seed", "77"]) == 2
    assert "Leave the seed out" in capsys.readouterr().err


@pytest.mark.slow
def test_a_task_from_a_users_file_is_trained_and_its_names_stay_text(folder, capsys):
    Path("beside.py").write_text("K = 2")
    Path("my task.py").write_text(
        TASK.format("__import__('beside').K * ca.sumsqr(now.spin)"), "utf-8-sig", newline="\r\n"
    )
    assert main(["train", "--task", "my task.py", "--steps", "1", "--config", "small.toml"]) == 0
    page = Path("go2-my task/report.html").read_text("utf-8")
    assert "&lt;b&gt;" in page and "<b>" not in page
    assert main(["train", "--out", "go2-my task", "--resume"]) == 2  # it would lose the term
    assert "Give its file as --task" in capsys.readouterr().err


@pytest.mark.long
def test_resuming_on_other_ground_takes_its_defaults_and_keeps_what_was_asked(folder, go2, capsys):
    task = VelocityTask(go2, {"weights": {"slip": -3}})
    train(task, steps=1, out="a", ppo={"worlds": 16, "symmetry": False})
    assert (
        main(["train", "--out", "a", "--resume", "--steps", "600", "--terrain", "rough:0.05"]) == 0
    )
    settings = json.loads(Path("a/training.json").read_bytes())["settings"]
    assert settings["task_settings"]["swing_height"] > 1.5 * task.settings.swing_height
    assert settings["task_settings"]["weights"]["slip"] == -3
    assert [settings["ppo"][name] for name in ("worlds", "width", "discount")] == [16, 48, 0.98]
    Path("tied.toml").write_text("[ppo]\nsymmetry = true")
    assert main(["train", "--out", "a", "--resume", "--config", "tied.toml"]) == 2
    assert "a change of symmetry" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("now.hight", "t.py:7: AttributeError"),
        ("1 if now.height > 0 else 0", "t.py:7.*casadi.if_else"),
        ("math.fabs(now.height) > 1", "t.py:7.*casadi.exp"),
        ("now.spin", "'<b>', 3 numbers. Give 1"),
        ("None", "'<b>', a NoneType"),
        ("(", "t.py:7"),
    ],
)
def test_a_mistake_in_a_task_is_shown_where_it_is(folder, capsys, term, message):
    Path("t.py").write_text(TASK.format(term))
    assert main(["train", "--task", "t.py"]) == 2
    assert re.search(message, capsys.readouterr().err)
    assert not Path("go2-t").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train --task gaol", "Did you mean 'goal'"),
        ("train --seconds 1 --steps 1", "not both"),
        ("train --seconds -1", "seconds is -1"),
        ("train --terrain bumpy", "rough:M"),
        ("train --config bad.toml", "bad.toml:2: task.gait_perod is not a setting"),
        ("train --out small.toml/x", "cannot write"),
        ("walk --policy small.toml", "cannot be read"),
        ("walk --policy POLICY --gait pace", "--gait is for the MPC"),
        ("walk anymal_c --policy POLICY", "another robot"),
        ("evaluate go2 --policy nowhere.npz", "No such file"),
        ("export POLICY --to x.pt", ".onnx, .h, .py"),
        ("export POLICY --to bad.toml.h --robot dog", "another robot"),
    ],
)
def test_bad_input_exits_with_two(folder, stored, capsys, line, message):
    Path("bad.toml").write_text("[task]\ngait_perod = 1")
    policy = str(stored / "policy_v1.npz")
    assert main([policy if word == "POLICY" else word for word in line.split()]) == 2
    assert message in capsys.readouterr().err


def test_training_needs_no_extra_and_onnx_says_what_to_install(tmp_path):
    program = """import sys
sys.modules.update(onnx=None, jax=None)
from robot_dynamics.cli import main
assert main("train dog --task stand --steps 1 --out dog".split()) < 2
sys.exit(main("export dog/policy.npz --to dog.onnx".split()))"""
    result = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, cwd=tmp_path
    )
    assert (result.returncode, result.stderr.count("pip install -e '.[learn]'")) == (2, 1)


@pytest.mark.slow
def test_walk_evaluate_and_export_take_a_policy(folder, stored, capsys, monkeypatch):
    policy = str(stored / "policy_v1.npz")
    Path("real.toml").write_text("[sensors]\ngyro.noise = 0.1\n[actuators]\ndelay = 0.01")
    flags = ["--vx", "0.5", "--seconds", "2", "--config", "real.toml", "--out", "run", "--json"]
    assert main(["walk", "--policy", policy, *flags]) == 0
    assert json.loads(capsys.readouterr().out)["mean_vx"] == pytest.approx(0.5, abs=0.1)
    assert load_run("run").settings["policy"]["task"] == "velocity"

    monkeypatch.setattr(walking, "_COMMANDS", ((0.4, 0, 0),))
    monkeypatch.setattr(walking, "SECONDS", 3)
    shutil.copy(policy, "copy.npz")
    assert main(["evaluate", "go2", "--policy", policy, "copy.npz", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["controllers"] == {policy: True, "copy.npz": True}
    assert 0.4 < printed["trials"][1]["feet"]["RH"]["duty"] < 0.7

    assert main(["export", policy, "--to", "out/policy.h"]) == 0
    assert "policy_step" in Path("out/policy.h").read_text()


@pytest.mark.slow
def test_a_policy_that_does_not_walk_is_not_called_a_success(folder, capsys):
    assert main(["train", "go2", "--steps", "1", "--config", "small.toml", "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert facts["passed"] is False
    assert "It fails the walking test in MuJoCo at (0.8, 0, 0). " in facts["verdict"]


@pytest.mark.long
def test_until_pass_stops_at_the_first_policy_that_passes(folder, capsys, monkeypatch):
    monkeypatch.setattr(walking, "SECONDS", 3)
    assert main(["train", "go2", "--steps", "20000000", "--until-pass", "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert facts["passed"] and facts["steps"] < 10_000_000
    assert main(["evaluate", "go2", "--policy", facts["policy"], "--threads", "1"]) == 0


def test_until_pass_is_refused_where_there_is_no_walking_test(folder, capsys):
    assert main(["train", "--task", "stand", "--until-pass"]) == 2
    assert "Leave it out for the stand task" in capsys.readouterr().err
