"""When the command started."""

from time import perf_counter, process_time

_start = [0.0]


def start(is_whole_process: bool) -> None:
    """Note the start. So far a process has only imported, so its CPU time is its age."""
    _start[0] = perf_counter() - is_whole_process * process_time()


def started() -> float:
    """Return the `perf_counter()` of the start."""
    return _start[0]
