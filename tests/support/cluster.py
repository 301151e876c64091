"""A real Ray cluster on loopback: a head that does no work, and worker nodes of one CPU each."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from robot_dynamics.compiler import cache

LOOPBACK = "127.0.0.2"  # Ray would swap 127.0.0.1 for the machine's outer address
ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def _session(process):
    """Return the id and the command line of each process in the session that one leads."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getsid(pid := int(folder.name)) == process.pid:
                found[pid] = (folder / "cmdline").read_bytes()
    return found


def is_working(node):
    """Tell whether a node is running a job, by the titles that Ray gives its processes."""
    return any(title.startswith(b"ray::_call") for title in _session(node).values())


def kill(process):
    """Kill a process that leads a session, and all else in that, with no warning."""
    for pid in _session(process):
        with suppress(OSError):
            os.kill(pid, signal.SIGKILL)
    process.wait()


def _node(home, *flags):
    home.mkdir()
    # A head that finds no such file asks the clouds' metadata services where it is running.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    own = {"HOME": str(home), "ROBODYN_CACHE_DIR": str(cache.folder()), "PYTHONUNBUFFERED": "1"}
    command = [Path(sys.executable).with_name("ray"), "start", "--block", "--disable-usage-stats"]
    command += [f"--node-ip-address={LOOPBACK}", "--object-store-memory=80000000"]
    command += ["--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"]
    # Ray allows one log monitor on a host, and robodyn reads none.
    command += ["--include-log-monitor=false"]
    with (home / "log").open("w") as log:
        node = subprocess.Popen(
            [*command, *flags],
            cwd=home,
            env=os.environ | ENVIRONMENT | own,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    for _ in range(900):
        if "Ray runtime started" in (home / "log").read_text() or node.poll() is not None:
            break
        time.sleep(0.1)
    assert node.poll() is None, (home / "log").read_text()
    return node


@contextmanager
def cluster(count=2):
    """Give the address, and the process of each worker node."""
    port, nodes = free_port(), []
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        try:
            head = "--head", f"--port={port}", "--include-dashboard=false", f"--temp-dir={folder}"
            nodes.append(_node(Path(folder, "head"), *head, "--num-cpus=0"))
            for number in range(count):
                joining = f"--address={LOOPBACK}:{port}", "--num-cpus=1"
                nodes.append(_node(Path(folder, f"worker{number}"), *joining))
            yield f"{LOOPBACK}:{port}", nodes[1:]
        finally:
            for node in nodes:
                kill(node)
