"""Samples per second, and the time that the real command needs to pass the walking test."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from results import Figure
from sides import Remote, both

from robot_dynamics import load_policy, load_robot
from robot_dynamics.learning import VelocityTask
from robot_dynamics.training import train

BUDGETS = 5, 7.5, 10, 15, 20, 30, 45, 60  # s
SEEDS, NEEDED = 5, 4


class Trainer:
    def __init__(self, robot, task=None):
        self.task = VelocityTask(load_robot(robot), task)

    def rate(self, threads):
        """Return thousands of samples per second, once it has started."""
        history = train(self.task, steps=300_000, threads=threads).history
        return np.ptp(history["steps"][1:]) / np.ptp(history["seconds"][1:]) / 1e3


def passes(path):
    from robot_dynamics.evaluation import Examiner  # which the release does not have

    robot = load_robot("go2")
    return Examiner(robot).passes(load_policy(path, robot))


def command_passes(side, robot, seconds, seed):
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out")
        facts = side.answer("train", robot, "--seconds", seconds, "--seed", seed, "--out", out)
        return facts["passed"] if "passed" in facts else passes(out)


def peer_passes(seconds, seed):
    with tempfile.TemporaryDirectory() as folder:
        script, out = Path(__file__).with_name("training_baseline.py"), Path(folder, "policy.npz")
        if status := both()[0].python(script, seconds, seed, out).wait():
            raise subprocess.CalledProcessError(status, script)
        return passes(out)


def least_budget(trial):
    """Return the first budget in which enough seeds pass. Any other seed is a failure."""
    trial(1, 0)  # fills the cache
    for seconds in BUDGETS:
        outcomes = []
        while sum(outcomes) < NEEDED and outcomes.count(False) <= SEEDS - NEEDED:
            outcomes.append(trial(seconds, len(outcomes)))
        if sum(outcomes) == NEEDED:
            return seconds
    return f"over {BUDGETS[-1]} s"


def figures():
    ours, release = both()
    trainers = [
        Remote(ours, "training.Trainer", "go2"),
        Remote(ours, "training.Trainer", "go2", {"stride": 0}),  # which brings back the old sizes
        Remote(release, "training.Trainer", "go2"),
    ]
    with trainers[0], trainers[1], trainers[2]:
        for threads, words in ((1, "one thread"), (2, "two threads")):
            rounds = [[each.call("rate", threads) for each in trainers] for _ in range(3)]
            now, alike, before = np.median(rounds, axis=0)
            label, unit = f"Training `go2`, {words}", "k samples/s"
            yield Figure("training", label, unit, now, before, is_headline=threads == 2)
            yield Figure("training", "The same with the release's settings", unit, alike, before)

    budgets = [least_budget(partial(command_passes, side, "go2")) for side in both()]
    peer = "rsl_rl on `mujoco.batch`", least_budget(peer_passes)
    label = f"`train go2 --seconds` at which {NEEDED} of {SEEDS} seeds pass the walking test"
    yield Figure("training", label, "s", *budgets, peer, True)

    command_passes(ours, "g1", 1, 0)
    count = sum(command_passes(ours, "g1", 60, seed) for seed in range(SEEDS))
    label = "`train g1 --seconds 60`: seeds that pass it"
    yield Figure("training", label, "", f"{count} of {SEEDS}", "refuses humanoids", None, True)
