import copy
import pickle
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import DictInfoToList, NormalizeObservation, RecordEpisodeStatistics

import robot_dynamics.learning  # noqa: F401 (registers the ids)
from robot_dynamics import InputError
from robot_dynamics.robot.mjcf import OBSTACLE_COLOR

VELOCITY, GOAL, STAND = (f"RobotDynamics/Quadruped{x}-v0" for x in ("Velocity", "Goal", "Stand"))
slow = partial(pytest.param, marks=pytest.mark.slow)


@pytest.mark.parametrize("name", [VELOCITY, GOAL, STAND, "RobotDynamics/Balancer-v0"])
@pytest.mark.slow
def test_gymnasiums_checker_passes(name):
    check_env(gym.make(name, render_mode="rgb_array").unwrapped)


@pytest.mark.long
def test_a_humanoids_environment_has_actions_for_its_legs_alone():
    env = gym.make("RobotDynamics/Velocity-v0", robot="g1")
    check_env(env.unwrapped, skip_render_check=True)
    assert env.action_space.shape == (12,)


def test_a_picture_shows_the_robot_move():
    env = gym.make(GOAL, render_mode="rgb_array")
    env.reset(seed=0)
    first = env.render()
    for _ in range(10):
        env.step(np.zeros(12, np.float32))
    assert (first.shape, first.dtype) == ((320, 400, 3), np.uint8)
    assert 0.05 < (first != env.render()).mean() < 0.6


def test_a_vector_environment_ends_episodes_as_a_single_one_does():
    """Its first world has the single one's seed, so `final_obs` must be what that one returns."""
    settings = {"settings": {"episode_steps": 30}}
    one, many = gym.make(VELOCITY, **settings), gym.make_vec(VELOCITY, 20, **settings)
    assert many.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP
    endings, rng = set(), np.random.default_rng(0)
    for seed, spread in ((1, 0.0), (2, 2.0), (3, 2.0), (4, 2.0)):
        np.testing.assert_array_equal(one.reset(seed=seed)[0], many.reset(seed=seed)[0][0])
        held, ended = rng.normal(0, spread, (20, 12)).astype(np.float32), False
        while not ended:
            observation, *outcome, terms = one.step(held[0])
            observations, *outcomes, info = many.step(held)
            assert outcome == [values[0] for values in outcomes]
            assert terms["reward.speed"] == info["reward.speed"][0]
            ended = outcome[1] or outcome[2]
        np.testing.assert_array_equal(info["final_obs"][0], observation)
        np.testing.assert_array_equal(info["_final_obs"], outcomes[1] | outcomes[2])
        assert (observations[0] != observation).any() and observations in many.observation_space
        endings.add(tuple(outcome[1:]))
    assert endings == {(True, False), (False, True)}


def test_gymnasiums_vector_wrappers_and_partial_resets_work():
    env = gym.make_vec(GOAL, 3, robot="dog", max_episode_steps=4)
    wrapped = DictInfoToList(RecordEpisodeStatistics(env))
    wrapped.reset(seed=0)
    infos = [wrapped.step(np.zeros((3, 12)))[-1] for _ in range(4)][-1]
    assert (infos[2]["episode"]["l"], infos[2]["final_obs"].shape) == (4, (38,))
    before = env.step(np.zeros((3, 12)))[0]
    after, _ = env.reset(options={"reset_mask": np.array([False, True, False])})
    assert (before == after).all(axis=1).tolist() == [True, False, True]


def test_restarting_in_the_next_step_suits_gymnasiums_normaliser():
    env = gym.make_vec(GOAL, 2, max_episode_steps=2, autoreset_mode="NextStep")
    NormalizeObservation(env).reset(seed=0)
    first = env.qpos
    steps = [(*env.step(np.zeros((2, 12)))[1:4], env.qpos) for _ in range(5)]
    assert [truncated.all() for _, _, truncated, _ in steps] == [False, True, False, False, True]
    assert not steps[2][0].any() and (steps[2][3] == first).all()


