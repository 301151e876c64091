"""A traced function, compiled, for NumPy arrays."""

import math
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.compiler.memory import Batch, Layout
from robot_dynamics.compiler.program import Program
from robot_dynamics.compiler.traces import Traced, compiled


def _traced(trace: Callable[..., Expr], sizes: Sequence[int], given: Sequence[Any]) -> Traced:
    program = Program(layout := Layout())
    symbols = [layout.field(f"input{i}", size) for i, size in enumerate(sizes)]
    program.stage(output=ca.densify(ca.SX(trace(*given, *symbols)).T))  # row by row
    return Traced([program])


class BatchFunction:
    """A traced function of vectors, compiled, for NumPy arrays with any leading batch axes."""

    _CAPACITY = 256  # problems per run, so that memory does not grow with the batch

    def __init__(self, trace: Callable[..., Expr], sizes: Sequence[int], *given: Any) -> None:
        """`trace` is called with what is `given`, and then with a symbol of each size."""
        self.traced = partial(_traced, trace, sizes, given)
        layout, [self._kernel], _ = compiled(_traced, trace, sizes, given)
        self._batch = Batch(layout, self._CAPACITY)
        self._lock = threading.Lock()

    def __call__(self, *arrays: Array) -> NDArray[np.float64]:
        """Return the result's entries row by row, in a last axis after the batch's."""
        if all(array.shape[:-1] == (1,) for array in arrays):
            return self._call_single(arrays)
        leading = np.broadcast_shapes(*(array.shape[:-1] for array in arrays))
        total, batch = math.prod(leading), self._batch
        rows = [
            np.broadcast_to(array, leading + array.shape[-1:]).reshape(total, array.shape[-1])
            for array in arrays
        ]
        result = np.empty((total, batch.layout["output"].numel()))
        with self._lock:
            for start in range(0, total, batch.capacity):
                batch.count = min(batch.capacity, total - start)
                for i, values in enumerate(rows):
                    batch[f"input{i}"] = values[start : start + batch.count]
                self._kernel(batch)
                result[start : start + batch.count] = batch["output"]
        return result.reshape(*leading, result.shape[1])

    def _call_single(self, arrays: Sequence[Array]) -> NDArray[np.float64]:
        """Evaluate a single problem, as a plant does at every step, with less overhead."""
        with self._lock:
            self._batch.count = 1
            for i, values in enumerate(arrays):
                self._batch.first(f"input{i}")[:] = values[0]
            self._kernel(self._batch)
            return self._batch.first("output")[None].copy()
