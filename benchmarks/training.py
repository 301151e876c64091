"""The time that `go2` takes to pass the walking test, beside a baseline; and an environment's cost.

    python benchmarks/training.py [passing] [environment] [SETTING=VALUE ...]

The baseline needs the extra `peers`. SETTING=VALUE changes one of its settings, to tune it.
"""

import ast
import json
import subprocess
import sys
from time import perf_counter, process_time

SEEDS = (0, 1, 2)
OUR_STEPS = 1.5e6  # over which the learning rate falls
SNAPSHOTS = 20  # over those steps


def passes(policy, robot):
    from robot_dynamics.evaluation import walking_test

    def following(command):
        policy.target = command
        return policy

    return all(trial.passed for trial in walking_test(robot, following))


def time_to_pass(side, seed, changes):
    """Train in this process, and return its age when a policy first passed, as did the next one.

    The clock stops while policies are tested.
    """
    start = perf_counter() - process_time()
    from robot_dynamics import load_robot
    from robot_dynamics.learning import VelocityTask

    task = VelocityTask(load_robot("go2"))
    if side == "ours":
        from robot_dynamics.learning.environments.worlds import Worlds
        from robot_dynamics.training import PpoSettings
        from robot_dynamics.training.learner import Learner

        settings, total = PpoSettings().updated(task.ppo_defaults()), OUR_STEPS
        learner = Learner(Worlds(task, settings.worlds), settings, seed)
    else:
        from training_baseline import TUNED, Baseline

        learner = Baseline(task, seed, TUNED | changes)
        total = learner.settings["steps"]
    steps, first = 0, None
    for snapshot in range(1, SNAPSHOTS + 1):
        while steps < total * snapshot / SNAPSHOTS:
            learner.iterate(steps / total)
            steps += learner.horizon * learner.worlds.count
        policy, paused = learner.policy({}), perf_counter()
        if not passes(policy, task.robot):
            first = None
        elif first:
            break
        else:
            first = {"seconds": paused - start, "steps": steps, "passed": True}
        start += perf_counter() - paused
    return first or {"seconds": perf_counter() - start, "steps": steps, "passed": False}


def passing(changes):
    import numpy as np

    def fresh_process(*arguments):
        command = [sys.executable, __file__, "--one", json.dumps(arguments)]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    subprocess.run([sys.executable, __file__, "--warm"], check=True)
    times = {"ours": [], "baseline": []}
    for seed in SEEDS:
        for side, seconds in times.items():
            result = fresh_process(side, seed, changes)
            seconds.append(result["seconds"])
            verdict = "passed" if result["passed"] else "had not passed"
            print(f"{side}, seed {seed}: {verdict} after {seconds[-1]:.1f} s", end="")
            print(f" and {result['steps'] / 1e6:.2f} M steps", flush=True)
    ours, theirs = map(np.median, times.values())
    print(f"Medians: {ours:.1f} s and {theirs:.1f} s. Ours takes {ours / theirs:.2f} of the time.")
    figures = f"{ours:.1f} s", f"rsl_rl on `mujoco.batch`, {theirs:.0f} s", theirs / ours
    return [("Training `go2` until it passes the walking test", *figures)]


def warm():
    """Fill the cache of kernels, and the system's of files, for both sides."""
    from training_baseline import TUNED, Baseline

    from robot_dynamics import load_robot
    from robot_dynamics.learning import VelocityTask
    from robot_dynamics.training import train

    task = VelocityTask(load_robot("go2"))
    train(task, steps=1)
    Baseline(task, 0, TUNED).iterate(0)


def environment(_):
    """Time `step` against the engine's own kernel, run for as long from the very same states."""
    import gymnasium as gym
    import numpy as np

    import robot_dynamics.learning  # noqa: F401 (registers the ids)

    for name, spread in (("Velocity", 0.15), ("Goal", 0.4)):
        for threads in (1, 2):
            env = gym.make_vec(f"RobotDynamics/Quadruped{name}-v0", 1024, threads=threads)
            worlds, rng, times = env.unwrapped._worlds, np.random.default_rng(0), []
            physics, batch = worlds.program.engine.step.compile(), worlds.batch
            env.reset(seed=0)
            for _ in range(400):
                actions = rng.normal(0, spread, env.action_space.shape).astype(np.float32)
                before, began = batch.state.copy(), perf_counter()
                env.step(actions)
                whole, after = perf_counter() - began, batch.state.copy()
                commands = {field: batch[field] for field in ("position", "kp", "kd", "torque")}
                batch.state[:] = before
                for field, values in commands.items():
                    batch[field] = values
                began = perf_counter()
                physics(batch, worlds._helpers)
                times.append((whole, perf_counter() - began))
                batch.state[:] = after
            whole, alone = np.transpose(times[100:])
            rate, ratio = 1024e-3 / np.median(whole), np.median(whole / alone)
            print(
                f"{name}, {threads} thread(s): {rate:.0f} k steps/s, {ratio:.2f} times its physics"
            )


if __name__ == "__main__":
    words = sys.argv[1:]
    if words[:1] == ["--one"]:
        print(json.dumps(time_to_pass(*json.loads(words[1]))))
    elif words == ["--warm"]:
        warm()
    else:
        pairs = (word.split("=") for word in words if "=" in word)
        settings = {name: ast.literal_eval(value) for name, value in pairs}
        chosen = [part for part in (passing, environment) if part.__name__ in words]
        for part in chosen or (passing, environment):
            part(settings)
