"""Programs: stages, each a CasADi graph from fields to fields, and the control flow between."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import AbstractContextManager, contextmanager
from ctypes import addressof, c_int64, c_void_p, cast
from typing import Any

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Expr
from robot_dynamics.compiler import cache as disk
from robot_dynamics.compiler.constructs import Frame, Gather, Loop, Scatter, Skip, Stage, Step
from robot_dynamics.compiler.gpu import WARP
from robot_dynamics.compiler.ir import INDEX, POINTER, Function, Module, Type, Value
from robot_dynamics.compiler.machine import code_key, link, load_main
from robot_dynamics.compiler.memory import SCALAR_SPACES, Batch, Layout, Records, Space
from robot_dynamics.compiler.random import Draw

_ARGUMENTS = [c_void_p] * 4 + [c_int64] * 2


class _ThreadMemory(Value):
    """A GPU thread's local fields. Records lie apart, so that the rest can stay in registers."""

    def __init__(self, main: Function, layout: Layout) -> None:
        plain, self._records = (main.allocate(layout.type, layout.sizes["local"]) for _ in range(2))
        super().__init__(main, POINTER, plain.name)
        self._plain, self._indexed = plain, layout.indexed

    def at(self, kind: Type, index: Value | int) -> Value:
        """Return the address of a slot."""
        is_indexed = isinstance(index, Value) or index in self._indexed
        return (self._records if is_indexed else self._plain).at(kind, index)


class Kernel:
    """A compiled program. Calling it updates a batch in place, without holding the GIL."""

    def __init__(self, main: Any, key: str = "") -> None:
        self._main, self.key = main, key

    @staticmethod
    def stored(key: str, device: str) -> "Kernel | None":
        """Return the kernel that had this key, if it is still in the cache."""
        code = disk.fetch(key)
        return None if code is None else Kernel(link(code, _ARGUMENTS, device), key)

    @property
    def address(self) -> int | None:
        """Where the machine code starts, for other machine code to call."""
        return cast(self._main, c_void_p).value

    def __call__(self, batch: Batch, helpers: Executor | None = None) -> None:
        """Run the program on the batch's first `count` problems.

        With `helpers`, all the batch's threads claim blocks from one counter until none is left.
        """
        if batch.count > batch.capacity:
            raise ValueError(f"A batch for {batch.capacity} problems cannot run {batch.count}.")
        counter = c_int64()
        rest = batch.state_address, batch.shared_address, addressof(counter), batch.blocks
        own, stride = batch.local_addresses[0], batch.state.shape[1]
        if not helpers:
            self._main(own, *rest, stride)
            return
        jobs = [helpers.submit(self._main, at, *rest, stride) for at in batch.local_addresses[1:]]
        try:
            self._main(own, *rest, stride)
        finally:
            for job in jobs:
                if not job.cancel():
                    job.result()


@contextmanager
def each_block(main: Function, kind: Type) -> Iterator[tuple[Value, Value]]:
    """Write the loop over a thread's blocks. Yield each one's number, and its state's address.

    `main` starts with a kernel's arguments. To a GPU's thread, its own lane is a whole block.
    """
    _, state, _, counter, blocks, stride = main.arguments[:6]
    if main.module.device == "cpu":
        with main.claiming(counter, blocks) as number:
            yield number, state.at(kind, number * stride)
        return
    number = main.thread_number()
    with main.only_if(number < blocks * WARP):
        lane = state.at(kind, (number & -WARP) * stride + (number & WARP - 1))
        lane.stride = WARP
        yield number, lane


