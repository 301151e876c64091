"""Fits to real logs, and to MuJoCo's with known figures."""

import json

import numpy as np
import pytest
from logs import altered, as_csv, chirp_log, replayed, wrong_numbers

from robot_dynamics import JointCommand, Measurement, MujocoPlant, Velocity, load_robot, run
from robot_dynamics.cli import main
from robot_dynamics.errors import InputError, MeasurementError, ModelError
from robot_dynamics.fitting import fit
from robot_dynamics.fitting.readers import read_log
from robot_dynamics.hardware import BasePlant, Sensors
from robot_dynamics.live import Chirp, LiveSettings, run_live

pytestmark = pytest.mark.filterwarnings("ignore:.*has no (kp|.servo.)")


@pytest.fixture
def plain(tmp_path):
    """The Go2 as its URDF has it."""
    text = 'file = "go2"\n[joint."*"]\narmature = 0.01\ndamping = 0\nfriction = 0\n'
    (tmp_path / "plain.toml").write_text(text)
    return tmp_path / "plain.toml"


def fitted(robot, columns, tmp_path):
    (tmp_path / "log.csv").write_text(as_csv(columns))
    return fit(robot, tmp_path / "log.csv", hanging=True)


@pytest.mark.slow
def test_the_command_fits_a_real_go2_and_mujoco_agrees(data, plain, tmp_path, capsys):
    used, held = (data / f"logs/go2/traj_{x}.pt" for x in (7, 0))
    words = [*map(str, ["fit", plain, used, "--validate", held, "--out", tmp_path / "fit"])]
    assert main([*words, "--json"]) == 0
    facts, robot = json.loads(capsys.readouterr().out), load_robot(tmp_path / "fit/robot.toml")
    assert robot.drives.delay == facts["delay"] and "strength" in facts["undetermined"]
    log = read_log(held, robot, True, {})
    targets, positions, kp, kd = (log.columns[x] for x in ("target", "position", "kp", "kd"))
    path = replayed(robot, log.time, targets, kp[0], kd[0], positions[0], facts["delay"])
    error = np.sqrt(np.mean((path - positions) ** 2))
    assert error == pytest.approx(facts["rms_after"], abs=3e-4) and error < 0.008
    assert facts["rms_before"] > 0.02
    assert "undetermined" in (tmp_path / "fit/report.html").read_text("utf-8")
    assert main(words) == 2 and "--overwrite" in capsys.readouterr().err


@pytest.mark.slow
def test_a_servo_fitted_at_one_gain_does_better_at_another(data, dog):
    logs = sorted(data.glob("logs/xl330/*.json"))
    found = fit(dog, logs[:4], validate=logs[4:])
    assert found.rms_after < found.rms_before / 2
    assert 0.2 < found.robot.drives.servo.gear_loss < 0.6
    assert len(set(found.robot.joint_values("armature"))) == 1


@pytest.mark.parametrize("strength", [1.0, pytest.param(0.85, marks=pytest.mark.slow)])
def test_known_figures_come_back(go2, tmp_path, strength):
    truth = altered(go2, 0)
    found = fitted(go2, chirp_log(truth, 6, strength=strength), tmp_path)
    assert not wrong_numbers(found, truth, 0.015, strength)
    assert len(found.labels("determined")) > 30 and found.verdict().is_done
    assert found.robot.joints[0].strength == pytest.approx(strength, rel=0.02)


@pytest.mark.slow
def test_a_joint_that_stood_still_keeps_its_priors(go2, tmp_path):
    truth = altered(go2, 1)
    columns, still = chirp_log(truth, 6), go2.joint_names[:3]
    for name in still:
        columns[f"target.{name}"] = np.full(1200, columns[f"target.{name}"][0])
    targets = np.transpose([columns[f"target.{name}"] for name in go2.joint_names])
    gains = (go2.joint_values(name) for name in ("kp", "kd"))
    path = replayed(truth, columns["time"], targets, *gains, targets[0], 0.015)
    path += np.random.default_rng(0).normal(0, 0.003, path.shape)
    columns |= {f"position.{name}": path[:, i] for i, name in enumerate(go2.joint_names)}
    found = fitted(go2, columns, tmp_path)
    assert not wrong_numbers(found, truth, 0.015)
    assert f"{still[2]}.armature" in found.labels("undetermined")
    assert found.robot.joints[2].armature == go2.joints[2].armature


