"""Jobs in processes on this machine."""

import math
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

Submit: TypeAlias = Callable[[Callable[[], Any]], "Future[Any]"]
RETRIES = 3  # of a job whose process died; one that raised is not tried again
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")  # µs of CPU time or "max", then the period in µs
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def usable_cpus() -> int:
    """Return how many CPUs this process may use. A container's quota counts, rounded up."""
    affinity = getattr(os, "sched_getaffinity", None)
    count = len(affinity(0)) if affinity else os.cpu_count() or 1
    try:
        quota, period = map(int, _CPU_QUOTA.read_bytes().split())
    except (OSError, ValueError):  # there is no such file, or no limit in it
        return count
    return min(count, math.ceil(quota / period))


def _exit_with_parent(reader: Any) -> None:
    """Make this process end when the parent's end of a pipe closes, as it does on any exit."""

    def wait() -> None:
        multiprocessing.connection.wait([reader])
        os._exit(0)

    os.environ.update(ONE_THREAD)
    os.dup2(2, 1)  # what a user's code prints must not get into a command's JSON
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


@contextmanager
def local_processes(count: int) -> Iterator[Submit]:
    """Yield the function that starts a job in one of `count` processes."""
    # Each thread has a pool of one, since a process that dies takes its whole pool with it.
    context, own, pools = multiprocessing.get_context("spawn"), threading.local(), []
    reader, writer = context.Pipe(duplex=False)

    def run(job: Callable[[], Any]) -> Any:
        for _ in range(1 + RETRIES):
            if writer.closed:
                break
            if getattr(own, "pool", None) is None:
                own.pool = ProcessPoolExecutor(1, context, _exit_with_parent, (reader,))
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
        writer.close()
        threads.shutdown(cancel_futures=True)
        for pool in pools:
            pool.shutdown()
        reader.close()
