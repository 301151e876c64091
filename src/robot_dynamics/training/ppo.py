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
def _is_offered(option: str) -> bool:
    """Return whether this release of XLA has an option. They come and go, and only save time."""
    try:
        jax.jit(lambda x: x, compiler_options={option: _XLA_OPTIONS[option]}).lower(0.0).compile()
    except jax.errors.JaxRuntimeError:
        return False
    return True


def _jit(function: Any) -> Any:
    return jax.jit(
        function, compiler_options={k: v for k, v in _XLA_OPTIONS.items() if _is_offered(k)}
    )


class Rollout(NamedTuple):
    """Experience, by step and by world."""

    views: NDArray[Any]  # (steps + 1, worlds, n): observations, then what only the critic sees
    actions: NDArray[Any]  # (steps, worlds, joints), in units of the task's `exploration`
    noise: NDArray[Any]  # the same shape: each action less its mean, in deviations
    rewards: NDArray[Any]  # (steps, worlds)
    terminated: NDArray[Any]
    truncated: NDArray[Any]  # at most once for each world
    final_views: NDArray[Any]  # (worlds, n): the view at which it was truncated


def advantages(
    rewards: Tree,
    values: Tree,
    final_values: Tree,
    terminated: Tree,
    truncated: Tree,
    discount: float,
    smoothing: float,
) -> Tree:
    """Return generalised advantage estimates (steps, worlds), given `values` (steps + 1, worlds).

    A fall is worth nothing after it. A time-out is worth the value of its own final view: the next
    row of `values` already belongs to a new episode.
    """
    after = jnp.where(terminated, 0, jnp.where(truncated, final_values, values[1:]))
    surprises = rewards + discount * after - values[:-1]
    carries = discount * smoothing * ~(terminated | truncated)

    def earlier(later: Tree, step: Tree) -> tuple[Tree, Tree]:
        advantage = step[0] + step[1] * later
        return advantage, advantage

    return jax.lax.scan(earlier, jnp.zeros_like(values[0]), (surprises, carries), reverse=True)[1]


def _log_likelihood(noise: Tree, log_std: Tree) -> Tree:
    return -jnp.sum(noise**2 / 2 + log_std, axis=-1)


class Pupil(NamedTuple):
    """A network's parameters, and Adam's memory of them."""

    parameters: Tree
    steps: Tree
    mean: Tree
    square: Tree

    @staticmethod
    def of(parameters: NDArray[np.float32]) -> "Pupil":
        """Return one that has yet to learn."""
        return Pupil(parameters, np.zeros((), np.int32), 0 * parameters, 0 * parameters)


