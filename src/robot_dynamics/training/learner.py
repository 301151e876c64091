"""The learner: alternates between collecting a rollout and a PPO update."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from robot_dynamics.learning import TracedPolicy, Worlds, task_mirrors
from robot_dynamics.policy import Policy
from robot_dynamics.training.ppo import Ppo, Rollout
from robot_dynamics.training.settings import PpoSettings


class Learner:
    """Each `iterate` gathers one rollout and learns from it."""

    def __init__(self, worlds: Worlds, settings: PpoSettings, seed: int) -> None:
        task, count = worlds.task, worlds.count
        self.worlds, self.rng = worlds, np.random.default_rng(seed)
        self._traced, actions = TracedPolicy(task, worlds.program.now), worlds.program.actions
        mirrors = task_mirrors(task, self._traced) if settings.symmetry else None
        self.is_symmetric = mirrors is not None
        self.ppo = Ppo(settings, (worlds.observed, worlds.viewed, actions), mirrors, self.rng)
        self._critic_thread = ThreadPoolExecutor(1) if worlds.threads > 1 else None
        self.horizon = steps = min(settings.horizon, task.settings.episode_steps)
        self._rollout = Rollout(
            np.zeros((steps + 1, count, worlds.viewed), np.float32),
            np.zeros((steps, count, actions), np.float32),
            np.zeros((steps, count, actions), np.float32),
            np.zeros((steps, count), np.float32),
            np.zeros((steps, count), bool),
            np.zeros((steps, count), bool),
            np.zeros((count, worlds.viewed), np.float32),
        )
        worlds.reset(seed)
        # Episodes that all ended together would make the samples of each rollout alike.
        worlds.batch["age"] = self.rng.integers(task.settings.episode_steps, size=count)

    def _collect_rollout(self) -> Rollout:
        worlds, rollout = self.worlds, self._rollout
        unit = np.float32(worlds.task.settings.exploration)
        sample = self.ppo.sampler()
        self.rng.standard_normal(dtype=np.float32, out=rollout.noise)
        rollout.observations[0] = worlds.view()
        for t in range(self.horizon):
            rollout.actions[t] = sample(rollout.observations[t], rollout.noise[t])
            outcome = worlds.step(unit * rollout.actions[t])
            rollout.rewards[t], rollout.terminated[t], rollout.truncated[t] = outcome
            rollout.observations[t + 1] = worlds.view()
            timed_out = np.flatnonzero(outcome.truncated)
            rollout.final_observations[timed_out] = worlds.final_view(timed_out)
        return rollout

    def iterate(self, progress: float) -> dict[str, float]:
        """Run one iteration, given training's `progress` from 0 to 1. Return means per step."""
        self.worlds.batch["progress"] = progress
        metrics = self.ppo.update(self._collect_rollout(), progress, self.rng, self._critic_thread)
        return self.worlds.take_means(self.horizon) | metrics

    def policy(self, training: Mapping[str, Any]) -> Policy:
        """Return the policy as it is now, with a record of its training."""
        task = self.worlds.task
        network = self.ppo.network(task.settings.exploration)
        policy = Policy(self._traced.definition(network, training))
        policy.fit(task.robot)
        return policy
