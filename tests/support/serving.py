"""`robodyn serve` and `robodyn walk`, in processes of their own, on loopback."""

import itertools
import json
import os
import subprocess
import sys
from contextlib import contextmanager

ROBODYN = sys.executable, "-m", "robot_dynamics"
_PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
_COUNTER = itertools.count()


def new_domain():
    """Return a domain that no other test is using. Their ports are below the ephemeral ones."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw4")[2:])
    return 10 + 16 * (worker % 5) + next(_COUNTER) % 16


@contextmanager
def served(robot, *flags):
    """Yield the server's process. Its `facts` are filled in as it ends, unless it was killed."""
    domain = new_domain()
    words = [*ROBODYN, "serve", robot, "--domain", domain, "--json", "--seconds", 200, *flags]
    with subprocess.Popen([*map(str, words)], **_PIPES) as process:
        try:
            assert "Serving" in (line := process.stderr.readline()), line
            process.domain, process.plant = domain, f"unitree:lo:{domain}"
            yield process
        finally:
            process.terminate()
            process.facts = json.loads(process.communicate()[0] or "null")


def walking(server, robot, *flags):
    """Start `walk` on a server, and return its process."""
    words = [*ROBODYN, "walk", robot, "--plant", server.plant, "--json", *flags]
    return subprocess.Popen([*map(str, words)], **_PIPES)


def until(process, word):
    """Read a process's messages up to one that has a word."""
    lines = []
    while word not in "".join(lines[-1:]):
        lines.append(process.stderr.readline())
        assert lines[-1], "".join(lines)
