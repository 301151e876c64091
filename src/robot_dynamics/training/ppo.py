"""Proximal policy optimisation (Schulman and others, 2017), arranged for a few CPU cores.

The actor and the critic share nothing, so each learns in a thread of its own. Networks this small
gain nothing from more threads within one product of matrices.
"""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpy.typing import NDArray

from robot_dynamics.policy import Network
from robot_dynamics.robot import Mirror
from robot_dynamics.training.networks import Mlp
from robot_dynamics.training.normaliser import Normaliser
from robot_dynamics.training.settings import PpoSettings

Tree = Any  # an array, or tuples of them
# The first keeps each product in one thread, and the second halves the time to compile.
_XLA_OPTIONS = {"xla_cpu_multi_thread_eigen": False, "xla_cpu_use_fusion_emitters": False}
_CLIP, _ADAM = optax.clip_by_global_norm(1.0), optax.scale_by_adam(b2=0.99)


@cache
def _xla_has_option(option: str) -> bool:
    """Return whether this release of XLA has an option. The options only save time."""
    try:
        jax.jit(lambda x: x, compiler_options={option: _XLA_OPTIONS[option]}).lower(0.0).compile()
    except jax.errors.JaxRuntimeError:
        return False
    return True


def _jit(function: Any) -> Any:
    return jax.jit(
        function, compiler_options={k: v for k, v in _XLA_OPTIONS.items() if _xla_has_option(k)}
    )


class Rollout(NamedTuple):
    """Experience, by step and by world."""

    observations: NDArray[Any]  # (steps + 1, worlds, n): the actor's, then the privileged ones
    actions: NDArray[Any]  # (steps, worlds, joints), in units of the task's `exploration`
    noise: NDArray[Any]  # the same shape: (action - mean) / standard deviation
    rewards: NDArray[Any]  # (steps, worlds)
    terminated: NDArray[Any]
    truncated: NDArray[Any]  # at most once for each world
    final_observations: NDArray[Any]  # (worlds, n): the observation at truncation


def gae(
    rewards: Tree,
    values: Tree,
    final_values: Tree,
    terminated: Tree,
    truncated: Tree,
    discount: float,
    gae_lambda: float,
) -> Tree:
    """Return generalised advantage estimates (steps, worlds), given `values` (steps + 1, worlds).

    A terminal state has value zero. A truncated episode bootstraps from `final_values`, since the
    next row of `values` already belongs to a new episode.
    """
    next_values = jnp.where(terminated, 0, jnp.where(truncated, final_values, values[1:]))
    td_errors = rewards + discount * next_values - values[:-1]
    decays = discount * gae_lambda * ~(terminated | truncated)

    def backward(later: Tree, step: Tree) -> tuple[Tree, Tree]:
        advantage = step[0] + step[1] * later
        return advantage, advantage

    return jax.lax.scan(backward, jnp.zeros_like(values[0]), (td_errors, decays), reverse=True)[1]


def _log_likelihood(noise: Tree, log_std: Tree) -> Tree:
    return -jnp.sum(noise**2 / 2 + log_std, axis=-1)


