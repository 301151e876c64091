"""Step 256 Gymnasium environments at once, under random actions."""

import gymnasium as gym

import robot_dynamics.learning  # noqa: F401 (registers the ids)

env = gym.make_vec("RobotDynamics/QuadrupedGoal-v0", num_envs=256, robot="dog")
observations, _ = env.reset(seed=0)
falls = 0
for _ in range(200):
    observations, rewards, terminated, truncated, info = env.step(env.action_space.sample())
    falls += terminated.sum()  # their last observations are in info["final_obs"]
print(f"{falls} falls; the last step's energy term: {info['reward.energy'].mean():.2f}")
env.close()
