"""A sweep on two Ray worker nodes, beside two plain processes that split the same trials.

A trial trains go2 for a fixed number of steps and takes the walking test. A probe picks the number
that takes 30 s on this CPU. Both sides are timed from before their processes start to the last
result, with a warm cache, in the order plain, Ray, Ray, plain. It needs Linux and the extra
`cluster`.
"""

import multiprocessing
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from time import perf_counter

from results import Figure

from robot_dynamics.sweeps import run_sweep
from robot_dynamics.sweeps.plan import Plan

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
from cluster import ENVIRONMENT, cluster

TRIALS, SECONDS, PROBE_STEPS = 6, 30, 1_800_000


def write(file, trials, steps):
    file.write_text(f'robots = ["go2"]\nseeds = {[*range(trials)]}\n[train]\nsteps = {steps}')
    return file


def in_turn(jobs):
    return sum(job()[0]["seconds"] for job in jobs)


def plain(file):
    """Return the time that passed, and the sum of the trials' own."""
    jobs, start = [entry.job for entry in Plan(file).entries], perf_counter()
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        busy = sum(pool.map(in_turn, [jobs[::2], jobs[1::2]]))
    return perf_counter() - start, busy


def on_ray(file, address):
    ends, start = [], perf_counter()
    with tempfile.TemporaryDirectory() as out:
        ranking = run_sweep(file, out, ray=address, on_trial=lambda *_: ends.append(perf_counter()))
    return ends[-1] - start, sum(trial["seconds"] for trial in ranking.trials)


def figures():
    os.environ.update(ENVIRONMENT, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "sweep.toml")
        plain(write(file, 1, 1))  # Fills the cache.
        probe_seconds = plain(write(file, 2, PROBE_STEPS))[1] / 2
        write(file, TRIALS, round(PROBE_STEPS * SECONDS / probe_seconds))
        plains = [plain(file)]
        with cluster() as (address, _):
            rays = [on_ray(file, address) for _ in range(2)]
        plains.append(plain(file))
    theirs, ours = (sum(wall for wall, _ in runs) / len(runs) for runs in (plains, rays))
    label = "Six trainings on two Ray workers"
    yield Figure("sweeps", label, "s", ours, peer=("two plain processes", theirs))
