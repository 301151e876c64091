"""A trajectory as it is recorded. A long one streams to disk, so that memory stays flat."""

import os
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from robot_dynamics._base.blocks import blocks
from robot_dynamics._base.types import Array
from robot_dynamics.errors import InputError

IN_MEMORY = 40_000  # rows: the longest run that is not streamed
_BUFFER = 256  # rows, few enough that writing them does not hold up a real robot


class Recorder:
    """Takes rows of named values, `max_rows` of them at most. A value that a row lacks is NaN.

    Streamed columns are nameless files in `scratch`, by default the system's temporary folder. They
    are deleted with the trajectory, or when the process ends.
    """

    def __init__(self, max_rows: int, scratch: str | os.PathLike[str] | None = None) -> None:
        self._streams, self._scratch = max_rows > IN_MEMORY, scratch
        self._capacity = _BUFFER if self._streams else max_rows
        self._buffers: dict[str, Array] = {}
        self._files: dict[str, IO[bytes]] = {}
        self.rows = self._written = 0

    def add(self, row: Mapping[str, Any]) -> None:
        """Append a row."""
        if self.rows - self._written == self._capacity:
            self._write()
        buffers, index = self._buffers, self.rows - self._written
        for name, value in row.items():
            if name not in buffers:
                buffers[name] = np.full((self._capacity, *np.shape(value)), np.nan)
            buffers[name][index] = value
        self.rows += 1

    def _write(self) -> None:
        try:
            for name, buffer in self._buffers.items():
                if name not in self._files:
                    self._files[name] = tempfile.TemporaryFile(dir=self._scratch)  # noqa: SIM115
                    for _ in range(self._written // self._capacity):
                        self._files[name].write(np.full_like(buffer, np.nan).tobytes())
                self._files[name].write(buffer.tobytes())
                self._files[name].flush()
        except OSError as error:
            where = self._scratch or tempfile.gettempdir()
            raise InputError(
                f"{where}: {error.strerror}, {self.rows} steps into the recording. Make room there."
            ) from error
        for buffer in self._buffers.values():
            buffer[:] = np.nan
        self._written += self._capacity

    def finish(self) -> dict[str, Array]:
        """Return the columns. Streamed ones are read-only, and are read as they are used."""
        if not self._files:
            return {name: buffer[: self.rows] for name, buffer in self._buffers.items()}
        self._write()
        columns: dict[str, Array] = {}
        for name, buffer in self._buffers.items():
            shape = (self.rows, *buffer.shape[1:])
            try:
                with self._files[name] as file:
                    columns[name] = (
                        np.memmap(file, float, "r", 0, shape) if buffer.size else np.zeros(shape)
                    )
            except OSError as error:
                raise InputError(
                    f"The recording of {self.rows:,} steps cannot be read back: {error.strerror}. "
                    "Ask for a shorter run, or raise the limit on memory."
                ) from error
        return columns


def write_trajectory(path: Path, trajectory: Mapping[str, Array]) -> None:
    """Write what `numpy.savez` would, a piece at a time."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, column in trajectory.items():
            header = np.lib.format.header_data_from_array_1_0(column) | {"fortran_order": False}
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.lib.format.write_array_header_1_0(file, header)
                for piece in blocks(column):
                    file.write(piece.tobytes())
