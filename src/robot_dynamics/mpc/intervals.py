"""How machine code that takes one interval at a time reaches what the lanes have left.

In lanes, each of an interval's numbers is in a cache line of its own. Reading them so would take
longer than the arithmetic, so a whole block's matrices are first regrouped by interval.
"""

from collections.abc import Sequence

from robot_dynamics.compiler import Layout
from robot_dynamics.compiler.ir import POINTER, Function, Module, Type, Value

_REAL = Type("double")


def interval_address(memory: Value, layout: Layout, stride: Value, index: Value) -> Value:
    """Return where an interval's first slot is, in a batch's state of `stride` slots a block."""
    block = memory.at(layout.type, index.binary("udiv", layout.lanes) * stride)
    return block.at(_REAL, index.binary("urem", layout.lanes))


def transposed(rows: list[Value]) -> list[Value]:
    """Swap the off-diagonal blocks of a square of tiles, for blocks of each size."""
    rows, width = list(rows), len(rows)
    for size in (1 << bit for bit in range(width.bit_length() - 1)):
        upper = [n + (width - size) * bool(n & size) for n in range(width)]
        for i in (i for i in range(width) if not i & size):
            a, b = rows[i], rows[i + size]
            rows[i], rows[i + size] = a.shuffle(b, upper), a.shuffle(b, [n + size for n in upper])
    return rows


class IntervalRows:
    """Regroups G in place, and H and U as tiles of rows whose places hold some `columns`.

    Of U, only the places from `state` on are taken.

    `tiles` has, for each (field, row, first place) that is not all zeros, where it is among an
    interval's `size` numbers. Other places count in numbers from the interval's own address.
    """

    def __init__(self, layout: Layout, columns: Sequence[int | None], state: int) -> None:
        self._layout, self._columns, self.width = layout, columns, max(layout.lanes, 4)
        used = {
            (field, row, place - place % self.width)
            for field in ("H", "U")
            for row, column in layout.fields[field].entries
            if (place := columns.index(column)) >= state or field == "H"
        }
        self.tiles = {tile: number * self.width for number, tile in enumerate(sorted(used))}
        self.size = len(used) * self.width

    def has(self, field: str, row: int, column: int | None) -> bool:
        """Return whether an entry may be other than zero."""
        return (row, column) in self._layout.fields[field].entries

    def in_lanes(self, field: str, row: int, column: int) -> int:
        """Return where an entry is."""
        return self._layout.fields[field].entries[row, column] * self._layout.lanes

    def regrouped(self, row: int, column: int) -> int:
        """Return where an entry of G is afterwards, from the block's address plus lane × lanes."""
        field, lanes = self._layout.fields["G"], self._layout.lanes
        within = (field.entries[row, column] - field.start) % lanes
        return (field.entries[row, column] - within) * lanes + within

    def regrouping(self, module: Module) -> Function:
        """Write the function of a block's address, and of where its intervals' tiles go."""
        function, kind, lanes = (
            module.function([POINTER] * 2),
            self._layout.type,
            self._layout.lanes,
        )
        (block, tiles), zero = function.arguments, function.constant(kind, 0)
        slots = self._layout.fields["G"].slots
        with function.loop(lambda done: done * lanes < slots.stop - slots.start) as group:
            square = block.at(kind, group * lanes + slots.start)
            for lane, value in enumerate(transposed([square.load(kind, k) for k in range(lanes)])):
                square.store(lane, value)
        for (field, row, first), place in self.tiles.items():
            entries = self._layout.fields[field].entries
            for skip in range(0, self.width, lanes):
                columns = self._columns[first + skip :][:lanes]
                found = (
                    None if column is None else entries.get((row, column)) for column in columns
                )
                vectors = [zero if slot is None else block.load(kind, slot) for slot in found]
                for lane, value in enumerate(transposed(vectors)):
                    tiles.at(_REAL, lane * self.size + place + skip).store(0, value)
        return function
