"""The peer of `training.py`: the same task on `mujoco.batch`, with rsl_rl's PPO in PyTorch.

Only the physics and the learner differ from ours. The peer keeps our compiled observations, rewards
and resets, which are faster than NumPy or PyTorch would be.

    python benchmarks/training_baseline.py SECONDS SEED POLICY.npz [SETTING=VALUE ...]
"""

import ast
import contextlib
import io
import sys
from time import perf_counter, process_time

import mujoco
import numpy as np
import torch
from mujoco.batch import Batch
from rsl_rl.algorithms import PPO
from tensordict import TensorDict

from robot_dynamics import load_robot
from robot_dynamics.learning import VelocityTask
from robot_dynamics.learning.environments.program import TaskProgram
from robot_dynamics.learning.environments.worlds import Worlds
from robot_dynamics.learning.mirror import task_mirrors
from robot_dynamics.learning.tracing import TracedPolicy
from robot_dynamics.policy import Policy
from robot_dynamics.policy.definition import Network

TUNED = {
    "worlds": 128,
    "horizon": 16,
    "epochs": 5,
    "minibatch": 1024,
    "rate": 6e-3,
    "width": 48,
    "mirror": True,
    "solver": "PGS",
    "torch_threads": 1,
    "deviation": 0.55,
}


def servo_model(task, dt, solver):
    """Return the robot with MuJoCo's own PD servos, and the fastest options that are stable."""
    robot = task.robot
    spec = mujoco.MjSpec.from_string(robot.to_mjcf(dt))
    for actuator, joint in zip(spec.actuators, robot.joints, strict=True):
        actuator.set_to_position(kp=joint.kp, kv=joint.kd)
        actuator.ctrllimited, actuator.forcelimited = False, True
        actuator.forcerange = -joint.torque_limit, joint.torque_limit
        actuator.nsample, actuator.delay = 5, dt
    # This sensor makes MuJoCo work out the contact forces on each body.
    spec.bodies[1].add_site(name="imu")
    sensor = {"type": mujoco.mjtSensor.mjSENS_ACCELEROMETER, "objtype": mujoco.mjtObj.mjOBJ_SITE}
    spec.add_sensor(objname="imu", **sensor)
    option = spec.option
    option.solver = getattr(mujoco.mjtSolver, f"mjSOL_{solver.upper()}")
    option.cone, option.impratio, option.iterations = mujoco.mjtCone.mjCONE_PYRAMIDAL, 1, 10
    option.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_ISLAND)
    return spec.compile()


class MujocoWorlds(Worlds):
    """Our worlds, with MuJoCo in place of the part of their step that simulates."""

    def __init__(self, task, count, seed, solver):
        super().__init__(task, count)
        program = TaskProgram(task)
        parts = program.acting, program.judging, program.restarting
        self.act, self.judge, self.restart = (part.compile() for part in parts)
        self.dt = task.settings.period / program.substeps
        self.model = servo_model(task, self.dt, solver)
        self.mujoco = Batch(self.model, count, self.threads)
        self.reset(seed)
        self.batch["age"] = np.random.default_rng(seed).integers(500, size=count)
        self.hand_over(np.arange(count))

    def hand_over(self, worlds):
        """Give MuJoCo some worlds' new episodes: their state, and all that was drawn for them."""
        theirs, model = self.mujoco, self.model

        def ours(name):
            return self.batch.state[self.batch.rows(worlds, name)]

        scales, strength = ours("masses") / model.body_mass[1:], ours("strength")[..., None]
        theirs.expand("body_mass")[worlds, 1:] = ours("masses")
        theirs.expand("body_inertia")[worlds, 1:] = model.body_inertia[1:] * scales[..., None]
        theirs.expand("body_ipos")[worlds, 1] = ours("com")
        theirs.expand("geom_friction")[worlds, :, 0] = ours("friction")
        theirs.expand("actuator_delay")[worlds] = np.round(ours("delay") / self.dt) * self.dt
        for name in ("actuator_gainprm", "actuator_biasprm", "actuator_forcerange"):
            theirs.expand(name)[worlds] = getattr(model, name) * strength
        theirs.expand("actuator_biasprm")[worlds, :, 2] *= ours("damping")
        theirs.set_const(worlds)
        theirs.qpos[worlds], theirs.qvel[worlds] = ours("qpos"), ours("qvel")

    def step(self, actions):
        batch, theirs = self.batch, self.mujoco
        batch["action"] = actions
        self.act(batch)
        theirs.ctrl = batch.head("sent", self.model.nu)
        theirs.xfrc_applied[:, 1, :3] = batch["push_force"]
        theirs.step(nstep=self.substeps)
        batch["qpos"], batch["qvel"] = theirs.qpos, theirs.qvel
        batch["torques"], batch["contact_forces"] = (
            theirs.actuator_force,
            theirs.cfrc_ext[:, 1:, 3:],
        )
        batch["effort"] = (theirs.actuator_force / self.model.actuator_forcerange[:, 1]) ** 2
        self.judge(batch)
        self.restart(batch)
        if len(ended := np.flatnonzero(batch["ended"])):
            self.hand_over(ended)
        return self.outcome()


