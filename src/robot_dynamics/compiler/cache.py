"""Machine code and traces on disk. The cache only ever saves time: any fault in it is a miss."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from robot_dynamics._base.files import write_atomically

MAX_BYTES = 256 * 2**20
_SUFFIX = ".kernel"


def folder() -> Path:
    """Return where kernels are kept."""
    chosen = os.environ.get("ROBODYN_CACHE_DIR")
    return Path(chosen) if chosen else user_cache_path("robot-dynamics", appauthor=False)


def _checksum(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()


def fetch(key: str) -> bytes | None:
    """Return the code stored under a key, if it is there and whole."""
    path = folder() / f"{key}{_SUFFIX}"
    try:
        content = path.read_bytes()
    except OSError:
        return None
    checksum, code = content[:32], content[32:]
    if checksum != _checksum(key, code):
        return None
    with suppress(OSError):
        os.utime(path)  # marks it as used
    return code


def store(key: str, code: bytes) -> None:
    """Keep code under a key if the folder allows, and drop the least used beyond MAX_BYTES."""
    with suppress(OSError):
        folder().mkdir(parents=True, exist_ok=True, mode=0o700)
        write_atomically(folder() / f"{key}{_SUFFIX}", _checksum(key, code) + code)
        entries = [(path.stat(), path) for path in folder().glob(f"*{_SUFFIX}")]
        total = 0
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
            total += status.st_size
            if total > MAX_BYTES:
                path.unlink()
