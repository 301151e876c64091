"""The Riccati sweep, as machine code written for the sparsity of one transcription.

Intervals depend on each other here, so vectors run along the rows of the small matrices, in tiles
of four, and not across intervals. G and H are read where the lanes left them, entry by entry.

With ½ δxᵀ P δx + pᵀ δx the cost to go from the next node, an interval's whole cost in
z = (w, δx, 1) is M = H + Gᵀ (P G + p). Gaussian elimination of w's rows from M leaves this node's
P and p, and back substitution gives the best w for any δx.
"""

import math
from collections.abc import Callable, Iterable
from ctypes import c_int64, c_void_p
from functools import partial

import numpy as np

from robot_dynamics.compiler import Batch, Layout
from robot_dynamics.compiler.ir import INDEX, POINTER, Function, Module, Type, Value
from robot_dynamics.compiler.machine import load_main
from robot_dynamics.mpc.model import STATES
from robot_dynamics.mpc.transcription import FREE, WIDTH
from robot_dynamics.orientation import Array

_REAL, _TILE = Type("double"), Type("double", 4)
_ROW, _STATE_ROW, _FREE_ROW = math.ceil(WIDTH / 4), STATES // 4, FREE // 4  # lengths, in tiles

# The work space's matrices, as (rows, tiles in a row).
_SHAPES = {
    "P": (STATES + 1, _STATE_ROW),  # with p as its last row
    "GtP": (4 * _ROW, _STATE_ROW),
    "PG": (STATES, _ROW),
    "eliminated": (FREE, _ROW),  # the rows of M that belong to w, once triangular
    "factors": (FREE, _ROW),  # the same, each divided by its pivot
    "policy": (FREE, _ROW),
}
_SIZES = [rows * tiles for rows, tiles in _SHAPES.values()]
_STARTS = {name: sum(_SIZES[:index]) for index, name in enumerate(_SHAPES)}


class RiccatiSweep:
    """Solves the quadratic programme in a batch. If it is not convex, the steps are NaN."""

    def __init__(self, layout: Layout) -> None:
        ir = str(_write_module(layout))
        self._main = load_main(ir.encode(), lambda: ir, [c_void_p, c_void_p, c_int64, c_int64])

    def __call__(self, batch: Batch, first_step: Array) -> None:
        """Write each interval's policy and steps, starting from the state step `first_step`."""
        start = np.array(first_step, dtype=float).reshape(STATES)
        self._main(batch.state_address, start.ctypes.data, batch.count, batch.state.shape[1])


def _write_module(layout: Layout) -> Module:
    module = Module()

    def part(write: Callable[..., None], *arguments: int) -> Function:
        interval = _Interval(module.function([POINTER, POINTER]), layout)
        write(interval, *arguments)
        return interval.function

    backward = [
        *(part(_Interval.multiply, tile) for tile in range(_ROW)),
        *(part(_Interval.eliminate, tile) for tile in range(_ROW - 1)),
        part(_Interval.mirror),
        part(_Interval.substitute),
    ]
    forward = part(_Interval.advance)

    main = module.function([POINTER, POINTER, INDEX, INDEX], "main")
    memory, state_step, count, stride = main.arguments
    work = main.allocate(_TILE, sum(_SIZES))
    for tile in range(_SIZES[0]):  # there is no terminal cost
        work.store(tile, main.constant(_TILE, 0))

    def address(index: Value) -> Value:
        block = memory.at(layout.type, index.binary("udiv", layout.lanes) * stride)
        return block.at(_REAL, index.binary("urem", layout.lanes))

    with main.loop(lambda done: done < count) as index:
        node = address(count - index - 1)
        for function in backward:
            main.call(function, node, work)
    with main.loop(lambda done: done < count) as index:
        main.call(forward, address(index), state_step)
    return module


def _transposed(rows: list[Value]) -> list[Value]:
    a, b, c, d = rows
    pairs = [(a.shuffle(b, picks), c.shuffle(d, picks)) for picks in ((0, 4, 2, 6), (1, 5, 3, 7))]
    return [top.shuffle(low, half) for half in ((0, 1, 4, 5), (2, 3, 6, 7)) for top, low in pairs]


