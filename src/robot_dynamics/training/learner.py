"""The learner: alternates between collecting a rollout and a PPO update."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from robot_dynamics.learning import TracedPolicy, Worlds, task_mirrors
from robot_dynamics.policy import Policy
from robot_dynamics.training.ppo import Ppo
from robot_dynamics.training.rollout import Collector
from robot_dynamics.training.settings import PpoSettings


class Learner:
    """Each `iterate` gathers one rollout and learns from it."""

    def __init__(self, worlds: Worlds, settings: PpoSettings, seed: int) -> None:
        task, count = worlds.task, worlds.count
        self.worlds, self.rng = worlds, np.random.default_rng(seed)
        self._traced, actions = TracedPolicy(task, worlds.falls), worlds.actions
        mirrors = task_mirrors(task, self._traced) if settings.symmetry else None
        self.is_symmetric = mirrors is not None
        self.ppo = Ppo(settings, (worlds.observed, worlds.viewed, actions), mirrors, self.rng)
        self._critic_thread = ThreadPoolExecutor(1) if worlds.cpus > 1 else None
        self.horizon = min(settings.horizon, task.settings.episode_steps)
        self._collect = Collector(worlds, *self.ppo.shapes, self.horizon)
        worlds.reset(seed)
        # Episodes that all ended together would make the samples of each rollout alike.
        worlds.batch["age"] = self.rng.integers(task.settings.episode_steps, size=count)

    def iterate(self, progress: float) -> dict[str, float]:
        """Run one iteration, given training's `progress` from 0 to 1. Return means per step."""
        ppo, self.worlds.batch["progress"] = self.ppo, progress
        parameters, affine = (
            (ppo.actor.parameters, ppo.critic.parameters),
            ppo.observation_normaliser.affine,
        )
        rollout = self._collect(parameters, affine, ppo.deviations, self.rng)
        metrics = ppo.update(rollout, progress, self.rng, self._critic_thread)
        return self.worlds.take_means(self.horizon) | metrics

    def policy(self, training: Mapping[str, Any]) -> Policy:
        """Return the policy as it is now, with a record of its training."""
        task = self.worlds.task
        network = self.ppo.network(task.settings.exploration)
        policy = Policy(self._traced.definition(network, training))
        policy.fit(task.robot)
        return policy
