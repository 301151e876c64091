"""Checking settings dataclasses, and changing them from tables such as a TOML file's.

No library does this, since our messages give the file's line and the likeliest name, and a command
starts sooner without another import.
"""

import math
import numbers
import re
import tomllib
from collections.abc import Callable, Collection, Mapping
from dataclasses import MISSING, field, fields, is_dataclass, replace
from pathlib import Path
from types import NoneType
from typing import Any, Literal, TypeAlias, TypeVar, get_args, get_origin

import numpy as np

from robot_dynamics._base.files import read_text, user_path
from robot_dynamics.errors import ConfigError, suggest

FORMAT_VERSION = 1

_DEEP_KEY = re.compile(r"(?:\.[^.,=#\n]++){100}")  # tomllib's time is quadratic in the depth
_TOML_HINTS = {  # patterns of common mistakes in TOML, and how to fix each
    r'"[^"]*\\': "In a path, write / for each backslash.",
    r"[\u2018\u2019\u201c\u201d]": 'Use straight quotes: ".',
    r"[\u00a0\u2013\u2212]": "Retype its spaces and minus signs, which are typographic ones.",
    r"=\s*[-+]?[0-9]+,[0-9]": 'Write "." as the decimal mark, and a list in [ ].',
    r"[=,\[]\s*[-+]?(\.[0-9]|[0-9]+\.(?![0-9]))": "Put a digit on each side of a decimal point.",
    r"=\s*(True|False|TRUE|FALSE)\b": "Write true and false in lower case.",
    r"^```": "Remove the lines of backticks around it.",
}

Vector: TypeAlias = tuple[float, float, float]
S = TypeVar("S", bound="Settings")
T = TypeVar("T")


def bounded(default: Any, low: float, high: float = math.inf, *, exclusive: bool = False) -> Any:
    """Declare a number that lies between two bounds; `exclusive` rules out the lower one."""
    return field(default=default, metadata={"low": low, "high": high, "exclusive": exclusive})


def positive(default: Any, high: float = math.inf) -> Any:
    """Declare a number above zero."""
    return bounded(default, 0, high, exclusive=True)


def limit(low: float = -math.inf) -> Any:
    """Declare an optional limit above `low`, which may be infinite."""
    return field(default=None, metadata={"low": low, "exclusive": low == 0, "infinite": True})


def finite_array(name: str, value: Any) -> Any:
    """Return numbers as a read-only array."""
    try:
        array = np.array(value, dtype=float)
    except (TypeError, ValueError, OverflowError):
        array = np.array(np.nan)
    if not np.isfinite(array).all():
        raise ConfigError(f"{name} is {value!r}; use finite numbers, in rows of equal length.")
    array.flags.writeable = False
    return array


class Settings:
    """Base of frozen dataclasses whose numbers, switches and choices are checked on creation."""

    def __post_init__(self: Any) -> None:
        for attribute in fields(self):
            kind, value = attribute.type, getattr(self, attribute.name)
            if NoneType in get_args(kind):
                if value is None:
                    continue
                kind = get_args(kind)[0]
            checked = _checked(attribute.name, kind, value, attribute.metadata)
            object.__setattr__(self, attribute.name, checked)

    def updated(self: S, table: Mapping[str, Any], prefix: str = "") -> S:
        """Return a copy with some values changed. A nested table updates nested settings."""
        current: Any = self
        names, changes = [attribute.name for attribute in fields(current)], {}
        for name, value in table.items():
            if name not in names:
                raise ConfigError(f"{prefix}{name} is not a setting. {suggest(name, names)}")
            old = getattr(self, name)
            if isinstance(value, Mapping) and isinstance(old, Settings):
                value = old.updated(value, f"{prefix}{name}.")
            elif isinstance(value, Mapping) and isinstance(old, Mapping):
                value = {**old, **value}
            changes[name] = value
        try:
            return replace(current, **changes)
        except ConfigError as error:
            raise ConfigError(f"{prefix}{error}") from None


