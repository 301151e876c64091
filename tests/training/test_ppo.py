import numpy as np
import pytest

from robot_dynamics.robot import Mirror
from robot_dynamics.training import PpoSettings
from robot_dynamics.training.history import History
from robot_dynamics.training.normaliser import Normaliser
from robot_dynamics.training.ppo import Ppo, Rollout, gae

SWAP = Mirror(np.array([1, 0, 2]), np.array([1.0, 1, -1]), np.array([0.5, -0.5, 0]))


def test_advantages_by_hand_bootstrap_a_time_out_and_not_a_fall():
    rewards, values = np.ones((3, 3), np.float32), np.float32([[2, 4, 8, 16]] * 3).T
    terminated, truncated = np.zeros((2, 3, 3), bool)
    terminated[1, 1] = truncated[1, 2] = True
    gains = gae(rewards, values, np.full(3, 20.0), terminated, truncated, 0.5, 0.5)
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
        actions = self.ppo.sampler()(views[0], noise[0])[None]
        rewards = np.float32(-((actions - self.best(views[0])) ** 2).sum(axis=-1))
        ended = np.ones((1, 1024), bool)
        return Rollout(views, actions, noise[:1], rewards, ended, ~ended, views[1])

    def update(self, rollout):
        return self.ppo.update(rollout, 0, self.rng, None)


@pytest.mark.slow
def test_it_solves_a_bandit_stays_symmetric_and_bounds_its_deviation():
    bandit = Bandit(deviations=(0.5, 1.5), learning_rate=0.01)
    for _ in range(80):
        figures = bandit.update(bandit.rollout())
    network, views = bandit.ppo.network(1), bandit.rng.normal(size=(100, 3))
    assert np.abs(network(views) - bandit.best(views)).mean() < 0.06
    np.testing.assert_allclose(network(SWAP(views)), SWAP(network(views)) - SWAP.offsets, atol=1e-5)
    assert figures["deviation"] == pytest.approx(0.5, abs=0.01)

    for part, value in (("rewards", np.inf), ("observations", np.nan)):
        before, rollout = bandit.ppo.actor + bandit.ppo.critic, bandit.rollout()
        getattr(rollout, part)[0, 5] = value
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
