"""The terrain suite."""

import csv
import json
from dataclasses import replace

import pytest

from robot_dynamics import Policy
from robot_dynamics.cli import main
from robot_dynamics.errors import ConfigError
from robot_dynamics.evaluation import Crossings, CrossingSettings, Examiner, TerrainCard
from robot_dynamics.evaluation.crossing import LADDERS, LEVELS, Crossing


@pytest.mark.parametrize("kind", LADDERS)
@pytest.mark.parametrize("level", [0, 1, 6, LEVELS])
def test_the_search_finds_the_hardest_size_that_every_try_crosses(go2, trot, kind, level):
    easy = {LADDERS[kind].size(go2, each) for each in range(1, level + 1)}

    def one(kind, size, seed, speed):
        facts = {"crossed": size in easy or seed == 0, "fell": False, "reached": 0}
        return Crossing(kind=kind, size=size, seed=seed, verdict="", **facts)

    crossings = Crossings(go2, trot)
    crossings.one = one
    card = TerrainCard(go2, {"trot": list(crossings.bisection(kind, CrossingSettings(), 0))})
    assert card.limits["trot"] == {kind: LADDERS[kind].size(go2, level) if level else None}
    assert card.verdict().is_done == bool(level)
    assert card.rows()[0][1].endswith("+") == (level == LEVELS)


def test_an_unknown_kind_is_refused():
    with pytest.raises(ConfigError, match="Did you mean 'staircase'"):
        CrossingSettings(kinds=["stairs"])


@pytest.mark.long
def test_the_command_measures_a_blind_policy_in_mujoco(tmp_path, stored, capsys):
    (file := tmp_path / "few.toml").write_text('[terrain]\ntries = 1\nkinds = ["staircase"]\n')
    policy, out = str(stored / "policy_v1.npz"), tmp_path / "out"
    words = ["evaluate", "go2", "--policy", policy, "--suite", "terrain", "--config", str(file)]
    assert main([*words, "--out", str(out), "--json", "--threads", "1"]) == 0
    assert 0.01 < json.loads(capsys.readouterr().out)["limits"][policy]["staircase"] < 0.1
    rows = list(csv.DictReader((out / "trials.csv").read_text().splitlines()))
    assert len(rows) == 4 and rows[0]["crossed"] == "False" and "at a step" in rows[0]["verdict"]
    assert "Highest step" in (out / "report.html").read_text("utf-8")


@pytest.mark.long
def test_a_training_on_stairs_is_not_done_by_walking_on_the_flat(go2, trot):
    examiner = Examiner(go2, "staircase:0.15")
    assert not examiner.passes(trot) and examiner.passed and not examiner.verdict.is_done
    assert "does not cross staircase:0.15" in examiner.verdict.outcome


@pytest.mark.slow
def test_a_policy_from_another_learner_needs_no_record_of_its_training(go2, trot):
    assert Examiner(go2).passes(Policy(replace(trot.definition, training={})))