def with_images(env, obs, actions):
    """Return samples followed by their mirror images, for rsl_rl's own augmentation."""
    (partners, signs), (joints, joint_signs) = env.mirrors
    if obs is not None:
        seen, true = obs["seen"], obs["true"]
        both = {
            "seen": torch.cat([seen, seen[:, partners] * signs]),
            "true": torch.cat([true, true[:, TRUE_PARTNERS] * TRUE_SIGNS]),
        }
        obs = TensorDict(both, [2 * len(seen)])
    if actions is not None:
        actions = torch.cat([actions, actions[:, joints] * joint_signs])
    return obs, actions


class Baseline:
    """The counterpart of our `Learner`."""

    def __init__(self, task, seed, settings):
        self.settings, self.traced = settings, TracedPolicy(task)
        self.unit = task.settings.exploration
        torch.manual_seed(seed)
        torch.set_num_threads(settings["torch_threads"])
        self.worlds = MujocoWorlds(task, settings["worlds"], seed, settings["solver"])
        self.num_envs, self.num_actions = self.worlds.count, len(task.robot.joints)
        self.horizon, self.views = settings["horizon"], self.observe()
        self.mirrors = [
            (torch.tensor(m.partners), torch.tensor(m.signs, dtype=torch.float32))
            for m in task_mirrors(task, self.traced)
        ]
        network = {"class_name": "MLPModel", "hidden_dims": [settings["width"]] * 2}
        network |= {"activation": "relu", "obs_normalization": True}
        symmetry = {"data_augmentation_func": with_images, "use_data_augmentation": True}
        config = {
            "num_steps_per_env": self.horizon,
            "multi_gpu": None,
            "obs_groups": {"actor": ["seen"], "critic": ["seen", "true"]},
            "actor": network
            | {
                "distribution_cfg": {
                    "class_name": "GaussianDistribution",
                    "std_type": "log",
                    "init_std": settings["deviation"],
                }
            },
            "critic": dict(network),
            "algorithm": {
                "class_name": "PPO",
                "num_learning_epochs": settings["epochs"],
                "num_mini_batches": self.num_envs * self.horizon // settings["minibatch"],
                "gamma": 0.94,
                "lam": 0.75,
                "entropy_coef": 0.001,
                "schedule": "fixed",
                "symmetry_cfg": symmetry if settings["mirror"] else None,
            },
        }
        with contextlib.redirect_stdout(io.StringIO()):
            self.ppo = PPO.construct_algorithm(self.views, self, config, "cpu")
        with torch.no_grad():  # start from the standing pose, as ours does
            self.linear_layers()[-1].weight *= 0.05
            self.linear_layers()[-1].bias *= 0
        if self.ppo.symmetry:  # its mirror loss is worked out only to be logged
            self.ppo.symmetry.compute_loss = lambda *_: torch.zeros(())
        torch.distributions.Distribution.set_default_validate_args(False)
        self.ppo.train_mode()

    def linear_layers(self):
        return [layer for layer in self.ppo.actor.mlp if isinstance(layer, torch.nn.Linear)]

    def observe(self):
        view, observed = torch.from_numpy(self.worlds.view()), self.worlds.observed
        return TensorDict({"seen": view[:, :observed], "true": view[:, observed:]}, [len(view)])

    def iterate(self, progress):
        ppo = self.ppo
        for group in ppo.optimizer.param_groups:
            group["lr"] = self.settings["rate"] * (1 - 0.95 * progress)
        with torch.inference_mode():
            for _ in range(self.horizon):
                actions = self.unit * ppo.act(self.views).numpy()
                reward, terminated, truncated = map(torch.tensor, self.worlds.step(actions))
                self.views = self.observe()
                # rsl_rl does not normalise returns; this brings them to about one.
                ppo.process_env_step(
                    self.views, 0.06 * reward, terminated | truncated, {"time_outs": truncated}
                )
            ppo.compute_returns(self.views)
        ppo.update()
        return self.worlds.take_means(self.horizon)

    def policy(self, training):
        layers = [
            [part.detach().numpy().T.copy() for part in (layer.weight, layer.bias)]
            for layer in self.linear_layers()
        ]
        layers[-1] = [part * self.unit for part in layers[-1]]
        norm = self.ppo.actor.obs_normalizer
        network = Network(norm.mean.numpy(), 1 / (norm.std.numpy() + norm.eps), layers)
        return Policy(self.traced.definition(network, training))


# The mirror of `VelocityTask.privileged`: eight values of the base, and three for each foot.
TRUE_PARTNERS = torch.tensor([*range(8), *(8 + (i ^ 1) for i in range(12))])
TRUE_SIGNS = torch.tensor([1.0, -1, 1, 1, 1, 1, -1, 1] + [1] * 12)


def main(seconds, seed, path, *changes):
    """Train until the process is some seconds old, and save the policy."""
    end = perf_counter() - process_time() + float(seconds)
    settings = TUNED | {k: ast.literal_eval(x) for k, x in (word.split("=") for word in changes)}
    learner = Baseline(VelocityTask(load_robot("go2")).for_training(), int(seed), settings)
    first = perf_counter()
    while (now := perf_counter()) < end:
        learner.iterate((now - first) / (end - first))
    learner.policy({}).save(path)


if __name__ == "__main__":
    main(*sys.argv[1:])
