"""Proximal policy optimisation (Schulman and others, 2017), arranged for a few CPU cores.

The actor and the critic share nothing, so each learns in a thread of its own. Networks this small
gain nothing from more threads within one product of matrices.
"""

from concurrent.futures import Executor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robot_dynamics.compiler import FLOAT, Value, exp
from robot_dynamics.policy import Network
from robot_dynamics.robot import Mirror
from robot_dynamics.training.networks import Mlp
from robot_dynamics.training.normaliser import Normaliser
from robot_dynamics.training.optimiser import Optimiser, Slopes, TrainState
from robot_dynamics.training.rollout import Rollout
from robot_dynamics.training.settings import PpoSettings


def gae(
    outcomes: NDArray[Any],
    values: NDArray[Any],
    final_values: NDArray[Any],
    discount: float,
    gae_lambda: float,
) -> NDArray[Any]:
    """Return generalised advantage estimates (steps, worlds), from those parts of a `Rollout`.

    A terminal state has value zero. A truncated episode bootstraps from `final_values`, since the
    next row of `values` already belongs to a new episode.
    """
    rewards, terminated, truncated = outcomes[..., 0], outcomes[..., 1] > 0, outcomes[..., 2] > 0
    next_values = np.where(terminated, 0, np.where(truncated, final_values, values[1:]))
    advantages = rewards + discount * next_values - values[:-1]
    decays = np.float32(discount * gae_lambda) * ~(terminated | truncated)
    for step in reversed(range(len(advantages) - 1)):
        advantages[step] += decays[step] * advantages[step + 1]
    return advantages


def clipped_surrogate(outputs: Value, extra: Value, targets: Value, settings: Value) -> Slopes:
    """The actor's `Loss`: -min(r A, clip(r) A) - entropy Σ log_std. Its metric is the KL.

    The targets are an action, its old log-likelihood and its advantage A. r is the ratio of the
    action's likelihoods, now and then. The settings are the clip and the entropy's weight.
    """
    kind, joints = outputs.type, outputs.type.lanes
    log_std, old, advantage = (
        extra.load(kind, 0),
        *(targets.load(FLOAT, joints + k) for k in (0, 1)),
    )
    clip, entropy, precision = settings.load(FLOAT, 0), settings.load(FLOAT, 1), exp(-log_std)
    noise = (targets.load(kind, 0) - outputs) * precision
    log_ratio = -(noise * noise * 0.5 + log_std).sum() - old
    ratio = exp(log_ratio)
    is_clipped = ((advantage > 0) & (ratio > 1 + clip)) | ((advantage < 0) & (ratio < 1 - clip))
    slope = (-ratio * advantage).where(is_clipped, 0).broadcast(joints)  # by the log-likelihood
    of_log_std = slope * (noise * noise - 1) - entropy.broadcast(joints)
    return Slopes(slope * noise * precision, of_log_std, ratio - 1 - log_ratio)


def squared_error(outputs: Value, extra: Value, targets: Value, settings: Value) -> Slopes:
    """The critic's `Loss`."""
    error = outputs - targets.load(FLOAT, 0)
    return Slopes(2 * error, None, error * error)


