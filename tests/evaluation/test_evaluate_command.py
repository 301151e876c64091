import shutil

import pytest

from robot_dynamics.cli import main
from robot_dynamics.evaluation import report, walking

STILL = """
from robot_dynamics import JointCommand
class Still:
    period, target = 0.02, None
    def reset(self): ...
    def step(self, now):
        assert len(now.readings.gyro) == 3
        return self.command
def make_controller(robot):
    Still.command = JointCommand.standing(robot)
    return Still()
"""


def test_a_users_controller_gets_readings_as_in_a_walk(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(walking, "_COMMANDS", [(0, 0, 0)])
    monkeypatch.setattr(walking, "SECONDS", 0.1)
    monkeypatch.syspath_prepend(tmp_path)
    (file := tmp_path / "still.py").write_text(STILL)
    assert main(["evaluate", "go2", "--controller", str(file), "--threads", "1"]) == 1
    assert "too short to score" in capsys.readouterr().out


@pytest.mark.parametrize("suite", ["walking", "robustness"])
def test_a_bad_folder_is_refused_before_any_trial(tmp_path, capsys, suite):
    (file := tmp_path / "trials.csv").write_text("mine")
    for out, words in ((tmp_path, "holds trials.csv"), (file / "x", "Give another")):
        assert main(["evaluate", "go2", "--suite", suite, "--out", str(out)]) == 2
        assert words in capsys.readouterr().err


def test_a_chart_with_no_bars_says_why(go2, trot, monkeypatch):
    monkeypatch.setattr(report, "page", lambda *_, figures, **__: figures)
    trial = walking.walking_trial(go2, trot, trot.target, 2.5)
    notes = {
        title: [text.get_text() for text in figure.axes[0].texts]
        for title, _, figure in report.walking_report(go2, {"trot": [trial]}, None)
    }
    assert notes["At limit"] == ["Zero in every command"]
    assert (notes["Foot lift"], notes["Tilt"]) == (["Not measured"], [])


def test_overwriting_leaves_nothing_of_the_earlier_evaluation(tmp_path, stored, monkeypatch):
    def evaluate(*policies):
        flags = ["--threads", "1", "--out", str(out), "--overwrite"]
        assert main(["evaluate", "go2", "--policy", *map(str, policies), *flags]) == 1
        return {path.name for path in out.iterdir()}

    monkeypatch.setattr(walking, "_COMMANDS", [(0, 0, 0)])
    monkeypatch.setattr(walking, "SECONDS", 0.1)
    monkeypatch.setattr(report, "walking_report", lambda *_: "report")
    monkeypatch.setattr("robot_dynamics.runs.report.write_report", lambda _: "report")
    out, policy = tmp_path / "out", stored / "policy_v1.npz"
    other, top = shutil.copy(policy, tmp_path), {"evaluation.json", "report.html"}
    assert evaluate(policy, other) == top | {"controller1", "controller2"}
    (out / "controller2/command1/notes.txt").touch()
    assert evaluate(policy) == top | {"command1", "controller2"}
    assert [path.name for path in out.glob("controller2/*/*")] == ["notes.txt"]


def test_overwriting_spares_the_report_of_a_run_or_a_training(tmp_path, capsys):
    (tmp_path / "report.html").write_text("a training's")
    assert main(["evaluate", "go2", "--out", str(tmp_path), "--overwrite"]) == 2
    assert "holds report.html and no evaluation" in capsys.readouterr().err
