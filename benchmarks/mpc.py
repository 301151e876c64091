"""The MPC's speed on ANYmal C, on one thread, against OCS2.

    ROBODYN_TEST_DATA=DIR python benchmarks/mpc.py

OCS2 needs ROS and a C++ build, so it is compared through a unit that can be timed anywhere: one
call of `pinocchio.aba` from Python on the same robot. That unit is timed between the short
closed-loop runs that time us, so that both see the same machine. Linux and macOS only.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter
from timeit import timeit

import numpy as np
import pinocchio

from robot_dynamics import Mpc, MujocoPlant, Velocity, load_robot, run
from robot_dynamics.mpc import read_ocs2

# OCS2 26386754 with its shipped settings, trotting at 0.5 m/s on one thread: the median call, in
# units, on an AMD EPYC (Zen 3) where the unit was 6.1 µs.
OCS2_UNITS = {"srbd": 920, "full": 1750}
ROUNDS = 9


def unit_timer(urdf):
    """Return a function that measures the unit, in ms."""
    model = pinocchio.buildModelFromUrdf(str(urdf), pinocchio.JointModelFreeFlyer())
    arguments = model, model.createData(), pinocchio.neutral(model), np.full(18, 0.1), np.zeros(18)
    names = {"aba": pinocchio.aba, "arguments": arguments}
    return lambda: median(timeit("aba(*arguments)", globals=names, number=1000) for _ in range(11))


def closed_loop(controller, unit, seconds=4):
    """Return a trot's median MPC call and whole-body step in ms and units, and its speed."""
    before = unit()
    metrics = run(controller, MujocoPlant(controller.robot), seconds=seconds).metrics
    assert not metrics["fell"]
    scale, mpc, wbc = (before + unit()) / 2, metrics["mpc_ms_median"], metrics["wbc_ms_median"]
    return scale, mpc, mpc / scale, wbc, wbc / scale, metrics["realtime_factor"]


def start_up(folder, model, cache):
    """Return the seconds and the peak MB of a whole process that takes one step."""
    command = [sys.executable, "-m", "robot_dynamics", "walk", folder / "anymal.urdf"]
    command += ["--ocs2", folder, "--model", model, "--seconds", "0.0025"]
    start = perf_counter()
    environment = os.environ | {"ROBODYN_CACHE_DIR": cache}
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def main():
    folder = Path(os.environ["ROBODYN_TEST_DATA"], "ocs2/anymal_c")
    # These come first, because a child's peak memory counts its parent's at the time.
    starts = {}
    for model in OCS2_UNITS:
        with tempfile.TemporaryDirectory() as cache:
            starts[model] = [start_up(folder, model, cache) for _ in range(4)]

    robot, unit = load_robot(folder / "anymal.urdf"), unit_timer(folder / "anymal.urdf")
    shipped, wbc = read_ocs2(folder, robot)
    columns, headlines = [], []
    for model, theirs in OCS2_UNITS.items():
        short, long = (
            Mpc(robot, shipped.updated({"model": model, "horizon": h}), wbc, target=Velocity(0.5))
            for h in (1, 10)
        )
        rounds = [(closed_loop(short, unit), closed_loop(long, unit, 1)) for _ in range(ROUNDS)]
        (aba, call, calls, step, steps, speed), longer = np.median(rounds, axis=0)
        (cold, memory), *warm = starts[model]
        figures = f"{call:.2f} ms, {calls:.0f} units", f"OCS2, {theirs} units", theirs / calls
        headlines.append((f"An MPC call, `{model}`", *figures))
        columns.append(
            {
                "The unit": f"{1e3 * aba:.1f} µs",
                "MPC call": f"{call:.2f} ms, {calls:.0f} units",
                "OCS2's call": f"{theirs} units",
                "Times faster than OCS2": f"{theirs / calls:.1f}",
                "Whole-body `qp` step": f"{step:.3f} ms, {steps:.0f} units",
                "Closed loop, times real time": f"{speed:.1f}",
                "Ten times the horizon, times the time": f"{longer[2] / calls:.1f}",
                "First step, cold": f"{cold:.1f} s",
                "First step, warm": f"{median(seconds for seconds, _ in warm):.1f} s",
                "Peak memory, cold": f"{memory:.0f} MB",
            }
        )
    print("| | `srbd` | `full` |\n|---|---|---|")
    for row in columns[0]:
        print(f"| {row} | {columns[0][row]} | {columns[1][row]} |")
    return headlines


def commands():
    """Time whole processes: the help, and the built-in robot's first step with a warm cache."""
    headlines = []
    for label, words in (("--help", ["--help"]), ("walk", ["walk", "--seconds", "0.0025"])):
        command = [sys.executable, "-m", "robot_dynamics", *words]
        once = partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)
        seconds = median(timeit(once, number=1) for _ in range(7))
        print(f"robodyn {label}: {seconds:.2f} s")
        headlines.append((f"Starting `robodyn {label}`", f"{seconds:.2f} s", "", None))
    return headlines


if __name__ == "__main__":
    main()
    commands()
