"""Train a walk with rsl_rl, which needs the extra `rsl-rl`, and test it in MuJoCo."""

import torch
from rsl_rl.runners import OnPolicyRunner

from robot_dynamics import MujocoPlant, Velocity, run
from robot_dynamics.learning import TaskVectorEnv
from robot_dynamics.learning.rsl_rl import RslRlVecEnv

torch.manual_seed(0)
env = TaskVectorEnv(256, "go2", settings={"stride": 1})
network = {"class_name": "MLPModel", "hidden_dims": [64, 64], "activation": "relu"}
network["obs_normalization"] = True
noise = {"class_name": "GaussianDistribution", "init_std": 0.15, "std_type": "log"}
config = {
    "num_steps_per_env": 16,
    "save_interval": 10_000,
    "obs_groups": {"actor": ["policy"], "critic": ["critic"]},
    "actor": network | {"distribution_cfg": noise},
    "critic": network,
    "algorithm": {"class_name": "PPO", "gamma": 0.95, "lam": 0.8, "entropy_coef": 0.001},
}
runner = OnPolicyRunner(RslRlVecEnv(env, seed=0), config)
runner.learn(num_learning_iterations=500, init_at_random_ep_len=True)

# As one of our policies, the actor can be run, tested, saved and exported like any other.
actor, norm = runner.alg.actor, runner.alg.actor.obs_normalizer
linear = [layer for layer in actor.mlp if isinstance(layer, torch.nn.Linear)]
layers = [(x.weight.detach().numpy().T, x.bias.detach().numpy()) for x in linear]
policy = env.policy(layers, norm.mean.numpy(), 1 / (norm.std.numpy() + norm.eps))
policy.target = Velocity(vx=0.6)
metrics = run(policy, MujocoPlant(env.task.robot), seconds=8).metrics
print(metrics["verdict"])
raise SystemExit(int(not metrics["followed"]))