class Ppo:
    """The networks, their optimisers and their normalisers. `update` improves them."""

    def __init__(
        self,
        settings: PpoSettings,
        sizes: tuple[int, int, int],
        mirrors: tuple[Mirror, Mirror] | None,
        rng: np.random.Generator,
    ) -> None:
        """Take the lengths of an observation, of the critic's view and of an action."""
        self.settings, (self._observed, viewed, joints) = settings, sizes
        self.views, self.returns = Normaliser(viewed, mirrors and mirrors[0]), Normaliser(1)
        self.throttle = 1.0  # a cap on the learning rate's share, while updates are too large
        # The actor's extra parameters are the logarithms of its actions' deviations.
        self._actor = Mlp([self._observed, *[settings.width] * settings.depth, joints], joints)
        self._critic = Mlp([viewed, *[settings.critic_width] * settings.depth, 1])
        self._mirror = self._actor.mirror(*mirrors) if mirrors else None
        self.actor = Pupil.of(self._tied(self._actor.initial(rng, 0.05)).astype(np.float32))
        self.critic = Pupil.of(self._critic.initial(rng, 0.3))
        self._assess = _jit(self._assessed)
        self._teach_actor, self._teach_critic = _jit(self._taught_actor), _jit(self._taught_critic)

    def _tied(self, actor: Tree) -> Tree:
        return (actor + self._mirror(actor)) / 2 if self._mirror else actor

    def sampler(self) -> Callable[[NDArray[Any], NDArray[Any]], NDArray[Any]]:
        """Return the present actor, as a function from views and normal noise to actions.

        It runs in NumPy, for which one step's batch is not too small to be worth a call.
        """
        network, deviations, observed = self.network(1), self._deviations(), self._observed

        def actions(views: NDArray[Any], noise: NDArray[Any]) -> NDArray[Any]:
            # In small parts: for a large one BLAS would start threads, and leave them spinning.
            parts = views[:, :observed].reshape(-1, math.gcd(len(views), 64), observed)
            return network(parts).reshape(noise.shape) + deviations * noise

        return actions

    def _deviations(self) -> NDArray[Any]:
        return np.exp(self._actor.split(np.asarray(self.actor.parameters))[1])

    def update(
        self, rollout: Rollout, progress: float, rng: np.random.Generator, helper: Executor | None
    ) -> dict[str, float]:
        """Learn from a rollout, at some progress from 0 to 1. Return figures on how it went."""
        settings, actor, critic = self.settings, self.actor, self.critic
        rate = settings.learning_rate * min(1 - (1 - settings.final_rate) * progress, self.throttle)
        rate *= bool(self.views.state[0])  # the first rollout only sets the normalisers
        bounds = np.dot((1 - progress, progress), (settings.deviations, settings.final_deviations))
        count = rollout.rewards.size
        size = min(settings.minibatch, count)
        order = [rng.permutation(count)[: count - count % size] for _ in range(settings.epochs)]
        rows = np.array(order, np.int32).reshape(-1, size)

        for_actor, for_critic, views, returns = self._assess(
            actor.parameters, critic.parameters, self.views.affine, self.returns.affine, rollout
        )

        def teach_critic() -> Tree:
            return jax.block_until_ready(self._teach_critic(critic, for_critic, rows, rate))

        job = helper.submit(teach_critic) if helper else None
        taught = self._teach_actor(actor, for_actor, rows, rate, np.log(bounds, dtype=np.float32))
        actor, kl, actor_skipped = jax.block_until_ready(taught)
        critic, value_loss, critic_skipped = job.result() if job else teach_critic()

        self.actor, self.critic = actor, critic
        self.views.add(*map(np.asarray, views))
        self.returns.add(*map(np.asarray, returns))
        factor = 0.8 if float(kl) > settings.max_kl else 1.05
        self.throttle = min(max(self.throttle * factor, 0.01), 1)
        return {
            "deviation": float(self._deviations().mean()),
            "kl": float(kl),
            "value_loss": float(value_loss),
            "learning_rate": rate,
            "skipped": float(bool(actor_skipped) or bool(critic_skipped)),
        }

    def _assessed(
        self, actor: Tree, critic: Tree, affine: Tree, units: Tree, rollout: Rollout
    ) -> Tree:
        """Return the samples for each network, and the moments of the views and the returns."""
        views, finals = ((x - affine[0]) * affine[1] for x in (rollout.views, rollout.final_views))
        values = [self._critic(critic, x)[..., 0] / units[1] + units[0] for x in (views, finals)]
        gains = advantages(
            rollout.rewards,
            values[0],
            values[1],
            rollout.terminated,
            rollout.truncated,
            self.settings.discount,
            self.settings.gae_lambda,
        )
        returns, gains = (gains + values[0][:-1]).reshape(-1, 1), gains.ravel()
        gains = (gains - gains.mean()) / (gains.std() + 1e-8)
        views, actions = views[:-1].reshape(gains.size, -1), rollout.actions.reshape(gains.size, -1)
        likelihoods = _log_likelihood(rollout.noise, self._actor.split(actor)[1]).ravel()
        first = rollout.views[0]  # one step's are enough for running figures
        return (
            (views[:, : self._observed], actions, likelihoods, gains),
            (views, (returns - units[0]) * units[1]),
            (first.mean(axis=0), first.var(axis=0)),
            (returns.mean(axis=0), returns.var(axis=0)),
        )

    def _taught_actor(
        self, pupil: Pupil, samples: Tree, rows: Tree, rate: Tree, bounds: Tree
    ) -> Tree:
        clip, entropy = self.settings.clip, self.settings.entropy

        def loss(actor: Tree, observations: Tree, actions: Tree, old: Tree, gains: Tree) -> Tree:
            means, log_std = self._actor(actor, observations), self._actor.split(actor)[1]
            change = _log_likelihood((actions - means) * jnp.exp(-log_std), log_std) - old
            ratio = jnp.exp(change)
            gain = jnp.minimum(ratio * gains, jnp.clip(ratio, 1 - clip, 1 + clip) * gains).mean()
            return -gain - entropy * log_std.sum(), (ratio - 1 - change).mean()

        def constrain(actor: Tree) -> Tree:
            is_deviation = np.arange(len(actor))[::-1] < len(self._actor.split(actor)[1])
            return self._tied(jnp.where(is_deviation, jnp.clip(actor, bounds[0], bounds[1]), actor))

        return _descend(loss, constrain, pupil, samples, rows, rate)

    def _taught_critic(self, pupil: Pupil, samples: Tree, rows: Tree, rate: Tree) -> Tree:
        def loss(critic: Tree, views: Tree, returns: Tree) -> Tree:
            error = ((self._critic(critic, views) - returns) ** 2).mean()
            return error, error

        return _descend(loss, lambda critic: critic, pupil, samples, rows, rate)

    def network(self, unit: float) -> Network:
        """Return the actor's mean, with actions multiplied by a unit."""
        layers = self._actor.split(np.array(self.actor.parameters))[0]
        for array in layers[-1]:
            array *= unit
        mean, scale = self.views.affine[:, : self._observed]
        return Network(mean, scale, layers)


def _descend(
    loss: Any, constrain: Any, pupil: Pupil, samples: Tree, rows: Tree, rate: Tree
) -> Tree:
    """Take a step of Adam for each minibatch in `rows`.

    Return the pupil, the mean of the figure that comes with the loss, and whether all of it was
    skipped, as it is if anything came out not finite.
    """

    def step(before: Tree, minibatch: Tree) -> tuple[Tree, Tree]:
        parameters, *memory = before
        slope, figure = jax.grad(loss, has_aux=True)(parameters, *(x[minibatch] for x in samples))
        slope = _CLIP.update(slope, optax.EmptyState())[0]
        change, memory = _ADAM.update(slope, optax.ScaleByAdamState(*memory))
        return Pupil(constrain(parameters - rate * change), *memory), figure

    after, figures = jax.lax.scan(step, pupil, rows)
    is_finite = jnp.isfinite((after.parameters + after.square).sum() + figures.sum())
    kept = jax.tree.map(partial(jnp.where, is_finite), after, pupil)
    return kept, jnp.where(is_finite, figures.mean(), 0), ~is_finite
