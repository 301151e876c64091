"""Tasks among obstacles. MuJoCo is the oracle for rays."""

import json

import casadi as ca
import mujoco
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from robot_dynamics.errors import ConfigError
from robot_dynamics.hardware.ranges import Beams, Solids, distance_along
from robot_dynamics.learning import GoalTask, TaskEnv, VelocityTask
from robot_dynamics.learning.environments.worlds import Worlds
from robot_dynamics.learning.mirror import task_mirrors
from robot_dynamics.learning.tracing import TracedPolicy
from robot_dynamics.orientation import quat_to_yaw, rotmat_to_quat, zyx_to_quat, zyx_to_rotmat
from robot_dynamics.physics.collision.prisms import WIDTH, Prism, prism_rows
from robot_dynamics.robot import Shape
from robot_dynamics.robot.geometry import Pose
from robot_dynamics.training import train

COUNT = 200


def caster(shapes):
    """Return a function that gives MuJoCo's distance along a ray, or infinity."""
    spec = mujoco.MjSpec()
    for shape in shapes:
        spec.worldbody.add_geom(
            type=getattr(mujoco.mjtGeom, f"mjGEOM_{shape.kind.upper()}"),
            size=np.resize(shape.size, 3),
            pos=shape.pose.position,
            quat=rotmat_to_quat(shape.pose.rotation),
        )
    model = spec.compile()
    mujoco.mj_kinematics(model, data := mujoco.MjData(model))

    def cast(origin, direction):
        ray = (np.array(vector, float) for vector in (origin, direction))
        distance = mujoco.mj_ray(model, data, *ray, None, 1, -1, np.zeros(1, np.int32))
        return distance if distance >= 0 else np.inf

    return cast


@pytest.fixture(scope="module")
def worlds(dog):
    return Worlds(GoalTask(dog, {"obstacles": {}}), COUNT, threads=1, autoreset=False)


def put(worlds, places, zyx=(0, 0, 0), velocity=(0, 0)):
    qpos = np.tile(worlds.task.robot.standing_qpos, (COUNT, 1))
    qpos[:, :2], qpos[:, 3:7] = places, zyx_to_quat(zyx)
    worlds.arrays.write("qpos", np.arange(COUNT), qpos)
    worlds.batch.fill("qvel", np.r_[velocity, np.zeros(16)])


@pytest.mark.parametrize("zyx", [(0, 0, 0), (0.7, 0, 0), (0, np.pi / 2, 0), (2, -0.6, 0.9)])
@pytest.mark.parametrize(
    ("kind", "size"), [("box", (0.5, 0.2, 0.3)), ("sphere", (0.4,)), ("cylinder", (0.3, 0.5))]
)
def test_rays_match_mujoco_in_numpy_and_in_symbols(kind, size, zyx):
    shape, rng = Shape(kind, size, Pose((1, -2, 0.3), zyx_to_rotmat(zyx))), np.random.default_rng(0)
    backwards = np.vstack([rng.normal(size=(120, 3)), *[np.eye(3), -np.eye(3)] * 10])
    backwards /= np.linalg.norm(backwards, axis=1, keepdims=True)
    away = rng.uniform(1.4, 2.6, (180, 1)) * backwards + rng.uniform(-0.45, 0.45, (180, 3))
    origins, directions = shape.pose.position + away, -backwards
    directions[:10] *= -1
    expected = np.minimum(list(map(caster([shape]), origins, directions)), 2)
    assert 40 < (expected < 2).sum() < 160

    solids = Solids.of([shape])
    np.testing.assert_allclose(distance_along(solids, origins.T, directions.T, 2)[0], expected)
    given = [ca.SX.sym("x", length) for length in (WIDTH, 3, 3)]
    function = ca.Function("f", given, [distance_along(Prism.of(given[0]), *given[1:], 2)])
    ours = function(prism_rows([shape])[0], origins.T, directions.T).full()[0]
    np.testing.assert_allclose(ours, expected)
    assert not distance_along(solids, shape.pose.position, directions.T, 2).any()


def test_the_kernel_and_a_policy_read_the_ranges_that_mujoco_does(worlds, dog):
    worlds.reset(seed=1)
    put(worlds, worlds.arrays.read("qpos")[:, :2], np.random.default_rng(0).normal(size=(COUNT, 3)))
    worlds.step(np.zeros((COUNT, 12)))
    shapes, beams = worlds.obstacles.shapes, Beams(drop=dog.standing_height / 2)
    cast, solids, seen = caster(shapes), Solids.of(shapes), worlds.view(worlds.observed)
    assert seen.shape == (COUNT, 38 + 16) and 0.1 < (seen[:, 38:] < 1).mean() < 0.5
    for qpos, view in zip(worlds.arrays.read("qpos")[:60], seen, strict=False):
        angles = quat_to_yaw(qpos[3:7]) + np.arange(16) * np.pi / 8
        origin = qpos[:3] - (0, 0, beams.drop)
        expected = np.minimum([cast(origin, (np.cos(a), np.sin(a), 0)) for a in angles], 2)
        np.testing.assert_allclose(beams.read(solids, qpos), expected, atol=1e-6)
        np.testing.assert_allclose(2 * view[38:], expected, atol=1e-3)


