"""The results of tracing, kept on disk under what went in, so that a warm start traces nothing.

A trace is a function of the package that reads nothing but its arguments. If those hold users'
code, it is run every time, and only its machine code is cached.
"""

import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from robot_dynamics.compiler import cache as disk, machine
from robot_dynamics.compiler.identity import digest
from robot_dynamics.compiler.ir import Module
from robot_dynamics.compiler.memory import Layout
from robot_dynamics.compiler.program import Kernel, Program

_MAX_BYTES = 2**24  # of one entry; a large terrain's table would push the rest out of the cache


class Traced(NamedTuple):
    """Programs on one layout, and facts about them in the types that JSON has."""

    programs: Sequence[Program]
    facts: Any = None


class Compiled(NamedTuple):
    """A `Traced`, ready to run. The layout has no local fields, and takes no new program."""

    layout: Layout
    kernels: list[Kernel]
    facts: Any


def compiled(trace: Callable[..., Traced], *arguments: Any) -> Compiled:
    """Return `trace(*arguments)` compiled, from the cache if it is there."""
    key = _key(trace, arguments)
    if key and (entry := disk.fetch(key)):
        text, _, shared = entry.partition(b"\0")
        header = json.loads(text)
        layout = Layout.restored(header["layout"], shared)
        kernels = [x for name in header["kernels"] if (x := Kernel.stored(name, layout.device))]
        if len(kernels) == len(header["kernels"]):
            return Compiled(layout, kernels, header["facts"])
    programs, facts = trace(*arguments)
    layout, kernels = programs[0].layout, [program.compile() for program in programs]
    names, shared = [kernel.key for kernel in kernels], layout.shared_values().tobytes()
    text = _json({"layout": layout.described(), "kernels": names, "facts": facts})
    if key and len(text) + len(shared) < _MAX_BYTES:
        disk.store(key, text + b"\0" + shared)
    header = json.loads(text)  # so that a cold start gets just what a warm one does
    return Compiled(Layout.restored(header["layout"], shared), kernels, header["facts"])


def remembered(trace: Callable[..., Any], *arguments: Any) -> Any:
    """Return `trace(*arguments)` in the types that JSON has, from the cache if it is there."""
    key = _key(trace, arguments)
    if not (key and (text := disk.fetch(key))):
        text = _json(trace(*arguments))
        if key:
            disk.store(key, text)
    return json.loads(text)


def load_module(
    write: Callable[..., tuple[Module, Any]], given: Sequence[Any], arguments: Sequence[Any]
) -> tuple[Any, Any]:
    """Return the `main` of the module that `write(*given)` returns, and its facts."""
    ir, device, facts = remembered(_written, write, given)
    return machine.load_main(ir.encode(), lambda: ir, arguments, device), facts


def _written(write: Callable[..., tuple[Module, Any]], given: Sequence[Any]) -> tuple[Any, ...]:
    module, facts = write(*given)
    return str(module), module.device, facts


def _key(trace: Callable[..., Any], arguments: Sequence[Any]) -> str | None:
    return digest(machine.code_key(b""), trace, arguments)


def _json(value: Any) -> bytes:
    return json.dumps(value, default=lambda array: np.asarray(array).tolist()).encode()
