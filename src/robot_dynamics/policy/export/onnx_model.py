"""A policy as an ONNX model. Its memory is an input and an output, which the caller passes on."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from robot_dynamics.errors import needing_extra
from robot_dynamics.policy.definition import Definition, Network
from robot_dynamics.policy.export.source import manual
from robot_dynamics.policy.graph import Graph

with needing_extra("learn", "Exporting to ONNX"):
    from onnx import TensorProto, helper, numpy_helper

_OPSET, _IR_VERSION = 13, 7  # which runtimes from 2020 on can read
_NAMES = {"fabs": "Abs", "fmin": "Min", "fmax": "Max"}  # the others' are capitalised
_COMPARISONS = {"lt": "Less", "le": "LessOrEqual", "eq": "Equal"}
_USAGE = (
    "Every input and output is float32, with a batch in its first axis. Give first_memory, from "
    "the metadata, as the memory of the first step, and each step's next_memory to the next."
)


class _Writer:
    """Collects nodes. Each scalar of a graph is a column, (batch, 1)."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def node(self, kind: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def constant(self, value: Any) -> str:
        numbers = np.clip(value, -3e38, 3e38).astype(np.float32)
        self.constants.append(numpy_helper.from_array(numbers, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def _apply(self, name: str, *operands: Any) -> str:
        node = self.node
        if name == "const":
            return self.constant(operands[0])
        if name in _COMPARISONS:
            return node("Cast", node(_COMPARISONS[name], *operands), to=TensorProto.FLOAT)
        if name == "if_else_zero":
            condition = node("Cast", operands[0], to=TensorProto.BOOL)
            return node("Where", condition, operands[1], self.constant(0))
        if name == "atan2":
            return self._atan2(*operands)
        return node(_NAMES.get(name, name.capitalize()), *operands)

    def _atan2(self, y: str, x: str) -> str:
        node, zero = self.node, self.constant(0)
        half_turn = node("Where", node("Less", y, zero), *map(self.constant, (-np.pi, np.pi)))
        angle = node(
            "Atan", node("Div", y, node("Where", node("Equal", x, zero), self.constant(1e-37), x))
        )
        return node("Add", angle, node("Where", node("Less", x, zero), half_turn, zero))

    def graph(self, graph: Graph, names: Mapping[str, str]) -> None:
        """Add a graph, whose outputs keep their names unless they are given others."""
        columns = {}
        for name, size in graph.inputs.items():
            columns[name] = [f"{name}_{len(self.nodes)}_{i}" for i in range(size)]
            self.nodes.append(helper.make_node("Split", [name], columns[name], axis=1))
        shape = self.node("Shape", next(iter(columns.values()))[0])
        for name, values in graph.replay(columns, self._apply).items():
            full = [self.node("Expand", value, shape) for value in values]
            self.node("Concat", *full, axis=1, name=names.get(name, name))


def _model(observe: Graph, network: Network, act: Graph, batch: str | int, text: str) -> Any:
    writer = _Writer()
    writer.graph(observe, {})
    centered = writer.node("Sub", "observation", writer.constant(network.mean))
    values = writer.node("Mul", centered, writer.constant(network.scale))
    for layer in network.layers[:-1]:
        values = writer.node("Relu", writer.node("Gemm", values, *map(writer.constant, layer)))
    writer.node("Gemm", values, *map(writer.constant, network.layers[-1]), name="action")
    renamed = {"memory": "next_memory"}
    writer.graph(act, renamed)

    given = {
        name: size for name, size in {**observe.inputs, **act.inputs}.items() if name != "action"
    }
    sizes = {renamed.get(name, name): len(x) for name, x in act.outputs.items()}
    inputs, outputs = (
        [helper.make_tensor_value_info(k, TensorProto.FLOAT, [batch, n]) for k, n in side.items()]
        for side in (given, sizes)
    )
    return helper.make_model(
        helper.make_graph(writer.nodes, "policy", inputs, outputs, writer.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="robot-dynamics",
        doc_string=text,
    )


def write_stateless(observe: Graph, network: Network, act: Graph) -> bytes:
    """Return the bytes of a model with no memory, for a batch of one."""
    return _model(observe, network, act, 1, "").SerializeToString()


def write(definition: Definition) -> bytes:
    """Return the model's bytes."""
    parts = definition.observe, definition.network, definition.act
    model = _model(*parts, "batch", manual(definition, _USAGE))
    facts = {
        "robot": definition.robot.name,
        "joint_names": definition.robot.joint_names,
        "period": definition.period,
        "follows": definition.follows,
        "first_memory": definition.memory.tolist(),
    }
    helper.set_model_props(model, {name: json.dumps(fact) for name, fact in facts.items()})
    return model.SerializeToString()
