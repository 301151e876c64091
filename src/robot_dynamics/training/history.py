"""The metrics of a training over time, in bounded memory however long it runs."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from robot_dynamics._base.types import Array

_UPDATES_PER_ROW = 8  # at first; the number grows with the training
_MAX_ROWS = 1000  # beyond this, neighbouring rows are merged
CLOCKS = ("steps", "updates", "seconds")  # taken at a row's end; other metrics are means


class History:
    """A table of metrics. `rows` has one column for each of `names`."""

    def __init__(self, names: Sequence[str] = (), rows: Array | None = None) -> None:
        self.names, self.rows = list(names), np.zeros((0, len(names))) if rows is None else rows
        self._pending: list[Mapping[str, float]] = []

    def add(self, metrics: Mapping[str, float]) -> bool:
        """Add an update's metrics. Return whether they completed a row."""
        self._pending.append(metrics)
        if len(self._pending) < max(_UPDATES_PER_ROW, 2 * metrics["updates"] / _MAX_ROWS):
            return False
        self.flush()
        return True

    def flush(self) -> None:
        """Make a row from the updates since the last row."""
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
        """Return each metric over time."""
        return dict(zip(self.names, self.rows.T, strict=True))

    def latest(self, share: float = 0.0) -> dict[str, float]:
        """Return the last row's metrics, or their means over the last `share` of the rows."""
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
