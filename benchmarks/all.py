"""Every benchmark beside its peer, and then the table that docs/benchmarks.md opens with.

    ROBODYN_TEST_DATA=DIR python benchmarks/all.py [mpc] [physics] [training] [balancer] [sweeps]

It takes about 20 minutes, and needs a quiet machine and the extras `test`, `peers` and `cluster`.
"""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module

# By module: the functions to call, each with its arguments. They return rows for the table.
PARTS = {
    "mpc": {"main": (), "commands": ()},
    "physics": {"speed": (), "peak": (), "options": (), "scaling": ()},
    "training": {"passing": ({},), "environment": ({},)},
    "balancer": {"main": (["balancer"],)},
    "sweeps": {"main": ()},
}


def rows_of(name):
    module = import_module(name)
    return [
        row for part, given in PARTS[name].items() for row in getattr(module, part)(*given) or ()
    ]


def main(names):
    if unknown := set(names) - set(PARTS):
        sys.exit(f"There is no benchmark {unknown.pop()}. Use any of: {', '.join(PARTS)}.")
    rows = []
    for name in names or PARTS:
        print(f"\n{name}\n", flush=True)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            rows += fresh.submit(rows_of, name).result()
    print("\n| | Ours | The peer | Times as fast |\n|---|---|---|---|")
    for label, ours, peer, ratio in rows:
        print(f"| {label} | {ours} | {peer} | {'' if ratio is None else f'{ratio:.3g}'} |")


if __name__ == "__main__":
    main(sys.argv[1:])
