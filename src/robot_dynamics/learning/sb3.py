"""An adapter for Stable-Baselines3, which has an interface of its own for vector environments."""

import time
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from numpy.typing import NDArray

from robot_dynamics.errors import InputError, needing_extra

with needing_extra("sb3", "The adapter for Stable-Baselines3"):
    from stable_baselines3.common.vec_env import VecEnv

__all__ = ["Sb3VecEnv"]


class Sb3VecEnv(VecEnv):  # type: ignore[misc]
    """Wraps what `gymnasium.make_vec` returns for one of our ids."""

    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        if getattr(env, "metadata", {}).get("autoreset_mode") != AutoresetMode.SAME_STEP:
            raise InputError("Give Sb3VecEnv an environment from gymnasium.make_vec, with our id.")
        self.env = env
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)
        self.metadata |= {"render_fps": env.metadata["render_fps"]}
        self._totals, self._began = np.zeros((2, env.num_envs)), time.time()  # returns, lengths

    def reset(self) -> NDArray[Any]:
        """Start new episodes, from the seed if one was given since the last reset."""
        observations, _ = self.env.reset(seed=self._seeds[0])
        self._reset_seeds()
        self._totals[:] = 0
        return observations

    def step_async(self, actions: NDArray[Any]) -> None:
        """Store the actions for `step_wait`."""
        self._actions = actions

    def step_wait(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], list[dict[str, Any]]]:
        """Step the worlds. A time-out is marked, and an episode's return is logged."""
        observations, rewards, terminated, truncated, info = self.env.step(self._actions)
        ended, (returns, lengths) = terminated | truncated, self._totals
        returns += rewards
        lengths += 1
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for world in np.flatnonzero(ended):
            infos[world] = {
                "terminal_observation": info["final_obs"][world],
                "TimeLimit.truncated": bool(truncated[world]),
                "episode": {
                    "r": float(returns[world]),
                    "l": int(lengths[world]),
                    "t": time.time() - self._began,
                },
            }
        self._totals[:, ended] = 0
        return observations, rewards, ended, infos

    def close(self) -> None:
        """Close the environment."""
        self.env.close()

    def get_images(self) -> Any:
        """Return a picture of each world."""
        return self.env.render()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        """Return an attribute, which all the worlds share, once for each."""
        return [getattr(self.env, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        """Set an attribute, for all the worlds."""
        setattr(self.env, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        """Call a method once, and return its result for each world."""
        result = getattr(self.env, method_name)(*args, **kwargs)
        return [result for _ in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        """Return False for each world: none has a wrapper of its own."""
        return [False for _ in self._get_indices(indices)]
