"""A small writer of LLVM IR, whose values have Python's arithmetic operators."""

import ctypes
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

Operand: TypeAlias = "Value | float"


@dataclass(frozen=True)
class Type:
    """A scalar, or a vector of `lanes` scalars."""

    element: str  # "float", "double", "i1", "i32", "i64" or "ptr"
    lanes: int = 1

    @cached_property
    def text(self) -> str:
        """The type as LLVM spells it."""
        return self.element if self.lanes == 1 else f"<{self.lanes} x {self.element}>"

    @cached_property
    def is_real(self) -> bool:
        """Whether the elements are floating-point numbers."""
        return self.element in ("float", "double")

    @cached_property
    def bits(self) -> int:
        """The width of one number."""
        return 32 if self.element in ("float", "i32") else 64

    @cached_property
    def scalar(self) -> "Type":
        """The type of one lane."""
        return Type(self.element)

    def literal(self, number: float) -> str:
        """Return a constant of this type, the same in every lane."""
        if self.is_real:
            rounded = ctypes.c_float(number).value if self.bits == 32 else number
            text = f"0x{struct.pack('>d', rounded).hex()}"
        else:
            text = str(int(number))
        return text if self.lanes == 1 else f"splat ({self.element} {text})"


POINTER, INDEX = Type("ptr"), Type("i64")


