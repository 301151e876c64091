"""A policy for a real robot's computer: from its raw sensors to its motors' targets."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

import casadi as ca
import numpy as np

from robot_dynamics.errors import InputError
from robot_dynamics.hardware import JointCommand, within_limits
from robot_dynamics.orientation import quat_multiply, rotmat_to_quat
from robot_dynamics.policy.definition import TARGETS, Definition
from robot_dynamics.policy.export.c_text import (
    TEMPLATES as TEMPLATES,
    literal as literal,
    string as string,
)
from robot_dynamics.policy.export.source import statements as statements
from robot_dynamics.policy.fingerprint import Fingerprint
from robot_dynamics.policy.symbols import on_symbols, to_graph
from robot_dynamics.robot import WHOLE_TURN, Robot

_WRITERS = {".onnx": "onnx_model", ".h": "c_header", ".py": "python_module"}


def exported(
    definition: Definition, path: Path, robot: Robot | None, form: str | None
) -> dict[Path, bytes]:
    """Return the files of a named form, or else the one that a path's ending asks for."""
    if form not in (None, "unitree"):
        raise InputError(f"The format is {form!r}. Use unitree, or leave it to the file's ending.")
    if not (writer := form or _WRITERS.get(path.suffix.lower())):
        raise InputError(f"{path} is of no known kind. End its name in {', '.join(_WRITERS)}.")
    if doubts := robot.doubtful_wiring if robot else _stored_doubts(definition):
        later = "" if robot else "\nThen export with --robot and that TOML."
        raise InputError(f"Nothing is exported while its wiring is in doubt. {doubts[0]}{later}")
    write, wired = import_module(f"{__name__}.{writer}").write, _with_wiring(definition, robot)
    if form:
        return {path / name: content for name, content in write(wired, definition).items()}
    return {path: write(wired)}


def _stored_doubts(definition: Definition) -> list[str]:
    """Return the doubts about the wiring of the robot that a policy was trained on."""
    doubts = [*map(str, definition.training.get("doubtful_wiring", ()))]
    if abs(definition.robot.offsets).max(initial=0) > WHOLE_TURN:  # an older file lists no doubts
        doubts.append("A joint's offset in its robot TOML looks like degrees. Give radians.")
    return doubts


def _with_wiring(definition: Definition, robot: Robot | None) -> Definition:
    """Return the policy with a robot's order of joints, signs, offsets and IMU folded in."""
    trained = definition.robot
    real, order = trained, list(range(len(trained.joint_names)))
    if robot:
        order, trained_R_base = trained.match(robot)
        real = replace(Fingerprint.of(robot), base_R_imu=trained_R_base @ robot.imu.rotation)
        real = replace(real, standing_joints=trained.standing_joints[np.argsort(order)])
        real = real if len(trained.feet) else replace(real, feet=trained.feet)
    signs, offsets = ca.DM(real.signs), ca.DM(real.offsets)

    sizes = {**definition.inputs, "action": definition.actions}
    raw = {name: ca.SX.sym(name, size) for name, size in sizes.items()}
    state = (
        signs * (raw.get("joint_positions", 0) - offsets),
        signs * raw.get("joint_velocities", 0),
    )
    seen = raw | {"joint_positions": state[0][order], "joint_velocities": state[1][order]}
    imu_quat_base = ca.DM(rotmat_to_quat(real.base_R_imu.T))
    seen["orientation"] = quat_multiply(raw["orientation"], imu_quat_base)
    for name in raw.keys() & {"gyro", "accelerometer"}:
        seen[name] = ca.sparsify(ca.DM(real.base_R_imu)) @ raw[name]

    outputs = on_symbols(definition.act, seen)
    command = JointCommand(**{name: outputs[name][np.argsort(order)] for name in TARGETS})
    if (real.torque_limits[order] < trained.torque_limits).any() and not definition.is_for_servos:
        usable = (ca.if_else(ca.fabs(values) < 1e9, values, 0) for values in state)
        command = within_limits(command, next(usable), next(usable), ca.DM(real.torque_limits))
    outputs |= vars(command)
    outputs |= {name: signs * outputs[name] for name in ("position", "velocity", "torque")}
    outputs["position"] += offsets
    observe = to_graph(raw, on_symbols(definition.observe, seen))
    return replace(definition, robot=real, observe=observe, act=to_graph(raw, outputs), falls=None)
