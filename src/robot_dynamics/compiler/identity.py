"""Digests of what a trace can depend on: this package's source, and the objects it is given."""

import hashlib
import inspect
from collections.abc import Mapping, Sequence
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
    description = _Description()
    try:
        description.add(values)
    except (_UnknownError, RecursionError):
        return None
    return hashlib.sha256(source + repr(description.parts).encode()).hexdigest()


@cache
def _source() -> bytes | None:
    """Return a digest of the source, unless that may differ from the code that is running."""
    total, paths = hashlib.sha256(), sorted(_PACKAGE.rglob("*.py"))
    total.update(f"{ca.__version__} {np.__version__}".encode())
    for path in paths:
        total.update(path.read_bytes())
    times = [max(status.st_mtime, status.st_ctime) for status in map(Path.stat, paths)]
    return total.digest() if times and max(times) < IMPORTED_AT else None


class _Description:
    """Flattens values to `parts`, whose `repr` tells them apart."""

    def __init__(self) -> None:
        self.parts: list[Any] = []
        self._cached: dict[type, set[str]] = {}  # by class: attributes that follow from the rest

    def add(self, value: Any) -> None:
        kind, parts = type(value), self.parts
        if kind in _PLAIN:
            parts.append(value)
        elif kind is np.ndarray and not value.dtype.hasobject:
            parts.append((value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).digest()))
        elif isinstance(value, np.generic | np.dtype | PurePath):
            parts.append((kind, value))
        elif kind in (ca.SX, ca.DM) and value.is_constant():
            parts.append((value.sparsity().compress(), ca.evalf(value).nonzeros()))
        else:
            contents = self._contents(value)
            parts.append([kind, len(contents)])
            for item in contents:
                self.add(item)

    def _contents(self, value: Any) -> Sequence[Any]:
        if isinstance(value, tuple | list):
            return value
        if (kind := type(value)) not in self._cached:
            if inspect.isfunction(value):
                if value.__closure__ and value.__code__.co_freevars != ("__class__",):
                    raise _UnknownError
                where = repr([*value.__code__.co_positions()])  # lambdas share a name
                return _own_name(value), where, value.__defaults__, value.__kwdefaults__
            if isinstance(value, Mapping):
                return [*value, *value.values()]
            if isinstance(value, set | frozenset):
                return sorted(value, key=repr)
            if not (kind.__module__.startswith(f"{_PACKAGE.name}.") and hasattr(value, "__dict__")):
                raise _UnknownError
            members = inspect.getmembers_static(kind, lambda x: isinstance(x, cached_property))
            self._cached[kind] = set(dict(members))
            self.add([_members(base) for base in kind.__mro__])
        own = {name: x for name, x in vars(value).items() if name not in self._cached[kind]}
        return [" ".join(own), *own.values()]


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
