"""This checkout and the last release, each in processes of its own, to be timed in turns.

The release is taken from git, and runs in the same environment. Linux and macOS only.
"""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
from contextlib import AbstractContextManager
from functools import cache
from importlib import import_module
from io import BytesIO
from pathlib import Path
from time import perf_counter, sleep
from typing import NamedTuple

RELEASE = "e3d783d"
ROOT = Path(__file__).resolve().parents[1]


class Usage(NamedTuple):
    seconds: float
    megabytes: float  # at the peak


class Side:
    """One version of the package, with a cache of its own."""

    def __init__(self, commit=None):
        self._scratch = tempfile.TemporaryDirectory()
        self.folder = home = Path(self._scratch.name)
        if commit:
            archive = subprocess.check_output(["git", "archive", commit, "src"], cwd=ROOT)
            tarfile.open(fileobj=BytesIO(archive)).extractall(home, filter="data")  # noqa: SIM115
        source = (home if commit else ROOT) / "src"
        subprocess.run(
            [sys.executable, "-m", "compileall", "-q", source], check=True
        )  # as pip does
        self._variables = {"PYTHONPATH": str(source), "ROBODYN_CACHE_DIR": str(home / "cache")}

    def python(self, *words, cache=None, **options):
        """Start Python on this side."""
        variables = os.environ | self._variables | ({"ROBODYN_CACHE_DIR": cache} if cache else {})
        return subprocess.Popen([sys.executable, *map(str, words)], env=variables, **options)

    def command(self, *words, cache=None, until=None):
        """Time a whole `robodyn` process; or, with `until`, end it once that file is there."""
        start = perf_counter()
        process = self.python(
            "-m", "robot_dynamics", *words, cache=cache, stdout=subprocess.DEVNULL
        )
        while until and not until.exists():
            assert process.poll() is None, f"{words} ended before it wrote {until}"
            sleep(0.005)
        if until:
            process.kill()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        assert until or not process.returncode, f"{words} failed"
        per_megabyte = 1e6 if sys.platform == "darwin" else 1e3
        return Usage(perf_counter() - start, usage.ru_maxrss / per_megabyte)

    def answer(self, *words):
        """Return what a `robodyn` command prints with `--json`."""
        process = self.python("-m", "robot_dynamics", *words, "--json", stdout=subprocess.PIPE)
        return json.loads(process.communicate()[0])


@cache
def both():
    """Return this checkout and the release."""
    return Side(), Side(RELEASE)


class Remote(AbstractContextManager):
    """What a benchmark's "module.function" returns on one side. Calls and results go as JSON."""

    def __init__(self, side, maker, *arguments):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process = side.python(__file__, text=True, bufsize=1, **pipes)
        self.call(maker, *arguments)

    def call(self, method, *arguments):
        print(json.dumps([method, arguments]), file=self._process.stdin)
        return json.loads(self._process.stdout.readline())

    def __exit__(self, *_):
        self._process.communicate()


def serve():
    maker, arguments = json.loads(input())
    module, name = maker.split(".")
    made = getattr(import_module(module), name)(*arguments)
    print("null", flush=True)
    for method, arguments in map(json.loads, sys.stdin):
        print(json.dumps(getattr(made, method)(*arguments)), flush=True)


if __name__ == "__main__":
    serve()
