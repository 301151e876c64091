import json
import re
from itertools import repeat

import mujoco
import numpy as np
import pytest

from robot_dynamics import (
    InputError,
    JointCommand,
    MujocoPlant,
    NativePlant,
    load_robot,
    load_run,
    run,
)
from robot_dynamics.balancer.plant import ModelPlant
from robot_dynamics.cli import main
from robot_dynamics.hardware import Sensors
from robot_dynamics.obstacles import Obstacles, box, cylinder, distance, sphere
from robot_dynamics.physics import PhysicsSettings
from robot_dynamics.reports.film import _frames
from robot_dynamics.reports.player import replay
from robot_dynamics.robot import Shape
from robot_dynamics.robot.geometry import Pose, spread_directions
from robot_dynamics.robot.pairs import colliding_shapes
from robot_dynamics.runs import report
from robot_dynamics.terrain import Terrain

THREE = Obstacles(
    [
        box((1, 0, 0.2), (0.2, 0.4, 0.6), 0.3, -0.5, 1),
        sphere((0, 1, 0), 0.3),
        cylinder((-1, 0, 0), 0.2, 1),
    ]
)
PLATFORM = box((0, 0, 0.05), (1, 1, 0.1))


class Stand:
    period = 0.0025

    def __init__(self, robot):
        self.command = JointCommand(position=robot.standing_joints, kp=80, kd=2)

    def survey(self, obstacles):
        self.seen = obstacles

    def reset(self):
        pass

    def step(self, measurement):
        return self.command


