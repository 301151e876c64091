"""OCS2's .info files: Boost's property tree syntax, and OCS2's lists and matrices on top of it.

Values come out as OCS2 reads them. Where that is silently not what the author wrote, there is an
`InputWarning` with the file and line.
"""

import os
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from robot_dynamics._base.files import DECIMAL, read_text
from robot_dynamics._base.types import Array
from robot_dynamics.errors import ConfigError, InputWarning

MAX_DEPTH = 100  # of blocks, and of includes
MAX_LINES = 100_000  # in a file with all that it includes
MAX_WORDS = 500_000  # likewise

_STRING = r'"(?:[^"\\]|\\.)*"'
_TOKEN = re.compile(rf';.*|[{{}}]|{_STRING}|"|[^\s;]+', re.ASCII)
_INCLUDE = re.compile(rf"\s*#\s*include\s+({_STRING})\s*", re.ASCII)
_ESCAPES = dict(zip("0abfnrtv\"'\\", "\0\a\b\f\n\r\t\v\"'\\", strict=True))
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


@dataclass(eq=False)
class Entry:
    """A key with its value and its children."""

    key: str
    where: str  # "file:line"
    value: str = ""
    children: list["Entry"] = field(default_factory=list)
    after_slashes: bool = False  # it follows // on its line, which was meant as a comment

    def error(self, problem: str) -> ConfigError:
        """Return an error about this entry; `problem` continues the sentence."""
        return ConfigError(f"{self.where}: {self.key} {problem}")

    def warn(self, problem: str) -> None:
        """Warn about this entry; `problem` continues the sentence."""
        warnings.warn(f"{self.where}: {self.key} {problem}", InputWarning, stacklevel=2)

    def find(self, key: str) -> "Entry | None":
        """Return the first child with a key, if there is one."""
        if not (matches := [child for child in self.children if child.key == key]):
            return None
        first, *others = matches
        if first.after_slashes:
            first.warn("is read, because // starts no comment in this format. Use ; instead.")
        for other in others:
            if not other.after_slashes:
                other.warn(f"is ignored, because it repeats {first.where}. Remove one of them.")
        return first

    def __getitem__(self, key: str) -> "Entry":
        if (child := self.find(key)) is None:
            raise self.error(f"has no {key}. Add it.")
        return child

    def number(self) -> float:
        """Return the value as a number."""
        if not DECIMAL.fullmatch(self.value) or not abs(float(self.value)) < 1e100:
            raise self.error(f"is {self.value!r}. Write one number, such as 1.5, on its line.")
        return float(self.value)

    def integer(self) -> int:
        """Return the value as a whole number."""
        if not re.fullmatch(r"[+-]?[0-9]{1,18}", self.value):
            raise self.error(f"is {self.value!r}. Write a whole number, with no decimal point.")
        return int(self.value)

    def boolean(self) -> bool:
        """Return the value as a switch."""
        if self.value not in _BOOLEANS:
            raise self.error(f"is {self.value!r}. Write true or false.")
        return _BOOLEANS[self.value]

    def items(self) -> list["Entry"]:
        """Return the children [0], [1] and so on, up to the first that is missing."""
        items: list[Entry] = []
        while len(items) < 1000 and (item := self.find(f"[{len(items)}]")):
            items.append(item)
        self._warn_of_unread(
            {item.key for item in items}, f"the list has no [{len(items)}]. Number it from [0] up."
        )
        return items

    def numbers(self) -> list[float]:
        """Return a list's numbers, up to the first that is missing or malformed."""
        numbers = []
        for item in self.items():
            if not DECIMAL.fullmatch(item.value):
                item.warn(f"is {item.value!r}, so the list ends before it. Write a number.")
                break
            numbers.append(item.number())
        return numbers

    def matrix(self, rows: int, columns: int) -> Array:
        """Return the matrix whose entries are the children (i,j), with `scaling` and `default`."""
        default = self._lenient_number("default", 0.0)
        keys = {f"({i},{j})": (i, j) for i, j in np.ndindex(rows, columns)}
        matrix = np.full((rows, columns), np.nan)
        for key in dict.fromkeys(child.key for child in self.children if child.key in keys):
            matrix[keys[key]] = self._lenient_number(key, np.nan)
        advice = f"entries go from (0,0) to ({rows - 1},{columns - 1}), written with no spaces."
        self._warn_of_unread({*keys, "default", "scaling"}, advice)
        if np.isnan(matrix).all():
            raise self.error(f"has no entry that can be read: {advice}")
        return self._lenient_number("scaling", 1.0) * np.where(np.isnan(matrix), default, matrix)

    def _lenient_number(self, key: str, default: float) -> float:
        if (child := self.find(key)) is None:
            return default
        if not DECIMAL.fullmatch(child.value):
            child.warn(
                f"is {child.value!r}, which is not a number, so its default is used instead."
            )
            return default
        return child.number()

    def _warn_of_unread(self, read: set[str], reason: str) -> None:
        for child in self.children:
            if child.key not in read and not child.after_slashes:
                child.warn(f"in {self.key} is ignored: {reason}")


