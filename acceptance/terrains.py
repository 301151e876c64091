"""The MPC and policies cross stairs, gaps and stones, on the estimator and a noisy map."""

from functools import partial

import numpy as np
from robot_files import REFERENCE_BODIES, REFERENCE_FILES
from trainings import train

from robot_dynamics import Mpc, load_robot
from robot_dynamics.evaluation import Crossings, walking_test
from robot_dynamics.mpc import derive_settings

_SPEEDS = 0.3, 0.35, 0.4  # m/s, in turn
_HIGH_STEPPING = 1.5  # times the lift of a policy for level ground


def seeing_mpc(source):
    robot = load_robot(source)
    return Crossings(robot, Mpc(robot, derive_settings(robot)[0].updated({"perceptive": True})))


def tally(crossings, ground, speeds=_SPEEDS, count=10):
    kind, size = ground.split(":")
    tries = [crossings.one(kind, float(size), seed, speeds[seed % 3]) for seed in range(count)]
    failures = [(x.seed, x.verdict) for x in tries if not x.crossed]
    assert len(failures) <= count // 10, failures
    return f"{count - len(failures)} of {count} {failures or ''}"


def crosses(source, ground):
    return tally(seeing_mpc(source), ground)


def stops(source, ground):
    result = seeing_mpc(source).walk(ground, 0, 0.4)
    verdict, rows = result.metrics["verdict"], result.trajectory
    is_standing = rows["planned_contacts"][-400:].all() and np.abs(rows["qvel"][-1, :2]).max() < 0.1
    assert not result.fell and is_standing and "It stopped before" in verdict, verdict
    return verdict


def learns_to_cross(source, ground, seconds, scratch):
    flags = "--terrain", ground, "--perceptive"
    policy, facts, _ = train(source, scratch / "stairs", seconds, *flags, testing=90)
    robot = policy.robot

    def following(command):
        policy.target = command
        return policy

    trials = list(walking_test(robot, following))
    lift = max(foot["lift"] or 0 for trial in trials for foot in trial.feet.values())
    usual = policy.definition.training["task_settings"]["swing_height"]
    text = f"{facts['steps'] / 1e6:.0f} M steps, {facts['mastered_cm']:.0f} cm mastered; on level "
    text += f"ground feet rise {lift:.3f} m at most, where a blind policy's aim is {usual} m"
    print(text, [trial.failures for trial in trials], flush=True)
    crossed = tally(Crossings(robot, policy), ground, (0.3, 0.4, 0.5))
    assert all(trial.passed for trial in trials) and lift < _HIGH_STEPPING * usual, crossed
    return f"{crossed}; {text}"


def terrain_checks(data, scratch):
    """Yield each check's name, and the function that runs it."""
    files = {"g1": data / REFERENCE_BODIES["g1"][0]}
    files["a1"] = data / REFERENCE_FILES["a1"]
    for name, grounds in {
        "anymal_c": ("staircase:0.17", "gaps:0.2", "stones:0.25"),
        "go2": ("staircase:0.12",),
        "g1": ("staircase:0.1",),
        "a1": ("staircase:0.11",),
    }.items():
        for ground in grounds:
            yield f"crossing {name} {ground}", partial(crosses, files.get(name, name), ground)
    for name, ground in (("anymal_c", "staircase:0.4"), ("go2", "gaps:0.6"), ("g1", "gaps:0.6")):
        yield f"stopping {name} {ground}", partial(stops, files.get(name, name), ground)
    for name, ground, seconds in (("go2", "staircase:0.15", 600), ("g1", "staircase:0.12", 900)):
        yield f"policy {name} {ground}", partial(learns_to_cross, name, ground, seconds, scratch)
