"""The steps of a program. Each emits LLVM IR, and has an interpreter as a reference."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.compiler.ir import Function, Type, Value, joined, transposed
from robot_dynamics.compiler.lowering import lower, write_in_place
from robot_dynamics.compiler.memory import SCALAR_SPACES, Place, Records
from robot_dynamics.compiler.steps import read_operations

_INLINE = 400  # operations: a shorter stage is not worth a call


@dataclass(frozen=True)
class Frame:
    """Where code is being written: a function, and the addresses of one block's memory in it."""

    function: Function
    kind: Type
    pointers: dict[str, Value]
    lowered: dict["Stage", Function]

    def load(self, place: Place) -> Value:
        """Return the number at a place: a vector, or a scalar if it is shared."""
        kind = self.kind.scalar if place.space in SCALAR_SPACES else self.kind
        return self.pointers[place.space].load(kind, place.slot)

    def lane_addresses(self, records: Records, index: Place) -> tuple[list[Value], int]:
        """Return each lane's address of the record that `index` picks, and the stride in it."""
        # Whatever the index holds, even NaN, the address stays inside the records.
        number = self.load(index)
        number = number.like(0).where(number > 0, number)
        number = number.where(number > records.count - 1, records.count - 1)
        stride = 1 if records.space == "shared" else self.kind.lanes
        offsets = number.cast("fptosi", "i32") * (records.width * stride)
        first = self.pointers[records.space].at(self.kind.scalar, records.start * stride)
        addresses = [first.at(self.kind.scalar, offsets.lane(i)) for i in range(self.kind.lanes)]
        if records.space != "shared":
            addresses = [address.at(self.kind.scalar, i) for i, address in enumerate(addresses)]
        return addresses, stride


# For the interpreter, every space is (slots, problems), and all problems form one block.
Memory = dict[str, Array]


class Step(Protocol):
    """One entry of a program."""

    def recipe(self) -> str:
        """Return the step's cache key: text that determines its machine code."""

    def emit(self, frame: Frame) -> None:
        """Write the machine code."""

    def interpret(self, memory: Memory) -> None:
        """Do the same as the machine code, in float64."""


@dataclass(frozen=True, eq=False)
class Stage:
    """A graph from the symbols in `inputs` to `outputs`."""

    inputs: Expr
    outputs: Expr
    sources: list[Place]
    targets: list[Place]

    @cached_property
    def graph(self) -> Any:
        """The graph as a CasADi function."""
        return ca.Function("stage", [self.inputs], [self.outputs])

    @cached_property
    def _digest(self) -> str:
        text = f"{self.graph.serialize()} {self.sources} {self.targets}"
        return hashlib.sha256(text.encode()).hexdigest()

    def recipe(self) -> str:
        return self._digest

    def emit(self, frame: Frame) -> None:
        if self not in frame.lowered:
            graph = ca.Function("stage", [self.inputs], [self.outputs], {"cse": True})
            steps = read_operations(graph, self.sources, self.targets)
            if len(steps) < _INLINE or frame.function.module.device != "cpu":
                write_in_place(frame.function, frame.pointers, frame.kind, steps)
                return
            frame.lowered[self] = lower(frame.function.module, frame.kind, steps)
        frame.function.call(frame.lowered[self], *frame.pointers.values())

    def interpret(self, memory: Memory) -> None:
        count = memory["state"].shape[1]
        inputs = np.reshape([memory[space][slot] for space, slot in self.sources], (-1, count))
        outputs = self.graph.map(count)(inputs).full()
        for (space, slot), values in zip(self.targets, outputs, strict=True):
            memory[space][slot] = values


def _span(records: Records) -> tuple[str, int, int, int]:
    return records.space, records.start, records.width, records.count


@dataclass(frozen=True, eq=False)
class Skip:
    """Steps that run only if the number at `needed` is positive in some lane."""

    needed: Place
    body: list[Step] = field(default_factory=list)

    def recipe(self) -> str:
        return f"skip {self.needed} {[step.recipe() for step in self.body]}"

    def emit(self, frame: Frame) -> None:
        with frame.function.only_if((frame.load(self.needed) > 0).any()):
            for step in self.body:
                step.emit(frame)

    def interpret(self, memory: Memory) -> None:
        if (memory[self.needed.space][self.needed.slot] > 0).any():
            for step in self.body:
                step.interpret(memory)


