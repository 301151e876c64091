"""Install the last commit as a user would, and run it from outside the checkout."""

import json
import os
import subprocess
import tarfile
import zipfile
from functools import cache, cached_property
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
EXTRAS = "learn", "view", "cluster", "sb3", "bags", "rsl-rl", "tensorboard"
SHOWN = "numpy", "casadi", "llvmlite", "mujoco", "onnx", "viser", "ray"
LOOPBACK_ONLY = "unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && "$@"', "sh"
ON_A_CLUSTER = """
import os, subprocess, sys
from cluster import ENVIRONMENT, cluster
with cluster(1) as (address, _):
    command = [*sys.argv[1:], "--ray", address]
    sys.exit(subprocess.run(command, env=os.environ | ENVIRONMENT, timeout=300).returncode)
"""


def call(*command, status=0, cwd=None, **variables):
    """Run a program that must end with `status`, and return what it printed."""
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    words = [str(word) for word in command]
    done = subprocess.run(
        words,
        cwd=cwd,
        env=inherited | {name: str(value) for name, value in variables.items()},
        capture_output=True,
        text=True,
    )
    output = done.stdout + done.stderr
    assert done.returncode == status, f"{' '.join(words)} gave {done.returncode}\n{output[-2000:]}"
    return output if status else done.stdout


class Release:
    """The last commit, unpacked and built in a scratch folder."""

    def __init__(self, scratch):
        self.scratch, self.source = scratch, scratch / "source"
        self.commit = call("git", "rev-parse", "HEAD", cwd=ROOT).strip()
        call("git", "archive", "-o", scratch / "source.tar", self.commit, cwd=ROOT)
        with tarfile.open(scratch / "source.tar") as archive:
            archive.extractall(self.source, filter="data")

    @cached_property
    def wheel(self):
        call("uv", "build", "--out-dir", self.scratch / "dist", self.source)  # through the sdist
        return next((self.scratch / "dist").glob("*.whl"))

    def url(self, origin):
        return self.wheel.as_uri() if origin == "wheel" else f"git+{ROOT.as_uri()}@{self.commit}"

    @cache  # noqa: B019
    def pins(self, *flags):
        """Return the versions that the dependencies resolve to, one to a line."""
        quiet = "--quiet", "--no-header", "--no-annotate"
        return call("uv", "pip", "compile", "pyproject.toml", *quiet, *flags, cwd=self.source)


class Install:
    """A new virtual environment, with its own working folder and kernel cache."""

    def __init__(self, release, origin, python, is_oldest):
        self.release, self.origin, self.is_oldest = release, origin, is_oldest
        self.home = release.scratch / f"install{len(list(release.scratch.iterdir()))}"
        self.python, self.robodyn = (self.home / "venv/bin" / x for x in ("python", "robodyn"))
        self.policy = release.source / "tests/data/policy_v1.npz"
        call("uv", "venv", "--python", python, self.home / "venv")

    def add(self, *extras):
        flags = ["--python", self.python]
        if self.is_oldest:
            # To the installer only our package is direct, so the floors go in as constraints.
            wanted = [f"--extra={extra}" for extra in extras]
            pins = self.release.pins(*flags, "--resolution=lowest-direct", *wanted)
            (self.home / "pins.txt").write_text(pins)
            flags += ["--constraints", self.home / "pins.txt"]
        name = f"robot-dynamics[{','.join(extras)}] @ {self.release.url(self.origin)}"
        call("uv", "pip", "install", *flags, name)

    def run(self, *command, status=0, **variables):
        kernels = self.home / "kernels"
        return call(*command, status=status, cwd=self.home, ROBODYN_CACHE_DIR=kernels, **variables)

    def versions(self):
        listed = json.loads(call("uv", "pip", "list", "--python", self.python, "--format=json"))
        shown = [f"{x['name']} {x['version']}" for x in listed if x["name"] in SHOWN]
        return ", ".join([call(self.python, "--version").strip(), *shown])


def wheel_is_whole(release):
    with zipfile.ZipFile(release.wheel) as wheel:
        held = set(wheel.namelist())
    source = release.source / "src"
    files = {path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()}
    assert files <= held, f"it lacks {sorted(files - held)}"
    assert {"LICENSE", "NOTICE"} <= {Path(name).name for name in held}, "it lacks the licence"
    return f"{len(files)} files, of which {sum(not x.endswith('.py') for x in files)} are data"


def commands_run(*arguments):
    """Walk, train and balance with no extra, be told which extra is missing, and then add it."""
    install = Install(*arguments)
    robodyn, run = install.robodyn, install.run
    install.add()
    run(robodyn, "walk", "--vx", 0.5, "--seconds", 3, "--out", "walk")
    run(robodyn, "balance", "balancer", "--export", "balance.h", "--out", "balance")
    run(robodyn, "train", "go2", "--steps", 50_000, "--out", "train")
    export = "export", "train/policy.npz", "--to", "policy.onnx"
    for extra, words in (
        ("learn", export),
        ("view", ("view", "walk")),
        ("cluster", ("evaluate", "go2", "--policy", install.policy, "--ray", "local")),
    ):
        refusal = " ".join(run(robodyn, *words, status=2).split())
        assert f"pip install -e '.[{extra}]'" in refusal, refusal
    refusal = run(install.python, "-c", "import robot_dynamics.learning.sb3", status=1)
    assert "pip install -e '.[sb3]'" in refusal, refusal
    install.add("learn", "view")
    run(robodyn, *export)
    run(robodyn, "view", "walk", "--to", "walk.mp4", "--between", 0, 0.2)
    for name in ("walk/report.html", "balance.h", "policy.onnx", "walk.mp4"):
        assert (install.home / name).is_file(), f"{name} was not written"
    return install.versions()


def evaluates_on_ray(*arguments):
    install = Install(*arguments)
    install.add("cluster")
    command = install.robodyn, "evaluate", "go2", "--policy", install.policy
    beside = install.release.source / "tests/support"
    script = install.python, "-c", ON_A_CLUSTER, *command
    install.run(*LOOPBACK_ONLY, *script, PYTHONPATH=beside, HOME=install.home)
    return install.versions()


def compiles_for_apple(release, python):
    install = Install(release, "wheel", python, False)
    install.add()
    install.run(install.python, release.source / "tests/support/targets.py", "apple", "apple.npz")
    return f"{len(list((install.home / 'kernels').iterdir()))} kernels"


def resolves_to_wheels(release, platform, python):
    flags = f"--python-platform={platform}", f"--python-version={python}", "--only-binary=:all:"
    counts = {}
    # CycloneDDS has no wheel for Python 3.14, and a Mac has no CUDA.
    some = ["unitree"] * (python != "3.14") + ["cuda"] * ("apple" not in platform)
    for extra in (None, *EXTRAS, *some):
        pins = release.pins(*flags, *[f"--extra={extra}"] * bool(extra))
        counts[extra or "base"] = len(pins.splitlines())
    return ", ".join(f"{name} {count}" for name, count in counts.items()) + " packages"
