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
from robot_dynamics.mpc.solver import intervals
from robot_dynamics.mpc.solver.intervals import IntervalRows, Sizes, interval_address

_REAL = Type("double")


def _chunks(whole: range, size: int) -> list[range]:
    return [whole[start : start + size] for start in range(0, len(whole), size)]


class _Shape:
    """Where the entries of z lie in a row of tiles, and the matrices in the work space."""

    def __init__(self, layout: Layout) -> None:
        self.states, self.inputs, self.free = Sizes.of(layout)
        self.one, width = self.free + self.states, max(layout.lanes, 4)
        parts = [*range(self.free), self.one], [*range(self.free, self.one)]
        head, tail = ([*part, *[None] * (-len(part) % width)] for part in parts)
        # The entry of z at each place in a row. Gaps make δx start and end with a tile.
        self.entries: list[int | None] = head + tail
        self.row, self.first_state, self.padded = len(self.entries), len(head), len(tail)
        heights = {  # P's rows are filled where δx is
            "P": self.padded + 1,  # with p as its last row
            "GtP": 8,  # one tile's worth of rows at a time
            "PG": self.padded,
            "eliminated": self.free,  # the rows of M that belong to w, once triangular
            "factors": self.free,  # the same, each divided by its pivot
        }
        self.starts = dict(
            zip([*heights, "end"], itertools.accumulate(heights.values(), initial=0), strict=True)
        )
        self.groups = _chunks(range(self.free), 4) + _chunks(range(self.free, self.one), 4)


