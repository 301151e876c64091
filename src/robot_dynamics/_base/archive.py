"""Our .npz files: plain arrays, never a pickle, with a JSON header that says what they are."""

import io
import json
import tokenize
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

MAX_HEADER_BYTES = 16 * 2**20

Arrays = dict[str, NDArray[Any]]


@cache
def versions() -> dict[str, str]:
    """Return the versions of Python and of the packages that shape a result."""
    packages = ("robot-dynamics", "casadi", "llvmlite", "mujoco", "numpy")
    return {"python": python_version()} | {name: version(name) for name in packages}


def read_arrays(path: Path, max_bytes: int) -> Arrays:
    """Return an .npz file's arrays, unless it unpacks to more than a limit."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > max_bytes:
                raise ValueError(f"it unpacks to over {max_bytes >> 20} MiB")
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
        for name, array in arrays.items():
            if np.asarray(array).dtype.kind not in "biuf":
                raise ValueError(f"{name} is no array of real numbers")
        return arrays
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}. Give a readable file.") from error
    except MemoryError as error:
        raise InputError(
            f"{path} does not fit in memory. Make room, or check that it is the right file."
        ) from error
    except (
        ValueError,
        EOFError,
        RuntimeError,
        SyntaxError,  # these two are NumPy's, for an array's own header
        tokenize.TokenError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(
            f"{path} cannot be read: {error}. Check that it is the right file, or restore it."
        ) from error


def parse_json(text: str | bytes) -> Any:
    """Parse JSON. An integer too large for a float is a `ValueError`."""

    def whole(digits: str) -> int:
        if len(digits) > 100:
            raise ValueError(f"it holds a number of {len(digits)} digits")
        return int(digits)

    return json.loads(text, parse_int=whole)


def pack(kind: str, number: int, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> bytes:
    """Return the bytes of an .npz file. Its array "header" holds the JSON, as bytes."""
    text = json.dumps({"format": f"robot-dynamics {kind}", "format_version": number, **header})
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, header=np.frombuffer(text.encode(), np.uint8), **arrays)
    return buffer.getvalue()


@contextmanager
def unpack(
    path: Path, kind: str, number: int, max_bytes: int
) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """Yield a file's header and arrays. An error in the `with` block reports the file damaged."""
    arrays = read_arrays(path, max_bytes)
    try:
        text = arrays.pop("header", np.frombuffer(b"{}", np.uint8))
        if text.nbytes > MAX_HEADER_BYTES:
            raise ValueError(f"its header is past the limit of {MAX_HEADER_BYTES >> 20} MiB")
        header = parse_json(text.tobytes())
        if header.get("format") != f"robot-dynamics {kind}":
            raise InputError(f"{path} is not a {kind}. Give a training's {kind}.npz.")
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
