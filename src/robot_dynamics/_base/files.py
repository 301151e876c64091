"""Reading users' files within a size limit, and writing ours atomically."""

import io
import os
import re
import uuid
from collections.abc import Mapping
from pathlib import Path

from robot_dynamics.errors import InputError

MAX_FILE_BYTES = 16 * 2**20

# Stricter than float(), which also takes "nan", "1_0" and digits of other scripts.
DECIMAL = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")


def user_path(path: str | os.PathLike[str]) -> Path:
    """Return a path with its ~ expanded. A name such as ~draft.urdf (no such user) stays."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises for those)


def read_bytes(path: Path, error: type[InputError], limit: int | None = None) -> bytes:
    """Return a file's content, or raise `error` with the reason why it cannot be read."""
    limit = limit or MAX_FILE_BYTES
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as cause:
        raise error(f"{path}: {cause.strerror}. Give the path of a readable file.") from cause
    except ValueError as cause:
        raise error(f"{str(path)!r} cannot be a file's name. Check its characters.") from cause
    if len(content) > limit:
        raise error(
            f"{path} is larger than the limit of {limit >> 20} MiB. "
            "Check that it is the right file."
        )
    return content


def read_text(path: Path, error: type[InputError], limit: int | None = None) -> str:
    """Return a UTF-8 file's text. Stray bytes, which in practice sit in comments, are replaced."""
    content = io.BytesIO(read_bytes(path, error, limit))
    text = io.TextIOWrapper(content, "utf-8-sig", "replace").read()
    if "\0" in text:
        raise error(f"{path} is binary or UTF-16. Save it as UTF-8 text.")
    return text


def check_writable(folder: str | os.PathLike[str]) -> None:
    """Refuse a folder that files cannot be put into, or that cannot be made."""
    try:
        path = user_path(folder).absolute()
        nearest = next(place for place in (path, *path.parents) if place.exists())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Give another folder.") from error
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"{folder}: cannot write into {nearest}. Give another folder.")


def temporary_beside(path: Path) -> Path:
    """Return an unused name on the same file system as `path`, so that a rename is atomic."""
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:12]}.tmp")


def leftovers(path: Path) -> list[Path]:
    """Return the temporaries beside `path` that a killed process left."""
    pattern = re.compile(rf"\.{re.escape(path.name)}\.[0-9a-f]+\.tmp")
    return [file for file in path.parent.glob(".*.tmp") if pattern.fullmatch(file.name)]


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Replace files in order, each atomically, and none until all are on the disk.

    An `OSError` names the file that was asked for.
    """
    temporaries = {path: temporary_beside(path) for path in contents}
    try:
        for path, temporary in temporaries.items():
            temporary.write_bytes(contents[path])
        for path, temporary in temporaries.items():
            temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        for temporary in temporaries.values():
            temporary.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file so that readers see either all of the old content or all of the new."""
    write_together({path: content})


def write_new_files(contents: Mapping[Path, bytes], overwrite: bool) -> None:
    """Write all the files atomically, or none. Replacing a different file needs `overwrite`."""
    try:
        for path, content in contents.items():
            if path.exists() and not overwrite and path.read_bytes() != content:
                raise InputError(f"{path} exists. Give another place, or use --overwrite.")
        for path in contents:
            path.parent.mkdir(parents=True, exist_ok=True)
        write_together(contents)
    except OSError as error:
        raise InputError(
            f"{error.filename or path}: {error.strerror}. Give a place that can be written."
        ) from error
