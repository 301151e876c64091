"""The Riccati sweep, as machine code written for the sparsity of one transcription.

Intervals depend on each other here, so vectors run along the rows of the small matrices, in tiles,
and not across intervals.

With ½ δxᵀ P δx + pᵀ δx the cost to go from the next node, an interval's whole cost in
z = (w, δx, 1) is M = H + Gᵀ (P G + p). Gaussian elimination of w's rows from M leaves this node's
P and p, and back substitution gives the best w for any δx.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Sized
from ctypes import addressof, c_char, c_char_p, c_int64, c_void_p
from functools import cache, partial
from pathlib import Path

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.compiler import (
    INDEX,
    POINTER,
    Batch,
    Function,
    Layout,
    Module,
    Type,
    Value,
    aligned_zeros,
    load_main,
    transposed,
)
from robot_dynamics.mpc.problem.model import INPUTS, STATES
from robot_dynamics.mpc.solver import intervals
from robot_dynamics.mpc.solver.intervals import IntervalRows, interval_address
from robot_dynamics.mpc.solver.transcription import FREE, WIDTH

_REAL = Type("double")
# The entry of z at each place in a row. The gap starts δx on a tile of either width.
_ONE = WIDTH - 1
_ENTRIES = (*range(FREE), _ONE, None, None, None, *range(FREE, _ONE))
_ROW, _STATE = len(_ENTRIES), len(_ENTRIES) - STATES  # a row's length, and where δx starts in it

# The work space's matrices, as their numbers of rows. P's rows are filled where δx is.
_HEIGHTS = {
    "P": STATES + 1,  # with p as its last row
    "GtP": 8,  # one tile's worth of rows at a time
    "PG": STATES,
    "eliminated": FREE,  # the rows of M that belong to w, once triangular
    "factors": FREE,  # the same, each divided by its pivot
}
_STARTS = dict(zip(_HEIGHTS, itertools.accumulate(_HEIGHTS.values(), initial=0), strict=False))


class RiccatiSweep:
    """Solves the quadratic programme in a batch. If it is not convex, the steps are NaN."""

    def __init__(self, layout: Layout) -> None:
        patterns = [(name, field.start, field.entries) for name, field in layout.fields.items()]
        sources = (Path(file).read_bytes() for file in (__file__, intervals.__file__))
        recipe = repr((layout.lanes, patterns)).encode() + b"".join(sources)
        arguments = [c_void_p, c_char_p, c_void_p, c_void_p, c_int64, c_int64]
        self._main, self._capacity = (
            load_main(recipe, lambda: str(_write_module(layout)), arguments),
            0,
        )

    def __call__(self, batch: Batch, start: Array) -> Array:
        """Write each interval's steps, from a state (24,). Return the gains (count, 24, 24).

        Overwrites G.
        """
        if batch.count > self._capacity:
            self._capacity, self._policies = (
                batch.capacity,
                aligned_zeros((batch.capacity, FREE, _ROW)),
            )
            self._address = self._policies.ctypes.data
        raw, sizes = (
            np.empty(batch.count * INPUTS * STATES + 8),
            (batch.count, batch.state.shape[1]),
        )
        skip = (
            -(address := addressof(c_char.from_buffer(raw.data))) % 64
        )  # to start on a cache line
        self._main(batch.state_address, start.tobytes(), self._address, address + skip, *sizes)
        return raw[skip // 8 : skip // 8 - 8].reshape(-1, INPUTS, STATES)


def _write_module(layout: Layout) -> Module:
    module, rows = Module(), IntervalRows(layout, _ENTRIES)

    def part(write: Callable[..., None], *arguments: int) -> Function:
        interval = _Interval(module.function([POINTER] * 6), rows)
        write(interval, *arguments)
        return interval.function

    backward = [
        *(part(_Interval.multiply, tile) for tile in range(0, _ROW, rows.width)),
        *(part(_Interval.eliminate, first) for first in range(0, _ONE, 4)),
        part(_Interval.gradient),
        part(_Interval.symmetrise),
        part(_Interval.substitute),
    ]
    forward, regroup = part(_Interval.advance), rows.regrouping(module)

    main = module.function([POINTER] * 4 + [INDEX] * 2, "main")
    memory, start, policies, gains, count, stride = main.arguments
    work = main.allocate(_REAL, sum(_HEIGHTS.values()) * _ROW)
    packed = main.allocate(_REAL, rows.size * layout.lanes)
    for place in range(0, _HEIGHTS["P"] * _ROW, _ROW):  # there is no terminal cost
        work.at(_REAL, place).store(0, main.constant(Type("double", _ROW), 0))

    def call(functions: list[Function], index: Value, is_first_pass: bool) -> None:
        lane = index.binary("urem", layout.lanes)
        block = interval_address(memory, layout, stride, index - lane)
        if is_first_pass:
            with main.only_if((lane > layout.lanes - 2) | (index > count - 2)):
                main.call(regroup, block, packed)
        own = policies.at(_REAL, index * (FREE * _ROW)), gains.at(_REAL, index * (INPUTS * STATES))
        given = (
            block.at(_REAL, lane),
            block.at(layout.type, lane),
            packed.at(_REAL, lane * rows.size),
        )
        for function in functions:
            main.call(function, *given, work, *own)

    with main.repeat(count) as index:
        call(backward, count - index - 1, True)
    for i in range(STATES):
        first = memory.load(_REAL, (layout.fields["iterate"].start + i) * layout.lanes)
        work.store(_STATE + i, start.load(_REAL, i) - first)
    with main.repeat(count) as index:
        call([forward], index, False)
    main.fence()
    return module


class _Interval:
    """Writes one function of an interval's three addresses, a work space, its policy and gains.

    A tile is named by the place in a row at which it starts.
    """

    def __init__(self, function: Function, rows: IntervalRows) -> None:
        self.function, self._rows, self._width, self._has = function, rows, rows.width, rows.has
        self._node, self._g, self._packed, self._work, self._policy, self._gains = (
            function.arguments
        )
        self._zero = function.constant(Type("double", rows.width), 0)
        self._states, self._one = range(_STATE, _ROW, rows.width), FREE - FREE % rows.width

    def _entry(self, field: str, row: int, column: int) -> Value:
        if field == "G":
            return self._g.load(_REAL, self._rows.regrouped(row, column))
        return self._packed.load(_REAL, self._rows.packed(field, row, column))

    def _tile(self, field: str, row: int, tile: int) -> Value:
        return self._rows.tile(self._packed, field, row, tile)

    def _at(self, matrix: str, row: int, place: int) -> Value:
        if matrix == "policy":
            return self._policy.at(_REAL, row * _ROW + place)
        return self._work.at(_REAL, (_STARTS[matrix] + row) * _ROW + place)

    def _load(self, matrix: str, row: int, tile: int) -> Value:
        return self._at(matrix, row, tile).load(self._zero.type, 0)

    def _store(self, matrix: str, row: int, tiles: dict[int, Value]) -> None:
        for tile, value in tiles.items():
            self._at(matrix, row, tile).store(0, value)

    def _factor(self, row: int, place: int) -> Value:
        return self._at("factors", row, place).load(_REAL, 0)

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
            factor = scale(row).broadcast(self._width)
            for tile, total in tiles.items():
                term = factor * self._load(matrix, row, tile)
                tiles[tile] = total - term if subtract else total + term

    def _add_columns_of_g(self, sums: dict[int, dict[int, Value]], matrix: str) -> None:
        """Add Gᵀ times a work matrix to some rows, which share each load."""
        for row in range(STATES):
            loaded = cache(partial(self._load, matrix, row))
            for column, tiles in sums.items():
                if self._has("G", row, column):
                    factor = self._entry("G", row, column).broadcast(self._width)
                    for tile, total in tiles.items():
                        tiles[tile] = total + factor * loaded(tile)

    def _rows_at_once(self, tiles: Sized) -> int:
        """Return how many rows of some tiles fit in the registers, beside one that is loaded."""
        registers = 4 * self._width
        return next((n for n in (4, 2) if (n + 1) * len(tiles) < registers), 1)

    def _prefetch(self, number: int, shares: int) -> None:
        """Ask for a share of the policy's cache lines, which `substitute` will write."""
        lines = [place for place in range(0, FREE * _ROW, 8) if place % _ROW]
        for place in lines[number * len(lines) // shares :][: -(-len(lines) // shares)]:
            self._policy.at(_REAL, place).prefetch()

    def multiply(self, first: int) -> None:
        """Write one tile's columns of P G + p, as rows of Gᵀ P that are then transposed."""
        columns, together = _ENTRIES[first : first + self._width], self._rows_at_once(self._states)
        for start in range(0, self._width, together):
            sums = {
                column: {
                    tile: self._load("P", STATES, tile) if column == _ONE else self._zero
                    for tile in self._states
                }
                for column in columns[start : start + together]
                if column is not None
            }
            self._add_columns_of_g(sums, "P")
            for column, tiles in sums.items():
                self._store("GtP", columns.index(column), tiles)
        for tile in self._states:
            rows = [
                self._zero if column is None else self._load("GtP", k, tile)
                for k, column in enumerate(columns)
            ]
            for row, value in enumerate(transposed(rows), tile - _STATE):
                self._store("PG", row, {first: value})

    def eliminate(self, first: int) -> None:
        """Write four rows of M from the diagonal on, with the earlier free inputs eliminated."""
        place, width = _ENTRIES.index(first), self._width
        wanted = range(place - place % width, _ROW, width)
        together = self._rows_at_once(wanted)
        self._prefetch(first // 4, _ONE // 4)
        for start in range(first, first + 4, together):
            rows = range(start, start + together)
            sums = {row: {tile: self._tile("H", row, tile) for tile in wanted} for row in rows}
            self._add_columns_of_g(sums, "PG")
            for earlier in range(min(start, FREE)):
                loaded = cache(partial(self._load, "eliminated", earlier))
                for row, tiles in sums.items():
                    factor = self._factor(earlier, _ENTRIES.index(row)).broadcast(width)
                    for tile, total in tiles.items():
                        tiles[tile] = total - factor * loaded(tile)
            for row, tiles in sums.items():
                if row >= FREE:
                    self._store("P", row - FREE, tiles)
                    continue
                factors = partial(self._factor, place=row)
                self._accumulate(tiles, "eliminated", range(start, row), factors, True)
                pivot = tiles[row - row % width].lane(row % width)
                reciprocal = (1 / pivot).where(pivot.compare("ule", 0), math.nan).broadcast(width)
                self._store("eliminated", row, tiles)
                self._store("factors", row, {k: x * reciprocal for k, x in tiles.items()})

    def _products(self, totals: dict[int, Value], vector: list[Value], by_rows: bool) -> None:
        """Add G, or else Gᵀ, times a vector to some entries, side by side."""
        for k, own in itertools.product(reversed(range(len(vector))), totals):
            if self._has("G", *(entry := (own, k) if by_rows else (k, own))):
                totals[own] = totals[own] + self._entry("G", *entry) * vector[k]

    def gradient(self) -> None:
        """Write p. In tiles, that one column of M would cost as much as eight."""
        next_gradient = [self._at("PG", row, FREE).load(_REAL, 0) for row in range(STATES)]
        for first in range(FREE, _ONE, 8):
            totals = {row: self._entry("H", row, _ONE) for row in range(first, first + 8)}
            self._products(totals, next_gradient, False)
            for row, total in totals.items():
                self._at("P", STATES, _ENTRIES.index(row)).store(0, total)

    def symmetrise(self) -> None:
        """Copy P's upper triangle to its lower one. Exact symmetry keeps the sweep stable."""
        lanes = range(self._width)
        for i, j in itertools.combinations_with_replacement(self._states, 2):
            upper = [self._load("P", i - _STATE + k, j) for k in lanes]
            for k, value in enumerate(transposed(upper)):
                if i == j:
                    value = value.shuffle(upper[k], [n + len(lanes) * (n >= k) for n in lanes])
                self._store("P", j - _STATE + k, {i: value})

    def substitute(self) -> None:
        """Write the policy, from the last free input up, and then the gains of the true inputs."""
        gradient = {tile: self._load("P", STATES, tile) for tile in self._states}
        self._accumulate(
            gradient, "eliminated", range(FREE), partial(self._factor, place=FREE), True
        )
        self._store("P", STATES, gradient)
        for row in reversed(range(FREE)):
            tiles = {tile: -self._load("factors", row, tile) for tile in (self._one, *self._states)}
            later = reversed(range(row + 1, FREE))
            self._accumulate(tiles, "policy", later, partial(self._factor, row), True)
            self._store("policy", row, tiles)
        for row in range(INPUTS):
            tiles = {tile: self._tile("U", row, tile) for tile in self._states}
            free = (column for column in range(FREE) if self._has("U", row, column))
            self._accumulate(tiles, "policy", free, partial(self._entry, "U", row))
            for tile, value in tiles.items():
                self._gains.at(_REAL, row * STATES + tile - _STATE).stream(value)

    def advance(self) -> None:
        """Apply the policy to the state step, in P's first row, and put the next one there."""
        state, lanes = {tile: self._load("P", 0, tile) for tile in self._states}, range(self._width)
        step = []
        for row in range(FREE):
            total = sum((x * self._load("policy", row, k) for k, x in state.items()), self._zero)
            for half in (self._width >> n for n in range(1, self._width.bit_length())):
                total = total + total.shuffle(total, [n ^ half for n in lanes])
            step.append(total.lane(0) + self._at("policy", row, FREE).load(_REAL, 0))
        step += [self._at("P", 0, place).load(_REAL, 0) for place in range(_STATE, _ROW)]
        for column, value in enumerate(step):
            self._node.store(self._rows.in_lanes("step", column, 0), value)
        for first in range(0, STATES, 8):  # as many rows at once as keep the multipliers busy
            totals = {row: self._entry("G", row, _ONE) for row in range(first, first + 8)}
            self._products(totals, step, True)
            for row, total in totals.items():
                self._node.store(self._rows.in_lanes("next_step", row, 0), total)
                self._at("P", 0, _STATE + row).store(0, total)
