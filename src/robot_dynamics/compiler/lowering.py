"""From a CasADi graph to LLVM functions that evaluate it in every lane."""

from collections.abc import Callable

import casadi as ca

from robot_dynamics.compiler import transcendentals as maths
from robot_dynamics.compiler.ir import POINTER, Function, Module, Type, Value
from robot_dynamics.compiler.memory import POINTERS, SCALAR_SPACES, Place
from robot_dynamics.compiler.steps import SELECT, Node, Operation

# LLVM's time grows faster than a function's length, so a graph is cut into parts of this size.
_OPERATIONS_PER_PART = 1000
_RELOAD_AFTER = (
    48  # operations since a loaded value's last use, within which it is not loaded again
)


def _sqrt_one_minus_square(x: Value) -> Value:
    return ((1 - x) * (1 + x)).intrinsic("sqrt")


# These take and give numbers; the comparisons give masks.
_ARITHMETIC: dict[int, Callable[..., Value]] = {
    ca.OP_ASSIGN: lambda x: x,
    ca.OP_ADD: lambda x, y: x + y,
    ca.OP_SUB: lambda x, y: x - y,
    ca.OP_MUL: lambda x, y: x * y,
    ca.OP_DIV: lambda x, y: x / y,
    ca.OP_NEG: lambda x: -x,
    ca.OP_SQ: lambda x: x * x,
    ca.OP_TWICE: lambda x: x + x,
    ca.OP_INV: lambda x: 1 / x,
    ca.OP_FABS: abs,
    ca.OP_SQRT: lambda x: x.intrinsic("sqrt"),
    ca.OP_FLOOR: lambda x: x.intrinsic("floor"),
    ca.OP_CEIL: lambda x: x.intrinsic("ceil"),
    ca.OP_COPYSIGN: lambda x, y: x.intrinsic("copysign", y),
    ca.OP_HYPOT: lambda x, y: (x * x + y * y).intrinsic("sqrt"),
    ca.OP_SIGN: lambda x: x.where(x > 0, 1).where(x < 0, -1),
    # One instruction each. Unlike C's, they pass on a NaN in x.
    ca.OP_FMIN: lambda x, y: x.where(y < x, y),
    ca.OP_FMAX: lambda x, y: x.where(y > x, y),
    ca.OP_LT: lambda x, y: x < y,
    ca.OP_LE: lambda x, y: x.compare("ole", y),
    ca.OP_EQ: lambda x, y: x.compare("oeq", y),
    ca.OP_NE: lambda x, y: x.compare("une", y),
    ca.OP_SIN: maths.sin,
    ca.OP_COS: maths.cos,
    ca.OP_TAN: lambda x: maths.sin(x) / maths.cos(x),
    ca.OP_ASIN: lambda x: maths.atan2(x, _sqrt_one_minus_square(x)),
    ca.OP_ACOS: lambda x: maths.atan2(_sqrt_one_minus_square(x), x),
    ca.OP_ATAN: lambda x: maths.atan2(x, x.like(1)),
    ca.OP_ATAN2: maths.atan2,
    ca.OP_EXP: maths.exp,
    ca.OP_EXPM1: maths.expm1,
    ca.OP_LOG: maths.log,
    ca.OP_LOG1P: maths.log1p,
    ca.OP_TANH: maths.tanh,
    ca.OP_POW: maths.power,
    ca.OP_CONSTPOW: maths.power,
}
# These take and give masks.
_LOGIC: dict[int, Callable[..., Value]] = {
    ca.OP_NOT: lambda x: ~x,
    ca.OP_AND: lambda x, y: x & y,
    ca.OP_OR: lambda x, y: x | y,
}


def write_in_place(
    function: Function, pointers: dict[str, Value], kind: Type, steps: list[Operation]
) -> None:
    """Append some steps to a function that has the addresses in POINTERS."""
    _PartWriter(function.module, kind).fill(function, pointers, 0, steps)