@dataclass(eq=False, slots=True)  # frozen ones take twice as long to make
class Value:
    """The result of an instruction, an argument or a constant."""

    function: "Function"
    type: Type
    name: str
    stride: int = 1  # of a pointer: how many items lie from one that it indexes to the next

    def __str__(self) -> str:
        return f"{self.type.text} {self.name}"

    def like(self, other: Operand) -> "Value":
        """Return `other`, made a constant of this value's type if it is a plain number."""
        return other if isinstance(other, Value) else self.function.constant(self.type, other)

    def binary(self, opcode: str, other: Operand) -> "Value":
        """Apply an instruction that takes two values of one type."""
        return self.function.emit(self.type, f"{opcode} {self}, {self.like(other).name}")

    def _arithmetic(self, opcode: str, other: Operand) -> "Value":
        # `contract` allows fused multiply-adds, and no other departure from IEEE arithmetic.
        return self.binary(f"f{opcode} contract" if self.type.is_real else opcode, other)

    def __add__(self, other: Operand) -> "Value":
        return self._arithmetic("add", other)

    def __sub__(self, other: Operand) -> "Value":
        return self._arithmetic("sub", other)

    def __mul__(self, other: Operand) -> "Value":
        return self._arithmetic("mul", other)

    def __truediv__(self, other: Operand) -> "Value":
        return self.binary("fdiv", other)

    __radd__, __rmul__ = __add__, __mul__

    def __rsub__(self, other: float) -> "Value":
        return self.like(other) - self

    def __rtruediv__(self, other: float) -> "Value":
        return self.like(other) / self

    def __neg__(self) -> "Value":
        return self.function.emit(self.type, f"fneg {self}")

    def __abs__(self) -> "Value":
        return self.intrinsic("fabs")

    def __and__(self, other: Operand) -> "Value":
        return self.binary("and", other)

    def __or__(self, other: Operand) -> "Value":
        return self.binary("or", other)

    def __xor__(self, other: Operand) -> "Value":
        return self.binary("xor", other)

    def __rshift__(self, bits: int) -> "Value":
        return self.binary("lshr", bits)

    def __invert__(self) -> "Value":
        return self ^ -1

    def compare(self, predicate: str, other: Operand) -> "Value":
        """Return a mask, from one of LLVM's `fcmp` or `icmp` predicates."""
        opcode = "fcmp" if self.type.is_real else "icmp"
        text = f"{opcode} {predicate} {self}, {self.like(other).name}"
        return self.function.emit(Type("i1", self.type.lanes), text)

    def __lt__(self, other: Operand) -> "Value":
        return self.compare("olt" if self.type.is_real else "slt", other)

    def __gt__(self, other: Operand) -> "Value":
        return self.compare("ogt" if self.type.is_real else "sgt", other)

    def where(self, mask: "Value", chosen: Operand) -> "Value":
        """Return `chosen` in the lanes of `mask`, and this value in the others."""
        return self.function.emit(self.type, f"select {mask}, {self.like(chosen)}, {self}")

    def cast(self, opcode: str, element: str) -> "Value":
        """Convert each lane with one of LLVM's cast instructions."""
        target = replace(self.type, element=element)
        return self.function.emit(target, f"{opcode} {self} to {target.text}")

    def bit_pattern(self) -> "Value":
        """Return the integers that have these reals' bits."""
        return self.cast("bitcast", f"i{self.type.bits}")

    def intrinsic(self, name: str, *others: "Value") -> "Value":
        """Call `llvm.<name>`, whose arguments and result all have this type."""
        kind = self.type
        symbol = f"@llvm.{name}.{f'v{kind.lanes}' if kind.lanes > 1 else ''}f{kind.bits}"
        signature = ", ".join([kind.text] * (1 + len(others)))
        self.function.module.declarations[symbol] = f"declare {kind.text} {symbol}({signature})"
        arguments = ", ".join(map(str, (self, *others)))
        return self.function.emit(kind, f"call {kind.text} {symbol}({arguments})")

    def shuffle(self, other: "Value", picks: Sequence[int]) -> "Value":
        """Return the picked lanes of this vector followed by `other`."""
        order = f"<{len(picks)} x i32> <{', '.join(f'i32 {pick}' for pick in picks)}>"
        kind = replace(self.type, lanes=len(picks))
        return self.function.emit(kind, f"shufflevector {self}, {other}, {order}")

    def lane(self, index: int) -> "Value":
        """Return one lane of a vector."""
        if self.type.lanes == 1:
            return self
        return self.function.emit(self.type.scalar, f"extractelement {self}, i32 {index}")

    def with_lane(self, index: int, scalar: "Value") -> "Value":
        """Return this vector with one lane replaced."""
        if self.type.lanes == 1:
            return scalar
        return self.function.emit(self.type, f"insertelement {self}, {scalar}, i32 {index}")

    def broadcast(self, lanes: int) -> "Value":
        """Return a vector with this scalar in every lane."""
        if lanes == 1:
            return self
        first = Value(self.function, replace(self.type, lanes=lanes), "poison").with_lane(0, self)
        return first.shuffle(first, [0] * lanes)

    def any(self) -> "Value":
        """Return whether a mask is set in any lane."""
        if self.type.lanes == 1:
            return self
        packed = Type(f"i{self.type.lanes}")
        return self.function.emit(packed, f"bitcast {self} to {packed.text}").compare("ne", 0)

    def sum(self) -> "Value":
        """Return the sum of a vector's lanes, added in pairs."""
        if (lanes := self.type.lanes) == 1:
            return self
        half = 1 << (lanes - 1).bit_length() - 1
        picks = range(half), [min(lane, lanes) for lane in range(half, 2 * half)]
        if half == 1:
            return self.lane(0) + self.lane(1)
        return (self.shuffle(self.like(0), picks[0]) + self.shuffle(self.like(0), picks[1])).sum()

    def prefetch(self) -> None:
        """Start bringing the cache line at this pointer in, to be written."""
        call = "void @llvm.prefetch.p0"
        self.function.module.declarations[call] = f"declare {call}(ptr, i32, i32, i32)"
        self.function.lines.append(f"call {call}({self}, i32 1, i32 3, i32 1)")

    def fetch_and_add(self) -> "Value":
        """Add one to the counter at this pointer, atomically, and return what it was."""
        return self.function.emit(INDEX, f"atomicrmw add {self}, i64 1 monotonic")

    def at(self, kind: Type, index: "Value | int") -> "Value":
        """Return the address of item `index` in an array of `kind` that starts at this pointer."""
        offset = index if isinstance(index, Value) else f"i64 {index}"
        item = kind.text if self.stride == 1 else f"[{self.stride} x {kind.text}]"
        address = self.function.emit(POINTER, f"getelementptr {item}, {self}, {offset}")
        address.stride = self.stride
        return address

    def load(self, kind: Type, index: "Value | int") -> "Value":
        """Read item `index` of an array of `kind` that starts at this pointer."""
        address, order = self.at(kind, index), self.function.module.access_order
        return self.function.emit(
            kind, f"load {order}{kind.text}, {address}, align {kind.bits // 8}"
        )

    def store(self, index: "Value | int", value: "Value") -> None:
        """Write item `index` of an array of the value's type that starts at this pointer."""
        address, order = self.at(value.type, index), self.function.module.access_order
        self.function.lines.append(f"store {order}{value}, {address}, align {value.type.bits // 8}")

    def stream(self, value: "Value") -> None:
        """Write a vector past the caches, at this aligned pointer. End with a `fence`."""
        size = value.type.lanes * value.type.bits // 8
        self.function.lines.append(f"store {value}, {self}, align {size}, !nontemporal !{{i32 1}}")


