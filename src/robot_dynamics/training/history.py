"""The figures of a training, over time. However long it runs, they take bounded memory."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from robot_dynamics._base.types import Array

_UPDATES = 8  # in a row, at first
_MAX_ROWS = 1000  # beyond them, neighbours are merged
CLOCKS = ("steps", "updates", "seconds")  # these are as at a row's end; the others are means


class History:
    """`rows` has one column for each of `names`."""

    def __init__(self, names: Sequence[str] = (), rows: Array | None = None) -> None:
        self.names, self.rows = list(names), np.zeros((0, len(names))) if rows is None else rows
        self._pending: list[Mapping[str, float]] = []

    def add(self, figures: Mapping[str, float]) -> bool:
        """Take in an update's figures. Return whether they completed a row."""
        self._pending.append(figures)
        if len(self._pending) < max(_UPDATES, 2 * figures["updates"] / _MAX_ROWS):
            return False
        self.flush()
        return True

    def flush(self) -> None:
        """Make a row of what has come since the last."""
        if not self._pending:
            return
        last, pending, self._pending = self._pending[-1], self._pending, []
        added = [name for name in last if name not in self.names]  # after a change of the task
        self.names += added
        row: list[Any] = [
            last[name] if name in CLOCKS else np.mean([each.get(name, 0) for each in pending])
            for name in self.names
        ]
        self.rows = np.vstack([np.pad(self.rows, ((0, 0), (0, len(added)))), row])
        if len(self.rows) >= _MAX_ROWS:
            earlier, later = self.rows[len(self.rows) % 2 :].reshape(-1, 2, len(row)).swapaxes(0, 1)
            self.rows = np.where(np.isin(self.names, CLOCKS), later, (earlier + later) / 2)

    def columns(self) -> dict[str, Array]:
        """Return each figure over time."""
        return dict(zip(self.names, self.rows.T, strict=True))

    def latest(self, share: float = 0.0) -> dict[str, float]:
        """Return the figures of the last row, or their means over the last share of the rows."""
        count = max(round(share * len(self.rows)), 1)
        return {
            name: float(values[-1] if name in CLOCKS else values[-count:].mean())
            for name, values in self.columns().items()
        }

    def to_csv(self) -> bytes:
        """Return the table, under a row of names."""
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(self.names)
        forms = [".12g" if name in CLOCKS[:2] else ".5g" for name in self.names]
        writer.writerows(map(format, row, forms) for row in self.rows.tolist())
        return text.getvalue().encode()
