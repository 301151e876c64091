"""Named matrices, and the lane-interleaved memory in which kernels find them.

Problems are grouped in blocks, one to a lane. Each structural non-zero of a field has a slot,
which holds its value for all of a block's lanes side by side: one vector load.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from robot_dynamics._base.types import Expr
from robot_dynamics.compiler.devices import Device, aligned_zeros
from robot_dynamics.compiler.gpu import WARP
from robot_dynamics.compiler.ir import Type
from robot_dynamics.compiler.machine import host
from robot_dynamics.errors import ConfigError

# "state": one value per problem, kept between runs. "local": the same, but only passed from stage
# to stage, so that all blocks reuse one cached copy. "shared": one read-only value for all.
# In a loop over records, "row" is the current one if they are shared, and "item" if they are not.
Space: TypeAlias = Literal["state", "local", "shared", "item", "row"]
POINTERS: tuple[Space, ...] = ("state", "local", "shared", "item", "row")
SCALAR_SPACES = ("shared", "row")


class Place(NamedTuple):
    """Where one number lives."""

    space: str
    slot: int


@dataclass(frozen=True, eq=False)
class Field:
    """A matrix whose non-zeros fill consecutive slots, column by column."""

    symbol: Expr
    space: Space
    start: int

    @cached_property
    def slots(self) -> slice:
        """The slots that it fills."""
        return slice(self.start, self.start + self.symbol.nnz())

    @cached_property
    def entries(self) -> dict[tuple[int, int], int]:
        """The slot of each non-zero, by row and column."""
        rows, columns = self.symbol.sparsity().get_triplet()
        return {entry: self.start + k for k, entry in enumerate(zip(rows, columns, strict=True))}


@dataclass(frozen=True, eq=False)
class Records:
    """`count` records of `width` slots each, one after another.

    `current` is the symbol of the record that a loop is at. Per-lane records have `symbols`, one
    column each. Shared records have none, since they can be too many.
    """

    space: Literal["state", "local", "shared"]
    start: int
    width: int
    count: int
    current: Expr
    symbols: Expr = None

    def part(self, first: int, count: int) -> "Records":
        """Return `count` consecutive records, from `first`."""
        symbols = None if self.symbols is None else self.symbols[:, first : first + count]
        return replace(self, start=self.start + first * self.width, count=count, symbols=symbols)


class Layout:
    """The fields that a family of programs works on. Lanes default to the CPU's vector width.

    On the device "cuda" a block is a warp, each of whose threads computes one lane with scalars.
    """

    def __init__(
        self, dtype: DTypeLike = np.float64, lanes: int | None = None, device: str = "cpu"
    ) -> None:
        self.dtype, self.device = np.dtype(dtype), device
        width = lanes or host().vector_bytes // self.dtype.itemsize
        self.lanes, width = (width, width) if device == "cpu" else (WARP, 1)
        self.type = Type({"float32": "float", "float64": "double"}[self.dtype.name], width)
        self.indexed: set[int] = set()  # the local slots that records fill
        self.fields: dict[str, Field] = {}
        self.sizes = dict.fromkeys(POINTERS, 0)  # slots
        self.tables: list[tuple[int, NDArray[Any]]] = []  # where each starts, and its values
        self._places: dict[int, tuple[Place, Expr]] = {}  # by symbol, which must be kept alive

    def field(self, name: str, shape: Any = 1, space: Space = "state") -> Expr:
        """Add a field and return its symbol. `shape` is a length, a pair or a CasADi sparsity."""
        if name in self.fields:
            raise ValueError(f"The layout already has a field named {name!r}.")
        symbol = ca.SX.sym(name, *shape) if isinstance(shape, tuple) else ca.SX.sym(name, shape)
        self.fields[name] = Field(symbol, space, self.sizes[space])
        self._register(symbol, space, self.sizes[space])
        self.sizes[space] += symbol.nnz()
        return symbol

    def records(
        self, name: str, width: int, count: int, space: Literal["state", "local"] = "local"
    ) -> Records:
        """Add records of which each lane has its own, for loops, gathers and scatters."""
        start, current = self.sizes[space], ca.SX.sym(f"{name}_item", width)
        self._register(current, "item", 0)
        self.indexed.update(range(start, start + width * count * (space == "local")))
        return Records(space, start, width, count, current, self.field(name, (width, count), space))

    def table(self, rows: ArrayLike) -> Records:
        """Add shared records, with the values (count, width) that every batch gives them."""
        values = np.asarray(rows, self.dtype)
        start, current = self.sizes["shared"], ca.SX.sym("row", values.shape[1])
        self._register(current, "row", 0)
        self.tables.append((start, values.ravel()))
        self.sizes["shared"] += values.size
        return Records("shared", start, values.shape[1], len(values), current)

    def _register(self, symbols: Expr, space: Space, start: int) -> None:
        for slot, symbol in enumerate(symbols.nonzeros(), start):
            self._places[symbol.element_hash()] = Place(space, slot), symbol

    def places(self, symbols: Expr) -> list[Place]:
        """Return where each non-zero lives, of a matrix that holds only this layout's symbols."""
        return [self._places[symbol.element_hash()][0] for symbol in symbols.nonzeros()]

    def __getitem__(self, name: str) -> Expr:
        return self.fields[name].symbol

    def constant(self, name: str, shape: Any, values: ArrayLike) -> Expr:
        """Add a shared field, with the non-zeros that every batch first gives it."""
        self.tables.append((self.sizes["shared"], np.asarray(values, self.dtype)))
        return self.field(name, shape, "shared")

    def threads_for(self, problems: int, most: int) -> int:
        """Return how many of the CPU's threads so many problems can keep busy."""
        return min(most, -(-problems // self.lanes)) if self.device == "cpu" else 1

    def shared_values(self) -> NDArray[Any]:
        """Return what a batch's shared memory first holds."""
        shared = aligned_zeros((self.sizes["shared"],), self.dtype)
        for start, values in self.tables:
            shared[start : start + len(values)] = values
        return shared

    def described(self) -> list[Any]:
        """Return all that a batch needs to know, but for `shared_values`, in JSON's types."""
        kept = {name: field for name, field in self.fields.items() if field.space != "local"}
        fields = {k: (x.symbol.sparsity().compress(), x.space, x.start) for k, x in kept.items()}
        return [self.dtype.name, self.lanes, self.device, self.sizes, fields]

    @staticmethod
    def restored(description: list[Any], shared: bytes) -> "Layout":
        """Return a layout for batches, from `described` and the bytes of `shared_values`."""
        dtype, lanes, device, sizes, fields = description
        layout = Layout(dtype, lanes, device)
        layout.sizes, layout.tables = sizes, [(0, np.frombuffer(shared, dtype))]
        for name, (pattern, space, start) in fields.items():
            symbol = ca.SX.sym(name, ca.Sparsity.compressed(pattern))
            layout.fields[name] = Field(symbol, space, start)
        return layout


class Batch:
    """Memory for up to `capacity` problems. Indexing by name reads or writes the first `count`.

    A field's values are its non-zeros, column by column: (count, non-zeros), or (non-zeros,) for a
    shared field. Make the batch after the layout's last field. On a GPU, `state` and `shared` stay
    there, and only the fields that are read or written are moved.
    """

    def __init__(self, layout: Layout, capacity: int, threads: int = 1) -> None:
        self.layout, self.capacity, self.count = layout, capacity, capacity
        sizes, lanes = layout.sizes, layout.lanes
        self.device = device = Device(layout.device)
        try:
            self.state = device.zeros((self.blocks, sizes["state"], lanes), layout.dtype)
        except MemoryError:
            size = capacity * sizes["state"] * layout.dtype.itemsize
            raise ConfigError(
                f"{capacity:,} worlds need {size / 1e9:.2g} GB of memory, and there is not that "
                "much. Ask for fewer."
            ) from None
        self.locals = aligned_zeros((threads, sizes["local"] + 16, lanes), layout.dtype)
        self.shared = device.upload(layout.shared_values())
        self.state_address, self.shared_address = map(device.address, (self.state, self.shared))
        self.local_addresses = [local.ctypes.data for local in self.locals]
        self._by_problem = self.state.transpose(0, 2, 1)

    @property
    def blocks(self) -> int:
        """How many blocks the problems in use take up."""
        return -(-self.count // self.layout.lanes)

    def first(self, name: str) -> NDArray[Any]:
        """Return a view of the first problem's values of a field: (non-zeros,)."""
        return self._by_problem[0, 0, self.layout.fields[name].slots]

    def fill(self, name: str, values: ArrayLike) -> None:
        """Give every problem the same values of a field: one number, or (non-zeros,)."""
        self.state[:, self.layout.fields[name].slots] = self.device.upload(values).reshape(-1, 1)

    def rows(self, problems: NDArray[Any], name: str | None = None) -> tuple[Any, slice, Any]:
        """Return the index in `state` of some problems' values: of one field, or of all."""
        block, lane = map(self.device.upload, np.divmod(problems, self.layout.lanes))
        return block, self.layout.fields[name].slots if name else slice(None), lane

    def get(self, problems: NDArray[Any], name: str | None = None) -> NDArray[Any]:
        """Return some problems' values, a row each: of one field, or of all."""
        return self.device.download(self.state[self.rows(problems, name)])

    def put(self, problems: NDArray[Any], name: str | None, values: ArrayLike) -> None:
        """Write what `get` reads."""
        self.state[self.rows(problems, name)] = self.device.upload(values)

    def __getitem__(self, name: str) -> NDArray[Any]:
        field = self.layout.fields[name]
        if field.space == "shared":
            return self.device.download(self.shared[field.slots].copy())
        return self.head(name, field.symbol.nnz())

    def head(self, name: str, size: int) -> NDArray[Any]:
        """Return each problem's first `size` values of a field: (count, size)."""
        return self.device.download(self.on_device(name, size))

    def on_device(self, name: str, size: int) -> NDArray[Any]:
        """Return what `head` does, as an array of the device."""
        start = self.layout.fields[name].start
        values = self._by_problem[: self.blocks, :, start : start + size].copy()
        return values.reshape(self.blocks * self.layout.lanes, size)[: self.count]

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        field, lanes = self.layout.fields[name], self.layout.lanes
        if field.space == "shared":
            self.shared[field.slots] = self.device.upload(values)
            return
        rows = self.device.upload(values).reshape(self.count, field.slots.stop - field.slots.start)
        full, rest = divmod(self.count, lanes)
        blocks = rows[: full * lanes].reshape(full, lanes, rows.shape[1])
        self._by_problem[:full, :, field.slots] = blocks
        if rest:
            self._by_problem[full, :rest, field.slots] = rows[full * lanes :]
