"""Proximal policy optimisation (Schulman and others, 2017), arranged for a few CPU cores.

The actor and the critic share nothing, so each learns in a thread of its own. Networks this small
gain nothing from more threads within one product of matrices.
"""

from concurrent.futures import Executor
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpy.typing import NDArray

from robot_dynamics.learning.mirror import Mirror
from robot_dynamics.policy.definition import Network
from robot_dynamics.training.normaliser import Normaliser
from robot_dynamics.training.settings import PpoSettings

Tree = Any  # arrays, nested in lists and dictionaries
_jit = partial(jax.jit, compiler_options={"xla_cpu_multi_thread_eigen": False})
_ADAM = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam(b2=0.99))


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


def _forward(layers: Tree, values: Tree) -> Tree:
    for weights, biases in layers[:-1]:
        values = jax.nn.relu(values @ weights + biases)
    return values @ layers[-1][0] + layers[-1][1]


def _initial(rng: np.random.Generator, sizes: list[int], last_gain: float) -> Tree:
    gains = [1.0] * (len(sizes) - 2) + [last_gain]
    return [
        [rng.normal(0, gain / i**0.5, (i, j)).astype(np.float32), np.zeros(j, np.float32)]
        for (i, j), gain in zip(pairwise(sizes), gains, strict=True)
    ]


def _learner(weights: Tree) -> Tree:
    """Return weights with Adam's first moments, made in NumPy: JAX would compile each array's."""
    shapes = jax.eval_shape(_ADAM.init, weights)
    return weights, jax.tree.map(lambda like: np.zeros(like.shape, like.dtype), shapes)


def _log_likelihood(noise: Tree, log_std: Tree) -> Tree:
    return -jnp.sum(noise**2 / 2 + log_std, axis=-1)