def read_info(path: Path) -> Entry:
    """Return the root of a file's tree."""
    stack, latest = [Entry("the file", str(path))], None
    continued, words = False, 0
    for where, line in _lines(path):
        wants_value, after_slashes, quoted = continued, False, False
        for token in (match[0] for match in _TOKEN.finditer(line)):
            if (words := words + 1) > MAX_WORDS:
                raise ConfigError(f"{where}: there are over {MAX_WORDS} words. Check the file.")
            if token[0] == ";":
                break
            if token == '"' or (continued and token[0] != '"'):
                raise ConfigError(f'{where}: a string is not closed, or not continued. Add a ".')
            if token == "\\" and quoted:
                continued = True
                break
            quoted = False
            if token == "{":
                if latest is None:
                    raise ConfigError(f"{where}: this {{ follows no key. Put a name before it.")
                if len(stack) > MAX_DEPTH:
                    raise ConfigError(f"{where}: blocks nest over {MAX_DEPTH} deep. Close some.")
                stack.append(latest)
                latest, wants_value = None, False
            elif token == "}":
                if len(stack) == 1:
                    raise ConfigError(
                        f"{where}: this }} closes no block. Remove it, or put a space before {{."
                    )
                stack.pop()
                latest, wants_value = None, False
            elif wants_value and latest is not None:
                latest.value += _unescaped(token, where)
                wants_value, continued, quoted = False, False, token[0] == '"'
            else:
                after_slashes |= token.startswith("//")
                latest = Entry(_unescaped(token, where), where, after_slashes=after_slashes)
                stack[-1].children.append(latest)
                wants_value = True
    if len(stack) > 1:
        raise stack[-1].error("opens a block that is never closed. Add a }, after a space.")
    return stack[0]


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    """Yield each line with its place, splicing in what is included."""

    def numbered(file: Path) -> Iterator[tuple[str, str]]:
        lines = read_text(file, ConfigError).split("\n", MAX_LINES)
        return ((f"{file}:{number}", line) for number, line in enumerate(lines, 1))

    files, count = [(path, numbered(path))], 0
    while files:
        if (item := next(files[-1][1], None)) is None:
            files.pop()
            continue
        where, line = item
        if (count := count + 1) > MAX_LINES:
            raise ConfigError(f"{where}: there are over {MAX_LINES} lines. Check the includes.")
        if not line.lstrip().startswith("#"):
            yield item
        elif not (include := _INCLUDE.fullmatch(line)):
            raise ConfigError(f'{where}: only #include "file" may start with #. Comment with ;.')
        elif len(files) > MAX_DEPTH:
            raise ConfigError(f"{where}: includes nest over {MAX_DEPTH} deep. Merge some.")
        else:
            # OCS2 looks in the working directory only; beside the file is what people mean.
            name = Path(_unescaped(include[1], where))
            included = name if os.path.exists(name) else files[-1][0].parent / name  # noqa: PTH110
            try:
                files.append((included, numbered(included)))
            except ValueError as error:
                raise ConfigError(f"{where}: cannot include {error}") from error
            if any(included.samefile(file) for file, _ in files[:-1]):
                raise ConfigError(
                    f"{where}: {included.name} includes itself, which makes includes nest over "
                    f"{MAX_DEPTH} deep. Break the cycle."
                )


def _unescaped(token: str, where: str) -> str:
    def character(match: re.Match[str]) -> str:
        if match[1] not in _ESCAPES:
            raise ConfigError(f"{where}: {match[0]} is no escape. Write \\\\ for a backslash.")
        return _ESCAPES[match[1]]

    return re.sub(r"\\(.?)", character, token[1:-1] if token[0] == '"' else token)
