"""A design as one C header. `template.h` has the text around the numbers and the traced step."""

import math
import textwrap
import zlib
from pathlib import Path
from string import Template

import numpy as np

from robot_dynamics.balancer import law
from robot_dynamics.balancer.design import Design
from robot_dynamics.balancer.stateful import symbols
from robot_dynamics.policy.export import TEMPLATES, literal, statements, string
from robot_dynamics.policy.symbols import to_graph
from robot_dynamics.robot import DcMotor, StepperMotor

_MOTOR_MEANINGS = {
    "torque": "N m",
    "dc": "duty cycles from -1 to 1, for a bridge that brakes between pulses",
    "stepper": "steps a second, as the driver counts them",
}
_DIRECTIONS = (("forward", "backward"), ("left", "right"), ("up", "down"))
_BENCH_SPEED = 4.0  # rad/s


def write_header(design: Design) -> str:
    """Return the header's text. No user's text is in it, outside escaped strings."""
    motor, sizes, period = design.motor, law.memory_sizes(design), design.settings.period
    base_R_imu, gravity = design.robot.imu.rotation, design.parameters.gravity
    parts = {
        "imu_axes": "\n".join(
            f"    {name} points {_direction(axis)}"
            for name, axis in zip("xyz", base_R_imu.T, strict=True)
        ),
        "gravity": f"{gravity:g}",
        "gravity_literal": literal(gravity),
        "figures": _figures(design),
        "defines": _defines(design),
        "travel_meaning": "rad that each wheel has turned on its motor since the last step"
        if design.has_encoders
        else "not used: it has no encoders",
        "battery_meaning": f"V; or 0 if it is not measured, for {motor.battery:g} V"
        if isinstance(motor, DcMotor)
        else "not used",
        "motor_meaning": _MOTOR_MEANINGS[motor.kind],
        "memory": "\n".join(f"    float {k}{f'[{n}]' * (n > 1)};" for k, n in sizes.items()),
        "step": _step(design),
        "to_body": "\n".join(
            f"    body[{i}] = {' + '.join(f'{literal(x)} * imu[{j}]' for j, x in enumerate(row))};"
            for i, row in enumerate(base_R_imu.round(9))
        ),
        "smoothing": literal(-math.expm1(-period / 0.1)),
        "bench_signal": literal(_bench_signal(design)),
        "bench_brake": literal((motor.kind == "torque") / (_BENCH_SPEED * period)),
    }
    # With one guard for all, a second robot in the same file would silently be left out.
    guard = f"ROBODYN_BALANCE_{zlib.crc32(repr(parts).encode()):08X}"
    template = Path(__file__).with_name("template.h").read_text(encoding="utf-8")
    return Template(template).substitute(parts, guard=guard)


def _direction(axis: np.ndarray) -> str:
    shares = [(abs(x), pair[int(x < 0)]) for x, pair in zip(axis, _DIRECTIONS, strict=True)]
    named = [word if x > 0.9999 else f"{x:.2f} {word}" for x, word in shares if x > 0.014]
    return " and ".join(named)


def _figures(design: Design) -> str:
    settings, margins = design.settings, design.margins
    return textwrap.fill(
        f"Designed for {settings.rate:g} Hz and a delay of {1000 * settings.delay:g} ms. In "
        f"simulation it stands {1000 * margins.delay:.0f} ms more, and motors from "
        f"{margins.gain[0]:.2f} to {margins.gain[1]:.1f} times as strong. It balances at a pitch "
        f"of {design.axle.balance_lean:z.3f} rad.",
        100,
    )


def _defines(design: Design) -> str:
    motor, axle = design.motor, design.axle
    values = {
        "ROBOT": string(design.robot.name),
        "PERIOD": f"{literal(design.settings.period)} /* s */",
        "CUTOFF_TILT": f"{literal(design.settings.cutoff_tilt)} /* rad */",
        f"MOTOR_{motor.kind.upper()}": "1",
        "HAS_ENCODERS": str(int(design.has_encoders)),
    }
    if not isinstance(motor, StepperMotor) and motor.encoder_counts:
        values["RADIANS_PER_COUNT"] = literal(2 * math.pi / motor.encoder_counts)
    for side, index, sign in zip(("LEFT", "RIGHT"), axle.joints, axle.signs, strict=True):
        joint = design.robot.joints[index]
        values[f"{side}_JOINT"] = string(joint.name)
        values[f"{side}_SIGN"] = f"({sign * joint.sign:.0f}) /* of its motor, rolling forward */"
    return "\n".join(f"#define BALANCE_{name} {value}" for name, value in values.items())


def _bench_signal(design: Design) -> float:
    """Return a signal that turns a lifted wheel gently."""
    if isinstance(motor := design.motor, StepperMotor):
        return _BENCH_SPEED * motor.steps_per_radian
    if isinstance(motor, DcMotor):
        return min(motor.dead_band / motor.battery + 0.25, 1)
    # The speed loop that holds a lifted wheel must be slow beside the period.
    inertia = design.robot.bodies[design.robot.wheels[0]].own_inertia
    steady = _BENCH_SPEED * (0.5 * inertia * design.settings.rate + design.drag)
    return min(steady, 0.5 * design.command_limit)


def _step(design: Design) -> str:
    memory, inputs = symbols(law.memory_sizes(design)), symbols(law.INPUT_SIZES)
    outputs, changes = law.step(design, memory, inputs)
    graph = to_graph(
        memory | {f"in {k}": x for k, x in inputs.items()}, changes | {"out": outputs["motors"]}
    )

    def entries(text: str, size: int) -> list[str]:
        return [text] if size == 1 else [f"{text}[{i}]" for i in range(size)]

    places = {name: entries(f"memory->{name}", x.numel()) for name, x in memory.items()}
    places |= {f"in {name}": entries(f"in->{name}", x.numel()) for name, x in inputs.items()}
    places["out"] = entries("out->motors", 2)
    lines, results = statements(graph, places, TEMPLATES, literal)
    body = [f"const float {line};" for line in lines]
    for name, values in results.items():
        body += (f"{place} = {value};" for place, value in zip(places[name], values, strict=True))
    return "\n".join(f"    {line}" for line in body)