def _symmetric(actor: Tree, mirrors: tuple[Mirror, Mirror] | None) -> Tree:
    """Return the nearest actor that answers a mirrored observation with the mirrored action.

    Mirroring swaps each hidden layer's halves. Tying weights so rules out a limp, makes each sample
    teach both sides, and leaves an ordinary network of the same cost.
    """
    if not mirrors:
        return actor
    hidden = [len(biases) for _, biases in actor["layers"][:-1]]
    swaps = [(np.roll(np.arange(size), size // 2), np.ones(size, np.float32)) for size in hidden]
    first, last = ((mirror.partners, mirror.signs.astype(np.float32)) for mirror in mirrors)
    layers = []
    for (w, b), ((rows, above), (columns, below)) in zip(
        actor["layers"], pairwise([first, *swaps, last]), strict=True
    ):
        image = w[rows][:, columns] * np.outer(above, below)
        layers.append([(w + image) / 2, (b + below * b[columns]) / 2])
    return {"layers": layers, "log_std": (actor["log_std"] + actor["log_std"][last[0]]) / 2}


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
        self.settings, self._mirrors, (self._observed, viewed, joints) = settings, mirrors, sizes
        self.views, self.returns = Normaliser(viewed, mirrors and mirrors[0]), Normaliser(1)
        self.throttle = 1.0  # a cap on the learning rate's share, while updates are too large
        layers = _initial(rng, [self._observed, *[settings.width] * settings.depth, joints], 0.05)
        actor = _symmetric({"layers": layers, "log_std": np.zeros(joints, np.float32)}, mirrors)
        critic = _initial(rng, [viewed, *[settings.critic_width] * settings.depth, 1], 0.3)
        self.learners = {"actor": _learner(actor), "critic": _learner(critic)}
        self._sample, self._assess = _jit(self._sampled), _jit(self._assessed)
        self._teach_actor, self._teach_critic = _jit(self._taught_actor), _jit(_taught_critic)

    def actions(self, views: NDArray[Any], noise: NDArray[Any]) -> NDArray[Any]:
        """Return actions (worlds, joints), drawn with some standard normal noise."""
        return np.asarray(self._sample(self.learners["actor"][0], self.views.affine, views, noise))

    def _sampled(self, actor: Tree, affine: Tree, views: Tree, noise: Tree) -> Tree:
        observations = ((views - affine[0]) * affine[1])[:, : self._observed]
        return _forward(actor["layers"], observations) + jnp.exp(actor["log_std"]) * noise

    def update(
        self, rollout: Rollout, progress: float, rng: np.random.Generator, helper: Executor | None
    ) -> dict[str, float]:
        """Learn from a rollout, at some progress from 0 to 1. Return figures on how it went."""
        settings, actor, critic = self.settings, self.learners["actor"], self.learners["critic"]
        rate = settings.learning_rate * min(1 - (1 - settings.final_rate) * progress, self.throttle)
        rate *= bool(self.views.state[0])  # the first rollout only sets the normalisers
        bounds = np.dot((1 - progress, progress), (settings.deviations, settings.final_deviations))
        count = rollout.rewards.size
        size = min(settings.minibatch, count)
        order = [rng.permutation(count)[: count - count % size] for _ in range(settings.epochs)]
        rows = np.array(order, np.int32).reshape(-1, size)

        for_actor, for_critic, views, returns = self._assess(
            actor[0]["log_std"], critic[0], self.views.affine, self.returns.affine, rollout
        )

        def teach_critic() -> Tree:
            return jax.block_until_ready(self._teach_critic(critic, for_critic, rows, rate))

        job = helper.submit(teach_critic) if helper else None
        taught = self._teach_actor(actor, for_actor, rows, rate, np.log(bounds, dtype=np.float32))
        actor, kl, actor_skipped = jax.block_until_ready(taught)
        critic, value_loss, critic_skipped = job.result() if job else teach_critic()

        self.learners = {"actor": actor, "critic": critic}
        self.views.add(*map(np.asarray, views))
        self.returns.add(*map(np.asarray, returns))
        factor = 0.8 if float(kl) > settings.max_kl else 1.05
        self.throttle = min(max(self.throttle * factor, 0.01), 1)
        return {
            "deviation": float(np.exp(np.asarray(actor[0]["log_std"])).mean()),
            "kl": float(kl),
            "value_loss": float(value_loss),
            "learning_rate": rate,
            "skipped": float(bool(actor_skipped) or bool(critic_skipped)),
        }

    def _assessed(
        self, log_std: Tree, critic: Tree, affine: Tree, units: Tree, rollout: Rollout
    ) -> Tree:
        """Return the samples for each network, and the moments of the views and the returns."""
        views, finals = ((x - affine[0]) * affine[1] for x in (rollout.views, rollout.final_views))
        values = [_forward(critic, x)[..., 0] / units[1] + units[0] for x in (views, finals)]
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
        likelihoods = _log_likelihood(rollout.noise, log_std).ravel()
        first = rollout.views[0]  # one step's are enough for running figures
        return (
            (views[:, : self._observed], actions, likelihoods, gains),
            (views, (returns - units[0]) * units[1]),
            (first.mean(axis=0), first.var(axis=0)),
            (returns.mean(axis=0), returns.var(axis=0)),
        )

    def _taught_actor(
        self, learner: Tree, samples: Tree, rows: Tree, rate: Tree, bounds: Tree
    ) -> Tree:
        clip, entropy = self.settings.clip, self.settings.entropy

        def loss(actor: Tree, observations: Tree, actions: Tree, old: Tree, gains: Tree) -> Tree:
            means, log_std = _forward(actor["layers"], observations), actor["log_std"]
            change = _log_likelihood((actions - means) * jnp.exp(-log_std), log_std) - old
            ratio = jnp.exp(change)
            gain = jnp.minimum(ratio * gains, jnp.clip(ratio, 1 - clip, 1 + clip) * gains).mean()
            return -gain - entropy * log_std.sum(), (ratio - 1 - change).mean()

        def constrain(actor: Tree) -> Tree:
            log_std = jnp.clip(actor["log_std"], bounds[0], bounds[1])
            return _symmetric(actor | {"log_std": log_std}, self._mirrors)

        return _descend(loss, constrain, learner, samples, rows, rate)

    def network(self, unit: float) -> Network:
        """Return the actor's mean, with actions multiplied by a unit."""
        layers = [(np.array(w), np.array(b)) for w, b in self.learners["actor"][0]["layers"]]
        for array in layers[-1]:
            array *= unit
        mean, scale = self.views.affine[:, : self._observed]
        return Network(mean, scale, layers)


def _taught_critic(learner: Tree, samples: Tree, rows: Tree, rate: Tree) -> Tree:
    def loss(critic: Tree, views: Tree, returns: Tree) -> Tree:
        error = ((_forward(critic, views) - returns) ** 2).mean()
        return error, error

    return _descend(loss, lambda critic: critic, learner, samples, rows, rate)


def _descend(
    loss: Any, constrain: Any, learner: Tree, samples: Tree, rows: Tree, rate: Tree
) -> Tree:
    """Take a step of Adam for each minibatch in `rows`.

    Return the learner, the mean of the figure that comes with the loss, and whether all of it was
    skipped, as it is if anything came out not finite.
    """

    def step(before: Tree, minibatch: Tree) -> tuple[Tree, Tree]:
        weights, moments = before
        slopes, figure = jax.grad(loss, has_aux=True)(weights, *(x[minibatch] for x in samples))
        changes, moments = _ADAM.update(slopes, moments)
        weights = jax.tree.map(lambda weight, change: weight - rate * change, weights, changes)
        return (constrain(weights), moments), figure

    after, figures = jax.lax.scan(step, learner, rows)
    is_finite = jnp.isfinite(sum(leaf.sum() for leaf in jax.tree.leaves(after)) + figures.sum())
    kept = jax.tree.map(partial(jnp.where, is_finite), after, learner)
    return kept, jnp.where(is_finite, figures.mean(), 0), ~is_finite
