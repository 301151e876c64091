from functools import partial

import casadi as ca
import numpy as np
import pytest

from robot_dynamics.learning import StandTask, Worlds
from robot_dynamics.policy import Network
from robot_dynamics.robot import Mirror
from robot_dynamics.training import PpoSettings
from robot_dynamics.training.history import History
from robot_dynamics.training.learner import Learner
from robot_dynamics.training.networks import Mlp
from robot_dynamics.training.normaliser import Normaliser
from robot_dynamics.training.optimiser import Optimiser, TrainState
from robot_dynamics.training.ppo import Ppo, Rollout, clipped_surrogate, gae, squared_error

SWAP = Mirror(np.array([1, 0, 2]), np.array([1.0, 1, -1]), np.array([0.5, -0.5, 0]))


def test_advantages_by_hand_bootstrap_a_time_out_and_not_a_fall():
    outcomes, values = np.tile([1.0, 0, 0], (3, 3, 1)), np.float32([[2, 4, 8, 16]] * 3).T
    outcomes[1, 1, 1] = outcomes[1, 2, 2] = 1  # a fall, and a time-out
    gains = gae(outcomes, values, np.full(3, 20.0), 0.5, 0.5)
    # The surprises are all 1, but 1 - 4 at the fall and 1 + 10 - 4 at the time-out.
    expected = [[1 + 0.25 * 1.25, 1.25, 1], [1 - 0.25 * 3, -3, 1], [1 + 0.25 * 7, 7, 1]]
    np.testing.assert_allclose(np.transpose(gains), expected)


def test_the_normaliser_pools_batches_and_their_mirror_images():
    batches = np.random.default_rng(0).normal([1, 5, 3, -2], [1, 2, 3, 4], (6, 50, 4))
    normaliser = Normaliser(4, SWAP)
    for batch in batches:
        normaliser.add(batch.mean(axis=0), batch.var(axis=0))
    normaliser.add(np.full(4, np.nan), np.ones(4))
    seen = batches.reshape(-1, 4)
    both = np.r_[seen, np.c_[SWAP(seen), seen[:, 3]]]
    np.testing.assert_allclose(normaliser.affine, [both.mean(0), 1 / both.std(0)], 1e-3, 1e-6)


def values_of(ppo, views):
    layers = ppo.shapes[1].split(ppo.critic.parameters)[0]
    return Network(*ppo.observation_normaliser.affine, layers)(views)[..., 0]


def forward(mlp, parameters, inputs):
    """The network on CasADi's symbols, whose derivatives owe nothing to ours."""
    layers, extra = mlp.split(np.arange(mlp.size))
    for number, (weights, biases) in enumerate(layers):
        matrix = ca.reshape(parameters[weights.ravel().tolist()], *weights.shape[::-1])
        inputs = matrix @ (ca.fmax(inputs, 0) if number else inputs) + parameters[biases.tolist()]
    return inputs, parameters[extra.tolist()]


def surrogate(means, log_std, targets):
    noise = (targets[:-2] - means) * ca.exp(-log_std)
    log_ratio = -ca.sum1(noise**2 / 2 + log_std) - targets[-2]
    ratio = ca.exp(log_ratio)
    gain = ca.fmin(ratio * targets[-1], ca.fmin(ca.fmax(ratio, 0.8), 1.2) * targets[-1])
    return -gain - 0.01 * ca.sum1(log_std), ratio - 1 - log_ratio


def square(outputs, _, targets):
    return (outputs - targets) ** 2, (outputs - targets) ** 2


@pytest.mark.parametrize(
    ("widths", "size"), [([5, 8, 3], 70), ([19, 70, 6, 23], 130), ([1, 2, 1], 2), ([9, 33, 1], 64)]
)
def test_the_optimiser_takes_adams_steps_on_the_true_gradient(widths, size):
    rng, joints, is_actor = np.random.default_rng(0), widths[-1], widths != [9, 33, 1]
    mlp = Mlp(widths, joints * is_actor)
    first = mlp.initial(rng, 0.3) + rng.normal(0, 0.02, mlp.size).astype(np.float32)
    inputs, actions = rng.normal(size=(200, widths[0] + 2)), rng.normal(size=(200, joints))
    old = rng.normal(-(actions**2).sum(axis=1) / 2, 0.3)
    targets = np.c_[actions, old, rng.normal(0, 3, 200)] if is_actor else actions
    rows = rng.integers(200, size=(3, size))
    optimiser = Optimiser(mlp, clipped_surrogate if is_actor else squared_error)
    given = (inputs, targets), rows, 0.01, (-9, 9, 0.2, 0.01)
    state, metric, skipped = optimiser(TrainState.of(first), *given)

    p, x, y = (ca.MX.sym("x", n) for n in (mlp.size, widths[0], targets.shape[1]))
    loss, figure = (surrogate if is_actor else square)(*forward(mlp, p, x), y)
    judge = ca.Function("judge", [p, x, y], [ca.gradient(loss, p), figure])
    parameters, mean, second, figures = first.astype(float), 0, 0, []
    for step, batch in enumerate(rows, 1):
        slopes, each = judge(parameters, inputs[batch, :-2].T, targets[batch].T)
        slope = slopes.full().mean(axis=1)
        slope /= max(np.linalg.norm(slope), 1)
        mean, second = 0.9 * mean + 0.1 * slope, 0.99 * second + 0.01 * slope**2
        parameters -= 0.01 * mean / (1 - 0.9**step) / (np.sqrt(second / (1 - 0.99**step)) + 1e-8)
        figures.append(each.full().mean())
    np.testing.assert_allclose(state.mean, mean, atol=1e-5)
    np.testing.assert_allclose(state.parameters, parameters, atol=3e-4)
    assert (metric, state.steps, skipped) == (pytest.approx(np.mean(figures), 1e-3), 3, False)