@dataclass(frozen=True, eq=False)
class Loop:
    """Steps that run as many times as the largest lane of `count` says, or once per record."""

    count: Place | None
    records: Records | None
    body: list[Step] = field(default_factory=list)

    @property
    def _cursor(self) -> str:
        return "row" if self.records and self.records.space == "shared" else "item"

    def recipe(self) -> str:
        records = self.records and _span(self.records)
        return f"loop {self.count} {records} {[step.recipe() for step in self.body]}"

    def emit(self, frame: Frame) -> None:
        records, count = self.records, self.count and frame.load(self.count)

        def condition(done: Value) -> Value:
            is_left = done < (records.count if records else 2**62)
            if not isinstance(count, Value):
                return is_left
            passes = done.cast("sitofp", count.type.element).broadcast(count.type.lanes)
            return is_left & (count > passes).any()

        with frame.function.loop(condition) as done:
            if records:
                kind = frame.kind.scalar if records.space == "shared" else frame.kind
                address = frame.pointers[records.space].at(
                    kind, done * records.width + records.start
                )
                frame = replace(frame, pointers=frame.pointers | {self._cursor: address})
            for step in self.body:
                step.emit(frame)

    def interpret(self, memory: Memory) -> None:
        records = self.records
        wanted = np.nanmax(memory[self.count.space][self.count.slot]) if self.count else np.inf
        for done in range(int(np.ceil(min(wanted, records.count if records else np.inf)))):
            if records:
                current = memory[records.space][records.start + done * records.width :]
                memory = memory | {self._cursor: current}
            for step in self.body:
                step.interpret(memory)


def _picked_slots(memory: Memory, records: Records, index: Place) -> tuple[Any, Any]:
    number = np.clip(np.nan_to_num(memory[index.space][index.slot]), 0, records.count - 1)
    return records.start + number.astype(int) * records.width, np.arange(len(number))


@dataclass(frozen=True, eq=False)
class Gather:
    """Copies the record that each lane's `index` picks to `targets`."""

    records: Records
    index: Place
    targets: list[Place]

    def recipe(self) -> str:
        return f"gather {_span(self.records)} {self.index} {self.targets}"

    def emit(self, frame: Frame) -> None:
        addresses, stride = frame.lane_addresses(self.records, self.index)
        done = 0
        while left := len(self.targets) - done:
            # Numbers that are neighbours in memory are read together, and sorted out in registers.
            size = min(1 << left.bit_length() - 1, frame.kind.lanes) if stride == 1 else 1
            kind = replace(frame.kind, lanes=size)
            pieces = [at.at(kind.scalar, done * stride).load(kind, 0) for at in addresses]
            for vector in transposed([joined(pieces[lane::size]) for lane in range(size)]):
                frame.pointers[self.targets[done].space].store(self.targets[done].slot, vector)
                done += 1

    def interpret(self, memory: Memory) -> None:
        slots, problems = _picked_slots(memory, self.records, self.index)
        for column, (space, slot) in enumerate(self.targets):
            memory[space][slot] = memory[self.records.space][slots + column, problems]


@dataclass(frozen=True, eq=False)
class Scatter:
    """Copies `sources` to the start of the lane's own record that its `index` picks."""

    records: Records
    index: Place
    sources: list[Place]

    def recipe(self) -> str:
        return f"scatter {_span(self.records)} {self.index} {self.sources}"

    def emit(self, frame: Frame) -> None:
        addresses, stride = frame.lane_addresses(self.records, self.index)
        for column, source in enumerate(self.sources):
            vector = frame.load(source)
            for lane, address in enumerate(addresses):
                address.store(column * stride, vector.lane(lane))

    def interpret(self, memory: Memory) -> None:
        slots, problems = _picked_slots(memory, self.records, self.index)
        for column, (space, slot) in enumerate(self.sources):
            memory[self.records.space][slots + column, problems] = memory[space][slot]
