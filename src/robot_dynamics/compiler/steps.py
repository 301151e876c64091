"""A CasADi graph as a list of steps, in an order that needs few registers."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import casadi as ca

from robot_dynamics.compiler.ir import Value
from robot_dynamics.compiler.memory import Place

SELECT = -1  # an opcode of our own


@dataclass(eq=False)
class Node:
    """A value of the graph, and where the code can find it."""

    constant: float | None = None
    place: Place | None = None  # in memory
    value: Value | None = None  # in a register of the part that computed it
    last_part: int = -1  # the last part that uses the value
    origin: "Operation | None" = None


@dataclass(frozen=True, eq=False)
class Operation:
    """An operation, or with `destination` the storing of one operand."""

    opcode: int
    operands: list[Node]
    result: Node | None = None
    destination: Place | None = None


def read_operations(
    graph: Any, sources: Sequence[Place], targets: Sequence[Place]
) -> list[Operation]:
    """Return the graph's operations in single-assignment form.

    The graph has one input and one output, whose entries live at `sources` and `targets`. All reads
    happen as if before any write.
    """
    registers: dict[int, Node] = {}
    steps, last_steps, read = [], [], set(sources)
    for k in range(graph.n_instructions()):
        opcode, inputs = graph.instruction_id(k), graph.instruction_input(k)
        output = graph.instruction_output(k)[-1]
        if opcode == ca.OP_CONST:
            registers[output] = Node(constant=graph.instruction_constant(k))
        elif opcode == ca.OP_INPUT:
            registers[output] = Node(place=sources[inputs[1]])
        elif opcode != ca.OP_OUTPUT:
            result = Node()
            result.origin = Operation(*_as_select(opcode, [registers[i] for i in inputs]), result)
            steps.append(result.origin)
            registers[output] = result
        elif targets[output] in read:  # others may yet need the old value
            copy = Node()
            steps.append(Operation(ca.OP_ASSIGN, [registers[inputs[0]]], copy))
            last_steps.append(Operation(opcode, [copy], destination=targets[output]))
        else:
            steps.append(Operation(opcode, [registers[inputs[0]]], destination=targets[output]))
    return _in_order(_with_reciprocals(_without_unused(steps + last_steps)))


def _as_select(opcode: int, operands: list[Node]) -> tuple[int, list[Node]]:
    """Recognise CasADi's if_else, which it spells as the sum of two masked terms."""
    terms = [node.origin for node in operands if node.origin]
    if opcode == ca.OP_ADD and [term.opcode for term in terms] == [ca.OP_IF_ELSE_ZERO] * 2:
        for (condition, chosen), (opposite, otherwise) in permutations(t.operands for t in terms):
            negation = opposite.origin
            if negation and negation.opcode == ca.OP_NOT and negation.operands[0] is condition:
                return SELECT, [condition, chosen, otherwise]
    return opcode, operands


def _without_unused(steps: list[Operation]) -> list[Operation]:
    used: set[Node] = set()
    kept = []
    for step in reversed(steps):
        if step.result is None or step.result in used:
            used.update(step.operands)
            kept.append(step)
    return kept[::-1]


def _with_reciprocals(steps: list[Operation]) -> list[Operation]:
    """Divide once by each divisor. CasADi turns x * (1 / y) back into the far slower x / y."""
    divisors = Counter(s.operands[-1] for s in steps if s.opcode in (ca.OP_DIV, ca.OP_INV))
    reciprocals: dict[Node, Node] = {}
    changed = []
    for step in steps:
        divisor = step.operands[-1]
        if step.opcode == ca.OP_DIV and divisors[divisor] > 1 and divisor.constant is None:
            if divisor not in reciprocals:
                reciprocals[divisor] = Node()
                changed.append(Operation(ca.OP_INV, [divisor], reciprocals[divisor]))
            step = Operation(ca.OP_MUL, [step.operands[0], reciprocals[divisor]], step.result)
        changed.append(step)
    return changed


def _in_order(steps: list[Operation]) -> list[Operation]:
    """Keep the steps' order, but bring forward any ready step that is a value's last user."""
    users: dict[Node, dict[Operation, None]] = defaultdict(dict)
    readers: dict[Place | None, set[Operation]] = defaultdict(set)
    missing = {step.result for step in steps if step.result}
    computed = set(missing)
    for step in steps:
        for node in step.operands:
            users[node][step] = None
            readers[node.place].add(step)

    def is_due(step: Operation) -> bool:
        if step in done or not missing.isdisjoint(step.operands):
            return False
        if step.destination:  # after every read of what it replaces
            return not readers[step.destination]
        return any(node in computed and len(users[node]) == 1 for node in step.operands)

    done: dict[Operation, None] = {}
    for first in steps:
        stack = [] if first in done else [first]
        while stack:
            if (step := stack.pop()) is not first and not is_due(step):
                continue
            done[step] = None
            for node in step.operands:
                users[node].pop(step, None)
                readers[node.place].discard(step)
                if len(users[node]) == 1:
                    stack += users[node]
            if step.result:
                missing.remove(step.result)
                stack += reversed(users[step.result])
    return list(done)