class Ppo:
    """The networks, their optimisers and their normalisers. `update` improves them."""

    def __init__(
        self,
        settings: PpoSettings,
        sizes: tuple[int, int, int],
        mirrors: tuple[Mirror, Mirror] | None,
        rng: np.random.Generator,
    ) -> None:
        """`sizes` are the lengths of the actor's input, the critic's input and an action."""
        self.settings, (self._actor_inputs, critic_inputs, joints) = settings, sizes
        self.observation_normaliser = Normaliser(critic_inputs, mirrors and mirrors[0])
        self.return_normaliser = Normaliser(1)
        self.rate_cap = 1.0  # caps the learning rate's factor while the KL is over `max_kl`
        # The actor's extra parameters are the logarithms of its actions' deviations.
        self.shapes = actor, critic = (
            Mlp([self._actor_inputs, *[settings.width] * settings.depth, joints], joints),
            Mlp([critic_inputs, *[settings.critic_width] * settings.depth, 1]),
        )
        mirror = actor.mirror(*mirrors) if mirrors else None
        first = actor.initial(rng, 0.05).astype(float)
        first = (first + mirror(first)) / 2 if mirror else first
        self.actor = TrainState.of(first.astype(np.float32))
        self.critic = TrainState.of(critic.initial(rng, 0.3))
        self._train_actor = Optimiser(actor, clipped_surrogate, mirror)
        self._train_critic = Optimiser(critic, squared_error)

    @property
    def deviations(self) -> NDArray[Any]:
        """The standard deviation of each action."""
        return np.exp(self.actor.parameters[-self.shapes[0].extra :])

    @np.errstate(all="ignore")  # an update with numbers that are not finite is skipped
    def update(
        self, rollout: Rollout, progress: float, rng: np.random.Generator, helper: Executor | None
    ) -> dict[str, float]:
        """Learn from a rollout, given training's `progress` from 0 to 1. Return metrics."""
        settings = self.settings
        rate = settings.learning_rate * min(1 - (1 - settings.final_rate) * progress, self.rate_cap)
        # The first rollout only sets the normalisers.
        rate *= bool(self.observation_normaliser.state[0])
        bounds = np.dot((1 - progress, progress), (settings.deviations, settings.final_deviations))
        count = rollout.final_values.size
        size = min(settings.minibatch, count)
        order = [rng.permutation(count)[: count - count % size] for _ in range(settings.epochs)]
        rows, inputs = np.reshape(order, (-1, size)), rollout.inputs.reshape(count, -1)

        mean, scale = self.return_normaliser.affine
        values, finals = (x / scale + mean for x in (rollout.values, rollout.final_values))
        advantages = gae(rollout.outcomes, values, finals, settings.discount, settings.gae_lambda)
        returns = (advantages + values[:-1]).reshape(count, 1)

        def train_critic() -> tuple[TrainState, float, bool]:
            return self._train_critic(self.critic, (inputs, (returns - mean) * scale), rows, rate)

        job = helper.submit(train_critic).result if helper else train_critic
        samples = inputs, self._actor_targets(rollout, advantages.ravel())
        given = *np.log(bounds), settings.clip, settings.entropy
        actor, kl, actor_skipped = self._train_actor(self.actor, samples, rows, rate, given)
        critic, value_loss, critic_skipped = job()

        self.actor, self.critic = actor, critic
        # One step is enough for running statistics.
        self.observation_normaliser.add(rollout.first.mean(axis=0), rollout.first.var(axis=0))
        self.return_normaliser.add(returns.mean(axis=0), returns.var(axis=0))
        factor = 0.8 if kl > settings.max_kl else 1.05
        self.rate_cap = min(max(self.rate_cap * factor, 0.01), 1)
        return {
            "deviation": float(self.deviations.mean()),
            "kl": kl,
            "value_loss": value_loss,
            "learning_rate": rate,
            "skipped": float(actor_skipped or critic_skipped),
        }

    def _actor_targets(self, rollout: Rollout, advantages: NDArray[Any]) -> NDArray[Any]:
        actions, noise = (x.reshape(len(advantages), -1) for x in (rollout.actions, rollout.noise))
        old = -np.einsum("ij,ij->i", noise, noise) / 2 - np.log(self.deviations).sum()
        standardised = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        return np.column_stack([actions, old, standardised])

    def network(self, unit: float) -> Network:
        """Return the actor's mean, with actions multiplied by `unit`."""
        layers = self.shapes[0].split(np.array(self.actor.parameters))[0]
        for array in layers[-1]:
            array *= unit
        mean, scale = self.observation_normaliser.affine[:, : self._actor_inputs]
        return Network(mean, scale, layers)
