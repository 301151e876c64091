"""Named matrices, and the lane-interleaved memory in which kernels find them.

Problems are grouped in blocks, one to a lane. Each structural non-zero of a field has a slot,
which holds its value for all of a block's lanes side by side: one vector load.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from robot_dynamics.compiler.ir import Type
from robot_dynamics.compiler.machine import host
from robot_dynamics.orientation import Expr

# "state": one value per problem, kept between runs. "local": the same, but only passed from stage
# to stage, so that all blocks reuse one cached copy. "shared": one read-only value for all.
Space: TypeAlias = Literal["state", "local", "shared"]
SPACES: tuple[Space, ...] = ("state", "local", "shared")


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

    @property
    def places(self) -> list[Place]:
        """The place of each non-zero."""
        return [Place(self.space, slot) for slot in range(self.slots.start, self.slots.stop)]


class Layout:
    """The fields that a family of programs works on. Lanes default to the CPU's vector width."""

    def __init__(self, dtype: DTypeLike = np.float64, lanes: int | None = None) -> None:
        self.dtype = np.dtype(dtype)
        self.lanes = lanes or host().vector_bytes // self.dtype.itemsize
        self.type = Type({"float32": "float", "float64": "double"}[self.dtype.name], self.lanes)
        self.fields: dict[str, Field] = {}
        self.sizes = dict.fromkeys(SPACES, 0)  # slots

    def field(self, name: str, shape: Any = 1, space: Space = "state") -> Expr:
        """Add a field and return its symbol. `shape` is a length, a pair or a CasADi sparsity."""
        if name in self.fields:
            raise ValueError(f"The layout already has a field named {name!r}.")
        symbol = ca.SX.sym(name, *shape) if isinstance(shape, tuple) else ca.SX.sym(name, shape)
        self.fields[name] = Field(symbol, space, self.sizes[space])
        self.sizes[space] += symbol.nnz()
        return symbol

    def __getitem__(self, name: str) -> Expr:
        return self.fields[name].symbol


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Return zeros that start on a cache line, so that no vector load straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


class Batch:
    """Memory for up to `capacity` problems. Indexing by name reads or writes the first `count`.

    A field's values are its non-zeros, column by column: (count, non-zeros), or (non-zeros,) for a
    shared field. Make the batch after the layout's last field.
    """

    def __init__(self, layout: Layout, capacity: int) -> None:
        self.layout, self.capacity, self.count = layout, capacity, capacity
        sizes, lanes = layout.sizes, layout.lanes
        self.state = aligned_zeros((self.blocks, sizes["state"], lanes), layout.dtype)
        self.local = aligned_zeros((sizes["local"], lanes), layout.dtype)
        self.shared = aligned_zeros((sizes["shared"],), layout.dtype)
        self.addresses = tuple(array.ctypes.data for array in (self.state, self.local, self.shared))
        self._by_problem = self.state.transpose(0, 2, 1)

    @property
    def blocks(self) -> int:
        """How many blocks the problems in use take up."""
        return -(-self.count // self.layout.lanes)

    def first(self, name: str) -> NDArray[Any]:
        """Return a view of the first problem's values of a field: (non-zeros,)."""
        return self._by_problem[0, 0, self.layout.fields[name].slots]

    def __getitem__(self, name: str) -> NDArray[Any]:
        field = self.layout.fields[name]
        if field.space == "shared":
            return self.shared[field.slots].copy()
        values = self._by_problem[: self.blocks, :, field.slots].copy()
        return values.reshape(self.blocks * self.layout.lanes, values.shape[2])[: self.count]

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        field, lanes = self.layout.fields[name], self.layout.lanes
        if field.space == "shared":
            self.shared[field.slots] = values
            return
        rows = np.asarray(values).reshape(self.count, field.slots.stop - field.slots.start)
        full, rest = divmod(self.count, lanes)
        blocks = rows[: full * lanes].reshape(full, lanes, rows.shape[1])
        self._by_problem[:full, :, field.slots] = blocks
        if rest:
            self._by_problem[full, :rest, field.slots] = rows[full * lanes :]
