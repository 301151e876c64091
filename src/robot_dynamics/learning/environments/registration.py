"""The ids for `gym.make` and `gym.make_vec`."""

from copy import deepcopy
from typing import Any

import gymnasium as gym

from robot_dynamics.learning.environments.gym_envs import TaskEnv, TaskVectorEnv
from robot_dynamics.learning.tasks.task import TaskSettings

_USUAL_STEPS = TaskSettings.episode_steps
_IDS = {
    "Velocity": ("velocity", "go2"),
    "QuadrupedVelocity": ("velocity", "go2"),
    "QuadrupedGoal": ("goal", "dog"),
    "QuadrupedStand": ("stand", "dog"),
    "Balancer": ("balance", "balancer"),
}


def register() -> None:
    """Register the built-in tasks."""
    for name, (task, robot) in _IDS.items():
        gym.register(
            env_id := f"RobotDynamics/{name}-v0",
            entry_point=f"{__name__}:make_env",
            vector_entry_point=f"{__name__}:make_vector_env",
            max_episode_steps=_USUAL_STEPS,
            kwargs={"env_id": env_id, "robot": robot, "task": task},
        )


def make_env(env_id: str, **options: Any) -> TaskEnv:
    """Return an environment whose episodes only Gymnasium's `TimeLimit` ends.

    That wrapper takes its length from `max_episode_steps`, or else from the registered spec. If the
    task has another length, this call of `gym.make` gets the spec to itself, with that length.
    """
    env = TaskEnv(**options)
    if (steps := env.task.settings.episode_steps) != _USUAL_STEPS:
        spec = gym.registry[env_id]
        gym.registry[env_id], spec.max_episode_steps = deepcopy(spec), steps
    env._never_truncate()
    return env


def make_vector_env(
    env_id: str, max_episode_steps: int | None = None, **options: Any
) -> TaskVectorEnv:
    """Return a vector environment. The registered length gives way to the task's own."""
    is_registered = max_episode_steps == gym.registry[env_id].max_episode_steps
    return TaskVectorEnv(max_episode_steps=None if is_registered else max_episode_steps, **options)
