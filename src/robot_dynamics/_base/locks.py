"""Keeping two jobs from writing to one folder."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from zlib import crc32

from robot_dynamics.errors import InputError

LOCK_INSIDE = ".lock"  # the lock's name in a folder beside which nothing can be written


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a folder, which need not exist yet, or raise at once if another job holds it.

    A thread may hold it twice. The system frees it when the process ends, however it ends.
    """
    from filelock import FileLock, Timeout

    target = folder.resolve()
    with ExitStack() as stack:
        try:
            for parent in reversed([x for x in target.parents if not x.exists()]):
                parent.mkdir(exist_ok=True)
                stack.callback(_tidy, parent.rmdir)
            is_beside = os.access(target.parent, os.W_OK)
            name = f".robodyn-{crc32(os.fsencode(os.path.normcase(target.name))):08x}.lock"
            path = target.parent / name if is_beside else target / LOCK_INSIDE
            lock = stack.enter_context(FileLock(path, timeout=0, is_singleton=True))
        except Timeout:
            raise InputError(
                f"{folder} is in use by another job. Wait for it to end, or give another folder."
            ) from None
        except OSError as error:
            raise InputError(f"{folder}: {error.strerror}. Give another folder.") from error
        if lock.lock_counter == 1:
            stack.callback(_tidy, path.unlink)
        yield


def _tidy(remove: Callable[[], None]) -> None:
    with suppress(OSError):
        remove()