def _checked(name: str, kind: Any, value: Any, bounds: Mapping[str, Any]) -> Any:
    if kind in (int, float):
        return _checked_number(name, value, kind is int, **bounds)
    if get_origin(kind) is tuple:
        kinds = get_args(kind)
        is_list, length = isinstance(value, list | tuple | np.ndarray), f" of {len(kinds)}"
        if kinds[-1] is Ellipsis:
            kinds, length = kinds[:1] * (len(value) if is_list else 0), ""
        if not is_list or len(value) != len(kinds):
            raise ConfigError(f"{name} is {value!r}; give a list{length}.")
        return tuple(_checked(name, *pair, bounds) for pair in zip(kinds, value, strict=True))
    if get_origin(kind) is Literal and value not in get_args(kind):
        raise ConfigError(f"{name} is {value!r}. {suggest(str(value), map(str, get_args(kind)))}")
    if kind is bool and not isinstance(value, bool | np.bool_):
        raise ConfigError(f"{name} is {value!r}; use true or false.")
    if kind is str and not isinstance(value, str):
        raise ConfigError(f"{name} is {value!r}; give text, in quotes.")
    if isinstance(kind, type) and issubclass(kind, Settings) and type(value) is not kind:
        if isinstance(value, Mapping):
            return kind().updated(value, f"{name}.")
        raise ConfigError(f"{name} is {value!r}; give a table, or a {kind.__name__}.")
    return value


def _checked_number(
    name: str,
    value: Any,
    whole: bool,
    low: float = -math.inf,
    high: float = math.inf,
    exclusive: bool = False,
    infinite: bool = False,
) -> float:
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    is_usable = is_number and (abs(value) < 1e100 or (infinite and abs(value) == math.inf))
    if not is_usable or (whole and value != int(value)):
        raise ConfigError(f"{name} is {value!r}; use a {'whole' if whole else 'finite'} number.")
    if value < low or (exclusive and value == low):
        raise ConfigError(
            f"{name} is {value}; use {'more than' if exclusive else 'at least'} {low}."
        )
    if value > high:
        raise ConfigError(f"{name} is {value}; use at most {high}.")
    return int(value) if whole else float(value)