def test_a_rollout_is_what_the_networks_and_the_worlds_give_step_by_step(dog):
    task, count = StandTask(dog, {"episode_steps": 4}), 21
    learners = [Learner(Worlds(task, count, threads=n), PpoSettings(horizon=4), 0) for n in (2, 1)]
    for learner in learners:
        learner.iterate(0), learner.iterate(0)
    ppo, worlds = learners[1].ppo, learners[1].worlds
    parameters, affine = (
        (ppo.actor.parameters, ppo.critic.parameters),
        ppo.observation_normaliser.affine,
    )
    rollout = learners[0]._collect(parameters, affine, ppo.deviations, learners[0].rng)
    close = partial(np.testing.assert_allclose, atol=2e-4)
    for t in range(4):
        close(rollout.inputs[t], (worlds.view() - affine[0]) * affine[1])
        close(rollout.values[t], values_of(ppo, worlds.view()))
        means = ppo.network(1)(worlds.view(worlds.observed))
        close(rollout.actions[t], means + ppo.deviations * rollout.noise[t])
        outcome = worlds.step(np.float32(task.settings.exploration) * rollout.actions[t])
        np.testing.assert_array_equal(rollout.outcomes[t].T, outcome)
        ended = np.flatnonzero(outcome.truncated)
        close(rollout.final_values[t, ended], values_of(ppo, worlds.final_view(ended)))
    close(rollout.values[-1], values_of(ppo, worlds.view()))
    assert rollout.outcomes[..., 2].sum() == count


class Bandit:
    """One-step episodes that pay for an action near a linear function of the view."""

    def __init__(self, **settings):
        self.rng = np.random.default_rng(0)
        actions = SWAP._replace(offsets=np.zeros(3))
        self.ppo = Ppo(PpoSettings(width=16, **settings), (3, 3, 3), (SWAP, actions), self.rng)

    def best(self, views):
        return 0.5 * (views - (0.25, -0.25, 0))

    def rollout(self):
        views, noise = self.rng.standard_normal((2, 2, 1024, 3), np.float32)
        ppo = self.ppo
        actions = np.float32(ppo.network(1)(views[0]) + ppo.deviations * noise[0])[None]
        rewards = np.float32(-((actions - self.best(views[0])) ** 2).sum(axis=-1))
        mean, scale = ppo.observation_normaliser.affine
        inputs = (views - mean) * scale
        values = values_of(ppo, views)
        outcomes = np.stack([rewards, 1 + 0 * rewards, 0 * rewards], axis=-1)
        return Rollout(views[0], inputs[:1], noise[:1], actions, outcomes, values, values[1:])

    def update(self, rollout):
        return self.ppo.update(rollout, 0, self.rng, None)


def test_it_solves_a_bandit_stays_symmetric_and_bounds_its_deviation():
    bandit = Bandit(deviations=(0.5, 1.5), learning_rate=0.01)
    for _ in range(80):
        figures = bandit.update(bandit.rollout())
    network, views = bandit.ppo.network(1), bandit.rng.normal(size=(100, 3))
    assert np.abs(network(views) - bandit.best(views)).mean() < 0.06
    np.testing.assert_allclose(network(SWAP(views)), SWAP(network(views)) - SWAP.offsets, atol=1e-5)
    assert figures["deviation"] == pytest.approx(0.5, abs=0.01)

    for part, value in (("outcomes", np.inf), ("inputs", np.nan)):
        before, rollout = bandit.ppo.actor + bandit.ppo.critic, bandit.rollout()
        getattr(rollout, part)[0, 5, 0] = value
        figures = bandit.update(rollout)
        assert figures["skipped"] == 1 and np.isfinite(list(figures.values())).all()
        assert all(map(np.array_equal, before, bandit.ppo.actor + bandit.ppo.critic))
    assert bandit.update(bandit.rollout())["skipped"] == 0


def test_a_history_stays_small_however_long_it_runs():
    history = History()
    for update in range(1, 100_001):
        history.add({"steps": 10 * update, "updates": update, "seconds": 0, "reward": update})
    history.flush()
    columns = history.columns()
    assert 300 < len(history.rows) < 1000 and columns["steps"][-1] == 1e6
    assert (np.diff(columns["reward"]) > 0).all()
    assert history.to_csv().splitlines()[-1].startswith(b"1000000,100000,0,")
