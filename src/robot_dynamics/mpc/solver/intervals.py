"""Access to lane-interleaved matrices, for machine code that takes one interval at a time.

In lanes, each of an interval's numbers is in a cache line of its own. Reading them in place would
take longer than the arithmetic, so a whole block's matrices are first regrouped by interval.
"""

from collections.abc import Sequence
from typing import NamedTuple

from robot_dynamics.compiler import POINTER, Function, Layout, Module, Type, Value, transposed

_REAL = Type("double")


class Sizes(NamedTuple):
    """The numbers of states, inputs and free inputs in a transcription."""

    states: int
    inputs: int
    free: int

    @staticmethod
    def of(layout: Layout) -> "Sizes":
        """Return the sizes of a layout that has U and G."""
        (inputs, columns), states = layout["U"].shape, layout["G"].size1()
        return Sizes(states, inputs, columns - states - 1)


def interval_address(memory: Value, layout: Layout, stride: Value, index: Value) -> Value:
    """Return where an interval's first slot is, in a batch's state of `stride` slots a block."""
    block = memory.at(layout.type, index.binary("udiv", layout.lanes) * stride)
    return block.at(_REAL, index.binary("urem", layout.lanes))


class IntervalRows:
    """Regroups G in place, and packs H and U row by row into `size` numbers for each interval.

    A row's places hold some `columns`. Addresses count in numbers.
    """

    def __init__(self, layout: Layout, columns: Sequence[int | None]) -> None:
        self._layout, self._columns, self.width = layout, columns, max(layout.lanes, 4)
        packed = sorted(
            (field, row, columns.index(column), column)
            for field in ("H", "U")
            for row, column in layout.fields[field].entries
        )
        self._packed = {(field, row, column): n for n, (field, row, _, column) in enumerate(packed)}
        self.size = (len(packed) // self.width + 2) * self.width  # the last tile reads past its end

    def has(self, field: str, row: int, column: int | None) -> bool:
        """Return whether an entry may be other than zero."""
        return (row, column) in self._layout.fields[field].entries

    def in_lanes(self, field: str, row: int, column: int) -> int:
        """Return an entry's offset in the lane-interleaved layout."""
        return self._layout.fields[field].entries[row, column] * self._layout.lanes

    def regrouped(self, row: int, column: int) -> int:
        """Return where an entry of G is afterwards, from the block's address plus lane × lanes."""
        field, lanes = self._layout.fields["G"], self._layout.lanes
        within = (field.entries[row, column] - field.start) % lanes
        return (field.entries[row, column] - within) * lanes + within

    def packed(self, field: str, row: int, column: int) -> int:
        """Return where an entry of H or U is afterwards, among its interval's numbers."""
        return self._packed[field, row, column]

    def tile(self, numbers: Value, field: str, row: int, first: int) -> Value:
        """Return `width` places of a row of H or U, from an interval's packed numbers."""
        zero = numbers.function.constant(Type("double", self.width), 0)
        found = [
            None if column is None else self._packed.get((field, row, column))
            for column in self._columns[first:][: self.width]
        ]
        if (start := min((n for n in found if n is not None), default=None)) is None:
            return zero
        picks = [self.width if n is None else n - start for n in found]
        return numbers.at(_REAL, start).load(zero.type, 0).shuffle(zero, picks)

    def regrouping(self, module: Module) -> Function:
        """Write the function of a block's address, and of where its intervals' numbers go."""
        function, kind = module.function([POINTER] * 2), self._layout.type
        (block, numbers), fields, lanes = function.arguments, self._layout.fields, kind.lanes
        slots = fields["G"].slots
        with function.loop(lambda done: done * lanes < slots.stop - slots.start) as group:
            square = block.at(kind, group * lanes + slots.start)
            for lane, value in enumerate(transposed([square.load(kind, k) for k in range(lanes)])):
                square.store(lane, value)
        sources = [fields[field].entries[row, column] for field, row, column in self._packed]
        for first in range(0, len(sources), lanes):
            vectors = [
                block.load(kind, sources[n % len(sources)]) for n in range(first, first + lanes)
            ]
            for lane, value in enumerate(transposed(vectors)):
                numbers.at(_REAL, lane * self.size + first).store(0, value)
        return function