def lower(module: Module, kind: Type, steps: list[Operation]) -> Function:
    """Write a function of the addresses in POINTERS that runs the given steps."""
    parts = [
        steps[i : i + _OPERATIONS_PER_PART] for i in range(0, len(steps), _OPERATIONS_PER_PART)
    ]
    for number, part in enumerate(parts):
        for step in part:
            for node in step.operands:
                node.last_part = number

    writer = _PartWriter(module, kind)
    if len(parts) == 1:
        return writer.write(0, parts[0], carries=False)
    callees = [writer.write(number, part) for number, part in enumerate(parts)]
    whole = module.function([POINTER] * len(POINTERS))
    carried = whole.allocate(kind, writer.carried_slots)
    for callee in callees:
        whole.call(callee, *whole.arguments, carried)
    return whole


class _PartWriter:
    """Writes a graph's parts in order, passing values between them through stack slots."""

    def __init__(self, module: Module, kind: Type) -> None:
        self.module, self.kind = module, kind
        self.carried_slots = 0
        self._free_slots: list[int] = []
        self._freed_after: dict[int, list[int]] = {}

    def write(self, number: int, steps: list[Operation], carries: bool = True) -> Function:
        names = (*POINTERS, "carried") if carries else POINTERS
        function = self.module.function([POINTER] * len(names))
        self.fill(function, dict(zip(names, function.arguments, strict=True)), number, steps)
        return function

    def fill(
        self, function: Function, memory: dict[str, Value], number: int, steps: list[Operation]
    ) -> None:
        self._function, self._memory = function, memory
        self._loaded: dict[Node, tuple[int, Value]] = {}  # with when each was last used
        stored = {step.operands[0] for step in steps if step.destination}  # need no slot
        for now, step in enumerate(steps):
            self._now = now
            if step.destination is not None:
                self._store(step.destination, step.operands[0])
            elif step.result is not None:
                step.result.value = self._apply(step)
                if step.result.last_part > number and step.result not in stored:
                    self._carry(step.result)
        self._free_slots += self._freed_after.pop(number, [])

    def _apply(self, step: Operation) -> Value:
        if step.opcode == SELECT:
            condition, chosen, otherwise = step.operands
            return self._number(otherwise).where(self._mask(condition), self._number(chosen))
        if step.opcode in _ARITHMETIC:
            return _ARITHMETIC[step.opcode](*map(self._number, step.operands))
        if step.opcode in _LOGIC:
            return _LOGIC[step.opcode](*map(self._mask, step.operands))
        if step.opcode == ca.OP_IF_ELSE_ZERO:
            condition, chosen = step.operands
            zero = self._function.constant(self.kind, 0)
            return zero.where(self._mask(condition), self._number(chosen))
        name = next(n for n in dir(ca) if n.startswith("OP_") and getattr(ca, n) == step.opcode)
        raise ValueError(f"The compiler has no vector form of CasADi's {name[3:].lower()}.")

    def _carry(self, node: Node) -> None:
        if not self._free_slots:
            self._free_slots.append(self.carried_slots)
            self.carried_slots += 1
        slot = self._free_slots.pop()
        self._freed_after.setdefault(node.last_part, []).append(slot)
        self._store(Place("carried", slot), node)

    def _store(self, place: Place, node: Node) -> None:
        self._memory[place.space].store(place.slot, self._number(node))
        if node.value is not None and node.place is None:
            node.place = place
            if node.value.type.is_real:
                self._loaded[node] = self._now, node.value

    def _fetch(self, node: Node) -> Value:
        if node.constant is not None:
            return self._function.constant(self.kind, node.constant)
        if node.place is None:
            assert node.value is not None
            return node.value
        # Loading again is cheaper than a spill.
        memory, (space, slot) = self._memory[node.place.space], node.place
        if node in self._loaded and self._now - self._loaded[node][0] < _RELOAD_AFTER:
            value = self._loaded[node][1]
        elif space in SCALAR_SPACES:
            value = memory.load(self.kind.scalar, slot).broadcast(self.kind.lanes)
        else:
            value = memory.load(self.kind, slot)
        self._loaded[node] = self._now, value
        return value

    def _number(self, node: Node) -> Value:
        value = self._fetch(node)
        return value if value.type.is_real else value.cast("uitofp", self.kind.element)

    def _mask(self, node: Node) -> Value:
        value = self._fetch(node)
        return value.compare("une", 0) if value.type.is_real else value
