import json
import runpy
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import mujoco
import pytest

from robot_dynamics import load_robot, load_run
from robot_dynamics.cli import main
from robot_dynamics.evaluation import walking
from robot_dynamics.mpc import derive_settings
from robot_dynamics.runs import report
from robot_dynamics.viewer.window import Window

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.py"))
# These train for a minute. The long checks run them, and tests/learning compiles them.
EXAMPLES = [x for x in EXAMPLES if x.stem not in ("handstand", "jump", "with_rsl_rl")]


def test_walk_saves_a_run_and_prints_only_json(data, tmp_path, capfd):
    folder, out = data / "ocs2/anymal_c", tmp_path / "run"
    arguments = ["walk", f"{folder}/anymal.urdf", "--ocs2", str(folder), "--gait", "trot"]
    assert main([*arguments, "--vx", "-0.5", "--seconds", "3", "--out", str(out), "--json"]) == 0
    printed = json.loads(capfd.readouterr().out)
    assert printed["fell"] is False
    assert printed["mean_vx"] == pytest.approx(-0.5, abs=0.05)
    assert {"realtime_factor", "mpc_ms_median", "mpc_ms_p99", "wbc_ms_median"} < printed.keys()
    stages = "linearise", "riccati", "search"
    assert all(0 < printed[f"{x}_ms_median"] <= printed[f"{x}_ms_p99"] for x in stages)
    assert sum(printed[f"{x}_ms_median"] for x in stages) < printed["mpc_ms_median"]
    stored = json.loads((out / "run.json").read_bytes())
    assert (stored["format_version"], stored["metrics"]) == (1, printed)
    assert stored["settings"]["mpc"]["state_weights"][6] == 500
    page = (out / "report.html").read_text(encoding="utf-8")
    assert page.count("data:image/png") == 7
    assert "://" not in page


@pytest.mark.slow
def test_walk_estimates_and_takes_terms_from_a_settings_file(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(report, "FIGURES", ())
    (file := tmp_path / "s.toml").write_text("[terms.under_the_bar]\nceiling = 0.5\nbar = [-1, 1]")
    arguments = ["walk", "--estimator", "--no-foot-sensors", "--config", str(file)]
    assert main(arguments) == 2
    assert "s.toml:1: terms.under_the_bar is no term" in capsys.readouterr().err
    arguments += ["--terms", str(EXAMPLES[0].with_name("height_limit.py")), "--seconds", "1"]
    assert main([*arguments, "--out", str(tmp_path / "run")]) == 0
    stored = load_run(tmp_path / "run")
    assert stored.metrics["final_position"][2] == pytest.approx(0.495, abs=0.01)
    assert (stored.settings["estimator"]["foot_sensors"], stored.settings["sensors"]["delay"]) == (
        False,
        0.01,
    )


def test_a_fall_exits_with_one(capsys):
    assert main(["walk", "--push", "0.2", "0", "5000", "0.3", "--seconds", "3"]) == 1
    assert "fell after" in capsys.readouterr().out


def test_flags_win_over_the_settings_file(tmp_path, capsys):
    (tmp_path / "s.toml").write_text("[mpc]\nrate = 100\n[wbc]\nmethod = 'jacobian'")
    arguments = ["--config", str(tmp_path / "s.toml"), "--wbc", "rnea", "--gait", "stance"]
    assert (
        main(["walk", *arguments, "--vx", "1", "--seconds", "0.1", "--out", f"{tmp_path}/r"]) == 0
    )
    stored = json.loads((tmp_path / "r/run.json").read_bytes())
    assert (stored["metrics"]["solves"], stored["settings"]["wbc"]["method"]) == (10, "rnea")
    assert "stays put" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("walk --gait gallop", "no gait named 'gallop'"),
        ("walk absent.urdf", "absent.urdf: no such file"),
        ("walk --ocs2 absent", "task.info"),
        ("walk --vx nan", "vx is nan"),
        ("walk --seconds -1", "seconds is -1"),
        ("walk --push 1 0 10 -1", "duration is -1"),
        ("walk --out .", "working directory"),
        ("walk --payload -1", "payload is -1"),
        ("walk --no-foot-sensors", "Add --estimator"),
        ("walk --terms foot_clearence", "Did you mean 'foot_clearance'"),
        ("walk --plant mine.py", "Say which robot"),
        ("walk go2 --plant mine.py --terrain rough:0.1", "--terrain is for a simulation"),
        ("walk go2 --plant absent.py --check", "absent.py: No such file"),
        ("walk go2 --plant mine.py --view", "--view is for a simulation"),
        ("balance --view --port 80000", "port is 80000"),
        ("walk --check", "Add --plant"),
        ("evaluate balancer --suite robustness", "its wheels roll"),
        ("inspect .", "readable file"),
    ],
)
def test_bad_input_exits_with_two_and_a_message(arguments, message, capsys):
    assert main(arguments.split()) == 2
    printed = capsys.readouterr()
    assert message in printed.err
    assert not printed.out


