"""Reading a long column of a recording in pieces, so that memory stays flat."""

import mmap
from collections.abc import Iterator
from typing import Any

import numpy as np

from robot_dynamics._base.types import Array

_BLOCK = 16_384  # rows that are read back at a time


def blocks(column: Array, first: int = 0, skip: int = 1) -> Iterator[Array]:
    """Yield `column[first::skip]` in pieces, never holding all of a memory-mapped column."""
    size = skip * max(_BLOCK // skip, 1)
    memory: Any = column
    while isinstance(memory, np.memmap) and memory.mode == "r":
        memory = memory.base
    for start in range(first, len(column), size):
        piece = np.array(column[start : start + size : skip])
        if isinstance(memory, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            memory.madvise(mmap.MADV_DONTNEED)
        yield piece


def peak_and_rms(column: Array, first: int = 0) -> tuple[Array, Array]:
    """Return the largest magnitude and the root mean square of each entry, from a row on."""
    parts = [(np.abs(x).max(axis=0), np.square(x).sum(axis=0)) for x in blocks(column, first)]
    peaks, squares = zip(*parts, strict=True)
    return np.max(peaks, axis=0), np.sqrt(np.sum(squares, axis=0) / (len(column) - first))
