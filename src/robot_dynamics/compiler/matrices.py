"""Products of float32 matrices, as loops over tiles that stay in the registers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from robot_dynamics.compiler.ir import INDEX, Function, Type, Value
from robot_dynamics.compiler.machine import host

FLOAT = Type("float")
_LINE = 16  # numbers in a cache line


@dataclass(frozen=True)
class Matrix:
    """A matrix in memory. Strides count in numbers."""

    address: Value
    rows: int
    columns: int
    row_stride: int
    column_stride: int = 1

    @property
    def transposed(self) -> "Matrix":
        """The same memory, with rows for columns."""
        return Matrix(self.address, self.columns, self.rows, self.column_stride, self.row_stride)

    def part(self, row: Value | int, column: Value | int) -> "Matrix":
        """Return the matrix that starts at an entry, for access by small offsets from it."""
        start = self.address.at(FLOAT, row * self.row_stride + column * self.column_stride)
        return replace(self, address=start)

    def load(self, row: Value | int, column: Value | int = 0, count: int = 1) -> Value:
        """Read `count` neighbouring numbers of a row."""
        return self.part(row, column).address.load(Type("float", count), 0)

    def store(self, row: Value | int, column: Value | int, numbers: Value) -> None:
        """Write neighbouring numbers of a row."""
        self.part(row, column).address.store(0, numbers)


class WorkSpace:
    """Hands out matrices from one aligned array. `size` is how many numbers that must hold."""

    def __init__(self, address: Value) -> None:
        self._address, self.size = address, 0

    def matrix(self, rows: int, columns: int) -> Matrix:
        """Return a new matrix, each of whose rows starts on a cache line."""
        stride, start = -(-columns // _LINE) * _LINE, self.size
        self.size += rows * stride
        return Matrix(self._address.at(FLOAT, start), rows, columns, stride)


def spans(function: Function, length: int, size: int) -> Iterator[tuple[Value, int]]:
    """Cover a length with a loop over spans of a size, and a last one. Yield start and size."""
    whole, rest = divmod(length, size)
    if whole:
        with function.repeat(whole) as number:
            yield number * size, size
    if rest:
        yield function.constant(INDEX, whole * size), rest


def multiply(left: Matrix, right: Matrix, finish: Callable[[Value, Value, Value], None]) -> None:
    """Write the loops of `left @ right`, whose columns must be neighbours in memory.

    `finish(row, column, numbers)` gets each piece of a row of the product, and stores it.
    """
    function, cpu = left.address.function, host()
    lanes = cpu.vector_bytes // 4
    for column, width in spans(function, right.columns, lanes * cpu.vector_registers // 8):
        pieces = [(at, min(lanes, width - at)) for at in range(0, width, lanes)]
        most = min((cpu.vector_registers - 2) // len(pieces) - 1, 12)
        for row, height in spans(function, left.rows, most):
            sums = _tile(left.part(row, 0), right.part(0, column), height, pieces)
            for number, total in enumerate(sums):
                down, piece = divmod(number, len(pieces))
                finish(row + down, column + pieces[piece][0], total)


def _tile(left: Matrix, right: Matrix, height: int, pieces: list[tuple[int, int]]) -> list[Value]:
    """Return some pieces, each a start and a size, of the product's first rows."""

    def step(k: Value, sums: list[Value]) -> list[Value]:
        factors, numbers = left.part(0, k), right.part(k, 0)
        vectors, earlier, later = [numbers.load(0, *piece) for piece in pieces], iter(sums), []
        for row in range(height):
            factor = factors.load(row)
            later += [next(earlier) + factor.broadcast(x.type.lanes) * x for x in vectors]
        return later

    function = left.address.function
    zeros = [function.constant(Type("float", size), 0) for _, size in pieces]
    return function.fold(right.rows, zeros * height, step)