@pytest.mark.slow
def test_gaps_and_lost_rows_leave_the_fit_right(go2, tmp_path):
    truth, kept = altered(go2, 2), np.random.default_rng(0).random(1600) > 0.1
    kept[300:420] = kept[900:930] = False
    found = fitted(go2, {k: x[kept] for k, x in chirp_log(truth, 8).items()}, tmp_path)
    assert not wrong_numbers(found, truth, 0.015) and len(found.labels("determined")) > 24


@pytest.mark.slow
def test_a_log_that_no_figures_explain_is_no_success(go2, tmp_path):
    columns = chirp_log(go2, 4)
    columns |= {k: x[::-1] for k, x in columns.items() if k.startswith("target")}
    verdict = fitted(go2, columns, tmp_path).verdict()
    assert not verdict.is_done and "does not follow" in verdict.outcome


@pytest.mark.slow
@pytest.mark.parametrize("sensors", [None, Sensors.typical()])
def test_a_walk_gives_the_figures_of_its_swinging_legs(go2, trot, tmp_path, sensors):
    truth, trot.target = altered(go2, 3), Velocity(0.4, 0.1, 0.3)
    run(trot, MujocoPlant(truth, sensors=sensors), seconds=8).save(tmp_path / "run")
    found = fit(go2, tmp_path / "run")
    assert found.rms_after < found.rms_before / 2
    armatures = (x.joint_values("armature") for x in (found.robot, truth))
    assert np.median(np.abs(np.divide(*armatures) - 1)) < 0.15
    assert found.delay == pytest.approx(0.01 if sensors else 0, abs=0.003)


class Hanging(BasePlant):
    """MuJoCo with the base held in the air."""

    timestep = 0.0025

    def __init__(self, robot, truth):
        self.robot, self.plant = robot, MujocoPlant(truth, sensors=Sensors())
        self.plant.start = truth.standing_qpos + np.eye(robot.nq)[2]
        self.plant.model.dof_armature[:6] = 1e9

    def reset(self):
        self.plant.reset()
        return self.step(JointCommand.standing(self.robot))[0]

    def step(self, command):
        return self.plant.step(command)


@pytest.mark.slow
def test_a_chirp_on_a_plant_is_a_log_to_fit(go2, tmp_path):
    truth, quick = altered(go2, 4), LiveSettings(stale=0.5, halt_seconds=0.1, damping_seconds=0.1)
    record = run_live(Chirp(go2, 20), Hanging(go2, truth), seconds=20, settings=quick)
    rows = record.trajectory
    assert np.abs(rows["qvel"][:, 6:]).max() < 7 and np.abs(rows["ctrl"]).max() < 8
    assert np.allclose(go2.mirror(rows["command"][:, 0]), rows["command"][:, 0], atol=0.02)
    record.save(tmp_path / "run")
    found = fit(go2, tmp_path / "run")
    assert not wrong_numbers(found, truth, 0) and len(found.labels("determined")) > 24


def test_a_chirp_stops_at_a_stuck_joint_and_needs_feedback(go2):
    chirp, now = Chirp(go2, 10), MujocoPlant(go2).reset()
    chirp.step(now)
    with pytest.raises(MeasurementError, match=r"FL_thigh_joint is 1\.00 rad off"):
        chirp.step(Measurement(2.0, now.qpos + np.eye(go2.nq)[8], now.qvel))
    with pytest.raises(ModelError, match="tell no angles"):
        Chirp(load_robot("pup"), 10)


def test_a_run_of_the_first_release_has_no_commands(stored, go2):
    with pytest.raises(InputError, match=r"kept no commands|has no joint"):
        fit(go2, stored / "run_v1")
