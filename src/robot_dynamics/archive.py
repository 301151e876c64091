"""Our .npz files: plain arrays, never a pickle, with a JSON header that says what they are."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robot_dynamics.errors import InputError

Arrays = dict[str, NDArray[Any]]


@cache
def versions(*others: str) -> dict[str, str]:
    """Return the versions of Python and of the packages that shape a result."""
    packages = ("robot-dynamics", "casadi", "llvmlite", "mujoco", "numpy", *others)
    return {"python": python_version()} | {name: version(name) for name in packages}


def read_arrays(path: Path, max_bytes: int) -> Arrays:
    """Return an .npz file's arrays, unless it unpacks to more than a limit."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > max_bytes:
                raise ValueError(f"it unpacks to over {max_bytes >> 20} MiB")
        with np.load(path, allow_pickle=False) as arrays:
            return dict(arrays)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}. Give a readable file.") from error
    except (
        ValueError,
        EOFError,
        MemoryError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(
            f"{path} cannot be read: {error}. Check that it is the right file, or restore it."
        ) from error


def pack(kind: str, number: int, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> bytes:
    """Return a file of some format and version. Its array "header" holds the JSON's bytes."""
    text = json.dumps({"format": f"robot-dynamics {kind}", "format_version": number, **header})
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, header=np.frombuffer(text.encode(), np.uint8), **arrays)
    return buffer.getvalue()


@contextmanager
def unpack(
    path: Path, kind: str, number: int, max_bytes: int
) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """Give a file's header and arrays. Whatever goes wrong in making sense of them is its fault."""
    arrays = read_arrays(path, max_bytes)
    try:
        header = json.loads(arrays.pop("header").tobytes()) if "header" in arrays else {}
        if header.get("format") != f"robot-dynamics {kind}":
            raise InputError(f"{path} is no {kind}. Give the {kind}.npz that training leaves.")
        if header["format_version"] != number:
            raise InputError(
                f"{path} has format_version {header['format_version']!r}, and this release reads "
                f"{number}. Upgrade robot-dynamics."
            )
        yield header, arrays
    except InputError:
        raise
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise InputError(f"{path} is damaged: {error}. Restore it.") from error
