"""Programs: lists of stages, each a CasADi graph from fields to fields."""

import hashlib
import math
import threading
from collections.abc import Callable, Sequence
from ctypes import c_int64, c_void_p
from dataclasses import dataclass
from typing import Any

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from robot_dynamics.compiler.ir import INDEX, POINTER, Module
from robot_dynamics.compiler.lowering import lower
from robot_dynamics.compiler.machine import load_main
from robot_dynamics.compiler.memory import SPACES, Batch, Layout, Place, Space
from robot_dynamics.orientation import Array, Expr


@dataclass(frozen=True, eq=False)
class _Stage:
    inputs: Expr
    outputs: Expr
    sources: list[Place]
    targets: list[Place]

    def graph(self, **options: Any) -> Any:
        return ca.Function("stage", [self.inputs], [self.outputs], options)

    def digest(self) -> bytes:
        text = f"{self.graph().serialize()} {self.sources} {self.targets}"
        return hashlib.sha256(text.encode()).digest()


class Kernel:
    """A compiled program. Calling it updates a batch in place, without holding the GIL."""

    def __init__(self, main: Any) -> None:
        self._main = main

    def __call__(self, batch: Batch) -> None:
        """Run the program on the batch's first `count` problems."""
        if batch.count > batch.capacity:
            raise ValueError(f"A batch for {batch.capacity} problems cannot run {batch.count}.")
        self._main(*batch.addresses, batch.blocks, batch.state.shape[1])


class Program:
    """Stages that run one after another, on each block of problems in turn."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._stages: list[_Stage] = []

    def stage(self, space: Space = "state", /, **writes: Expr) -> list[Expr]:
        """Append a stage that writes expressions of the layout's fields to fields, all at once.

        A new name makes a field in `space`, as sparse as its expression. Returns the symbols
        through which later stages read what was written.
        """
        fields, outputs = self.layout.fields, []
        for name, value in writes.items():
            expression = ca.SX(value)
            if name not in fields:
                self.layout.field(name, expression.sparsity(), space)
            pattern = fields[name].symbol.sparsity()
            if fields[name].space == "shared" or not expression.sparsity().is_subset(pattern):
                raise ValueError(f"Field {name!r} is read-only, or too small for its expression.")
            outputs += ca.project(expression, pattern).nonzeros()
        stacked = ca.vertcat(*outputs)
        read = [field for field in fields.values() if ca.depends_on(stacked, field.symbol)]
        inputs = ca.vertcat(ca.SX(0, 1), *(field.symbol.nz[:] for field in read))
        sources = [place for field in read for place in field.places]
        targets = [place for name in writes for place in fields[name].places]
        self._stages.append(_Stage(inputs, stacked, sources, targets))
        return [self.layout[name] for name in writes]

    def again(self, index: int) -> None:
        """Append an earlier stage once more. Its machine code is not repeated."""
        self._stages.append(self._stages[index])

    def __len__(self) -> int:
        return len(self._stages)

    def compile(self) -> Kernel:
        """Return the program as machine code for this CPU."""
        digests = {stage: stage.digest() for stage in dict.fromkeys(self._stages)}
        recipe = b"".join([self.layout.type.text.encode(), *map(digests.__getitem__, self._stages)])
        arguments = [c_void_p] * len(SPACES) + [c_int64] * 2
        return Kernel(load_main(recipe, self.ir, arguments))

    def ir(self) -> str:
        """Return the program as LLVM IR."""
        module, kind = Module(), self.layout.type
        lowered = {
            stage: lower(module, stage.graph(cse=True), kind, stage.sources, stage.targets)
            for stage in dict.fromkeys(self._stages)
        }
        main = module.function([POINTER] * len(SPACES) + [INDEX] * 2, "main")
        state, local, shared, blocks, stride = main.arguments
        with main.loop(blocks) as index:
            block = state.at(kind, index * stride)
            for stage in self._stages:
                main.call(lowered[stage], block, local, shared)
        return str(module)

    def interpret(self, batch: Batch) -> None:
        """Do what the kernel does, with CasADi's interpreter in float64: the reference."""
        if not batch.count:
            return
        blocks, lanes = batch.blocks, self.layout.lanes
        state = batch.state[:blocks].transpose(1, 0, 2).reshape(-1, blocks * lanes)
        memory: dict[str, Array] = {
            "state": state.astype(float),
            "local": np.zeros((len(batch.local), blocks * lanes)),
            "shared": np.repeat(batch.shared[:, None].astype(float), blocks * lanes, axis=1),
        }
        for stage in self._stages:
            inputs = np.array([memory[space][slot] for space, slot in stage.sources])
            outputs = stage.graph().map(blocks * lanes)(inputs).full()
            for (space, slot), values in zip(stage.targets, outputs, strict=True):
                memory[space][slot] = values
        batch.state[:blocks] = memory["state"].reshape(-1, blocks, lanes).transpose(1, 0, 2)


class BatchFunction:
    """A traced function of vectors, compiled, for NumPy arrays with any leading batch axes."""

    _CAPACITY = 256  # problems per run, so that memory does not grow with the batch

    def __init__(self, trace: Callable[..., Expr], sizes: Sequence[int]) -> None:
        layout = Layout()
        result = ca.SX(trace(*(layout.field(f"input{i}", size) for i, size in enumerate(sizes))))
        self.program = Program(layout)
        self.program.stage(output=ca.densify(result.T))  # row by row
        self._kernel, self._batch = self.program.compile(), Batch(layout, self._CAPACITY)
        self._lock = threading.Lock()

    def __call__(self, *arrays: Array) -> NDArray[np.float64]:
        """Return the result's entries row by row, in a last axis after the batch's."""
        leading = np.broadcast_shapes(*(array.shape[:-1] for array in arrays))
        total, batch = math.prod(leading), self._batch
        rows = [
            np.broadcast_to(array, leading + array.shape[-1:]).reshape(total, array.shape[-1])
            for array in arrays
        ]
        result = np.empty((total, batch.layout["output"].numel()))
        with self._lock:
            for start in range(0, total, batch.capacity):
                batch.count = min(batch.capacity, total - start)
                for i, values in enumerate(rows):
                    batch[f"input{i}"] = values[start : start + batch.count]
                self._kernel(batch)
                result[start : start + batch.count] = batch["output"]
        return result.reshape(*leading, result.shape[1])