def joined(parts: Sequence[Value]) -> Value:
    """Return one vector of some scalars, or of a power of two of like vectors, end to end."""
    if (size := parts[0].type.lanes) == 1:
        vector = Value(parts[0].function, replace(parts[0].type, lanes=len(parts)), "poison")
        for lane, part in enumerate(parts):
            vector = vector.with_lane(lane, part)
        return vector
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    return joined(parts[:half]).shuffle(joined(parts[half:]), range(size * len(parts)))


def transposed(rows: Sequence[Value]) -> list[Value]:
    """Transpose each square that lies along some vectors. Their number is a power of two."""
    rows, lanes = list(rows), rows[0].type.lanes
    for size in (1 << bit for bit in range(len(rows).bit_length() - 1)):
        upper = [n + (lanes - size) * bool(n & size) for n in range(lanes)]
        for i in (i for i in range(len(rows)) if not i & size):
            a, b = rows[i], rows[i + size]
            rows[i], rows[i + size] = a.shuffle(b, upper), a.shuffle(b, [n + size for n in upper])
    return rows


class Function:
    """A function that returns nothing, written from top to bottom."""

    def __init__(self, module: "Module", name: str, arguments: Sequence[Type]) -> None:
        self.module, self.name = module, name
        self.arguments = [Value(self, kind, f"%a{i}") for i, kind in enumerate(arguments)]
        self.lines = ["entry:"]
        self._label = "entry"

    def emit(self, kind: Type, instruction: str) -> Value:
        """Append an instruction that has a result."""
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {instruction}")
        return Value(self, kind, name)

    def constant(self, kind: Type, number: float) -> Value:
        """Return a number as a value."""
        return Value(self, kind, kind.literal(number))

    def allocate(self, kind: Type, count: int) -> Value:
        """Return the address of `count` items on the stack. Call it outside any loop."""
        return self.emit(POINTER, f"alloca [{count} x {kind.text}], align 64")

    def call(self, callee: "Function | Value", *arguments: Value) -> None:
        """Call another function of the module, or the one at a pointer."""
        name = callee.name if isinstance(callee, Value) else f"@{callee.name}"
        self.lines.append(f"call void {name}({', '.join(map(str, arguments))})")

    def fence(self) -> None:
        """Make all that was written so far visible to other threads."""
        self.lines.append("fence seq_cst")

    @contextmanager
    def loop(self, condition: Callable[[Value], Value]) -> Iterator[Value]:
        """Repeat the body while `condition(passes made)` holds. Yield the number of passes."""
        label = f"loop{len(self.lines)}"
        self.lines += [f"br label %{label}", f"{label}:"]
        index = self.emit(INDEX, f"phi i64 [0, %{self._label}], [%{label}.index, %{label}.next]")
        self._branch(condition(index), label)
        yield index
        self.lines += [f"br label %{label}.next", f"{label}.next:"]
        self.lines += [f"%{label}.index = add {index}, 1", f"br label %{label}", f"{label}.end:"]
        self._label = f"{label}.end"

    def repeat(self, count: Value | int) -> AbstractContextManager[Value]:
        """Repeat the body `count` times. Yield the number of passes made."""
        return self.loop(lambda done: done < count)

    @contextmanager
    def claiming(self, counter: Value, count: Value) -> Iterator[Value]:
        """Repeat the body for each number below `count` that this thread gets from a counter."""
        claimed: list[Value] = []

        def condition(_: Value) -> Value:
            claimed.append(counter.fetch_and_add())
            return claimed[0] < count

        with self.loop(condition):
            yield claimed[0]

    def thread_number(self) -> Value:
        """Return the number of the GPU thread that is running, among all that were launched."""
        parts = []
        for register in ("ctaid", "ntid", "tid"):
            reading = f"i32 @llvm.nvvm.read.ptx.sreg.{register}.x()"
            self.module.declarations[reading] = f"declare {reading}"
            parts.append(self.emit(Type("i32"), f"call {reading}").cast("zext", "i64"))
        return parts[0] * parts[1] + parts[2]

    def fold(
        self, count: int, first: list[Value], step: Callable[[Value, list[Value]], list[Value]]
    ) -> list[Value]:
        """Apply `step(passes made, values)` `count` times, at least once, in the registers."""
        label, before = f"fold{len(self.lines)}", self._label
        self.lines += [f"br label %{label}", f"{label}:"]
        self._label, start = label, len(self.lines)
        first = [self.constant(INDEX, 0), *first]
        index, *values = held = [self.emit(value.type, "phi") for value in first]
        last = [*step(index, values)]
        last.insert(0, index + 1)
        for line, (value, old, new) in enumerate(zip(held, first, last, strict=True), start):
            sources = f"[{old.name}, %{before}], [{new.name}, %{self._label}]"
            self.lines[line] += f" {value.type.text} {sources}"
        self.lines += [f"br {last[0] < count}, label %{label}, label %{label}.end", f"{label}.end:"]
        self._label = f"{label}.end"
        return last[1:]

    @contextmanager
    def only_if(self, condition: Value) -> Iterator[None]:
        """Run the body only if a scalar condition holds."""
        label = f"if{len(self.lines)}"
        self._branch(condition, label)
        yield
        self.lines += [f"br label %{label}.end", f"{label}.end:"]
        self._label = f"{label}.end"

    def _branch(self, condition: Value, label: str) -> None:
        self.lines += [f"br {condition}, label %{label}.body, label %{label}.end", f"{label}.body:"]
        self._label = f"{label}.body"

    def __str__(self) -> str:
        # Without the width, LLVM splits 512-bit vectors in two on CPUs that prefer 256 bits.
        attributes = 'nounwind "min-legal-vector-width"="512"'
        kind, arguments = "void", ", ".join(map(str, self.arguments))
        if self.module.device == "cuda":  # no two arguments point into one array
            kind, arguments = "ptx_kernel void", arguments.replace("ptr", "ptr noalias")
        header = f"define {kind} @{self.name}({arguments}) {attributes} {{"
        return "\n".join([header, *self.lines, "ret void", "}"])


class Module:
    """Functions that are compiled together. "main" is the entry point, and a GPU's only one."""

    def __init__(self, device: str = "cpu") -> None:
        # On a CPU, accesses keep the order in which they are written. That spares LLVM a search for
        # aliases, which would double the time to compile and gain nothing at run time.
        self.device, self.access_order = device, "volatile " * (device == "cpu")
        self.functions: list[Function] = []
        self.declarations: dict[str, str] = {}

    def function(self, arguments: Sequence[Type], name: str | None = None) -> Function:
        """Start a new function."""
        self.functions.append(Function(self, name or f"part{len(self.functions)}", arguments))
        return self.functions[-1]

    def __str__(self) -> str:
        return "\n".join([*self.declarations.values(), *map(str, self.functions)])
