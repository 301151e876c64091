import os
import signal
import subprocess
import sys
from functools import partial

import pytest
from cluster import ENVIRONMENT, cluster

from robot_dynamics.jobs.pool import workers
from robot_dynamics.jobs.processes import usable_cpus

ABANDON = """
import sys, time
from functools import partial
import ray
from robot_dynamics.jobs import workers

ray.init(sys.argv[1])
with workers(None, sys.argv[1]) as submit:
    futures = [submit(partial(time.sleep, 0.5)) for _ in range(300)]
print(type(futures[-1].exception(60)).__name__, ray.is_initialized())
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it has no signal masks")
def test_a_worker_is_born_deaf_to_ctrl_c_and_its_parent_is_not():
    """Otherwise one that is still importing prints a traceback."""
    blocked = partial(signal.pthread_sigmask, signal.SIG_BLOCK, [])
    with workers(1, None) as submit:
        assert signal.SIGINT in submit(blocked).result()
        assert signal.SIGINT not in blocked()


@pytest.mark.long
@pytest.mark.skipif(sys.platform != "linux", reason="it finds processes in /proc")
def test_abandoned_jobs_do_not_run_on_in_the_users_own_ray_session(monkeypatch):
    pytest.importorskip("ray")
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    with cluster(1) as (address, _):
        words = [sys.executable, "-c", ABANDON, address]
        result = subprocess.run(words, capture_output=True, text=True, timeout=200)
    assert "TaskCancelledError True" in result.stdout, result.stderr


@pytest.mark.parametrize(
    ("quota", "count"),
    [(None, 8), ("max", 8), ("", 8), (10_000, 1), (200_000, 2), (250_000, 3), (1_600_000, 8)],
)
def test_a_containers_quota_caps_the_usable_cpus(tmp_path, monkeypatch, quota, count):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr("robot_dynamics.jobs.processes._CPU_QUOTA", tmp_path / "cpu.max")
    if quota is not None:
        (tmp_path / "cpu.max").write_text(f"{quota} 100000\n")
    assert usable_cpus() == count
