"""Digests of what a trace can depend on: this package's source, and the objects it is given."""

import hashlib
import inspect
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache, cached_property
from pathlib import Path, PurePath
from typing import Any

import casadi as ca
import numpy as np

from robot_dynamics._base import IMPORTED_AT

_PACKAGE = Path(__file__).parents[1]
_PLAIN = (type(None), bool, int, float, str, bytes, slice, range)


class _UnknownError(Exception):
    """A value may hold or run something that its digest would not show."""


def digest(*values: Any) -> str | None:
    """Return a digest of the package and some values, or None if they cannot be known whole.

    Plain data is known, and so are objects of the package's own classes. Users' code is not: it
    may read anything.
    """
    if not (source := _source()):
        return None
    total = hashlib.sha256(source)
    try:
        for part in _parts(values, set()):
            total.update(len(part).to_bytes(8) + part)
    except (_UnknownError, RecursionError):
        return None
    return total.hexdigest()


@cache
def _source() -> bytes | None:
    """Return a digest of the source, unless that may differ from the code that is running."""
    total, paths = hashlib.sha256(), sorted(_PACKAGE.rglob("*.py"))
    total.update(f"{ca.__version__} {np.__version__}".encode())
    for path in paths:
        total.update(path.read_bytes())
    times = [max(status.st_mtime, status.st_ctime) for status in map(Path.stat, paths)]
    return total.digest() if times and max(times) < IMPORTED_AT else None


def _parts(value: Any, classes: set[type]) -> Iterator[bytes]:
    kind = type(value)
    if kind in _PLAIN or isinstance(value, np.generic | np.dtype | PurePath):
        yield repr(value).encode()
    elif kind is np.ndarray and not value.dtype.hasobject:
        yield from (f"{value.dtype} {value.shape}".encode(), value.tobytes())
    elif kind in (ca.SX, ca.DM) and value.is_constant():
        yield repr((value.sparsity().compress(), ca.evalf(value).nonzeros())).encode()
    else:
        contents = list(_contents(value, classes))
        yield f"{kind.__module__}.{kind.__qualname__} {len(contents)}".encode()
        for item in contents:
            yield from _parts(item, classes)


def _contents(value: Any, classes: set[type]) -> Iterator[Any]:
    kind = type(value)
    if inspect.isfunction(value):
        if value.__closure__ and value.__code__.co_freevars != ("__class__",):
            raise _UnknownError
        code = value.__code__  # lambdas share a name
        yield from (
            _own_name(value),
            [*code.co_positions()],
            value.__defaults__,
            value.__kwdefaults__,
        )
    elif isinstance(value, tuple | list):
        yield from value
    elif isinstance(value, Mapping):
        yield from value.items()
    elif isinstance(value, set | frozenset):
        yield from sorted(value, key=repr)
    elif kind.__module__.startswith(f"{_PACKAGE.name}.") and hasattr(value, "__dict__"):
        if kind not in classes:
            classes.add(kind)
            yield [_members(base) for base in kind.__mro__]
        found = vars(value).items()
        yield {k: x for k, x in found if not isinstance(getattr(kind, k, None), cached_property)}
    else:
        raise _UnknownError


def _own_name(function: Any) -> str:
    if not inspect.unwrap(function).__code__.co_filename.startswith(str(_PACKAGE)):
        raise _UnknownError
    return f"{function.__module__}.{function.__qualname__}"


def _members(kind: type) -> dict[str, Any]:
    """Return a class's public methods and constants, since a user may have replaced some."""
    defaults = {item.name for item in fields(kind)} if is_dataclass(kind) else set()
    return {
        name: _own_name(member) if inspect.isfunction(member) else member
        for name, member in vars(kind).items()
        if not name.startswith("_")
        and name not in defaults
        and not isinstance(member, property | cached_property | staticmethod | classmethod)
    }
