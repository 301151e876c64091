"""Machine code that takes a trial step's results out of the lanes, and sums its merit values."""

from ctypes import addressof, c_char, c_int64, c_void_p
from typing import NamedTuple

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.compiler import INDEX, POINTER, Batch, Layout, Module, Type, Value, load_main
from robot_dynamics.mpc.solver.intervals import Sizes, interval_address

_REAL = Type("double")
_SUMS = {"merit": 2, "progress": 3, "next_merit": 2}
_COUNT = sum(_SUMS.values())


class Results(NamedTuple):
    """A trial step's results, over n intervals."""

    sums: list[float]  # the sums of "merit", "progress" and "next_merit"
    nodes: (
        Array  # (n + 1) rows: the state, and in all but the last the inputs and feet's velocities
    )


class Collector:
    """Reads what a `Transcription`'s `evaluate` has written."""

    def __init__(self, layout: Layout) -> None:
        self._width = _row_width(layout)
        ir = str(_write_module(layout))
        self._main = load_main(ir.encode(), lambda: ir, [c_void_p, c_void_p, c_int64, c_int64])

    def __call__(self, batch: Batch) -> Results:
        """Return the results, in memory of their own."""
        rows = np.empty((batch.count + 2, self._width))
        address = addressof(c_char.from_buffer(rows.data))
        self._main(batch.state_address, address, batch.state.shape[1], batch.count)
        return Results(rows[0, :_COUNT].tolist(), rows[1:])


def _row_width(layout: Layout) -> int:
    states, inputs, _ = Sizes.of(layout)
    return states + inputs + layout["foot_velocities"].numel()


def _write_module(layout: Layout) -> Module:
    module, width, (states, inputs, _) = Module(), _row_width(layout), Sizes.of(layout)
    main = module.function([POINTER, POINTER, INDEX, INDEX], "main")
    memory, rows, stride, count = main.arguments
    rows.store(0, main.constant(Type("double", _COUNT), 0))

    def read(index: Value, name: str, first: int, size: int) -> list[Value]:
        node, start = interval_address(memory, layout, stride, index), layout.fields[name].start
        return [node.load(_REAL, (start + k) * layout.lanes) for k in range(first, first + size)]

    def write(row: Value, first: int, numbers: list[Value]) -> None:
        address = rows.at(_REAL, row * width)
        for place, number in enumerate(numbers, first):
            address.store(place, number)

    zero = main.constant(INDEX, 0)
    write(zero + 1, 0, read(zero, "trial", 0, states))
    with main.repeat(count) as index:
        write(index + 1, states, read(index, "trial", states, inputs))
        write(
            index + 1, states + inputs, read(index, "foot_velocities", 0, width - states - inputs)
        )
        write(index + 2, 0, read(index, "trial", states + inputs, states))
        sums = [x for name, size in _SUMS.items() for x in read(index, name, 0, size)]
        write(zero, 0, [rows.load(_REAL, k) + value for k, value in enumerate(sums)])
    return module
