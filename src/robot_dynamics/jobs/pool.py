"""Starting jobs on workers of either kind, and collecting their results and errors."""

import os
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import as_completed
from contextlib import AbstractContextManager
from functools import partial
from importlib.metadata import version
from typing import Any, TypeVar

from robot_dynamics.errors import ConfigError, InputError, InputWarning
from robot_dynamics.jobs.cluster import ray_cluster
from robot_dynamics.jobs.processes import ONE_THREAD, Submit, local_processes, usable_cpus

Key = TypeVar("Key")


def workers(count: int | None, address: str | None) -> AbstractContextManager[Submit]:
    """Yield the function that starts a job, in one of `count` processes or on a cluster."""
    if count is not None and address is not None:
        raise ConfigError("threads is for this machine, and ray for a cluster. Give one of them.")
    if count is not None and not 1 <= count <= 1024:
        raise ConfigError(f"threads is {count}; use from 1 to 1024.")
    return local_processes(count or usable_cpus()) if address is None else ray_cluster(address)


def completed_jobs(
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
    """Return a job's result or its error, in a form that any process can unpickle."""
    if (own := version("robot-dynamics")) != release:
        return None, InputError(f"A worker has robot-dynamics {own}; install {release}.")
    os.environ.update(ONE_THREAD)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", InputWarning)  # the first process has given them
            return job(), None
    except InputError as error:
        return None, InputError(str(error))
    except (Exception, SystemExit) as error:
        (copy := RuntimeError(f"{type(error).__name__}: {error}")).add_note(traceback.format_exc())
        return None, copy
