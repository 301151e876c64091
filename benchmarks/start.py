"""How long whole processes take to get going, and their peak memory."""

import os
import tempfile
from pathlib import Path
from statistics import median

from results import Figure
from sides import both


def in_turns(measure, rounds):
    """Return the median seconds of each side, and then their median megabytes."""
    sides = zip(*([measure(side) for side in both()] for _ in range(rounds)), strict=True)
    return zip(*(map(median, zip(*usages, strict=True)) for usages in sides), strict=True)


def walk(side, cache=None):
    urdf = Path(os.environ["ROBODYN_TEST_DATA"], "ocs2/anymal_c/anymal.urdf")
    return side.command("walk", urdf, "--seconds", 0.0025, cache=cache)


def cold_walk(side):
    with tempfile.TemporaryDirectory() as cache:
        return walk(side, cache)


def train(side):
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out")
        return side.command("train", "go2", "--out", out, until=out / "metrics.csv")


def figures():
    for side in both():  # fills its cache
        walk(side), train(side)
    for label, measure, rounds in (
        ("`walk` from a URDF, one step, cold", cold_walk, 3),
        ("`walk` from a URDF, one step, warm", walk, 9),
        ("`train go2` to its first checkpoint, warm", train, 5),
    ):
        seconds, megabytes = in_turns(measure, rounds)
        yield Figure("start", label, "s", *seconds, is_headline=True)
        yield Figure("start", "Its peak memory", "MB", *megabytes)
