"""A log in CSV, as a program writes it or a spreadsheet saves it."""

import csv
import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from robot_dynamics._base.files import DECIMAL, read_text
from robot_dynamics.errors import InputError
from robot_dynamics.fitting.log import (
    MAX_BYTES,
    MAX_ROWS,
    MAX_SECONDS,
    Log,
    are_whole,
    joint_indices,
)
from robot_dynamics.robot import Robot

_NEEDED, _OPTIONAL = ("position", "target"), ("velocity", "kp", "kd")
_HEADER = re.compile(r"""([,;\t|])[ "]*(position|target)\.""", re.I)
_BLANKS = "", "nan", "#n/a"
_LONGEST_TITLE = 100  # lines
_FORM = "It needs the columns time, position.JOINT and target.JOINT."


def read(path: Path, robot: Robot) -> Log:
    """Read the columns time, position.JOINT and target.JOINT, and any that may come with them."""
    lines = read_text(path, InputError, MAX_BYTES).split("\n", MAX_ROWS + 1)
    if len(lines) > MAX_ROWS + 1:
        raise InputError(f"{path} has over {MAX_ROWS:,} lines. Cut it shorter.")
    headers = ((i, _HEADER.search(line)) for i, line in enumerate(lines[:_LONGEST_TITLE]))
    start, found = next(((i, x) for i, x in headers if x), (0, None))
    if not found:
        raise InputError(f"{path} has no header. {_FORM}")
    rows = _rows(path, lines, start, found[1])
    header = next(rows)[1]
    joints, places = _places(f"{path}:{start + 1}", header, robot)
    wanted, numbers, table = [i for each in places.values() for i in each], [], []
    began = math.inf
    for number, cells in rows:
        if cells == header:
            continue
        if any(cells[len(header) :]):
            raise InputError(
                f"{path}:{number} has {len(cells)} cells, and the header {len(header)}. If commas "
                'separate the cells, write "." as the decimal mark.'
            )
        cells += [""] * (len(header) - len(cells))
        texts = [cells[i].replace(",", ".") for i in wanted]
        for i, text in zip(wanted, texts, strict=True):
            if not DECIMAL.fullmatch(text) and text.lower() not in _BLANKS:
                raise InputError(f"{path}:{number}: {header[i]} is {cells[i]!r}; give a number.")
        numbers.append(number)
        table.append(np.array([math.nan if x.lower() in _BLANKS else float(x) for x in texts]))
        if are_whole(table[-1]):
            began = min(began, table[-1][0])
            if table[-1][0] - began > MAX_SECONDS:
                break  # its clock will be refused, whatever follows
    values = np.reshape(table, (-1, len(wanted)))
    if table and (is_empty := np.isnan(values).all(axis=0)).any():
        raise InputError(
            f"{path}: the column {header[wanted[is_empty.argmax()]]} holds no number. Fill it, or "
            "remove the columns of that joint or of that kind."
        )
    columns = dict(zip([*places][1:], np.hsplit(values[:, 1:], len(places) - 1), strict=True))
    return Log(path=path, time=values[:, 0], joints=joints, columns=columns, lines=numbers)


def _rows(path: Path, lines: list[str], start: int, mark: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the cells of each line that is not empty."""
    reader = csv.reader(lines[start:], delimiter=mark, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield start + reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}:{start + reader.line_num}: {error}. Check its quotes.") from None


def _places(where: str, header: list[str], robot: Robot) -> tuple[list[int], dict[str, list[int]]]:
    """Return the logged joints, and the columns of the time and of each kind of value."""
    found: dict[str, dict[int, int]] = {}
    for place, cell in enumerate(header):
        kind, dot, name = cell.lstrip("# ").partition(".")
        kind = "time" if re.fullmatch(r"time( ?[(\[]s[)\]])?", kind, re.I) else kind.lower()
        if kind not in ((*_NEEDED, *_OPTIONAL) if dot else ("time",)):
            continue
        joint = joint_indices(Path(where), [name], robot)[0] if dot else -1
        if found.setdefault(kind, {}).setdefault(joint, place) != place:
            raise InputError(f"{where}: the column {cell} is there twice. Keep one.")
    if "time" not in found:
        raise InputError(f"{where} has no column time. Add one, in seconds.")
    joints = sorted({joint for each in found.values() for joint in each} - {-1})
    places = {"time": [found["time"][-1]]}
    for kind in (*_NEEDED, *filter(found.__contains__, _OPTIONAL)):
        if missing := [i for i in joints if i not in found.get(kind, ())]:
            name = robot.joint_names[missing[0]]
            raise InputError(f"{where} has no column {kind}.{name}. Add it for every logged joint.")
        places[kind] = [found[kind][i] for i in joints]
    return joints, places
