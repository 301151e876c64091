"""Every figure beside the last release's and its peer's.

    ROBODYN_TEST_DATA=DIR python benchmarks/all.py [PART ...] [--save]

`--save` writes them to results.json, and from there to the README and docs/benchmarks.md. All parts
take 40 minutes. They need a quiet machine, git's history and the extras `test`, `peers`, `cluster`.
"""

import multiprocessing
import platform
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module

import results

PARTS = "start", "mpc", "riccati", "physics", "training", "balancer", "sweeps"


def figures_of(part):
    found = []
    for figure in import_module(part).figures():
        print(figure.row(), flush=True)
        found.append(figure)
    return found


def machine():
    from robot_dynamics.compiler.machine import host
    from robot_dynamics.jobs import usable_cpus

    cpu = f"`{host().name}` with {8 * host().vector_bytes}-bit vectors"
    python = ".".join(platform.python_version_tuple()[:2])
    return f"{usable_cpus()} cores of a {cpu}, {platform.system()} and Python {python}"


def main(words):
    if unknown := set(words) - {*PARTS, "--save"}:
        sys.exit(f"There is no benchmark {unknown.pop()}. Use any of: {', '.join(PARTS)}.")
    figures = []
    print(results.table([]), end="", flush=True)
    for part in [part for part in PARTS if part in words] or PARTS:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            figures += fresh.submit(figures_of, part).result()
    if "--save" in words:
        results.save(machine(), figures)


if __name__ == "__main__":
    main(sys.argv[1:])
