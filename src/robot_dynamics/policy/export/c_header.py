"""A policy as one C99 header that allocates nothing and needs only <math.h>."""

import textwrap
import zlib
from typing import Any

from robot_dynamics.policy.definition import TARGETS, Definition
from robot_dynamics.policy.export.c_text import TEMPLATES, literal, string
from robot_dynamics.policy.export.source import manual, meanings, statements
from robot_dynamics.policy.graph import Graph

_USAGE = (
    "Call policy_reset once with the robot standing, and then policy_step. Do not compile with "
    "-ffast-math, which removes the checks for numbers that are not finite."
)
_LAYER = """
static inline void policy_layer(const float *weights, const float *biases, int inputs, int outputs,
                                int is_hidden, const float *x, float *y) {
    for (int j = 0; j < outputs; j++) y[j] = biases[j];
    for (int i = 0; i < inputs; i++)
        for (int j = 0; j < outputs; j++) y[j] += x[i] * weights[i * outputs + j];
    for (int j = 0; is_hidden && j < outputs; j++) y[j] = y[j] < 0.0f ? 0.0f : y[j];
}"""


def _list(declaration: str, items: list[str]) -> str:
    body = textwrap.fill(
        ", ".join(item.replace(" ", "\0") for item in items),
        100,
        initial_indent="    ",
        subsequent_indent="    ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    return f"static const {declaration}[{len(items)}] = {{\n{body.replace(chr(0), ' ')}\n}};"


def _floats(name: str, values: Any) -> str:
    return _list(f"float policy_{name}", [literal(value) for value in values.ravel()])


def _struct(name: str, fields: dict[str, str], sizes: dict[str, int]) -> str:
    lines = (f"    float {key}[{sizes[key]}]; /* {meaning} */" for key, meaning in fields.items())
    return "\n".join(["typedef struct {", *lines, f"}} policy_{name};"])


def _block(graph: Graph, targets: dict[str, str]) -> list[str]:
    sources = {name: f"in->{name}" for name in graph.inputs}
    sources |= {"memory": "before.values", "action": "action"}
    lines, outputs = statements(graph, sources, TEMPLATES, literal)
    body = [f"const float {line};" for line in lines]
    for name, values in outputs.items():
        body += (f"{targets[name]}[{i}] = {value};" for i, value in enumerate(values))
    return ["{", *(f"    {line}" for line in body), "}"]


def _step(definition: Definition) -> str:
    layers = definition.network.layers
    names = [*(f"x{i}" for i in range(len(layers))), "action"]
    widths = [len(layers[0][0]), *(len(biases) for _, biases in layers)]
    lines = [
        "const policy_memory before = *memory;",
        f"float {', '.join(f'{name}[{size}]' for name, size in zip(names, widths, strict=True))};",
        *_block(definition.observe, {"observation": "x0"}),
        f"for (int i = 0; i < {widths[0]}; i++)",
        "    x0[i] = (x0[i] - policy_mean[i]) * policy_scale[i];",
    ]
    for i in range(len(layers)):
        shape = f"{widths[i]}, {widths[i + 1]}, {int(i < len(layers) - 1)}"
        arrays = f"policy_weights{i}, policy_biases{i}"
        lines.append(f"policy_layer({arrays}, {shape}, {names[i]}, {names[i + 1]});")
    targets = {name: f"out->{name}" for name in TARGETS} | {"memory": "memory->values"}
    lines += [
        *_block(definition.act, targets),
        f"return memory->values[{len(definition.memory) - 1}] != 0.0f;",
    ]
    return "\n".join(
        [
            "/* Returns 1 if the policy has stopped, and 0 while it runs. */",
            "static inline int policy_step(policy_memory *memory, const policy_inputs *in,",
            "                              policy_targets *out) {",
            *(f"    {line}" for line in lines),
            "}",
        ]
    )


def _for_servos(definition: Definition) -> list[str]:
    """Return what a program needs to stand a robot up on servos, and to see it fall."""
    if not definition.is_for_servos:
        return []
    robot, is_blind = definition.robot, "joint_positions" not in definition.inputs
    return [
        *["#define POLICY_NEEDS_NO_JOINTS"] * is_blind,
        _floats("standing", robot.signs * robot.standing_joints + robot.offsets) + " /* rad */",
        _floats("up", robot.base_R_imu[2]) + " /* the base's, in the IMU's axes */",
    ]


def write(definition: Definition) -> bytes:
    """Return the header's text."""
    names, (inputs, targets) = definition.robot.joint_names, meanings(definition)
    # With one guard for all, a second policy in the same file would silently be left out.
    size, guard = len(definition.memory), f"ROBODYN_POLICY_{zlib.crc32(definition.to_bytes()):08X}"
    parts = [
        f"/*\n{manual(definition, _USAGE)}\n*/",
        f"#ifndef {guard}\n#define {guard}\n\n#include <math.h>",
        f"#define POLICY_ROBOT {string(definition.robot.name)}\n"
        f"#define POLICY_JOINTS {len(names)}\n"
        f"#define POLICY_PERIOD {literal(definition.period)} /* s */",
        _struct("inputs", inputs, definition.inputs),
        _struct("targets", targets, dict.fromkeys(TARGETS, len(names))),
        _struct("memory", {"values": "such as the gait's clock"}, {"values": size}),
        _list("char *const policy_joint_names", [string(name) for name in names]),
        *_for_servos(definition),
        _floats("first_memory", definition.memory),
        *(_floats(name, values) for name, values in definition.network.arrays().items()),
        _LAYER.strip(),
        "static inline void policy_reset(policy_memory *memory) {\n"
        f"    for (int i = 0; i < {size}; i++) memory->values[i] = policy_first_memory[i];\n}}",
        _step(definition),
        "#endif\n",
    ]
    return "\n\n".join(parts).encode()
