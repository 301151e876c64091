"""What the exports share: their manual, and graphs as lines of source code."""

import textwrap
from collections.abc import Callable, Mapping

from robot_dynamics.policy.definition import TARGETS, Definition
from robot_dynamics.policy.graph import Graph

_COMMANDS = {
    "velocity": "forward and leftward speed in m/s, and rate of turning left in rad/s",
    "goal": "the way to the goal in m: forward, left, and up to the standing height",
    "nothing": "three numbers that the task defines",
}
_MEANINGS = {
    "orientation": "the IMU's quaternion (w, x, y, z), from its axes to a world whose z is up",
    "gyro": "rad/s, in the IMU's axes",
    "accelerometer": "m/s^2, in the IMU's axes; at rest it points up",
    "joint_positions": "rad, as the encoders read",
    "joint_velocities": "rad/s",
    "foot_contact": "left front, right front, left hind, right hind: 1 down, 0 from 5 cm up",
    "position": "rad",
    "velocity": "rad/s",
    "kp": "N m/rad",
    "kd": "N m s/rad",
    "torque": "N m",
}
_FOR_MOTORS = (
    "Each motor's driver must give kp (position - its angle) + kd (velocity - its speed) + torque, "
    "at 400 Hz or more, within its torque limit."
)
_FOR_SERVOS = "Send each servo its position alone, and switch it off where kp is 0."


def meanings(definition: Definition) -> tuple[dict[str, str], dict[str, str]]:
    """Return what each input but the memory means, and each target."""
    known = _MEANINGS | {"command": _COMMANDS[definition.follows]}
    if beams := definition.beams:
        known["ranges"] = (
            f"m, level, {beams.drop:.3g} m below the base: ahead, then every "
            f"{360 / beams.count:.4g} degrees leftwards; {beams.reach:g} if clear"
        )
    if definition.scan is not None:
        known["heights"] = "m, of the ground at each of the points listed above; zeros if no map"
    inputs = {name: known[name] for name in definition.inputs if name != "memory"}
    return inputs, {name: known[name] for name in TARGETS}


def manual(definition: Definition, usage: str) -> str:
    """Return the text at the top of an export. No user's text is in it."""
    paragraphs: tuple[str, ...] = (
        "A trained policy, from raw sensors to joint targets. Written by robot-dynamics.",
        f"{usage} Step every {definition.period:g} s, and send the targets at once. "
        f"{_FOR_SERVOS if definition.is_for_servos else _FOR_MOTORS} Joints are in the order of "
        "the joint names.",
        "Too much tilt, or an input that is not finite, stops the policy: from then until a reset "
        "its targets are damping alone. Walking in simulation is no proof that a robot will: "
        "first check every sign with its feet off the ground.",
    )
    if definition.scan is not None:
        points = ", ".join(f"({x:g},{y:g})" for x, y in definition.scan.tolist())
        paragraphs += (
            "The input heights is read at these points, which are m from the base, forward along "
            f"its heading and to its left. Any level will do as zero. {points}.",
        )
    return "\n\n".join(textwrap.fill(text, 96) for text in paragraphs)


def statements(
    graph: Graph,
    inputs: Mapping[str, str | list[str]],
    templates: Mapping[str, str],
    literal: Callable[[float], str],
) -> tuple[list[str], dict[str, list[str]]]:
    """Return lines `name = expression`, and the text of each output's entries.

    `inputs` gives the text of each input's array, or of its entries; `templates` that of each
    operation.
    """
    lines: list[str] = []

    def apply(name: str, *operands: str) -> str:
        if name == "const":
            return f"({literal(float(operands[0]))})"
        lines.append(f"v{len(lines)} = {templates[name].format(*operands)}")
        return f"v{len(lines) - 1}"

    entries = {
        name: [f"{text}[{i}]" for i in range(size)]
        if isinstance(text := inputs[name], str)
        else text
        for name, size in graph.inputs.items()
    }
    outputs = graph.replay(entries, apply)
    return lines, outputs


# The operations that C and Python spell alike.
INFIX = {"neg": "-{}", "add": "{} + {}", "sub": "{} - {}", "mul": "{} * {}"}
