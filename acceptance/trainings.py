"""Trainings by the real command, most against the wall clock, each judged in MuJoCo."""

import json
import random
import signal
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial

import numpy as np
from exported import EXPORTS, Driver

from robot_dynamics import Goal, MujocoPlant, Velocity, load_policy, load_robot, run
from robot_dynamics.evaluation import walking_test
from robot_dynamics.evaluation.footwork import footwork
from robot_dynamics.learning import GoalTask, TaskVectorEnv
from robot_dynamics.orientation import tilt_of
from robot_dynamics.physics import Actuators, Noise, Sensors
from robot_dynamics.terrain import Terrain

ROBODYN = [sys.executable, "-m", "robot_dynamics"]
# A joint that trots reverses 4 to 6 times a second. One that chatters with the policy does so 50.
MOST_REVERSALS = 25


def train(robot, out, seconds, *flags, testing=15):
    """Return the policy, the command's JSON with its duration, and its memory in MB over time."""
    command = [*ROBODYN, "train", str(robot), "--out", str(out), "--overwrite", "--json", *flags]
    subprocess.run([*command, "--steps", "1"], check=True, capture_output=True)  # warms the cache
    start, memory = time.perf_counter(), []
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*command, "--seconds", str(seconds)], **pipes) as process:
        while True:
            try:
                facts = json.loads(process.communicate(timeout=seconds / 10.5)[0])
                break
            except subprocess.TimeoutExpired:
                resident = subprocess.check_output(["ps", "-o", "rss=", "-p", str(process.pid)])
                memory.append(int(resident) // 1024)
    facts["took"] = time.perf_counter() - start
    testing = 0 if facts["passed"] is None else testing  # the walking test follows the budget
    assert facts["seconds"] <= seconds and facts["took"] < seconds + 2 + testing, facts
    return load_policy(out, load_robot(robot)), facts, memory


def walking_figures(policy):
    """Return how many commands pass, and the worst of some figures."""

    def following(command):
        policy.target = command
        return policy

    trials = list(walking_test(policy.robot, following))
    names = "speed_error", "turn_error", "slip", "drift", "saturation", "reversals"
    worst = {name: round(max(t.figures[name] or 0 for t in trials), 3) for name in names}
    return {"passes": sum(trial.passed for trial in trials), **worst}


def learns_to_walk(robot, scratch, seconds, seeds=1, *flags, saturation=0.02):
    results = []
    for seed in range(seeds):
        policy, facts, _ = train(robot, scratch / "walk", seconds, "--seed", str(seed), *flags)
        results.append(walking_figures(policy) | {"M steps": round(facts["steps"] / 1e6, 1)})
    text = "".join(f"\n    {result}" for result in results)
    assert sum(result["passes"] == 8 for result in results) >= 0.8 * seeds, text
    assert all(result["reversals"] < MOST_REVERSALS for result in results), text
    assert all(result["saturation"] <= saturation for result in results), text
    return text


def learns_without_the_lift(scratch, seconds):
    (file := scratch / "no_lift.toml").write_text("[task]\nfoot_lift = false\n")
    return learns_to_walk("go2", scratch, seconds, 1, "--config", str(file))


def learns_in_steps(robot, scratch, steps):
    out = scratch / "steps"
    command = [*ROBODYN, "train", robot, "--steps", str(steps), "--out", out, "--overwrite"]
    subprocess.run(command, check=True, capture_output=True)
    figures = walking_figures(load_policy(out, load_robot(robot)))
    assert figures["passes"] == 8 and figures["reversals"] < MOST_REVERSALS, figures
    return figures


def exports_walk(scratch):
    policy, errors = train("go2", scratch / "exports", 30)[0], {}
    for kind, export in EXPORTS.items():
        driver = Driver(export(policy, scratch), policy)
        assert all(trial.passed for trial in walking_test(policy.robot, driver.following)), kind
        errors[kind] = float(f"{driver.largest_error:.2g}")
    assert max(errors.values()) < 1e-5, errors
    return f"each passes the walking test; largest errors {errors}; tolerates {tolerances(policy)}"


def tolerances(policy):
    """Return the most of each fault under which it still trots at 0.5 m/s, to within 0.15."""
    robot, policy.target = policy.robot, Velocity(0.5)

    def noisy(factor):
        deviations = {"orientation": 0.02, "gyro": 0.1, "joint_positions": 0.005}
        deviations |= {"joint_velocities": 0.5}
        errors = {name: Noise(factor * value) for name, value in deviations.items()}
        return MujocoPlant(robot, sensors=Sensors(**errors))

    def changed(array, index):
        def plant(factor):
            made = MujocoPlant(robot)
            getattr(made.model, array)[index] *= factor
            return made

        return plant

    faults = {
        "delay, s": (
            lambda s: MujocoPlant(robot, actuators=Actuators(delay=s)),
            np.arange(1, 9) / 100,
        ),
        "times the noise": (noisy, (1, 2, 3, 4, 6, 8)),
        "times the trunk's mass": (changed("body_mass", 1), np.arange(1.25, 3.1, 0.25)),
        "times the torque": (changed("actuator_gear", slice(None)), np.arange(9, 2, -1) / 10),
    }
    limits = {}
    for name, (plant, sizes) in faults.items():
        for size in sizes:
            metrics = run(policy, plant(float(size)), seconds=6).metrics
            if metrics["fell"] or abs(metrics["mean_vx"] - 0.5) > 0.15:
                break
            limits[name] = float(size)
    return limits


def dropped(policy, seconds):
    """Return a run in MuJoCo from the goal task's own start."""
    plant = MujocoPlant(policy.robot)
    plant.model.key_qpos[0, 2] = GoalTask(policy.robot).settings.start_height
    return run(policy, plant, seconds=seconds)


def learns_to_stand(scratch):
    policy = train("dog", scratch / "stand", 30, "--task", "stand")[0]
    result = dropped(policy, 10)
    qpos, feet = result.trajectory["qpos"], footwork(result)
    height, down = qpos[-1, 2] / policy.robot.standing_height, feet.touching[400:].mean()
    text = f"height {height:.0%}, tilt {tilt_of(qpos[:, 3:7]).max():.3f} rad, feet down {down:.1%}"
    assert not result.fell and not feet.strays, text
    assert height > 0.85 and tilt_of(qpos[:, 3:7]).max() < 0.3 and down > 0.98, text
    last = tilt_of(qpos[:, 3:7])[-1]
    assert last < 0.05, last
    return f"{text}, last tilt {last:.3f} rad, drift {result.metrics['distance']:.3f} m"


def goals_in_our_engine(policy, episodes, seed=1000):
    """Return each first episode's angle to its first goal, and whether it reached that."""
    env, definition = TaskVectorEnv(episodes, policy.robot, "goal"), policy.definition
    observations, _ = env.reset(seed=seed)
    angles = np.arctan2(observations[:, 35], observations[:, 34])
    reached, is_first = np.zeros(episodes, bool), np.ones(episodes, bool)
    while is_first.any():
        observations, _, terminated, truncated, info = env.step(definition.network(observations))
        reached |= is_first & (info["reward.goal"] > 0)
        is_first &= ~(terminated | truncated)
    return angles, reached


def goal_in_mujoco(policy, angle, distance):
    """Return whether it reached a goal upright in 10 s, its feet's slip, and their median lift."""
    goal = distance * np.array([np.cos(angle), np.sin(angle)])
    policy.target = Goal(*goal)
    result = dropped(policy, 10)
    qpos = result.trajectory["qpos"]
    is_near = np.linalg.norm(qpos[:, :2] - goal, axis=1) < 2
    end = is_near.argmax() if is_near.any() else len(qpos)
    feet = footwork(replace(result, trajectory={k: v[:end] for k, v in result.trajectory.items()}))
    lifts = [peak for leg in range(4) for peak in feet.swing_peaks(leg, 200, 0.0025)]
    reached = is_near.any() and tilt_of(qpos[:end, 3:7]).max() <= 0.5
    return reached, np.nanmean(feet.slip), np.median(lifts or [0])


def by_direction(angles, reached):
    """Return the share reached behind, to the right, ahead and to the left."""
    sectors = np.floor(angles / (np.pi / 2) + 2.5) % 4
    return [round(float(reached[sectors == sector].mean()), 2) for sector in range(4)]


def reaches_goals(scratch):
    policy = train("dog", scratch / "goal", 300, "--task", "goal")[0]
    angles, reached = goals_in_our_engine(policy, 200)
    rng = np.random.default_rng(0)
    turns, distances = rng.uniform(-np.pi, np.pi, 200), rng.uniform(3, 6, 200)
    there, slips, lifts = np.transpose(
        [goal_in_mujoco(policy, *x) for x in zip(turns, distances, strict=True)]
    )
    shares = by_direction(angles, reached), by_direction(turns, there)
    text = (
        f"{reached.mean():.1%} {shares[0]}; in MuJoCo {there.mean():.1%} {shares[1]}, slip "
        f"{slips.mean():.3f} m/s, lift {1000 * np.median(lifts):.0f} mm"
    )
    assert min(shares[0]) >= 0.9 and min(shares[1]) >= 0.8 and slips.mean() < 0.2, text
    return text


def crosses_rough_ground(scratch):
    policy, facts, memory = train("go2", scratch / "rough", 600, "--terrain", "rough:0.05")
    policy.target, crossings = Velocity(0.5), {"roughness": 0, "stairs": 0}
    for trial in range(10):
        start = 1 + 0.03 * trial  # so that the feet meet the steps differently
        grounds = Terrain.rough(0.05, 100 + trial), Terrain.stairs(0.08, start)
        for name, terrain in zip(crossings, grounds, strict=True):
            result = run(policy, MujocoPlant(policy.robot, terrain=terrain), seconds=12)
            crossings[name] += not result.fell and result.metrics["final_position"][0] > start + 3.2
    text = f"{crossings} of 10 after {facts['steps'] / 1e6:.0f} M steps; memory in MB {memory}"
    assert min(crossings.values()) >= 9, text
    assert max(memory) < 2000 and memory[-2] < 1.1 * memory[1], text
    return f"{text}; on the flat {walking_figures(policy)}"


def survives_kills(scratch, kills=6):
    """However often it is killed or interrupted, it must end with the very same policy."""
    steps = 10 * int(train("go2", scratch / "probe", 5)[1]["steps"])  # to outlast the kills
    command = [*ROBODYN, "train", "go2", "--steps", str(steps), "--out"]
    subprocess.run([*command, scratch / "whole"], check=True, capture_output=True)
    rng, out, reached = random.Random(0), scratch / "killed", []
    for kill in range(kills):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([*command, out, "--resume"], **quiet) as process:
            time.sleep(rng.uniform(1, 12) if kill else 8)
            process.send_signal(signal.SIGKILL if kill else signal.SIGINT)
        reached.append(load_policy(out).definition.training["steps"])
    subprocess.run([*ROBODYN, "train", "--out", out, "--resume"], check=True, capture_output=True)
    assert reached == sorted(reached) and reached[-1] < steps, reached
    assert (out / "policy.npz").read_bytes() == (scratch / "whole/policy.npz").read_bytes()
    return f"the same policy, byte for byte, after stops at {reached} steps"


def learning_checks(robots, scratch):
    """Yield each check's name, its function and its arguments."""
    yield "go2 in 30 s", partial(learns_to_walk, saturation=1), ("go2", scratch, 30, 5)
    yield "go2 in 60 s", learns_to_walk, ("go2", scratch, 60, 5)
    for name in ("anymal_c", "a1", "solo12 with 2.7 N m"):
        # Saturation has a mark for go2 at 60 s alone. It is printed for all.
        check = partial(learns_to_walk, saturation=1)
        yield f"{name} in 180 s", check, (robots[name], scratch, 180)
    yield "a1 at 1 kg", learns_in_steps, (robots["a1 at 1 kg"], scratch, 3_000_000)
    yield "without the foot lift", learns_without_the_lift, (scratch, 120)
    yield "exports", exports_walk, (scratch,)
    yield "stand", learns_to_stand, (scratch,)
    yield "goal", reaches_goals, (scratch,)
    yield "rough ground", crosses_rough_ground, (scratch,)
    yield "kills", survives_kills, (scratch,)