def on_the_platform(make, robot, **options):
    start = robot.standing_qpos + 0.1 * np.eye(robot.nq)[2]
    return make(robot, obstacles=Obstacles([PLATFORM, *THREE.shapes]), start=start, **options)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: box((0, 0), (1, 1, 1)), "center is"),
        (lambda: box((0, 0, 0), (1, 0, 1)), "size is"),
        (lambda: cylinder((0, 0, 0), 1, np.nan), "height is"),
        (lambda: Obstacles(PLATFORM), "give a list"),
        (lambda: Obstacles([PLATFORM, Shape("capsule", (1, 1))]), "Obstacle 1 is a capsule"),
        (lambda: Obstacles([Shape("sphere", (-1,))]), "has size"),
        (lambda: Obstacles([Shape("sphere", (1,), Pose((0, 0, np.nan)))]), "has a pose"),
        (lambda: Obstacles(repeat(PLATFORM)), "100,000 at most"),
        (lambda: Obstacles.scattered(10**9), "count is"),
        (lambda: Obstacles.scattered(1, size=(2, 1)), "smaller size first"),
        (lambda: ModelPlant(load_robot("balancer"), obstacles=THREE), "another engine"),
        (lambda: ModelPlant(load_robot("balancer"), self_collision=True), "another engine"),
        (lambda: MujocoPlant(load_robot("balancer"), obstacles=[PLATFORM]), "give Obstacles"),
    ],
)
def test_bad_obstacles_are_explained(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_scattered_ones_rest_on_the_ground_and_keep_the_start_clear():
    slope, options = Terrain.slope(10), {"density": 4, "seed": 3}
    shapes = Obstacles.scattered(300, terrain=slope, **options).shapes
    assert {shape.kind for shape in shapes} == {"box", "sphere", "cylinder"}
    bottoms = np.array([shape.support(np.array([0, 0, -1.0])) for shape in shapes])
    np.testing.assert_allclose(bottoms[:, 2], slope.height(*bottoms[:, :2].T), atol=1e-12)
    assert min(distance(x, x.pose.position[None] * (0, 0, 1))[0] for x in shapes) >= 1.5
    assert 300 / np.ptp(bottoms[:, :2], axis=0).prod() == pytest.approx(4, rel=0.2)
    again = Obstacles.scattered(300, **options).shapes
    assert [x.size for x in again] == [x.size for x in shapes]


def test_mujoco_has_the_same_solids(go2):
    plant, found = MujocoPlant(go2, obstacles=THREE), np.zeros(1, np.int32)
    mujoco.mj_forward(plant.model, plant.data)
    for index, shape in enumerate(THREE.shapes):
        for way in spread_directions(20)[:8]:
            eye = shape.pose.position + 0.6 * way
            reach = mujoco.mj_ray(plant.model, plant.data, eye, -way, None, True, -1, found)
            assert found[0] == index + 1
            on, before = distance(shape, eye - np.outer([reach, reach - 0.01], way))
            assert on < 1e-9 < before <= 0.01 + 1e-9


@pytest.mark.parametrize("make", [MujocoPlant, pytest.param(NativePlant, marks=pytest.mark.slow)])
def test_a_robot_stands_on_an_obstacle_and_feels_it(go2, make):
    plant, controller, seen = on_the_platform(make, go2, sensors=Sensors()), Stand(go2), []
    result = run(controller, plant, seconds=0.5, on_step=seen.append)
    assert controller.seen is plant.obstacles is result.obstacles
    assert (result.fell, result.settings["obstacles"]) == (False, 4)
    assert result.metrics["final_position"][2] == pytest.approx(go2.standing_height + 0.1, abs=0.04)
    assert result.trajectory["foot_forces"][-1, :, 2].sum() == pytest.approx(go2.weight, rel=0.1)
    assert seen[-1].readings.foot_contact.min() > 0.9


def test_a_saved_run_keeps_its_obstacles_and_replays_in_mujoco(go2, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "FIGURES", ())
    plant = on_the_platform(MujocoPlant, go2, self_collision=True)
    run(Stand(go2), plant, seconds=0.1).save(tmp_path / "run")
    stored = load_run(tmp_path / "run")
    for read, given in zip(stored.obstacles.shapes, plant.obstacles.shapes, strict=True):
        assert (read.kind, read.size) == (given.kind, given.size)
        np.testing.assert_allclose(
            read.pose.apply(np.eye(3)), given.pose.apply(np.eye(3)), atol=1e-12
        )
    model, rows = mujoco.MjModel.from_xml_string(stored.mjcf), stored.trajectory
    data = mujoco.MjData(model)
    data.qpos, data.qvel, data.ctrl = rows["qpos"][30], rows["qvel"][30], rows["ctrl"][30]
    mujoco.mj_step(model, data)
    np.testing.assert_allclose(data.qpos, rows["qpos"][31], atol=1e-7)
    picture = next(_frames(stored, slice(0, 1), 50)).astype(int)
    assert np.mean(picture[..., 0] > picture[..., 2] + 40) > 0.2  # tan


def test_self_collision_is_the_listed_pairs_with_the_floors_softness_and_no_friction(go2):
    model = MujocoPlant(go2, self_collision=True).model
    geoms = np.c_[model.pair_geom1, model.pair_geom2]
    bodies = model.geom_bodyid[geoms]
    pairs = np.stack([bodies - 1, geoms - model.body_geomadr[bodies]], axis=-1).tolist()
    assert sorted(sorted(map(tuple, x)) for x in pairs) == sorted(
        map(sorted, colliding_shapes(go2))
    )
    assert (model.pair_dim == 1).all()
    assert (model.pair_solref == model.geom_solref[0]).all()
    assert MujocoPlant(go2).model.npair == 0


@pytest.mark.slow
def test_self_collision_in_the_physics_settings_shows_in_the_model(dog):
    plant = NativePlant(dog, physics=PhysicsSettings(self_collision=True))
    assert "<contact>" in plant.to_mjcf()
    assert plant.summary()["settings"]["self_collision"] is True


def test_a_replay_has_only_the_obstacles_near_the_path(go2):
    obstacles = Obstacles([sphere((x, 1, 0), 0.2) for x in (0, 10, 20)])
    qpos = go2.standing_qpos + np.outer([0, 10], np.eye(go2.nq)[0])
    html = replay(go2, np.array([0.0, 1.0]), qpos, obstacles=obstacles)
    placed = json.loads(re.search(r'json">(.*)</script>', html)[1])["obstacles"]["placed"]
    assert sorted(center[0] for _, center, _ in placed) == [0, 10]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("walk go2 --soil sand", "Add --engine native"),
        ("walk go2 --obstacles -1", "--obstacles is -1"),
        ("walk go2 --obstacles 5 --plant mine.py", "--obstacles is for a simulation"),
        ("balance --engine model --obstacles 5", "another engine"),
    ],
)
def test_the_flags_are_refused_where_they_cannot_work(arguments, message, capsys):
    assert main(arguments.split()) == 2
    assert message in capsys.readouterr().err


@pytest.mark.slow
def test_the_flags_and_the_table_reach_the_run(stored, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "FIGURES", ())
    (file := tmp_path / "s.toml").write_text("[physics]\nself_collision = true")
    world = "--engine=native", "--obstacles=20", "--soil=sand", "--seconds=0.1", "--seed=2"
    files = "--policy", stored / "policy_v1.npz", "--config", file, "--out", tmp_path / "run"
    assert main(["walk", *world, *map(str, files)]) == 0
    result = load_run(tmp_path / "run")
    assert result.obstacles.shapes[7].size == Obstacles.scattered(20, seed=2).shapes[7].size
    assert result.settings["self_collision"] is True
    assert result.settings["physics"]["soil"]
