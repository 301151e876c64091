"""PPO and a task's worlds, taking turns."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from robot_dynamics.learning import Traced, Worlds, task_mirrors
from robot_dynamics.policy import Policy
from robot_dynamics.training.ppo import Ppo, Rollout
from robot_dynamics.training.settings import PpoSettings


class Learner:
    """Each `iterate` gathers one rollout and learns from it."""

    def __init__(self, worlds: Worlds, settings: PpoSettings, seed: int) -> None:
        task, count = worlds.task, worlds.count
        self.worlds, self.rng = worlds, np.random.default_rng(seed)
        self._traced, joints = Traced(task, worlds.program.now), len(task.robot.joints)
        mirrors = task_mirrors(task, self._traced) if settings.symmetry else None
        self.is_symmetric = mirrors is not None
        self.ppo = Ppo(settings, (worlds.observed, worlds.viewed, joints), mirrors, self.rng)
        self._helper = ThreadPoolExecutor(1) if worlds.threads > 1 else None
        self.horizon = steps = min(settings.horizon, task.settings.episode_steps)
        self._rollout = Rollout(
            np.zeros((steps + 1, count, worlds.viewed), np.float32),
            np.zeros((steps, count, joints), np.float32),
            np.zeros((steps, count, joints), np.float32),
            np.zeros((steps, count), np.float32),
            np.zeros((steps, count), bool),
            np.zeros((steps, count), bool),
            np.zeros((count, worlds.viewed), np.float32),
        )
        worlds.reset(seed)
        # Episodes that all ended together would make the samples of each rollout alike.
        worlds.batch["age"] = self.rng.integers(task.settings.episode_steps, size=count)

    def _gather(self) -> Rollout:
        worlds, rollout = self.worlds, self._rollout
        unit = np.float32(worlds.task.settings.exploration)
        actions = self.ppo.sampler()
        self.rng.standard_normal(dtype=np.float32, out=rollout.noise)
        rollout.views[0] = worlds.view()
        for t in range(self.horizon):
            rollout.actions[t] = actions(rollout.views[t], rollout.noise[t])
            outcome = worlds.step(unit * rollout.actions[t])
            rollout.rewards[t], rollout.terminated[t], rollout.truncated[t] = outcome
            rollout.views[t + 1] = worlds.view()
            timed_out = np.flatnonzero(outcome.truncated)
            rollout.final_views[timed_out] = worlds.final_view(timed_out)
        return rollout

    def iterate(self, progress: float) -> dict[str, float]:
        """Learn once, given how far training has come from 0 to 1. Return means per step."""
        self.worlds.batch["progress"] = progress
        figures = self.ppo.update(self._gather(), progress, self.rng, self._helper)
        return self.worlds.take_means(self.horizon) | figures

    def policy(self, training: Mapping[str, Any]) -> Policy:
        """Return the policy as it is now, with a record of its training."""
        task = self.worlds.task
        network = self.ppo.network(task.settings.exploration)
        policy = Policy(self._traced.definition(network, training))
        policy.fit(task.robot)
        return policy