def merged(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    """Merge two tables of changes recursively. The second takes precedence."""
    both = dict(first)
    for name, value in second.items():
        is_nested = isinstance(value, Mapping) and isinstance(both.get(name), Mapping)
        both[name] = merged(both[name], value) if is_nested else value
    return both


def to_table(value: Any) -> Any:
    """Return settings as plain dictionaries, lists and numbers, as `updated` accepts them."""
    if is_dataclass(value):
        return {item.name: to_table(getattr(value, item.name)) for item in fields(value)}
    if isinstance(value, Mapping):
        return {key: to_table(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_table(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


class SettingsFile:
    """A TOML file that may hold only the `known` keys, beside its `format_version`."""

    def __init__(self, path: Path, known: Collection[str], text: str | None = None) -> None:
        """With a `text`, that stands in for the file's."""
        self.path, self._text = path, read_text(path, ConfigError) if text is None else text
        try:
            if _DEEP_KEY.search(self._text):
                raise RecursionError
            self.content = tomllib.loads(self._text)
        except RecursionError:
            raise ConfigError(
                f"{path} is nested too deeply. Check that it is the right file."
            ) from None
        except ValueError as error:
            found, lines = re.search(r"at line ([0-9]+)", str(error)), self._text.split("\n")
            number = int(found[1]) if found else len(self._text.splitlines())
            line = "".join(lines[number - 1 : number])[:1000]
            fix = next(
                (x for pattern, x in _TOML_HINTS.items() if re.search(pattern, line)),
                "Fix that line.",
            )
            raise ConfigError(f"{path}:{number}: this is not valid TOML: {error}. {fix}") from None
        if (version := self.content.pop("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
            fix = "Upgrade robot-dynamics." if isinstance(version, int) else "Give a bare number."
            raise self.error(
                f"format_version is {version!r}, and this release reads {FORMAT_VERSION}. {fix}"
            )
        for name in self.content:
            if name not in known:
                raise self.error(f"{name} does not belong here. {suggest(name, known)}")

    def error(self, message: str) -> ConfigError:
        """Return an error at the line of the dotted key with which the message starts."""
        position = -1
        for key in re.split(r"[ :]", message)[0].split("."):
            pattern = re.compile(rf"""^[^#\n]*?(?<![\w-])({re.escape(key)})["']?\s*[=.\]]""", re.M)
            if match := pattern.search(self._text, self._text.rfind("\n", 0, position + 1) + 1):
                position = match.start(1)
        line = self._text.count("\n", 0, position) + 1
        return ConfigError(f"{self.path}{f':{line}' if position >= 0 else ''}: {message}")

    def located(self, reference: str) -> Path:
        """Resolve a path in the file against the file's folder. Either kind of slash works."""
        if re.search(r"[\0-\x1f]", reference):
            raise ConfigError(
                f"{self.path}: the path {reference!r} holds a control character, as a backslash "
                "makes in double quotes. Write / for each backslash."
            )
        return self.path.parent / user_path(reference.replace("\\", "/"))

    def table(self, *keys: str) -> dict[str, Any]:
        """Return the table under some keys, or an empty one if the file lacks it."""
        table = self.content
        for depth, key in enumerate(keys, 1):
            if not isinstance(table := table.get(key, {}), dict):
                name = ".".join(keys[:depth])
                raise self.error(f"{name} is not a table. Write [{name}] above its settings.")
        return table

    def applied(self, settings: S, *keys: str) -> S:
        """Return settings with the changes in the table under some keys."""
        return self.changed(".".join(keys), lambda x: settings.updated(x, f"{'.'.join(keys)}."))

    def changed(self, key: str, change: Callable[[dict[str, Any]], T]) -> T:
        """Return `change(table)` for the table under a dotted key. Errors get file and line."""
        table = self.table(*key.split("."))
        try:
            return change(table)
        except ConfigError as error:
            raise self.error(str(error)) from None

    def built(
        self,
        kind: type[S],
        *keys: str,
        other_units: Mapping[str, tuple[str, float]] | None = None,
        defaults: Mapping[str, Any] | None = None,
        skip: Collection[str] = (),
    ) -> S:
        """Return the settings in a table, which must give all those that have no default.

        `other_units` maps a key to the setting that it stands in for, and the factor between them.
        """
        prefix, table = ".".join(keys), self.table(*keys)
        known = {item.name: item for item in fields(kind)}  # type: ignore[arg-type]
        others = {key: pair for key, pair in (other_units or {}).items() if pair[0] in known}
        values, given_as = dict(defaults or {}), dict[str, str]()
        try:
            for key, value in table.items():
                if key in skip:
                    continue
                name, factor = others.get(key, (key, 1))
                if name not in known:
                    raise ConfigError(f"{key} is not a setting. {suggest(key, [*known, *others])}")
                if name in given_as:
                    raise ConfigError(
                        f"{key} is given as well as {given_as[name]}. Keep one of them."
                    )
                if key in others:
                    high = known[name].metadata["high"] / factor
                    value = factor * _checked_number(key, value, False, 0, high, exclusive=True)
                values[name], given_as[name] = value, key
            for name, item in known.items():
                if name not in values and item.default is MISSING:
                    also = "".join(f", or {key}" for key in others if others[key][0] == name)
                    raise ConfigError(f"{name} is missing. Add it under [{prefix}]{also}.")
            return kind(**values)
        except ConfigError as error:
            raise self.error(f"{prefix}.{error}") from None