def test_inspect_describes_the_robot_and_writes_mjcf(tmp_path, capsys):
    path = tmp_path / "robot.xml"
    assert main(["inspect", "anymal_c", "--json", "--mjcf", str(path)]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["kind"], facts["joints"][:2]) == ("quadruped", ["LF_HAA", "LF_HFE"])
    assert ["rotor inertia" in repair for repair in facts["repairs"]] == [True]
    assert mujoco.MjModel.from_xml_path(str(path)).key_qpos[0, 2] == facts["standing_height"]

    path.write_text("mine")
    assert main(["inspect", "anymal_c", "--mjcf", str(path)]) == 2
    assert path.read_text() == "mine"
    assert main(["inspect", "anymal_c"]) == 0
    assert "quadruped, 52.13" in capsys.readouterr().out


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "robot_dynamics", "walk", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True, errors="replace")
    assert "--gait" in done.stdout
    assert not any(name in done.stderr for name in ("casadi", "mujoco", "matplotlib", "llvmlite"))


@pytest.mark.slow
@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_examples_run(path, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Window, "act", Window.close)  # as if Finish were pressed at once
    runpy.run_path(str(path), run_name="__main__")
    assert capsys.readouterr().out


def test_inspect_draws_the_robot_and_writes_a_toml_that_loads_the_same(data, tmp_path, capsys):
    urdf, out = str(data / "robots/solo12_urdf/solo12.urdf"), tmp_path / "my robot"
    assert main(["inspect", urdf, "--out", str(out)]) == 0
    printed = capsys.readouterr().out
    assert all(word in printed for word in ("Repaired", "placeholder", "Guessed", "Forward is"))
    assert (out / "standing.png").read_bytes().startswith(b"\x89PNG")
    assert load_robot(out / "robot.toml").to_mjcf() == load_robot(urdf).to_mjcf()

    edited = (out / "robot.toml").read_text().replace("torque_limit = 3.9", "torque_limit = 2.7")
    (out / "robot.toml").write_text(edited + "[mpc.sqp]\ndt = 0.02\n")
    assert main(["inspect", urdf, "--out", str(out)]) == 2
    assert main(["inspect", str(out / "robot.toml"), "--out", str(tmp_path / "again")]) == 0
    again = load_robot(tmp_path / "again/robot.toml")
    assert set(again.joint_values("torque_limit")) == {2.7}
    assert derive_settings(again)[0].sqp.dt == 0.02


@pytest.mark.slow
def test_evaluate_reports_and_saves_each_command(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(walking, "SECONDS", 3.0)
    monkeypatch.setattr(walking, "_COMMANDS", [(0.4, 0, 0), (0, 0, 0)])
    monkeypatch.setattr(report, "FIGURES", ())
    arguments = ["evaluate", "anymal_c", "--mpc", "--suite", "walking", "--out", str(tmp_path)]
    assert main([*arguments, "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["passed"], [trial["vx"] for trial in printed["trials"]]) == (True, [0.4, 0])
    assert json.loads((tmp_path / "evaluation.json").read_bytes()) == {
        "format_version": 1,
        **printed,
    }
    assert load_run(tmp_path / "command1").settings["target"]["vx"] == 0.4
    assert "anymal_c passes the walking test" in (tmp_path / "report.html").read_text("utf-8")
    assert main(arguments) == 2
    assert main([*arguments, "--gait", "stance", "--overwrite"]) == 1
    assert "fails the walking test: 1 of 2" in capsys.readouterr().out


@pytest.mark.slow
def test_walk_runs_in_our_own_engine_on_rough_ground(tmp_path, capsys):
    (tmp_path / "s.toml").write_text("[physics]\nfriction = 1.0\n[actuators]\ndelay = 0.005")
    arguments = ["walk", "--vx", "0.4", "--seconds", "3", "--config", str(tmp_path / "s.toml")]
    assert main(arguments) == 2
    assert "s.toml:1: physics is for our own engine" in capsys.readouterr().err
    assert (
        main(
            [*arguments, "--engine", "native", "--terrain", "rough:0.02", "--out", f"{tmp_path}/r"]
        )
        == 0
    )
    stored = load_run(tmp_path / "r")
    assert (stored.settings["engine"], stored.settings["physics"]["friction"]) == ("native", 1)
    assert stored.metrics["mean_vx"] == pytest.approx(0.4, abs=0.08)
    assert mujoco.MjModel.from_xml_string(stored.mjcf).nhfield == 1


def test_running_out_of_memory_is_explained_and_other_faults_are_not_hidden(monkeypatch, capsys):
    def train_with(error):
        monkeypatch.setattr("robot_dynamics.cli.train.Train.run", Mock(side_effect=error))
        return main(["train", "dog"])

    assert train_with(error := MemoryError("Unable to allocate 3 GiB")) == 2
    assert f"train ran out of memory ({error}). Ask" in capsys.readouterr().err
    with pytest.raises(RuntimeError, match="a bug"):
        train_with(RuntimeError("a bug"))
