"""Jobs on a Ray cluster."""

import os
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from robot_dynamics.errors import ConfigError, InputWarning, needing_extra
from robot_dynamics.jobs.processes import RETRIES, Submit

_CONNECT_TIME = 20.0  # s


@contextmanager
def ray_cluster(address: str) -> Iterator[Submit]:
    """Yield the function that starts a job on the cluster at an address."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    with needing_extra("cluster", "A cluster"):
        import ray

    is_ours = not ray.is_initialized()
    if is_ours:
        _connect(ray, address)
    if not ray.cluster_resources().get("CPU"):
        warnings.warn(f"{address} has no CPUs yet, so this waits for some.", InputWarning, 2)
    remote = ray.remote(num_cpus=1, max_retries=RETRIES)(_call)
    unfinished = set()  # holding a finished job would keep its result in Ray's memory

    def submit(job: Callable[[], Any]) -> "Future[Any]":
        unfinished.add(reference := remote.remote(job))
        (future := reference.future()).add_done_callback(lambda _: unfinished.discard(reference))
        return future

    try:
        yield submit
    finally:
        if is_ours:
            ray.shutdown()
        else:  # the caller's own session lives on, and would finish what nobody waits for
            for reference in list(unfinished):
                ray.cancel(reference)


def _call(job: Callable[[], Any]) -> Any:
    return job()


def _connect(ray: Any, address: str) -> None:
    """Join a cluster or say why not. Left to itself, Ray tries for many minutes."""
    problems: list[str] = []

    def join() -> None:
        try:
            ray.init(address, log_to_driver=False, logging_level="ERROR")
        except Exception as error:
            problems.append(str(error).strip().rstrip("."))

    if address in ("", "local"):  # with these, Ray would start a cluster of its own
        problems.append("that is no address")
    else:
        (thread := threading.Thread(target=join, daemon=True)).start()
        thread.join(_CONNECT_TIME)
        problems += [f"no answer in {_CONNECT_TIME:g} s"] * thread.is_alive()
    if problems:
        raise ConfigError(
            f"Cannot join a Ray cluster at {address!r}: {problems[0]}. Give the HOST:PORT that "
            "`ray start --head` printed, from a machine that is in the cluster."
        )
