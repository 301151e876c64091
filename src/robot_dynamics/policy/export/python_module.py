"""A policy as one file for Python 3.8 and later, with nothing but the standard library."""

import textwrap
from typing import Any

from robot_dynamics.policy.definition import Definition
from robot_dynamics.policy.export.source import INFIX, manual, meanings, statements
from robot_dynamics.policy.graph import OPERATIONS, UNARY, Graph

_TEMPLATES = {
    **{
        name: f"_real(math.{name}, {{}})" if name in UNARY else f"_real(math.{name}, {{}}, {{}})"
        for name in OPERATIONS
    },
    **INFIX,
    "fabs": "abs({})",
    "fmin": "min({}, {})",
    "fmax": "max({}, {})",
    "div": "_real(operator.truediv, {}, {})",
    "lt": "float({} < {})",
    "le": "float({} <= {})",
    "eq": "float({} == {})",
    "if_else_zero": "{1} if {0} else 0.0",
}
_USUAL_ORDER = "orientation", "gyro", "joint_positions", "joint_velocities", "command"
_OTHERS = "accelerometer", "foot_contact", "heights", "ranges"
_USAGE = "Make a Policy with the robot standing, and then call its step."
_CODE = '''class Policy:
    def __init__(self):
        self.reset()

    def reset(self):
        """Forget the past, and start the gait's clock."""
        self.memory = list(_FIRST_MEMORY)

    @property
    def has_stopped(self):
        return bool(self.memory[-1])

    def step(self, *in_order, **by_name):
        """Return a dictionary of lists, one number for each joint: {targets}.

        Call step(orientation, gyro, joint_positions, joint_velocities, command), and give any other
        input by name. Or give the INPUTS alone, in their order. This policy uses:

{inputs}
        """
        names, sizes = list(INPUTS), list(INPUTS.values())[: len(in_order)]
        if list(map(len, in_order)) != sizes or set(names[len(sizes) :]) != set(by_name):
            names = _USUAL_ORDER
        given = dict(zip(names, in_order), **by_name)
        if len(given) != len(in_order) + len(by_name) or not set(given) <= set(_KNOWN):
            raise TypeError(f"Give each of these once: {{', '.join(INPUTS)}}.")
        inputs = {{"memory": self.memory}}
        for name, size in INPUTS.items():
            if name not in given and name not in _STAND_INS:
                raise TypeError(f"The input {{name}} is missing.")
            if name not in given:
                warnings.warn(f"With no {{name}}, each is taken to be {{_STAND_INS[name]}}.")
            values = given[name] if name in given else [_STAND_INS[name]] * size
            if len(values) != size:
                raise ValueError(f"{{name}} has {{len(values)}} numbers; give {{size}}.")
            inputs[name] = [float(value) for value in values]
        x = [(o - m) * s for o, m, s in zip(_observe(**inputs)["observation"], _MEAN, _SCALE)]
        for number, (rows, biases) in enumerate(_LAYERS):
            if number:
                x = [max(value, 0.0) for value in x]
            x = [sum(map(operator.mul, row, x), bias) for row, bias in zip(rows, biases)]
        targets = _act(action=x, **inputs)
        self.memory = targets.pop("memory")
        return targets


def _real(function, *numbers):
    try:
        return float(function(*numbers))
    except (ArithmeticError, ValueError):
        return math.nan'''


def _assignment(name: str, value: Any) -> str:
    options: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}
    return textwrap.fill(f"{name} = {value}", 100, subsequent_indent="    ", **options)


def _function(name: str, graph: Graph) -> str:
    lines, outputs = statements(graph, {key: key for key in graph.inputs}, _TEMPLATES, repr)
    lines += ["return {", *(f'    "{k}": [{", ".join(v)}],' for k, v in outputs.items()), "}"]
    head = f"def {name}({', '.join([*graph.inputs, '**_'])}):"
    return "\n".join([head, *(f"    {line}" for line in lines)])


def write(definition: Definition) -> bytes:
    """Return the module's text."""
    network, (inputs, targets) = definition.network, meanings(definition)
    sizes = {name: definition.inputs[name] for name in inputs}
    stand_ins = {"foot_contact": 1.0, "heights": 0.0}  # on all feet, and on level ground
    stand_ins |= {"ranges": definition.beams.reach} if definition.beams else {}
    code = _CODE.format(
        targets=", ".join(targets),
        inputs="\n".join(f"        {name}: {meaning}" for name, meaning in inputs.items()),
    )
    parts = [
        f'"""{manual(definition, _USAGE)}\n"""\n\nimport math\nimport operator\nimport warnings',
        f"ROBOT = {definition.robot.name!a}\nJOINT_NAMES = {definition.robot.joint_names!a}\n"
        f"PERIOD = {definition.period}  # s\nINPUTS = {sizes}",
        _assignment("_USUAL_ORDER", _USUAL_ORDER),
        _assignment("_KNOWN", sorted({*_USUAL_ORDER, *_OTHERS})),
        _assignment("_STAND_INS", stand_ins),
        code,
        _function("_observe", definition.observe),
        _function("_act", definition.act),
        _assignment("_FIRST_MEMORY", definition.memory.tolist()),
        _assignment("_MEAN", network.mean.tolist()),
        _assignment("_SCALE", network.scale.tolist()),
        _assignment("_LAYERS", [(w.T.tolist(), b.tolist()) for w, b in network.layers]),
    ]
    return ("\n\n\n".join(parts) + "\n").encode()
