"""checkpoint.npz: all that the next update depends on."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from robot_dynamics._base.archive import pack, unpack
from robot_dynamics._base.settings import to_table
from robot_dynamics.errors import ConfigError
from robot_dynamics.learning import TASKS
from robot_dynamics.policy import Fingerprint
from robot_dynamics.training.history import CLOCKS, History
from robot_dynamics.training.learner import Learner
from robot_dynamics.training.optimiser import TrainState

FORMAT_VERSION = 1
_MAX_BYTES = 2**31
_RECIPE = {"task": str, "terrain": str, "seed": int, "task_settings": dict, "ppo": dict}
_RECIPE |= {"source": str, "task_changes": dict, "ppo_changes": dict, "is_symmetric": bool}
_ARCHITECTURE = ("width", "critic_width", "depth", "symmetry")


def to_bytes(learner: Learner, history: History, recipe: Mapping[str, Any]) -> bytes:
    """Return a checkpoint's content. `recipe` says what is being trained, and for how long."""
    ppo, worlds = learner.ppo, learner.worlds
    header = {
        "recipe": recipe,
        "robot": to_table(Fingerprint.of(worlds.task.robot)),
        "observations": worlds.observations,
        "random": learner.rng.bit_generator.state,
        "throttle": ppo.rate_cap,
        "figures": history.names,
    }
    arrays: dict[str, Any] = {"history": history.rows}
    arrays |= {"views": ppo.observation_normaliser.state, "returns": ppo.return_normaliser.state}
    for role, state in (("actor", ppo.actor), ("critic", ppo.critic)):
        arrays |= {f"{role}.{name}": values for name, values in state._asdict().items()}
    arrays |= {f"world.{name}": values for name, values in worlds.snapshot().items()}
    return pack("checkpoint", FORMAT_VERSION, header, arrays)


def read_recipe(path: Path) -> dict[str, Any]:
    """Return what a checkpoint's training was asked to do."""
    with unpack(path, "checkpoint", FORMAT_VERSION, _MAX_BYTES) as (header, _):
        recipe = header["recipe"]
        if not all(name in recipe["ppo"] for name in _ARCHITECTURE):
            raise ValueError("it lacks the networks' shapes")
        if not all(isinstance(recipe.get(x), int | float | None) for x in ("steps", "seconds")):
            raise ValueError("its budget is not a number")
        return recipe | {name: kind(recipe[name]) for name, kind in _RECIPE.items()}


def earlier_settings(recipe: Mapping[str, Any], terrain: str) -> tuple[dict[str, Any], ...]:
    """Return the task's and PPO's tables of settings for a resumed training.

    They hold every setting, unless the defaults may be meant to differ: on other ground, or in a
    user's task. Then they hold what was asked for, and the networks' shapes.
    """
    if not recipe:
        return {}, {}
    if recipe["task"] in TASKS and recipe["terrain"] == terrain:
        return recipe["task_settings"], recipe["ppo"]
    shapes = {name: recipe["ppo"][name] for name in _ARCHITECTURE}
    return recipe["task_changes"], recipe["ppo_changes"] | shapes


def restore(path: Path, learner: Learner) -> History:
    """Restore a learner from a checkpoint, and return the history."""
    ppo, worlds, task = learner.ppo, learner.worlds, learner.worlds.task
    with unpack(path, "checkpoint", FORMAT_VERSION, _MAX_BYTES) as (header, arrays):
        order = Fingerprint(**header["robot"]).order_in(task.robot)
        actor, critic = (
            TrainState(*(arrays[f"{role}.{name}"] for name in TrainState._fields))
            for role in ("actor", "critic")
        )
        sizes = [[x.shape for x in both] for both in (actor + critic, ppo.actor + ppo.critic)]
        changes = {
            "the task": header["recipe"]["task"] != task.name,
            "the order of the robot's joints": order != sorted(order),
            "what the task observes": header["observations"] != worlds.observations,
            "symmetry": learner.is_symmetric and not header["recipe"]["is_symmetric"],
            "the networks' sizes": sizes[0] != sizes[1],
        }
        if changed := [what for what, differs in changes.items() if differs]:
            raise ConfigError(
                f"{path} cannot be resumed with a change of {changed[0]}. Undo that, or start anew "
                "in another folder."
            )
        ppo.actor, ppo.critic = actor, critic
        ppo.observation_normaliser.restore(
            arrays["views"].reshape(ppo.observation_normaliser.state.shape)
        )
        ppo.return_normaliser.restore(arrays["returns"].reshape(ppo.return_normaliser.state.shape))
        learner.rng.bit_generator.state, ppo.rate_cap = (
            header["random"],
            float(header["throttle"]),
        )

        # Episodes continue only if the worlds are the same. Otherwise they restart, which costs
        # little.
        shapes = {f"world.{name}": values.shape for name, values in worlds.snapshot().items()}
        is_same = all(
            name in arrays and arrays[name].shape == shape for name, shape in shapes.items()
        )
        is_same &= header["recipe"]["terrain"] == task.terrain
        obstacles = header["recipe"]["task_settings"].get("obstacles")
        if is_same and obstacles == to_table(task.settings.obstacles):
            for name in shapes:
                worlds.batch[name.removeprefix("world.")] = arrays[name]
        return _history(header["figures"], arrays["history"])


def _history(names: list[str], rows: Any) -> History:
    history = History(names, rows.reshape(-1, len(names)))
    if not np.isfinite([history.latest()[name] for name in CLOCKS]).all():
        raise ValueError("its history has no count of steps")
    return history