def test_a_world_that_only_restarts_reports_no_figures():
    env = gym.make_vec(STAND, 2, max_episode_steps=2, autoreset_mode="NextStep")
    env.reset(seed=0)
    masks = [env.step(np.zeros((2, 12)))[-1]["_reward.tilt"].all() for _ in range(4)]
    assert masks == [True, True, False, True]
    env.close()
    assert env.closed


@pytest.mark.parametrize(
    ("options", "last"),
    [
        ({}, 500),
        ({"max_episode_steps": 520}, 520),
        ({"settings": {"episode_steps": 510}}, 510),
        slow({"settings": {"episode_steps": 9}}, 9),
        slow({"settings": {"episode_steps": 9}, "max_episode_steps": 12}, 12),
        slow({"max_episode_steps": -1}, None),
    ],
)
def test_the_spec_has_the_true_length_of_an_episode_and_keeps_it(options, last):
    first = gym.make(VELOCITY, **options)
    assert gym.spec(VELOCITY).max_episode_steps == 500
    for env in (first, gym.make(EnvSpec.from_json(first.spec.to_json()))):
        env.reset(seed=0)
        ended = next((i for i in range(1, 530) if env.step(np.zeros(12))[3]), None)
        assert ended == env.spec.max_episode_steps == last


@pytest.mark.slow
def test_a_vector_environment_has_its_tasks_length():
    env = gym.make_vec(VELOCITY, 2, settings={"episode_steps": 3})
    env.reset(seed=0)
    assert [env.step(np.zeros((2, 12)))[3].all() for _ in range(3)] == [False, False, True]


@pytest.mark.parametrize("is_vector", [False, slow(True)])
def test_a_copy_goes_on_as_the_original_does(is_vector):
    env = gym.make_vec(VELOCITY, 20, max_episode_steps=6) if is_vector else gym.make(VELOCITY)
    env.reset(seed=3)
    action = env.action_space.sample()
    env.step(action)
    twin = pickle.loads(pickle.dumps(env)) if is_vector else copy.deepcopy(env)
    np.testing.assert_equal(*([x.step(action) for _ in range(9)] for x in (env, twin)))
    np.testing.assert_equal(env.reset(), twin.reset())


@pytest.mark.slow
def test_a_picture_shows_the_obstacles():
    env = gym.make(GOAL, render_mode="rgb_array", settings={"obstacles": {"density": 0.5}})
    shares = []
    for seed in range(4):  # the view is close, so not every start has one in it
        env.reset(seed=seed)
        shares.append(np.mean(np.abs(env.render() / 255 - OBSTACLE_COLOR).max(axis=-1) < 0.01))
    assert max(shares) > 0.01


def test_bad_actions_are_refused_and_large_ones_are_limited():
    env = gym.make(GOAL).unwrapped
    env.reset(seed=0)
    for action, message in ((np.zeros(3), r"give \(12,\)"), (np.full(12, np.nan), "not finite")):
        with pytest.raises(InputError, match=message):
            env.step(action)
    seen = env.step(np.full(12, 1e9))[0]
    env.reset(seed=0)
    np.testing.assert_array_equal(seen, env.step(np.ones(12))[0])


@pytest.mark.long
def test_stable_baselines3_improves_on_stand():
    sb3 = pytest.importorskip("stable_baselines3", reason="it comes with the extra sb3")
    import torch
    from stable_baselines3.common.vec_env import VecMonitor, VecNormalize

    from robot_dynamics.learning.sb3 import Sb3VecEnv

    torch.set_num_threads(1)
    env = VecMonitor(Sb3VecEnv(gym.make_vec(STAND, 128, max_episode_steps=100, threads=1)))
    options = {
        "n_steps": 16,
        "batch_size": 512,
        "n_epochs": 4,
        "learning_rate": 2e-3,
        "gamma": 0.95,
    }
    options |= {"policy_kwargs": {"log_std_init": -1}, "seed": 0, "device": "cpu"}
    model, returns = sb3.PPO("MlpPolicy", VecNormalize(env), **options), []
    for steps in (14_000, 150_000):
        model.learn(steps, reset_num_timesteps=False)
        returns.append(np.mean([episode["r"] for episode in model.ep_info_buffer]))
    print("Mean return, at first and at last:", returns)
    assert returns[1] > returns[0] + 150
