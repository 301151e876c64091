"""Many worlds at one task, stepped together."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from robot_dynamics._base.types import Array
from robot_dynamics.compiler import KEY_RANGE, Batch, Device, Kernel, compiled
from robot_dynamics.errors import InputError
from robot_dynamics.jobs import usable_cpus
from robot_dynamics.learning.environments.program import COUNTS, scattered_for, trace_task
from robot_dynamics.learning.tasks.checks import symbols_are_not_numbers
from robot_dynamics.learning.tasks.task import Task
from robot_dynamics.obstacles import Obstacles
from robot_dynamics.physics import Arrays, Sizes
from robot_dynamics.policy import Graph

Floats = NDArray[np.float32]
_MASTERING = 0.25  # the share of robots that are below the level which counts as mastered


class Outcome(NamedTuple):
    """A step's reward and end flags, by world."""

    reward: Floats
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]


class Worlds:
    """`count` worlds. With `autoreset`, a world whose episode ends resets in the same step."""

    def __init__(
        self,
        task: Task,
        count: int,
        *,
        threads: int | None = None,
        autoreset: bool = True,
        device: str = "cpu",
    ) -> None:
        sizes = Sizes(count, threads=usable_cpus() if threads is None else threads)
        self.device, self.cpus = Device(device), sizes.threads
        self.task, self.count, settings = task, sizes.worlds, task.settings
        with symbols_are_not_numbers():
            layout, [self.kernel], facts = compiled(trace_task, task, device)
        self.observations: dict[str, int] = facts["observations"]  # each one's length
        self.observed = sum(self.observations.values())  # the length of the actor's input
        self.viewed = layout["view"].numel()  # the length of the critic's input
        self.actions, self.substeps = layout["action"].numel(), facts["substeps"]
        self.falls = facts["falls"] and Graph(**facts["falls"])
        self.figures = [*COUNTS, *(f"reward.{name}" for name in facts["terms"]), *facts["measures"]]

        self.threads = layout.threads_for(count, sizes.threads)
        self._helpers = ThreadPoolExecutor(self.threads - 1) if self.threads > 1 else None
        self.batch = batch = Batch(layout, self.count, self.threads)
        self.arrays = Arrays(batch, facts["warm_fields"])
        batch["dt"] = settings.period / self.substeps
        batch["substeps"], batch["episode_steps"] = self.substeps, settings.episode_steps
        batch["weights"] = [settings.weights.get(name, 1) for name in facts["terms"]]
        batch["autoreset"], batch["progress"] = autoreset, 1
        self.reset(seed=0)

    @cached_property
    def obstacles(self) -> Obstacles | None:
        """The obstacles that the task scatters, if any."""
        return scattered_for(self.task)

    def reset(self, seed: int | None = None, mask: ArrayLike | None = None) -> None:
        """Start new episodes, everywhere or in the worlds of a mask.

        With a seed, each world's future depends only on the seed and the world's index.
        """
        batch = self.batch
        if mask is None:
            batch.fill("ended", 1)  # the lanes past the last world need a robot too
        else:
            batch["ended"] = mask
        chosen = np.flatnonzero(batch["ended"])
        batch.put(chosen, "age", 0)
        if seed is not None:
            # The second key only ever counts up, so it starts low.
            ranges = KEY_RANGE, KEY_RANGE // 2, 1
            keys = np.random.default_rng(seed).random((self.count, 3)) * ranges // 1
            batch.put(chosen, "keys", keys[chosen])
            batch.put(chosen, "level", 0)
        batch["stepping"] = 0
        self.run(self.kernel)
        batch["stepping"] = 1

    def run(self, kernel: Kernel) -> None:
        """Run a kernel on the worlds, in their threads."""
        kernel(self.batch, self._helpers)

    def step(self, actions: ArrayLike) -> Outcome:
        """Take one action (count, actions) in each world."""
        self.batch["action"] = actions
        self.run(self.kernel)
        return self.outcome()

    def outcome(self) -> Outcome:
        """Return the outcome of the last step."""
        reward, terminated, truncated = self.batch.head("outcome", 3).T
        return Outcome(reward, terminated > 0, truncated > 0)

    def checked(self, actions: ArrayLike, is_single: bool = False) -> Floats:
        """Return a user's actions as an array. Raise if misshapen or not finite."""
        shape = (self.count, self.actions)[is_single:]
        array = np.asarray(actions, np.float32)
        if array.shape != shape:
            raise InputError(f"The actions have shape {array.shape}; give {shape}.")
        if not np.isfinite(array).all():
            raise InputError("An action is not finite. Give numbers from -1 to 1.")
        return array

    def view(self, columns: int | None = None) -> Floats:
        """Return each world's observations, followed by the critic's privileged ones."""
        return self.batch.head("view", columns or self.viewed)

    def final_view(self, worlds: NDArray[Any]) -> Floats:
        """Return the `view` at the end of the last episode, for the worlds with these indices."""
        return self.batch.get(worlds, "final_view")

    def snapshot(self) -> dict[str, Floats]:
        """Return all that the worlds' next steps depend on. Assign it to `batch` to go back."""
        fields = self.batch.layout.fields.items()
        return {name: self.batch[name] for name, field in fields if field.space == "state"}

    def close(self) -> None:
        """Stop the threads. Any later steps run on the calling thread."""
        if helpers := self._helpers:
            self._helpers = None
            helpers.shutdown()

    def take_means(self, steps: int) -> dict[str, float]:
        """Return each metric's mean per step since the last call, which was `steps` ago."""
        means: Array = self.batch["sums"].mean(axis=0, dtype=float) / steps
        self.batch.fill("sums", 0)
        figures = dict(zip(self.figures, means.tolist(), strict=True))
        if course := self.task.course:
            levels = self.batch["level"]
            mastered = course.size_at(float(np.quantile(levels, _MASTERING)))
            figures |= {"level": float(levels.mean()), "mastered_cm": 100 * mastered}
        return figures
