"""The table [search]: which values of which settings to try."""

import itertools
import math
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from robot_dynamics._base.settings import Settings, merged
from robot_dynamics.errors import ConfigError

MAX_TRIALS = 100_000
_MAX_DEPTH = 8


@dataclass(frozen=True, kw_only=True)
class Range(Settings):
    """Values that are spread evenly between two ends, or evenly in their logarithms."""

    low: float = 0.0
    high: float = 1.0
    log: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low >= self.high:
            raise ConfigError(f"high is {self.high}; use more than low, which is {self.low}.")
        if self.log and self.low * self.high <= 0:
            raise ConfigError("log needs low and high of one sign. Change one, or leave log out.")

    def at(self, share: float, is_whole: bool) -> float:
        """Return the value a share of the way along, to four digits or as a whole number."""
        low, high = self.low, self.high + is_whole
        value = low * (high / low) ** share if self.log else low + share * (high - low)
        digits = 3 - math.floor(math.log10(min(abs(value) or 1, high - low)))
        return math.floor(value) if is_whole else min(max(round(value, digits), low), high)


def nested(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the tables that some dotted keys stand for."""
    tables: dict[str, Any] = {}
    for key, value in values.items():
        for name in reversed(key.split(".")):
            value = {name: value}
        tables = merged(tables, value)
    return tables


def _axes(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any] | Range]]:
    for name, value in table.items():
        key = prefix + name
        if key.count(".") > _MAX_DEPTH:
            raise ConfigError(f"search.{key} is nested too deeply. Name a setting.")
        if isinstance(value, Mapping) and {"low", "high"} <= value.keys():
            yield key, Range().updated(value, f"search.{key}.")
        elif isinstance(value, Mapping) and value:
            yield from _axes(value, f"{key}.")
        elif isinstance(value, list) and value:
            yield key, value
        else:
            raise ConfigError(
                f"search.{key} is {value!r}; give a list of values, or {{ low = ..., high = ... }}."
            )


def points(
    table: Mapping[str, Any], samples: int | None, accepts: Callable[[str, float], bool]
) -> list[dict[str, Any]]:
    """Return the whole grid, or some random samples, as values by dotted key.

    `accepts` says whether a setting takes a number. A sample depends on its number and its key
    alone, so a longer search begins with a shorter one's.
    """
    axes: dict[str, Any] = {}
    for key, axis in _axes(table):
        if axes.setdefault(key, axis) is not axis:
            raise ConfigError(f"search.{key} is given twice. Keep one.")
    ranges = {key: axis for key, axis in axes.items() if isinstance(axis, Range)}
    if samples is None:
        if ranges:
            raise ConfigError(
                f"search.{next(iter(ranges))} is a range. Give a list, or put `samples = 20` at "
                "the top of the file for a random search."
            )
        if math.prod(map(len, axes.values())) > MAX_TRIALS:
            raise ConfigError(
                f"search has over {MAX_TRIALS:,} points. List fewer, or give samples."
            )
        return [dict(zip(axes, row, strict=True)) for row in itertools.product(*axes.values())]

    columns = {}
    for key, axis in axes.items():
        shares = np.random.default_rng(zlib.crc32(key.encode())).random(samples).tolist()
        if key in ranges:
            is_whole = accepts(key, axis.low) and not accepts(
                key, (axis.low + axis.high) / 2 + 1e-6
            )
            columns[key] = [axis.at(share, is_whole) for share in shares]
        else:
            columns[key] = [axis[int(share * len(axis))] for share in shares]
    return [{key: column[i] for key, column in columns.items()} for i in range(samples)]
