"""Tasks as Gymnasium environments: one world, or many in one compiled batch."""

import os
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from robot_dynamics._base.settings import to_table
from robot_dynamics._base.types import Array
from robot_dynamics.errors import ConfigError
from robot_dynamics.learning.environments.program import COUNTS, SANE
from robot_dynamics.learning.environments.worlds import Floats, Worlds
from robot_dynamics.learning.tasks.catalogue import find_task
from robot_dynamics.learning.tasks.task import MAX_EPISODE_STEPS, Task
from robot_dynamics.learning.tracing import TracedPolicy
from robot_dynamics.loading import load_robot
from robot_dynamics.policy import Network, Policy
from robot_dynamics.robot import Robot

Info: TypeAlias = dict[str, Any]
RobotLike: TypeAlias = Robot | str | os.PathLike[str]
TaskLike: TypeAlias = type[Task] | str | os.PathLike[str]


class _Base:
    """What the two kinds share."""

    def _build(
        self,
        robot: RobotLike,
        task: TaskLike,
        terrain: str,
        settings: Mapping[str, Any] | None,
        render_mode: str | None,
        max_episode_steps: int | None,
        **options: Any,
    ) -> tuple[Any, Any]:
        if render_mode not in (None, "rgb_array"):
            raise ConfigError(f"render_mode is {render_mode!r}; use 'rgb_array' or None.")
        if max_episode_steps is not None:  # to Gymnasium, -1 means no limit
            steps = MAX_EPISODE_STEPS if max_episode_steps == -1 else max_episode_steps
            settings = {**(settings or {}), "episode_steps": steps}
        robot = robot if isinstance(robot, Robot) else load_robot(robot)
        self._make_worlds(robot, task, terrain, settings, options)
        self.render_mode, self._length = render_mode, self.task.settings.episode_steps
        self._is_seeded = False
        self.metadata: Info = {**self.metadata, "render_fps": round(1 / self.task.settings.period)}
        return (
            gym.spaces.Box(-SANE, SANE, (self._worlds.observed,)),
            gym.spaces.Box(-1, 1, (self._worlds.actions,)),
        )

    def _make_worlds(
        self,
        robot: Robot,
        task: TaskLike,
        terrain: str,
        settings: Mapping[str, Any] | None,
        options: dict[str, Any],
    ) -> None:
        kind = task if isinstance(task, type) else find_task(task)
        self.task = kind(robot, settings, terrain)
        self._worlds = Worlds(self.task, **options)
        self._recipe = robot, task, terrain, deepcopy(settings), options

    # Symbols and machine code cannot be copied, so a copy makes its own, and takes over the state.
    def __getstate__(self) -> dict[str, Any]:
        plain = {name: value for name, value in vars(self).items() if name != "task"}
        return plain | {"_worlds": self._worlds.snapshot()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._make_worlds(*state["_recipe"])
        self._worlds.batch["episode_steps"] = self._length
        for name, values in state["_worlds"].items():
            self._worlds.batch[name] = values

    def _restart(self, seed: int | None, rng: np.random.Generator, mask: Any = None) -> Floats:
        if seed is None and not self._is_seeded:
            seed = int(rng.integers(2**62))
        self._worlds.reset(seed, mask)
        self._is_seeded = True
        return self._worlds.view(self._worlds.observed)

    def _figures(self) -> dict[str, Floats]:
        """Return each world's reward terms and measures of the last step."""
        names, values = self._worlds.figures, self._worlds.batch["outcome"].T
        return dict(zip(names[len(COUNTS) :], values[len(COUNTS) :], strict=True))

    def _frame(self, qpos: Array, command: Floats) -> NDArray[np.uint8]:
        from robot_dynamics.reports import frame

        terrain = self.task.course.terrain if self.task.course else None
        return frame(self.task.robot, qpos, terrain, self._worlds.obstacles, command[:2])


class TaskEnv(_Base, gym.Env[Floats, Floats]):
    """One world. `settings` is a table of changes to the task's. An info has the reward's terms."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 50}  # noqa: RUF012 (Gymnasium's way)

    def __init__(
        self,
        robot: RobotLike = "go2",
        task: TaskLike = "velocity",
        *,
        terrain: str = "flat",
        settings: Mapping[str, Any] | None = None,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
    ) -> None:
        self.observation_space, self.action_space = self._build(
            robot, task, terrain, settings, render_mode, max_episode_steps, count=1, autoreset=False
        )

    @property
    def qpos(self) -> Array:
        """(nq,): a copy of the positions, laid out as in MuJoCo."""
        return self._worlds.arrays.read("qpos")[0].copy()

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        """Start an episode."""
        super().reset(seed=seed)
        return self._restart(seed, self.np_random)[0], {}

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, Info]:
        """Take an action. A fall terminates the episode, and running out of steps truncates it."""
        worlds = self._worlds
        reward, terminated, truncated = worlds.step(worlds.checked(action, is_single=True))
        info = {name: float(values[0]) for name, values in self._figures().items()}
        observation = worlds.view(worlds.observed)[0]
        return observation, float(reward[0]), bool(terminated[0]), bool(truncated[0]), info

    def _never_truncate(self) -> None:
        """Leave the length of episodes to a wrapper, such as `TimeLimit`."""
        self._worlds.batch["episode_steps"] = self._length = MAX_EPISODE_STEPS

    def render(self) -> Any:
        """Return a picture (height, width, 3), with an arrow for the command."""
        return self.render_mode and self._frame(self.qpos, self._worlds.batch["seen.command"][0])


class TaskVectorEnv(_Base, VectorEnv[Floats, Floats, NDArray[Any]]):
    """`num_envs` worlds. One whose episode ends starts the next in the same step.

    Its last observation is then in `info["final_obs"]`, where `info["_final_obs"]` is true.
    `autoreset_mode` chooses another of Gymnasium's ways.
    """

    metadata = {**TaskEnv.metadata, "autoreset_mode": AutoresetMode.SAME_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        robot: RobotLike = "go2",
        task: TaskLike = "velocity",
        *,
        terrain: str = "flat",
        settings: Mapping[str, Any] | None = None,
        render_mode: str | None = None,
        threads: int | None = None,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
    ) -> None:
        mode = AutoresetMode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": mode}
        self.single_observation_space, self.single_action_space = self._build(
            robot,
            task,
            terrain,
            settings,
            render_mode,
            max_episode_steps,
            count=num_envs,
            threads=threads,
            autoreset=mode == AutoresetMode.SAME_STEP,
        )
        self.num_envs = count = self._worlds.count
        self._ended = np.zeros(count, bool)  # in the last step, and not yet restarted
        self.observation_space = batch_space(self.single_observation_space, count)
        self.action_space = batch_space(self.single_action_space, count)

    @property
    def qpos(self) -> Array:
        """(num_envs, nq): a copy of the positions, laid out as in MuJoCo."""
        return self._worlds.arrays.read("qpos").copy()

    @property
    def critic_observations(self) -> Floats:
        """(num_envs, n): the observations, followed by what the task shows only to a critic."""
        return self._worlds.view()

    @property
    def worlds(self) -> Worlds:
        """The batch behind it, for this package's adapters."""
        return self._worlds

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        """Start new episodes: everywhere, or where `options["reset_mask"]` is true."""
        super().reset(seed=seed)
        mask = (options or {}).get("reset_mask")
        self._ended &= mask is not None and np.logical_not(mask)
        return self._restart(seed, self.np_random, mask), {}

    def step(self, actions: Floats) -> tuple[Floats, Floats, NDArray[Any], NDArray[Any], Info]:
        """Take an action in each world."""
        worlds = self._worlds
        reward, terminated, truncated = worlds.step(worlds.checked(actions))
        figures: Info = self._figures()
        # A world that only restarts in this step has no figures.
        info = figures | dict.fromkeys((f"_{name}" for name in figures), ~self._ended)
        mode = self.metadata["autoreset_mode"]
        if mode == AutoresetMode.NEXT_STEP:
            if (due := self._ended).any():
                worlds.reset(mask=due)
                reward[due] = terminated[due] = truncated[due] = False
            self._ended = terminated | truncated
        elif mode == AutoresetMode.SAME_STEP and (ended := terminated | truncated).any():
            final = np.zeros((worlds.count, worlds.viewed), np.float32)
            final[ended] = worlds.final_view(np.flatnonzero(ended))
            last = figures | dict.fromkeys((f"_{name}" for name in figures), ended)
            info |= {
                "final_obs": final[:, : worlds.observed],
                "final_critic_obs": final,
                "_final_critic_obs": ended,
                "_final_obs": ended,
                "final_info": last,
                "_final_info": ended,
            }
        return worlds.view(worlds.observed), reward.copy(), terminated, truncated, info

    def policy(
        self, layers: Sequence[tuple[Any, Any]], mean: Any = 0.0, scale: Any = 1.0
    ) -> Policy:
        """Return a policy from your own learner's actor, to run, test, save or export.

        The actor is `layers` of `x @ weights + biases`, with ReLU between, after
        `(observation - mean) * scale`.
        """
        ones = np.ones(self._worlds.observed, np.float32)
        numbers = [(np.array(x, np.float32), np.array(y, np.float32)) for x, y in layers]
        record = {"task_settings": to_table(self.task.settings)}
        try:
            means, scales = (ones * np.array(x, np.float32).ravel() for x in (mean, scale))
            network = Network(means, scales, numbers)
            traced = TracedPolicy(self.task, self._worlds.falls)
            policy = Policy(traced.definition(network, record))
        except (ValueError, LookupError) as error:
            raise ConfigError(
                f"That actor does not suit the task: {error}. Give layers from {len(ones)} "
                f"observations to {self._worlds.actions} actions, with weights (inputs, outputs)."
            ) from None
        policy.fit(self.task.robot)
        return policy

    def render(self) -> Any:
        """Return a picture of each world."""
        commands = self._worlds.batch["seen.command"]
        return self.render_mode and tuple(map(self._frame, self.qpos, commands))

    def close_extras(self, **_: Any) -> None:
        """Stop the threads."""
        self._worlds.close()
