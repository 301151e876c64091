"""Short trainings, bounded by steps. `acceptance/trainings.py` has the full ones."""

import numpy as np
import pytest

from robot_dynamics import InputWarning, MujocoPlant, Velocity, load_robot, run
from robot_dynamics.evaluation import judge_walk
from robot_dynamics.learning import BalanceTask, StandTask, TaskVectorEnv, VelocityTask
from robot_dynamics.training import train


@pytest.mark.slow
def test_go2_learns_a_trot_that_neither_skates_nor_shakes_in_mujoco(go2):
    """With every weight and every setting of PPO as shipped."""
    training = train(VelocityTask(go2), steps=1_200_000, threads=1)
    assert training.advice == []
    for command in (Velocity(0.5, 0, 0.6), Velocity()):
        training.policy.target = command
        trial = judge_walk(run(training.policy, MujocoPlant(go2), seconds=5), command)
        assert trial.failures == []
        assert trial.figures["reversals"] < 25 and trial.figures["saturation"] < 0.02


@pytest.mark.slow
def test_a_humanoid_learns_to_walk_and_to_stand_in_mujoco():
    g1 = load_robot("g1")
    policy = train(VelocityTask(g1), steps=2_000_000, threads=1).policy
    for speed in (0.4, 0):
        policy.target = Velocity(speed)
        metrics = run(policy, MujocoPlant(g1, self_collision=True), seconds=5).metrics
        assert not metrics["fell"] and metrics["mean_vx"] == pytest.approx(speed, abs=0.2)


@pytest.mark.long
def test_a_balancer_learns_to_drive_in_mujoco():
    robot = load_robot("balancer")
    policy = train(BalanceTask(robot), steps=1_500_000, threads=1).policy
    policy.target = Velocity(0.4, 0, 1)
    metrics = run(policy, MujocoPlant(robot), seconds=6).metrics
    assert not metrics["fell"]
    assert (metrics["mean_vx"], metrics["mean_yaw_rate"]) == pytest.approx((0.4, 1), rel=0.2)
    with pytest.warns(InputWarning, match="two wheels cannot go sideways"):
        policy.target = Velocity(vy=0.2)
    with pytest.warns(InputWarning, match="goes no faster"):
        policy.target = Velocity(0.95)


@pytest.mark.long
def test_dog_improves_within_ten_updates(dog):
    """Both policies are scored on the same fresh episodes, with no exploration."""
    returns = []
    for updates in (1, 10):
        training = train(StandTask(dog), steps=updates * 4096, threads=1)
        assert training.metrics["updates"] == updates
        network = training.policy.definition.network
        env = TaskVectorEnv(16, dog, "stand", threads=1)
        observations, total = env.reset(seed=0)[0], 0
        for _ in range(100):
            observations, rewards, *_ = env.step(network(observations))
            total += rewards.mean()
        returns.append(total)
    assert returns[1] > returns[0] + 50


@pytest.mark.parametrize(
    ("weights", "words"),
    [({"speed": 0, "turn": 0}, "only stands still"), (None, "Every reward is zero")],
)
@pytest.mark.long
def test_it_says_when_a_policy_stands_still_or_has_nothing_to_learn(go2, weights, words):
    weights = weights or dict.fromkeys(VelocityTask(go2).settings.weights, 0)
    task = VelocityTask(go2, {"weights": weights, "stride": 0})  # a stride would carry it along
    training = train(task, steps=40_000, ppo={"worlds": 64})
    assert words in " ".join(training.advice)
    assert np.isfinite(list(training.metrics.values())).all()