def test_starts_are_spread_out_and_neither_they_nor_goals_are_near_an_obstacle(worlds):
    worlds.reset(seed=2)
    starts, goals = worlds.arrays.read("qpos")[:, :2].copy(), worlds.batch["task.goal"]
    distances = np.linalg.norm(goals - starts, axis=1)
    np.testing.assert_allclose(worlds.batch["task.distance"][:, 0], distances, atol=1e-4)
    assert starts.std(axis=0).min() > 12 and 2 < distances.min() < distances.max() < 7.5
    put(worlds, goals)
    worlds.step(np.zeros((COUNT, 12)))
    assert np.linalg.norm(worlds.batch["task.goal"] - goals, axis=1).min() > 1.5

    places, angles = np.vstack([starts, goals, worlds.batch["task.goal"]]), np.arange(63) / 10
    outwards = np.c_[np.cos(angles), np.sin(angles), 0 * angles]
    rims = np.array([shape.support(outwards)[:, :2] for shape in worlds.obstacles.shapes])
    corner = np.hypot(0.25, 0.15)  # of the dog's torso
    for place in places:
        near = rims[np.abs(rims[:, 0] - place).max(axis=1) < 2] - place
        beyond = np.einsum("ndi,di->nd", near, -outwards[:, :2]).max(axis=1)
        assert (beyond > corner + 0.1).all()


def test_running_into_an_obstacle_costs_and_landing_beside_it_does_not(worlds):
    def costs(steps):
        column, worst = worlds.figures.index("reward.collision"), 0
        for _ in range(steps):
            worlds.step(np.zeros((COUNT, 12)))
            worst = np.minimum(worst, worlds.batch["outcome"][:, column])
        return worst

    worlds.reset(seed=3)
    assert not costs(15).any()
    shapes = worlds.obstacles.shapes
    tall = [x for x in shapes if x.kind != "sphere" and x.size[-1] > 0.2][:COUNT]
    fronts = np.array([shape.support(np.array([-1.0, 0, 0]))[:2] for shape in tall])
    put(worlds, fronts - (0.33, 0), velocity=(1.5, 0))
    assert (costs(6) == -3).mean() > 0.9  # a brief touch may end within a step


@pytest.mark.slow
def test_on_rough_ground_the_first_goal_is_near_the_start(dog):
    worlds = Worlds(GoalTask(dog, None, "rough:0.03"), 32, threads=1)
    ways = worlds.batch["task.goal"] - worlds.arrays.read("qpos")[:, :2]
    np.testing.assert_allclose(
        np.linalg.norm(ways, axis=1), worlds.batch["task.distance"][:, 0], 1e-4
    )


@pytest.mark.slow
def test_dents_go_with_their_episode(dog):
    worlds = Worlds(GoalTask(dog, {"physics": {"soil": {"cells": 256}}}), 3, threads=1)
    for _ in range(15):
        worlds.step(np.zeros((3, 12)))
    before = worlds.batch["dents"]
    worlds.reset(mask=[False, True, False])
    assert before.any(axis=1).all()
    np.testing.assert_array_equal(worlds.batch["dents"], before * [[1], [0], [1]])


def test_any_task_can_observe_ranges_and_stay_symmetric(go2):
    class Wary(VelocityTask):
        def observe(self, seen):
            return super().observe(seen) | {"ranges": seen.ranges}

    task = Wary(go2, {"obstacles": {"beams": 4}})
    partners = task_mirrors(task, TracedPolicy(task))[0].partners
    assert (partners[-4:] - len(partners) + 4).tolist() == [0, 3, 2, 1]


def test_the_environment_passes_gymnasiums_checks(dog):
    env = TaskEnv(dog, "goal", settings={"obstacles": {}})
    check_env(env, skip_render_check=True)
    assert env.observation_space.shape == (54,)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"beam": 3}, r"task\.obstacles\.beam is not a setting"),
        ({"size": [2, 1]}, r"task\.obstacles\.size .* smaller number first"),
        ({"density": 1, "size": [3, 4]}, "no room to stand"),
    ],
)
def test_bad_settings_are_explained(dog, table, message):
    with pytest.raises(ConfigError, match=message):
        Worlds(GoalTask(dog, {"obstacles": table}), 1)


@pytest.mark.long
def test_a_training_resumes_among_its_obstacles_and_restarts_its_episodes_in_others(dog, tmp_path):
    def trained(folder, updates, settings, **options):
        options |= {"ppo": {"worlds": 16, "horizon": 16}, "threads": 1, "out": tmp_path / folder}
        training = train(GoalTask(dog, settings), steps=updates * 256, **options)
        with np.load(tmp_path / folder / "checkpoint.npz") as arrays:
            return training.policy.definition, arrays["world.task.goal"], arrays["world.keys"][:, 2]

    settings = {"obstacles": {"beams": 6}}
    first = trained("a", 1, settings)
    resumed = trained("a", 2, None, resume=True)
    assert resumed[0].beams == first[0].beams and resumed[0].inputs["ranges"] == 6
    assert (resumed[1] == first[1]).mean() > 0.7
    assert (resumed[2] == first[2] + 16).all()  # each world's count of its steps
    assert (trained("a", 3, {"obstacles": {"seed": 1}}, resume=True)[2] == first[2]).all()
    plain = trained("b", 1, None)[0]
    assert "obstacles" not in json.dumps(plain.training)
