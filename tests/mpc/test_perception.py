"""Height maps, and what the MPC makes of them."""

import mujoco
import numpy as np
import pytest

from robot_dynamics import JointCommand, Mpc, MujocoPlant, run
from robot_dynamics.cli import main
from robot_dynamics.errors import ConfigError, MeasurementError
from robot_dynamics.evaluation import Crossings
from robot_dynamics.hardware import HeightMap, Mapper, Sensors
from robot_dynamics.mpc import derive_settings
from robot_dynamics.mpc.perception.layers import Layers
from robot_dynamics.mpc.perception.passage import obstruction
from robot_dynamics.reports.footholds import footholds
from robot_dynamics.runs import load_run
from robot_dynamics.runs.mapping import SimulatedMapper
from robot_dynamics.terrain import Terrain, parse_terrain

BOXES = ["staircase:0.17", "gaps:0.2", "stones:0.25"]


@pytest.mark.parametrize("name", BOXES)
def test_heights_are_those_that_mujocos_rays_find_and_survive_a_saved_model(go2, name):
    terrain = parse_terrain(name)
    model = mujoco.MjModel.from_xml_string(text := terrain.to_mjcf(go2))
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    points = np.random.default_rng(0).uniform((0.6, -2.3), (6.5, 2.3), (300, 2))
    down = np.array([0, 0, -1.0])
    found = [3 - mujoco.mj_ray(model, data, np.r_[x, 3], down, None, 1, -1, None) for x in points]
    assert not model.nhfield and np.ptp(found) >= 0.5
    np.testing.assert_allclose(terrain.height(*points.T), found, atol=1e-9)
    np.testing.assert_allclose(Terrain.of_mjcf(text).height(*points.T), found, atol=1e-9)


def test_a_staircase_has_six_steps_each_way_and_a_landing():
    x = [0.99, 1.01, 2.49, 2.51, 3.69, 3.71, 5.19, 5.21]
    np.testing.assert_allclose(
        parse_terrain("staircase:0.1").height(x, 0) * 10, [0, 1, 5, 6, 6, 5, 1, 0]
    )
    with pytest.raises(ConfigError, match=r"use from 0\.05 to 1"):
        parse_terrain("stones:0")


def seen(robot, name, x, yaw=0.0, errors=None, seed=0):
    base = np.array([x, 0.1, 0.7])
    qpos = np.r_[base, np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)]
    found = SimulatedMapper(robot, parse_terrain(name), errors or Mapper(), seed).at(0, qpos)
    return Layers(found, base, yaw, np.full(2, 0.03), robot.leg_length)


@pytest.mark.parametrize("name", BOXES)
@pytest.mark.parametrize("seed", range(3))
def test_where_a_foot_fits_on_a_noisy_map_it_truly_stands(anymal, name, seed):
    terrain, layers = (
        parse_terrain(name),
        seen(anymal, name, 1.0, 0.3 * seed, Mapper.typical(), seed),
    )
    x, y, z = layers.flat_ground(1).mean(axis=1).T
    errors = z - terrain.height(x, y)
    assert len(x) > 1000 and np.mean(np.abs(errors - np.median(errors)) > 0.025) < 0.005


@pytest.mark.parametrize(
    ("name", "why"),
    [
        *((name, None) for name in BOXES),
        ("staircase:0.3", "a step of 0.30"),
        ("gaps:0.6", "a drop"),
    ],
)
def test_what_bars_the_way(anymal, name, why):
    found = obstruction(seen(anymal, name, 0.5), 0.8 + 0.1j, 1, (0.43, 0.23), anymal.leg_length)
    assert found is why or (why in found.why and found.distance == pytest.approx(0.15, abs=0.05))


def test_no_foot_fits_where_it_is_not_allowed():
    allowed = np.arange(40)[:, None] + np.zeros(30) < 20
    found = HeightMap(0, np.zeros((40, 30)), 0.03, (0, 0), allowed)
    fits = Layers(found, np.zeros(3), 0, np.full(2, 0.02), 0.4).fits
    assert fits[:20].all() and not fits[20:].any()


@pytest.mark.parametrize(
    ("heights", "spacing", "message"),
    [
        (np.zeros(100), 0.03, "8×8"),
        (np.zeros((600, 600)), 0.03, "250,000 at most"),
        (np.zeros((20, 20)), 30, "spacing"),
        (np.full((20, 20), -400.0), 0.03, "Give metres"),
        (np.full((20, 20), np.inf), 0.03, "NaN for"),
    ],
)
def test_a_bad_map_is_refused(heights, spacing, message):
    with pytest.raises(MeasurementError, match=message):
        HeightMap(0, heights, spacing, (0, 0))


def test_a_plant_hands_on_one_map_until_the_next_is_due(go2):
    plant = MujocoPlant(go2, sensors=Sensors(height_map=Mapper(rate=50)))
    first = plant.reset().readings.height_map
    np.testing.assert_allclose(first.heights, -go2.standing_height)
    maps = [plant.step(JointCommand.standing(go2))[0].readings.height_map for _ in range(8)]
    assert [x is first for x in maps] == [True] * 7 + [False]


@pytest.mark.slow
def test_it_climbs_stops_before_a_wall_and_says_when_it_is_blind(go2):
    crossings = Crossings(
        go2, mpc := Mpc(go2, derive_settings(go2)[0].updated({"perceptive": True}))
    )
    climbed = crossings.walk("staircase:0.12", 0, 0.5, far=1.8)
    assert not climbed.fell and climbed.trajectory["qpos"][-1, 0] > 1.8

    barred = crossings.walk("staircase:0.3", 0, 0.5, far=1)
    assert not barred.fell and barred.trajectory["planned_contacts"][-1].all()
    assert "stopped before a step of 0." in (verdict := barred.metrics["verdict"])
    assert "easier ground" not in verdict

    blind = run(mpc, MujocoPlant(go2, sensors=Sensors()), seconds=2)
    assert blind.metrics["followed"] and "walked blind" in blind.metrics["warnings"][-1]


@pytest.mark.slow
def test_a_robot_toml_turns_perception_on_and_the_report_draws_what_was_seen(tmp_path):
    (file := tmp_path / "seeing.toml").write_text('file = "go2"\n[mpc]\nperceptive = true\n')
    words = ["--vx", "0.5", "--terrain", "staircase:0.1", "--seconds", "3"]
    assert main(["walk", str(file), *words, "--out", str(tmp_path / "run")]) == 0
    result = load_run(tmp_path / "run")
    assert result.metrics["blind_solves"] == 0
    seen, _, *feet = footholds(result).axes[1].lines
    for x, z in (line.get_data() for line in (seen, *feet)):
        assert len(x) > 2 and np.median(np.abs(z - result.terrain.height(x, 0))) < 0.005