class _Interval:
    """Writes one function of an interval's address and a work space."""

    def __init__(self, function: Function, layout: Layout) -> None:
        self.function, self._layout = function, layout
        self._node, self._work = function.arguments
        self._zero = function.constant(_TILE, 0)

    def _index(self, field: str, row: int, column: int) -> int:
        return self._layout.fields[field].entries[row, column] * self._layout.lanes

    def _has(self, field: str, row: int, column: int) -> bool:
        return (row, column) in self._layout.fields[field].entries

    def _entry(self, field: str, row: int, column: int) -> Value:
        return self._node.load(_REAL, self._index(field, row, column))

    def _load(self, matrix: str, row: int, tile: int) -> Value:
        return self._work.load(_TILE, _STARTS[matrix] + row * _SHAPES[matrix][1] + tile)

    def _store(self, matrix: str, row: int, tile: int, value: Value) -> None:
        self._work.store(_STARTS[matrix] + row * _SHAPES[matrix][1] + tile, value)

    def _factor(self, row: int, column: int) -> Value:
        return self._work.load(_REAL, 4 * (_STARTS["factors"] + row * _ROW) + column)

    def _accumulate(
        self,
        tiles: dict[int, Value],
        matrix: str,
        rows: Iterable[int],
        scale: Callable[[int], Value],
        subtract: bool = False,
    ) -> None:
        """Add rows of a work matrix, each times its `scale`, to some tiles of one row."""
        for row in rows:
            factor = scale(row).broadcast(4)
            for tile, total in tiles.items():
                term = factor * self._load(matrix, row, tile)
                tiles[tile] = total - term if subtract else total + term

    def _add_column_of_g(self, tiles: dict[int, Value], matrix: str, column: int) -> None:
        rows = (row for row in range(STATES) if self._has("G", row, column))
        self._accumulate(tiles, matrix, rows, partial(self._entry, "G", column=column))

    def multiply(self, group: int) -> None:
        """Write four columns of P G + p, as rows of Gᵀ P that are then transposed."""
        columns = range(4 * group, 4 * group + 4)
        for column in columns:
            tiles = dict.fromkeys(range(_STATE_ROW), self._zero)
            if column == WIDTH - 1:
                tiles = {tile: self._load("P", STATES, tile) for tile in tiles}
            self._add_column_of_g(tiles, "P", column)
            for tile, value in tiles.items():
                self._store("GtP", column, tile, value)
        for tile in range(_STATE_ROW):
            for k, value in enumerate(_transposed([self._load("GtP", c, tile) for c in columns])):
                self._store("PG", 4 * tile + k, group, value)

    def _cost_tile(self, row: int, tile: int) -> Value:
        value = self._zero
        for column in range(4 * tile, 4 * tile + 4):
            if self._has("H", row, column):
                value = value.with_lane(column % 4, self._entry("H", row, column))
        return value

    def eliminate(self, group: int) -> None:
        """Write four rows of M from the diagonal on, with the earlier free inputs eliminated."""
        for row in range(4 * group, 4 * group + 4):
            tiles = {tile: self._cost_tile(row, tile) for tile in range(group, _ROW)}
            self._add_column_of_g(tiles, "PG", row)
            earlier = range(min(row, FREE))
            self._accumulate(tiles, "eliminated", earlier, partial(self._factor, column=row), True)
            if row < FREE:
                pivot = tiles[group].lane(row % 4)
                reciprocal = (1 / pivot).where(pivot.compare("ule", 0), math.nan).broadcast(4)
                for tile, value in tiles.items():
                    self._store("eliminated", row, tile, value)
                    self._store("factors", row, tile, value * reciprocal)
            else:
                gradient = tiles.pop(_ROW - 1).lane(0)
                self._work.store(4 * _STARTS["P"] + STATES * STATES + row - FREE, gradient)
                for tile, value in tiles.items():
                    self._store("P", row - FREE, tile - _FREE_ROW, value)

    def mirror(self) -> None:
        """Copy P's upper triangle to its lower one. Exact symmetry keeps the sweep stable."""
        for i in range(_STATE_ROW):
            for j in range(i, _STATE_ROW):
                upper = [self._load("P", 4 * i + k, j) for k in range(4)]
                for k, value in enumerate(_transposed(upper)):
                    if i == j:
                        value = value.shuffle(upper[k], [n + 4 * (n >= k) for n in range(4)])
                    self._store("P", 4 * j + k, i, value)

    def substitute(self) -> None:
        """Write the policy, from the last free input up."""
        for row in reversed(range(FREE)):
            tiles = {tile: -self._load("factors", row, tile) for tile in range(_FREE_ROW, _ROW)}
            later = reversed(range(row + 1, FREE))
            self._accumulate(tiles, "policy", later, partial(self._factor, row), True)
            for tile, value in tiles.items():
                self._store("policy", row, tile, value)
            for column in range(FREE, WIDTH):
                entry = tiles[column // 4].lane(column % 4)
                self._node.store(self._index("policy", row, column - FREE), entry)

    def advance(self) -> None:
        """Apply the policy to the state step in the work space, and put the next one there."""

        def times(field: str, row: int, vector: list[Value]) -> Value:
            total = self._entry(field, row, len(vector))
            for column in reversed(range(len(vector))):
                if self._has(field, row, column):
                    total = total + self._entry(field, row, column) * vector[column]
            return total

        def keep(field: str, row: int, value: Value) -> Value:
            self._node.store(self._index(field, row, 0), value)
            return value

        state = [keep("step", FREE + i, self._work.load(_REAL, i)) for i in range(STATES)]
        free = [keep("step", i, times("policy", i, state)) for i in range(FREE)]
        for row in range(STATES):
            self._work.store(row, keep("next_step", row, times("G", row, free + state)))
