"""Courses of boxes, the heights that a policy sees, and their way to a real robot."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from exported import EXPORTS, TARGETS, raw_inputs, untrained

from robot_dynamics import Measurement, MujocoPlant, Velocity, load_policy, load_robot, run
from robot_dynamics.errors import ConfigError, InputWarning
from robot_dynamics.hardware import HeightMap, Mapper, Sensors
from robot_dynamics.learning import BalanceTask, TracedPolicy, VelocityTask, Worlds, task_mirrors
from robot_dynamics.learning.tasks.course import Course
from robot_dynamics.learning.tasks.scan import scan_points
from robot_dynamics.orientation import quat_to_yaw
from robot_dynamics.policy.sight import Sight
from robot_dynamics.terrain import parse_terrain

SEEING = {"perceptive": True}


def widths(is_low, step):
    return step * np.diff(np.flatnonzero(np.diff(is_low)))[::2]


def test_a_course_is_of_the_ground_that_was_named_and_grows_past_it(tmp_path):
    x, hardest = np.arange(-6, 6, 0.002) + 0.001, 35.1
    stairs, gaps, stones = map(Course.named, ("staircase:0.16", "gaps:0.2", "stones:0.25"))
    assert set(np.abs(np.diff(stairs.terrain.height(x, hardest))).round(3)) == {0, 0.2}
    assert set(np.abs(np.diff(stairs.terrain.height(x, 16))).round(3)) == {0, 0.1}
    np.testing.assert_allclose(widths(gaps.terrain.height(x, hardest) < 0, 0.002), 0.25, atol=0.003)
    assert widths(stones.terrain.height(x, hardest) < -0.4, 0.002).max() == pytest.approx(
        0.125, abs=0.003
    )
    for course in (stairs, gaps, stones):
        assert not course.terrain.height(x, -6).any()
    np.save(tmp_path / "map.npy", np.outer(np.arange(20) % 2, np.ones(30)) * 0.08)
    heights = Course.named(str(tmp_path / "map.npy")).terrain.heights
    assert not heights[:, 0].any() and np.ptp(heights[:, -1]) == pytest.approx(0.1)


@pytest.mark.slow
def test_worlds_see_the_true_ground_and_start_on_its_level_parts(go2):
    exact = {"variation": {"map_noise": 0, "map_shift": 0}}
    worlds = Worlds(VelocityTask(go2, SEEING | exact, "staircase:0.15"), 200)
    worlds.batch["level"] = np.linspace(0, 1, 200)
    worlds.reset()
    qpos, terrain = worlds.arrays.read("qpos"), worlds.task.course.terrain
    turns = np.exp(1j * quat_to_yaw(qpos[:, 3:7]))[:, None]
    places = qpos[:, :2] @ [[1], [1j]] + turns * (scan_points(go2).reshape(-1, 2) @ (1, 1j))
    expected = terrain.height(places.real, places.imag) - qpos[:, 2:3]
    assert np.ptp(expected) > 0.15
    assert (np.abs(worlds.batch["seen.heights"] - expected) < 1e-4).mean() > 0.995
    over = qpos[:, 2] - terrain.height(qpos[:, 0], qpos[:, 1])
    np.testing.assert_allclose(over, 1.04 * go2.standing_height, atol=1e-3)
    assert 0.1 < (qpos[:, 1] < 0).mean() < 0.35
    assert worlds.take_means(1)["mastered_cm"] == pytest.approx(0.25 * 1.25 * 15, abs=0.1)


@pytest.mark.parametrize(
    ("name", "changes"),
    [("go2", {"history": 3}), ("go2", SEEING), pytest.param("g1", SEEING, marks=pytest.mark.slow)],
)
def test_heights_and_history_have_mirror_images(name, changes):
    task = VelocityTask(load_robot(name), changes)
    traced = TracedPolicy(task)
    observations, _ = task_mirrors(task, traced)
    sizes = untrained(task).definition.observations
    part = "history" if "history" in changes else "heights"
    first = sum([*sizes.values()][: [*sizes].index(part)])
    partners = observations.partners[first : first + sizes[part]] - first
    assert sorted(partners) == list(range(sizes[part])) and (partners != sorted(partners)).any()


def test_the_history_holds_the_last_steps_readings(go2):
    policy = untrained(VelocityTask(go2, {"history": 2})).definition
    inputs = raw_inputs(Measurement(0, go2.standing_qpos, np.zeros(18)), np.zeros(3))
    inputs["memory"] = policy.memory
    for spin in (1, 2, 3):
        inputs["memory"] = policy(inputs | {"gyro": np.full(3, spin)})["memory"]
    history = policy.observe(inputs)["observation"][-policy.observations["history"] :]
    assert history.reshape(2, -1)[:, :3].tolist() == [[3] * 3, [2] * 3]


@pytest.fixture(scope="module")
def seeing(go2, tmp_path_factory):
    untrained(VelocityTask(go2, SEEING)).save(file := tmp_path_factory.mktemp("seeing") / "p.npz")
    return load_policy(file, go2)


@pytest.mark.parametrize(
    "kind", ["python", *(pytest.param(x, marks=pytest.mark.slow) for x in ("onnx", "c"))]
)
def test_an_export_takes_the_heights_at_the_points_that_it_lists(seeing, go2, kind, tmp_path):
    if kind == "c" and not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    export, definition = EXPORTS[kind](seeing, tmp_path), seeing.definition
    x, y = definition.scan[-1]
    assert f"({x:g},{y:g})".encode() in next(tmp_path.glob("policy.[oph]*")).read_bytes()
    inputs = raw_inputs(Measurement(0, go2.standing_qpos, np.zeros(18)), np.array([0.4, 0, 0]))
    inputs["heights"], memory = 0.1 * (definition.scan[:, 0] > 0.25), definition.memory
    for _ in range(15):
        level = definition(inputs | {"memory": memory, "heights": np.zeros(len(definition.scan))})
        memory = (ours := definition(inputs | {"memory": memory}))["memory"]
        theirs = export.step(inputs | {"heights": inputs["heights"] - 0.4})  # any level is zero
        assert max(np.abs(theirs[name] - ours[name]).max() for name in TARGETS) < 1e-4
        assert np.abs(level["position"] - ours["position"]).max() > 1e-3


def test_a_map_is_read_where_the_robot_has_since_got_to(go2):
    heights = np.where(np.arange(100)[:, None] < 50, -0.3, -0.2) + np.zeros(40)
    heights[20:22, 20], heights[70:80] = np.nan, np.nan  # a hole, and a trench
    now = MujocoPlant(go2, sensors=Sensors()).reset()
    readings = replace(now.readings, height_map=HeightMap(0, heights, 0.01, (0, -0.2)))
    sight = Sight(np.c_[[0.2, 0.46, 0.75], np.zeros(3)], 0.3)

    def read(time):
        return sight.heights(replace(now, time=time, readings=readings), np.array([0.6, 0, 0]))

    np.testing.assert_allclose(read(0), [-0.3, -0.3, -0.3 - 1.4 * 0.3])
    np.testing.assert_allclose(read(0.1), [-0.3, -0.2, -0.2])
    with pytest.warns(InputWarning, match="goes on blind: its height map is old"):
        assert not np.ptp(read(0.6))


def test_a_run_gives_it_the_map_or_else_counts_its_blind_steps(seeing, go2):
    seeing.target, ground = Velocity(0.3), parse_terrain("staircase:0.1")
    plant = MujocoPlant(go2, terrain=ground, sensors=Sensors(height_map=Mapper()))
    assert run(seeing, plant, seconds=0.1).metrics["blind_steps"] == 0
    with pytest.warns(InputWarning, match="no height map"):
        assert run(seeing, MujocoPlant(go2), seconds=0.1).metrics["blind_steps"] == 5


def test_a_robot_with_no_feet_has_no_heights_to_read():
    with pytest.raises(ConfigError, match="has no legs"):
        BalanceTask(load_robot("balancer"), SEEING)
