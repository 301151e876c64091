"""Converting between a `Graph` and CasADi's symbols. Running a policy does not need this."""

from collections.abc import Callable, Mapping
from typing import Any

import casadi as ca

from robot_dynamics._base.types import Expr
from robot_dynamics.errors import ConfigError
from robot_dynamics.policy.graph import OPERATIONS, UNARY, Graph

_NAMES = {getattr(ca, name): name[3:].lower() for name in dir(ca) if name.startswith("OP_")}

# CasADi's other operations, in terms of those that the file has. `f` applies one.
_REWRITES: dict[str, Callable[..., int]] = {
    "assign": lambda f, x: x,
    "sq": lambda f, x: f("mul", x, x),
    "twice": lambda f, x: f("add", x, x),
    "inv": lambda f, x: f("div", f("const", 1), x),
    "ceil": lambda f, x: f("neg", f("floor", f("neg", x))),
    "hypot": lambda f, x, y: f("sqrt", f("add", f("sq", x), f("sq", y))),
    "constpow": lambda f, x, y: f("pow", x, y),
    "not": lambda f, x: f("eq", x, f("const", 0)),
    "ne": lambda f, x, y: f("not", f("eq", x, y)),
    "and": lambda f, x, y: f("not", f("fmax", f("not", x), f("not", y))),
    "or": lambda f, x, y: f("not", f("fmin", f("not", x), f("not", y))),
    "sign": lambda f, x: f("sub", f("lt", f("const", 0), x), f("lt", x, f("const", 0))),
    "copysign": lambda f, x, y: f(
        "mul", f("fabs", x), f("sub", f("const", 1), f("twice", f("lt", y, f("const", 0))))
    ),
    "tan": lambda f, x: f("div", f("sin", x), f("cos", x)),
    "atan": lambda f, x: f("atan2", x, f("const", 1)),
    "asin": lambda f, x: f("atan2", x, f("sqrt", f("sub", f("const", 1), f("sq", x)))),
    "acos": lambda f, x: f("atan2", f("sqrt", f("sub", f("const", 1), f("sq", x))), x),
    "expm1": lambda f, x: f("sub", f("exp", x), f("const", 1)),
    "log1p": lambda f, x: f("log", f("add", x, f("const", 1))),
}


def to_graph(inputs: Mapping[str, Expr], outputs: Mapping[str, Expr]) -> Graph:
    """Return the graph from symbols to expressions. It has only the inputs that it needs."""
    results = ca.densify(ca.vertcat(*outputs.values()))
    needed = {symbol.element_hash() for symbol in ca.symvar(results)}
    used = {
        name: symbols
        for name, symbols in inputs.items()
        if any(symbol.element_hash() in needed for symbol in symbols.nonzeros())
    }
    given = ca.vertcat(ca.SX(0, 1), *used.values())
    function = ca.Function("graph", [given], [results], {"cse": True})
    operations: list[list[Any]] = []

    def apply(name: str, *operands: Any) -> int:
        if name in _REWRITES:
            return _REWRITES[name](apply, *operands)
        if name != "const" and name not in OPERATIONS:
            raise ConfigError(f"A policy cannot hold CasADi's {name}. Write it another way.")
        operations.append([name, *operands])
        return given.numel() + len(operations) - 1

    registers: dict[int, int] = {}
    numbers = [0] * results.numel()
    for k in range(function.n_instructions()):
        name, operands = _NAMES[function.instruction_id(k)], function.instruction_input(k)
        target = function.instruction_output(k)[-1]
        if name == "output":
            numbers[target] = registers[operands[0]]
        elif name == "input":
            registers[target] = operands[1]
        elif name == "const":
            registers[target] = apply(name, function.instruction_constant(k))
        else:
            registers[target] = apply(name, *(registers[i] for i in operands))
    each = iter(numbers)
    return Graph(
        {name: symbols.numel() for name, symbols in used.items()},
        operations,
        {name: [next(each) for _ in range(value.numel())] for name, value in outputs.items()},
    )


def on_symbols(graph: Graph, inputs: Mapping[str, Expr]) -> dict[str, Expr]:
    """Return a graph's outputs as expressions."""

    def apply(name: str, *operands: Expr) -> Expr:
        if name == "const":
            return ca.SX(operands[0])
        build = ca.SX.unary if name in UNARY else ca.SX.binary
        return build(getattr(ca, f"OP_{name.upper()}"), *operands)

    return {name: ca.vertcat(*values) for name, values in graph.replay(inputs, apply).items()}