class TrainState(NamedTuple):
    """A network's parameters, and Adam's state. Checkpoints store these field names."""

    parameters: Tree
    steps: Tree
    mean: Tree  # Adam's first moment
    square: Tree  # Adam's second moment

    @staticmethod
    def of(parameters: NDArray[np.float32]) -> "TrainState":
        """Return a train state with these parameters and a new optimiser state."""
        return TrainState(parameters, np.zeros((), np.int32), 0 * parameters, 0 * parameters)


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
        self._actor = Mlp([self._actor_inputs, *[settings.width] * settings.depth, joints], joints)
        self._critic = Mlp([critic_inputs, *[settings.critic_width] * settings.depth, 1])
        self._mirror = self._actor.mirror(*mirrors) if mirrors else None
        actor = self._symmetrised(self._actor.initial(rng, 0.05))
        self.actor = TrainState.of(actor.astype(np.float32))
        self.critic = TrainState.of(self._critic.initial(rng, 0.3))
        self._prepare = _jit(self._prepare_samples)
        self._train_actor, self._train_critic = _jit(self._actor_epochs), _jit(self._critic_epochs)

    def _symmetrised(self, actor: Tree) -> Tree:
        return (actor + self._mirror(actor)) / 2 if self._mirror else actor

    def sampler(self) -> Callable[[NDArray[Any], NDArray[Any]], NDArray[Any]]:
        """Return the present actor, as a function from observations and normal noise to actions.

        The function uses NumPy, because one step's batch is too small to repay a call into JAX.
        """
        network, deviations, actor_inputs = self.network(1), self._deviations(), self._actor_inputs

        def actions(inputs: NDArray[Any], noise: NDArray[Any]) -> NDArray[Any]:
            # In small parts: for a large batch BLAS would start threads, and leave them spinning.
            parts = inputs[:, :actor_inputs].reshape(-1, math.gcd(len(inputs), 64), actor_inputs)
            return network(parts).reshape(noise.shape) + deviations * noise

        return actions

    def _deviations(self) -> NDArray[Any]:
        return np.exp(self._actor.split(np.asarray(self.actor.parameters))[1])

    def update(
        self, rollout: Rollout, progress: float, rng: np.random.Generator, helper: Executor | None
    ) -> dict[str, float]:
        """Learn from a rollout, given training's `progress` from 0 to 1. Return metrics."""
        settings, actor, critic = self.settings, self.actor, self.critic
        rate = settings.learning_rate * min(1 - (1 - settings.final_rate) * progress, self.rate_cap)
        # The first rollout only sets the normalisers.
        rate *= bool(self.observation_normaliser.state[0])
        bounds = np.dot((1 - progress, progress), (settings.deviations, settings.final_deviations))
        count = rollout.rewards.size
        size = min(settings.minibatch, count)
        order = [rng.permutation(count)[: count - count % size] for _ in range(settings.epochs)]
        rows = np.array(order, np.int32).reshape(-1, size)

        for_actor, for_critic, observed, returns = self._prepare(
            actor.parameters,
            critic.parameters,
            self.observation_normaliser.affine,
            self.return_normaliser.affine,
            rollout,
        )

        def train_critic() -> Tree:
            return jax.block_until_ready(self._train_critic(critic, for_critic, rows, rate))

        job = helper.submit(train_critic) if helper else None
        trained = self._train_actor(actor, for_actor, rows, rate, np.log(bounds, dtype=np.float32))
        actor, kl, actor_skipped = jax.block_until_ready(trained)
        critic, value_loss, critic_skipped = job.result() if job else train_critic()

        self.actor, self.critic = actor, critic
        self.observation_normaliser.add(*map(np.asarray, observed))
        self.return_normaliser.add(*map(np.asarray, returns))
        factor = 0.8 if float(kl) > settings.max_kl else 1.05
        self.rate_cap = min(max(self.rate_cap * factor, 0.01), 1)
        return {
            "deviation": float(self._deviations().mean()),
            "kl": float(kl),
            "value_loss": float(value_loss),
            "learning_rate": rate,
            "skipped": float(bool(actor_skipped) or bool(critic_skipped)),
        }

    def _prepare_samples(
        self, actor: Tree, critic: Tree, affine: Tree, return_affine: Tree, rollout: Rollout
    ) -> Tree:
        """Return the samples for each network, and the moments of the inputs and returns."""
        inputs, finals = (
            (x - affine[0]) * affine[1] for x in (rollout.observations, rollout.final_observations)
        )
        values = [
            self._critic(critic, x)[..., 0] / return_affine[1] + return_affine[0]
            for x in (inputs, finals)
        ]
        advantages = gae(
            rollout.rewards,
            values[0],
            values[1],
            rollout.terminated,
            rollout.truncated,
            self.settings.discount,
            self.settings.gae_lambda,
        )
        returns, advantages = (advantages + values[0][:-1]).reshape(-1, 1), advantages.ravel()
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        inputs = inputs[:-1].reshape(advantages.size, -1)
        actions = rollout.actions.reshape(advantages.size, -1)
        log_probs = _log_likelihood(rollout.noise, self._actor.split(actor)[1]).ravel()
        first = rollout.observations[0]  # one step is enough for running statistics
        return (
            (inputs[:, : self._actor_inputs], actions, log_probs, advantages),
            (inputs, (returns - return_affine[0]) * return_affine[1]),
            (first.mean(axis=0), first.var(axis=0)),
            (returns.mean(axis=0), returns.var(axis=0)),
        )

    def _actor_epochs(
        self, state: TrainState, samples: Tree, rows: Tree, rate: Tree, bounds: Tree
    ) -> Tree:
        clip, entropy = self.settings.clip, self.settings.entropy

        def loss(
            actor: Tree, observations: Tree, actions: Tree, old: Tree, advantages: Tree
        ) -> Tree:
            means, log_std = self._actor(actor, observations), self._actor.split(actor)[1]
            log_ratio = _log_likelihood((actions - means) * jnp.exp(-log_std), log_std) - old
            ratio = jnp.exp(log_ratio)
            clipped = jnp.clip(ratio, 1 - clip, 1 + clip)
            surrogate = jnp.minimum(ratio * advantages, clipped * advantages).mean()
            return -surrogate - entropy * log_std.sum(), (ratio - 1 - log_ratio).mean()

        def constrain(actor: Tree) -> Tree:
            is_deviation = np.arange(len(actor))[::-1] < len(self._actor.split(actor)[1])
            return self._symmetrised(
                jnp.where(is_deviation, jnp.clip(actor, bounds[0], bounds[1]), actor)
            )

        return _adam_steps(loss, constrain, state, samples, rows, rate)

    def _critic_epochs(self, state: TrainState, samples: Tree, rows: Tree, rate: Tree) -> Tree:
        def loss(critic: Tree, inputs: Tree, returns: Tree) -> Tree:
            error = ((self._critic(critic, inputs) - returns) ** 2).mean()
            return error, error

        return _adam_steps(loss, lambda critic: critic, state, samples, rows, rate)

    def network(self, unit: float) -> Network:
        """Return the actor's mean, with actions multiplied by `unit`."""
        layers = self._actor.split(np.array(self.actor.parameters))[0]
        for array in layers[-1]:
            array *= unit
        mean, scale = self.observation_normaliser.affine[:, : self._actor_inputs]
        return Network(mean, scale, layers)


def _adam_steps(
    loss: Any, constrain: Any, state: TrainState, samples: Tree, rows: Tree, rate: Tree
) -> Tree:
    """Take a step of Adam for each minibatch in `rows`.

    Return the train state, the mean of the loss's auxiliary metric, and whether the update was
    skipped. It is skipped whole if any result is not finite.
    """

    def step(before: Tree, minibatch: Tree) -> tuple[Tree, Tree]:
        parameters, *adam_state = before
        gradient, metric = jax.grad(loss, has_aux=True)(
            parameters, *(x[minibatch] for x in samples)
        )
        gradient = _CLIP.update(gradient, optax.EmptyState())[0]
        change, adam_state = _ADAM.update(gradient, optax.ScaleByAdamState(*adam_state))
        return TrainState(constrain(parameters - rate * change), *adam_state), metric

    after, metrics = jax.lax.scan(step, state, rows)
    is_finite = jnp.isfinite((after.parameters + after.square).sum() + metrics.sum())
    kept = jax.tree.map(partial(jnp.where, is_finite), after, state)
    return kept, jnp.where(is_finite, metrics.mean(), 0), ~is_finite