class RiccatiSweep:
    """Solves the quadratic programme in a batch. If it is not convex, the steps are NaN."""

    def __init__(self, layout: Layout) -> None:
        patterns = [(name, field.start, field.entries) for name, field in layout.fields.items()]
        sources = (Path(file).read_bytes() for file in (__file__, intervals.__file__))
        recipe = repr((layout.lanes, patterns)).encode() + b"".join(sources)
        arguments = [c_void_p, c_char_p, c_void_p, c_void_p, c_int64, c_int64]
        self._main = load_main(recipe, lambda: str(_write_module(layout)), arguments)
        self._shape, self._capacity = _Shape(layout), 0

    def __call__(self, batch: Batch, start: Array) -> Array:
        """Write each interval's steps, from a state. Return the gains (count, inputs, states).

        Overwrites G.
        """
        shape = self._shape
        if batch.count > self._capacity:
            self._policies = aligned_zeros((batch.capacity, shape.free, shape.row))
            self._capacity, self._address = batch.capacity, self._policies.ctypes.data
        raw = np.empty(batch.count * shape.inputs * shape.padded + 8)
        address = addressof(c_char.from_buffer(raw.data))
        skip, sizes = -address % 64, (batch.count, batch.state.shape[1])  # to start on a cache line
        self._main(batch.state_address, start.tobytes(), self._address, address + skip, *sizes)
        gains = raw[skip // 8 : skip // 8 - 8].reshape(-1, shape.inputs, shape.padded)
        return gains[..., : shape.states]


def _write_module(layout: Layout) -> Module:
    module, shape = Module(), _Shape(layout)
    rows = IntervalRows(layout, shape.entries)

    def part(write: Callable[..., None], *arguments: object) -> Function:
        interval = _Interval(module.function([POINTER] * 6), rows, shape)
        write(interval, *arguments)
        return interval.function

    backward = [
        *(part(_Interval.multiply, tile) for tile in range(0, shape.row, rows.width)),
        *(part(_Interval.eliminate, group) for group in shape.groups),
        part(_Interval.gradient),
        part(_Interval.symmetrise),
        part(_Interval.substitute),
    ]
    forward, regroup = part(_Interval.advance), rows.regrouping(module)

    main = module.function([POINTER] * 4 + [INDEX] * 2, "main")
    memory, start, policies, gains, count, stride = main.arguments
    work = main.allocate(_REAL, shape.starts["end"] * shape.row)
    packed = main.allocate(_REAL, rows.size * layout.lanes)
    for place in range(0, (shape.padded + 1) * shape.row, shape.row):  # there is no terminal cost
        work.at(_REAL, place).store(0, main.constant(Type("double", shape.row), 0))

    def call(functions: list[Function], index: Value, is_first_pass: bool) -> None:
        lane = index.binary("urem", layout.lanes)
        block = interval_address(memory, layout, stride, index - lane)
        if is_first_pass:
            with main.only_if((lane > layout.lanes - 2) | (index > count - 2)):
                main.call(regroup, block, packed)
        own = (
            policies.at(_REAL, index * (shape.free * shape.row)),
            gains.at(_REAL, index * (shape.inputs * shape.padded)),
        )
        given = (
            block.at(_REAL, lane),
            block.at(layout.type, lane),
            packed.at(_REAL, lane * rows.size),
        )
        for function in functions:
            main.call(function, *given, work, *own)

    with main.repeat(count) as index:
        call(backward, count - index - 1, True)
    for i in range(shape.states):
        first = memory.load(_REAL, (layout.fields["iterate"].start + i) * layout.lanes)
        work.store(shape.first_state + i, start.load(_REAL, i) - first)
    with main.repeat(count) as index:
        call([forward], index, False)
    main.fence()
    return module


class _Interval:
    """Writes one function of an interval's three addresses, a work space, its policy and gains.

    A tile is named by the place in a row at which it starts.
    """

    def __init__(self, function: Function, rows: IntervalRows, shape: _Shape) -> None:
        self._shape = shape
        self.function, self._rows, self._width, self._has = function, rows, rows.width, rows.has
        self._node, self._g, self._packed, self._work, self._policy, self._gains = (
            function.arguments
        )
        self._zero = function.constant(Type("double", rows.width), 0)
        self._states = range(shape.first_state, shape.row, rows.width)
        self._one = shape.free - shape.free % rows.width  # the tile that holds z's 1

    def _entry(self, field: str, row: int, column: int) -> Value:
        if not self._has(field, row, column):
            return self.function.constant(_REAL, 0)
        if field == "G":
            return self._g.load(_REAL, self._rows.regrouped(row, column))
        return self._packed.load(_REAL, self._rows.packed(field, row, column))

    def _tile(self, field: str, row: int, tile: int) -> Value:
        return self._rows.tile(self._packed, field, row, tile)

    def _at(self, matrix: str, row: int, place: int) -> Value:
        shape = self._shape
        if matrix == "policy":
            return self._policy.at(_REAL, row * shape.row + place)
        return self._work.at(_REAL, (shape.starts[matrix] + row) * shape.row + place)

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
        for row in range(self._shape.states):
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
        shape = self._shape
        lines = [place for place in range(0, shape.free * shape.row, 8) if place % shape.row]
        for place in lines[number * len(lines) // shares :][: -(-len(lines) // shares)]:
            self._policy.at(_REAL, place).prefetch()

    def multiply(self, first: int) -> None:
        """Write one tile's columns of P G + p, as rows of Gᵀ P that are then transposed."""
        shape = self._shape
        columns = shape.entries[first : first + self._width]
        together = self._rows_at_once(self._states)
        for start in range(0, self._width, together):
            sums = {
                column: {
                    tile: self._load("P", shape.padded, tile) if column == shape.one else self._zero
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
            for row, value in enumerate(transposed(rows), tile - shape.first_state):
                self._store("PG", row, {first: value})

    def eliminate(self, group: range) -> None:
        """Write a few rows of M from the diagonal on, with the earlier free inputs eliminated."""
        shape = self._shape
        place, width = shape.entries.index(group[0]), self._width
        wanted = range(place - place % width, shape.row, width)
        together = self._rows_at_once(wanted)
        self._prefetch(shape.groups.index(group), len(shape.groups))
        for rows in _chunks(group, together):
            start = rows[0]
            sums = {row: {tile: self._tile("H", row, tile) for tile in wanted} for row in rows}
            self._add_columns_of_g(sums, "PG")
            for earlier in range(min(start, shape.free)):
                loaded = cache(partial(self._load, "eliminated", earlier))
                for row, tiles in sums.items():
                    factor = self._factor(earlier, shape.entries.index(row)).broadcast(width)
                    for tile, total in tiles.items():
                        tiles[tile] = total - factor * loaded(tile)
            for row, tiles in sums.items():
                if row >= shape.free:
                    self._store("P", row - shape.free, tiles)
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
        shape = self._shape
        next_gradient = [
            self._at("PG", row, shape.free).load(_REAL, 0) for row in range(shape.states)
        ]
        for rows in _chunks(range(shape.free, shape.one), 8):
            totals = {row: self._entry("H", row, shape.one) for row in rows}
            self._products(totals, next_gradient, False)
            for row, total in totals.items():
                self._at("P", shape.padded, shape.entries.index(row)).store(0, total)

    def symmetrise(self) -> None:
        """Copy P's upper triangle to its lower one. Exact symmetry keeps the sweep stable."""
        shape = self._shape
        lanes = range(self._width)
        for i, j in itertools.combinations_with_replacement(self._states, 2):
            upper = [self._load("P", i - shape.first_state + k, j) for k in lanes]
            for k, value in enumerate(transposed(upper)):
                if i == j:
                    value = value.shuffle(upper[k], [n + len(lanes) * (n >= k) for n in lanes])
                self._store("P", j - shape.first_state + k, {i: value})

    def substitute(self) -> None:
        """Write the policy, from the last free input up, and then the gains of the true inputs."""
        shape = self._shape
        gradient = {tile: self._load("P", shape.padded, tile) for tile in self._states}
        self._accumulate(
            gradient, "eliminated", range(shape.free), partial(self._factor, place=shape.free), True
        )
        self._store("P", shape.padded, gradient)
        for row in reversed(range(shape.free)):
            tiles = {tile: -self._load("factors", row, tile) for tile in (self._one, *self._states)}
            later = reversed(range(row + 1, shape.free))
            self._accumulate(tiles, "policy", later, partial(self._factor, row), True)
            self._store("policy", row, tiles)
        for row in range(shape.inputs):
            tiles = {tile: self._tile("U", row, tile) for tile in self._states}
            free = (column for column in range(shape.free) if self._has("U", row, column))
            self._accumulate(tiles, "policy", free, partial(self._entry, "U", row))
            for tile, value in tiles.items():
                self._gains.at(_REAL, row * shape.padded + tile - shape.first_state).stream(value)

    def advance(self) -> None:
        """Apply the policy to the state step, in P's first row, and put the next one there."""
        shape = self._shape
        state, lanes = {tile: self._load("P", 0, tile) for tile in self._states}, range(self._width)
        step = []
        for row in range(shape.free):
            total = sum((x * self._load("policy", row, k) for k, x in state.items()), self._zero)
            for half in (self._width >> n for n in range(1, self._width.bit_length())):
                total = total + total.shuffle(total, [n ^ half for n in lanes])
            step.append(total.lane(0) + self._at("policy", row, shape.free).load(_REAL, 0))
        step += [
            self._at("P", 0, place).load(_REAL, 0)
            for place in range(shape.first_state, shape.row)[: shape.states]
        ]
        for column, value in enumerate(step):
            self._node.store(self._rows.in_lanes("step", column, 0), value)
        for rows in _chunks(range(shape.states), 8):  # enough to keep the multipliers busy
            totals = {row: self._entry("G", row, shape.one) for row in rows}
            self._products(totals, step, True)
            for row, total in totals.items():
                self._node.store(self._rows.in_lanes("next_step", row, 0), total)
                self._at("P", 0, shape.first_state + row).store(0, total)
