"""An adapter for rsl_rl, the learner of legged_gym and Isaac Lab."""

from typing import Any

from gymnasium.vector import AutoresetMode

from robot_dynamics._base.settings import to_table
from robot_dynamics.errors import InputError, needing_extra
from robot_dynamics.learning.environments.gym_envs import TaskVectorEnv

with needing_extra("rsl-rl", "The adapter for rsl_rl"):
    import torch
    from rsl_rl.env import VecEnv
    from tensordict import TensorDict

__all__ = ["RslRlVecEnv"]


class RslRlVecEnv(VecEnv):  # type: ignore[misc]
    """Wraps a `TaskVectorEnv`. Its groups of observations are "policy" and "critic"."""

    device = "cpu"

    def __init__(self, env: TaskVectorEnv, seed: int | None = None) -> None:
        if getattr(env, "metadata", {}).get("autoreset_mode") != AutoresetMode.SAME_STEP:
            raise InputError("Give RslRlVecEnv a TaskVectorEnv, as gymnasium.make_vec returns.")
        self.env, self.num_envs, self.cfg = env, env.num_envs, to_table(env.task.settings)
        self.num_actions = len(env.task.driven_joints())
        self.max_episode_length = env.task.settings.episode_steps
        env.reset(seed=seed)

    @property
    def episode_length_buf(self) -> Any:
        """How many steps each world's episode has had. rsl_rl sets it, to spread their ends."""
        return torch.from_numpy(self.env.worlds.batch["age"][:, 0]).long()

    @episode_length_buf.setter
    def episode_length_buf(self, ages: Any) -> None:
        self.env.worlds.batch["age"] = ages.numpy()

    def get_observations(self) -> Any:
        """Return the actor's observations, and the critic's."""
        seen = torch.from_numpy(self.env.critic_observations)
        groups = {"policy": seen[:, : self.env.worlds.observed], "critic": seen}
        return TensorDict(groups, batch_size=[self.num_envs])

    def step(self, actions: Any) -> tuple[Any, Any, Any, dict[str, Any]]:
        """Step the worlds. The extras mark time-outs, and log the mean of each reward term."""
        _, rewards, terminated, truncated, info = self.env.step(actions.detach().cpu().numpy())
        log = {
            f"/{name}": float(info[name].mean()) for name in self.env.worlds.figures if name in info
        }
        extras = {"time_outs": torch.from_numpy(truncated), "log": log}
        ended = torch.from_numpy(terminated | truncated).long()
        return self.get_observations(), torch.from_numpy(rewards), ended, extras
