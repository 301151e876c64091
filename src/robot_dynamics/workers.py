"""Running jobs side by side: in processes on this machine, or on a Ray cluster."""

import math
import multiprocessing
import os
import signal
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from robot_dynamics.errors import ConfigError, InputError, InputWarning, needing_extra

Submit: TypeAlias = Callable[[Callable[[], Any]], "Future[Any]"]
Key = TypeVar("Key")

_RETRIES = 3  # of a job whose process died; one that raised is not tried again
_CONNECT_TIME = 20.0  # s
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")  # µs of CPU time or "max", then the period in µs
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "JAX_PLATFORMS": "cpu"}


def usable_cpus() -> int:
    """Return how many CPUs this process may use. A container's quota counts, rounded up."""
    affinity = getattr(os, "sched_getaffinity", None)
    count = len(affinity(0)) if affinity else os.cpu_count() or 1
    try:
        quota, period = map(int, _CPU_QUOTA.read_bytes().split())
    except (OSError, ValueError):  # there is no such file, or no limit in it
        return count
    return min(count, math.ceil(quota / period))


def workers(count: int | None, address: str | None) -> AbstractContextManager[Submit]:
    """Give the function that starts a job, in one of `count` processes or on a cluster."""
    if count is not None and address is not None:
        raise ConfigError("threads is for this machine, and ray for a cluster. Give one of them.")
    if count is not None and not 1 <= count <= 1024:
        raise ConfigError(f"threads is {count}; use from 1 to 1024.")
    return _processes(count or usable_cpus()) if address is None else _cluster(address)


def as_they_end(
    submit: Submit | None, jobs: Mapping[Key, Callable[[], Any]]
) -> Iterator[tuple[Key, Any, BaseException | None]]:
    """Start all jobs, and yield each one's key with its result or its error, once.

    With no `submit` they run here in turn, and an error is raised.
    """
    if submit is None:
        yield from ((key, job(), None) for key, job in jobs.items())
        return
    release = version("robot-dynamics")
    keys = {submit(partial(_outcome, release, job)): key for key, job in jobs.items()}
    for future in as_completed(list(keys)):
        if error := future.exception():
            reason = str(getattr(error, "cause", error)).strip().partition("\n")[0]
            yield keys.pop(future), None, InputError(f"Its worker failed: {reason}")
        else:
            result, error = future.result()
            yield keys.pop(future), result, error


def _outcome(release: str, job: Callable[[], Any]) -> tuple[Any, Exception | None]:
    """Return a job's result or its error, in a form that any process can take in."""
    if (own := version("robot-dynamics")) != release:
        return None, InputError(f"A worker has robot-dynamics {own}; install {release}.")
    os.environ.update(_ONE_THREAD)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", InputWarning)  # the first process has given them
            return job(), None
    except InputError as error:
        return None, InputError(str(error))
    except (Exception, SystemExit) as error:
        (copy := RuntimeError(f"{type(error).__name__}: {error}")).add_note(traceback.format_exc())
        return None, copy


def _live_while_open(lifeline: Any) -> None:
    """Make this process end when its parent closes a pipe, as it does however it ends."""

    def wait() -> None:
        multiprocessing.connection.wait([lifeline])
        os._exit(0)

    os.environ.update(_ONE_THREAD)
    os.dup2(2, 1)  # what a user's code prints must not get into a command's JSON
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


@contextmanager
def _processes(count: int) -> Iterator[Submit]:
    # Each thread has a pool of one, since a process that dies takes its whole pool with it.
    context, own, pools = multiprocessing.get_context("spawn"), threading.local(), []
    lifeline, held = context.Pipe(duplex=False)

    def run(job: Callable[[], Any]) -> Any:
        for _ in range(1 + _RETRIES):
            if held.closed:
                break
            if getattr(own, "pool", None) is None:
                own.pool = ProcessPoolExecutor(1, context, _live_while_open, (lifeline,))
                pools.append(own.pool)
                # A worker inherits this thread's mask, so Ctrl-C cannot hit it while it starts.
                if hasattr(signal, "pthread_sigmask"):
                    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            try:
                return own.pool.submit(job).result()
            except BrokenProcessPool:
                own.pool = None
        raise BrokenProcessPool("the process died each time. Check its memory, and your own code.")

    threads = ThreadPoolExecutor(count)
    try:
        yield lambda job: threads.submit(run, job)
    finally:
        held.close()
        threads.shutdown(cancel_futures=True)
        for pool in pools:
            pool.shutdown()
        lifeline.close()


@contextmanager
def _cluster(address: str) -> Iterator[Submit]:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    with needing_extra("cluster", "A cluster"):
        import ray

    is_ours = not ray.is_initialized()
    if is_ours:
        _connect(ray, address)
    if not ray.cluster_resources().get("CPU"):
        warnings.warn(f"{address} has no CPUs yet, so this waits for some.", InputWarning, 2)
    remote = ray.remote(num_cpus=1, max_retries=_RETRIES)(_call)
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
