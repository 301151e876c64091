import csv
import json

import mujoco
import numpy as np
import pytest
from scipy import stats

from robot_dynamics import JointCommand, MujocoPlant, NativePlant
from robot_dynamics.cli import main
from robot_dynamics.evaluation import RobustnessSettings, Scorecard, robustness
from robot_dynamics.evaluation.disturbances import DISTURBANCES, LEVELS, Setup
from robot_dynamics.hardware import Sensors


@pytest.mark.parametrize("name", DISTURBANCES)
def test_a_seed_fixes_each_disturbance_and_it_changes_the_plant(go2, name):
    def described(seed, level):
        kind, setup = DISTURBANCES[name], Setup(go2, Sensors.typical(), seed)
        plant = MujocoPlant(go2, **kind.options(setup, kind.size(level)))
        return plant.summary(), plant.to_mjcf()

    assert described(0, LEVELS) == described(0, LEVELS) != described(0, 1)


@pytest.mark.parametrize("kind", [MujocoPlant, NativePlant])
def test_a_payload_is_carried_and_recorded(go2, kind):
    plant, forces = kind(go2, payload=4, friction=0.6), []
    for _ in range(400):
        plant.step(JointCommand.standing(go2))
        forces.append(plant.signals()["foot_forces"][:, 2].sum())
    assert np.mean(forces[200:]) == pytest.approx(go2.weight + 4 * 9.81, rel=0.02)
    model = mujoco.MjModel.from_xml_string(plant.to_mjcf())
    assert (model.body_mass.sum(), model.geom_friction[0, 0]) == pytest.approx((go2.mass + 4, 0.6))


def test_bisection_finds_each_seeds_limit_and_the_card_gives_students_interval(
    go2, trot, monkeypatch
):
    limits = [3, 15, 0, 8]  # levels of payload, by seed

    def figures(plant, _):
        passed = plant.payload <= go2.mass * 0.2 * limits[plant.seed] + 1e-9
        numbers = dict.fromkeys(("seconds", "speed", "max_tilt", "cost_of_transport"), 1.0)
        torques = dict.fromkeys(("peak_torques", "rms_torques"), [plant.seed] * 12)
        return {"passed": passed, "fell": not passed, **numbers, **torques}

    monkeypatch.setattr(robustness, "run", lambda _, plant, seconds: plant)
    monkeypatch.setattr(robustness, "_figures", figures)
    settings = RobustnessSettings(seeds=4, disturbances=["payload"])
    card = Scorecard(go2, {"a": robustness.robustness_test(go2, trot, settings)})
    assert len(card.outcomes["a"]) == settings.trials
    found, (_, high) = (
        card.scores["a"]["limits"]["payload"],
        stats.ttest_1samp(limits, 0).confidence_interval(),
    )
    assert (found["mean"], found["low"], found["off_scale"]) == (130, 0, True)
    assert found["high"] == pytest.approx(20 * min(high + 1, 16))
    limits[:] = 7, 8, 9, 8
    card = Scorecard(go2, {"a": robustness.robustness_test(go2, trot, settings)})
    found, (low, high) = (
        card.scores["a"]["limits"]["payload"],
        stats.ttest_1samp(limits, 0).confidence_interval(),
    )
    assert (found["low"], found["high"]) == pytest.approx((20 * low, 20 * high + 20))
    assert card.scores["a"]["rms_torques"]["FL_hip_joint"] == pytest.approx(np.sqrt(3.5))


@pytest.mark.long
def test_evaluate_scores_a_variant_a_policy_and_a_users_controller(tmp_path, capsys, stored):
    files = {
        "s.toml": "[robustness]\nseeds = 2\nseconds = 4\ndisturbances = ['push']",
        "rnea.toml": "[wbc]\nmethod = 'rnea'",
        "still.py": (
            "from robot_dynamics import JointCommand\n"
            "class Still:\n    period, target = 0.02, None\n    def reset(self): ...\n"
            "    def step(self, now): return self.command\n"
            "def make_controller(robot):\n"
            "    Still.command = JointCommand.standing(robot)\n    return Still()\n"
        ),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    config, variant, still = (str(tmp_path / name) for name in files)
    arguments = ["evaluate", "go2", "--suite", "robustness", "--config", config, "--json"]
    arguments += ["--variant", variant, "--policy", str(stored / "policy_v1.npz")]
    arguments += ["--controller", still, "--out", str(tmp_path / "out")]
    assert main(arguments) == 1
    printed = json.loads(capsys.readouterr().out)
    assert list(printed["controllers"].values()) == [True, True, False]
    for score in list(printed["scores"].values())[:2]:
        assert 0.5 <= score["limits"]["push"]["mean"] < 3.75
        assert 0.05 < score["cost_of_transport"]["mean"] < 1.5
    with (tmp_path / "out/trials.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 22 and float(rows[0]["peak_torque.FL_calf_joint"]) > 5
    assert main(arguments) == 2