class Program:
    """Steps that run one after another, on each block of problems in turn."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._steps: list[Step] = []

    def stage(self, space: Space = "state", /, **writes: Expr) -> list[Expr]:
        """Append a stage that writes expressions of the layout's symbols to fields, all at once.

        A new name makes a field in `space`, as sparse as its expression. Returns the symbols
        through which later stages read what was written.
        """
        for name, value in writes.items():
            if name not in self.layout.fields:
                self.layout.field(name, ca.SX(value).sparsity(), space)
        self.assign(*((self.layout[name], value) for name, value in writes.items()))
        return [self.layout[name] for name in writes]

    def keep(self, *values: Expr) -> list[Expr]:
        """Append a stage that writes expressions to new local fields, and return their symbols."""
        first = len(self.layout.fields)
        return self.stage("local", **{f"kept{first + i}": value for i, value in enumerate(values)})

    def settle(self, *values: Expr) -> list[Expr]:
        """Like `keep`, but constants get no slot, and identical entries share a slot.

        Later stages then fold the constants in. Such entries cannot be assigned.
        """
        values = ca.cse([ca.SX(value) for value in values])
        entries = [[(x.element_hash(), x) for x in value.nonzeros()] for value in values]
        distinct = {key: x for row in entries for key, x in row if not x.is_constant()}
        [kept] = self.keep(ca.vcat([ca.SX(0, 1), *distinct.values()]))
        symbols = dict(zip(distinct, kept.nonzeros(), strict=True))
        return [
            ca.SX(value.sparsity(), ca.vcat([ca.SX(0, 1), *(symbols.get(*entry) for entry in row)]))
            for value, row in zip(values, entries, strict=True)
        ]

    def assign(self, *pairs: tuple[Expr, Expr]) -> None:
        """Append a stage that gives any of the layout's symbols new values, all at once."""
        outputs, targets = [], []
        for symbols, value in pairs:
            expression, pattern = ca.SX(value), symbols.sparsity()
            targets += self.layout.places(symbols)
            if not expression.sparsity().is_subset(pattern):
                raise ValueError("An expression has entries that its field has no place for.")
            outputs.append(ca.project(expression, pattern).nz[:])
        if any(place.space in SCALAR_SPACES for place in targets):
            raise ValueError("Shared fields are read-only.")
        stacked = ca.veccat(ca.SX(0, 1), *outputs)
        inputs = ca.vertcat(ca.SX(0, 1), *ca.symvar(stacked))
        self._steps.append(Stage(inputs, stacked, self.layout.places(inputs), targets))

    @property
    def latest(self) -> Step:
        """The step that was appended last."""
        return self._steps[-1]

    def again(self, step: Step) -> None:
        """Append an earlier step once more. A long stage's machine code is not repeated."""
        self._steps.append(step)

    def include(self, other: "Program") -> None:
        """Append all the steps of another program on the same layout."""
        self._steps += other._steps

    def draw(self, keys: Expr, symbols: Expr) -> None:
        """Append the filling of local symbols with random numbers, uniform in [0, 1).

        The numbers depend on `keys` alone: symbols that hold whole numbers below 2²⁴.
        """
        self._steps.append(Draw(self.layout.places(keys), self.layout.places(symbols)))

    def when(self, needed: Expr) -> AbstractContextManager[None]:
        """Skip the steps inside unless a symbol is positive in some lane of the block.

        The steps must not change the other lanes, or a lane's result would depend on its
        neighbours.
        """
        return self._nested(Skip(self.layout.places(needed)[0]))

    def loop(
        self, records: Records | None = None, count: Expr = None
    ) -> AbstractContextManager[None]:
        """Repeat the steps inside for each record, or until a symbol's largest lane is reached."""
        return self._nested(Loop(None if count is None else self.layout.places(count)[0], records))

    @contextmanager
    def counting(self, first: Expr, count: Expr) -> Iterator[tuple[Expr, Expr]]:
        """Repeat the steps inside for `count` numbers from `first`, both of which differ by lane.

        Yields the number, and a flag that is 0 in the lanes that have finished.
        """
        number, end, passes = self.keep(first, first + count, count)
        with self.loop(count=passes):
            yield number, number < end
            self.assign((number, number + 1))

    @contextmanager
    def _nested(self, construct: Skip | Loop) -> Iterator[None]:
        outer, self._steps = self._steps, construct.body
        yield
        self._steps = outer
        outer.append(construct)

    def gather(self, records: Records, index: Expr) -> Expr:
        """Append the reading of the record that each lane's index picks, and return its symbol."""
        picked = self.layout.field(f"picked{len(self.layout.fields)}", records.width, "local")
        self._steps.append(
            Gather(records, self.layout.places(index)[0], self.layout.places(picked))
        )
        return picked

    def scatter(self, records: Records, index: Expr, values: Expr) -> None:
        """Append the writing of symbols to the start of the record that each lane's index picks."""
        self._steps.append(
            Scatter(records, self.layout.places(index)[0], self.layout.places(values))
        )

    def compile(self) -> Kernel:
        """Return the program as machine code for its layout's device."""
        layout = self.layout
        private = "" if layout.device == "cpu" else str([layout.sizes["local"], *layout.indexed])
        words = layout.type.text, layout.device, private, *(step.recipe() for step in self._steps)
        recipe = " ".join(words).encode()
        return Kernel(load_main(recipe, self.ir, _ARGUMENTS, layout.device), code_key(recipe))

    def ir(self) -> str:
        """Return the program as LLVM IR."""
        module, kind = Module(self.layout.device), self.layout.type
        main = module.function([POINTER] * 4 + [INDEX] * 2, "main")
        local, _, shared = main.arguments[:3]
        if module.device != "cpu":
            local = _ThreadMemory(main, self.layout)
        with each_block(main, kind) as (_, block):
            pointers = {
                "state": block,
                "local": local,
                "shared": shared,
                "item": local,
                "row": shared,
            }
            frame = Frame(main, kind, pointers, {})
            for step in self._steps:
                step.emit(frame)
        return str(module)

    def interpret(self, batch: Batch) -> None:
        """Run the program with CasADi's interpreter in float64, as a reference for the kernel."""
        if not batch.count:
            return
        blocks, lanes = batch.blocks, self.layout.lanes
        state = batch.state[:blocks].transpose(1, 0, 2).reshape(-1, blocks * lanes)
        memory = {
            "state": state.astype(float),
            "local": np.zeros((self.layout.sizes["local"], blocks * lanes)),
            "shared": np.broadcast_to(batch.shared[:, None], (len(batch.shared), blocks * lanes)),
        }
        for step in self._steps:
            step.interpret(memory)
        batch.state[:blocks] = memory["state"].reshape(-1, blocks, lanes).transpose(1, 0, 2)
