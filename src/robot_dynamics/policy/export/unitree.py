"""A policy as the folder that the deploy program of Unitree's unitree_rl_lab reads.

That program gives a network raw terms, and takes its outputs as targets about an offset. So the
model holds all of the policy, from those terms to the targets, with a scale of 1.
"""

import json
import math
from collections.abc import Mapping
from typing import Any

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.errors import InputError
from robot_dynamics.hardware import unitree_motors
from robot_dynamics.policy.definition import Definition
from robot_dynamics.policy.export.onnx_model import write_stateless
from robot_dynamics.policy.symbols import on_symbols, to_graph

_INPUTS = "orientation", "gyro", "joint_positions", "joint_velocities", "command", "memory"
_LONGEST_CYCLE = 1000  # steps


def _refusal(reason: str) -> InputError:
    return InputError(
        f"Unitree's deploy program cannot run this policy, which {reason}. Train one that keeps to "
        "what the program offers: robodyn train ROBOT --task unitree"
    )


def _cycle_and_gains(definition: Definition, standing: Array) -> tuple[int, Array, Array]:
    """Return the steps in the clock's cycle, kp and kd, having seen that nothing else is kept."""
    if definition.follows != "velocity":
        raise _refusal(f"is for the {definition.task} task, and follows no velocity")
    if others := definition.inputs.keys() - set(_INPUTS):
        raise _refusal(f"needs the input {min(others)}")
    random, memory, joints = np.random.default_rng(0), definition.memory, len(standing)
    gains, clocks, kept = set(), list[float](), slice(1 + joints)
    while len(memory) > 1 + joints and len(clocks) < _LONGEST_CYCLE and 0 not in clocks:
        gyro, command = random.uniform(-0.5, 0.5, (2, 3)) * (len(clocks) % 3 > 0)
        inputs = {"orientation": _level(definition), "gyro": gyro, "command": command}
        inputs |= {"joint_positions": standing, "joint_velocities": random.normal(0, 1, joints)}
        outputs = definition(inputs | {"memory": memory})
        forgetful = definition(inputs | {"memory": np.r_[memory[kept], 0 * memory[kept.stop :]]})
        if not np.allclose(outputs["position"], forgetful["position"]):
            break
        if outputs["torque"].any() or outputs["velocity"].any():
            raise _refusal("sends torques or speeds, and not only positions")
        memory = outputs["memory"]
        gains.add((*outputs["kp"].round(6), *outputs["kd"].round(6)))
        clocks.append(memory[0])
    if clocks != [*range(1, len(clocks)), 0] or len(clocks) < 2:
        raise _refusal("remembers more than a gait's clock and its last targets")
    if len(gains) > 1:
        raise _refusal("changes its gains as it goes")
    kp, kd = np.reshape([*gains], (2, joints))
    return len(clocks), kp, kd


def _level(definition: Definition) -> Array:
    return ca.evalf(_upright(ca.DM(definition.robot.base_R_imu[2]))).full()[:, 0]


def _upright(up: Expr) -> Expr:
    """Return a quaternion, of any heading, by which `up` is the vertical."""
    quat = ca.vertcat(1 + up[2] + 1e-6, up[1] + 1e-7, -up[0], 0)
    return quat / ca.norm_2(quat)


def write(wired: Definition, trained: Definition) -> dict[str, bytes]:
    """Return the files by path. `wired` is the policy in the motors' own angles and order."""
    robot, names = wired.robot, wired.robot.joint_names
    is_humanoid, motors = unitree_motors(robot.name, names)
    standing, joints = robot.signs * robot.standing_joints + robot.offsets, len(names)
    steps, kp, kd = _cycle_and_gains(wired, standing)

    sizes = {"base_ang_vel": 3, "projected_gravity": 3, "velocity_commands": 3}
    sizes |= dict.fromkeys(("joint_pos_rel", "joint_vel_rel", "last_action"), joints)
    terms = {name: ca.SX.sym(name, size) for name, size in (sizes | {"gait_phase": 2}).items()}
    gyro, gravity, command, offsets, speeds, last, phase = terms.values()
    turns = ca.atan2(phase[0], phase[1]) / math.tau
    order = [names.index(name) for name in trained.robot.joint_names]
    memory = ca.vertcat(steps * (turns + (turns < 0)), (robot.signs * last)[order])
    memory = ca.vertcat(memory, ca.SX.zeros(len(wired.memory) - memory.numel()))
    given = _upright(-gravity), gyro, standing + offsets, speeds, command, memory
    inputs, action = dict(zip(_INPUTS, given, strict=True)), ca.SX.sym("action", wired.actions)
    targets = on_symbols(wired.act, inputs | {"action": action})["position"]
    seen = {"obs": ca.vertcat(*terms.values())}
    model = write_stateless(
        to_graph(seen, on_symbols(wired.observe, inputs)),
        wired.network,
        to_graph(seen | {"action": action}, {"actions": targets - standing}),
    )

    def by_motor(values: Array) -> list[float]:
        return np.bincount(motors, values, 29 if is_humanoid else 12).tolist()

    limits = wired.training.get("task_settings", {}).get("commands", (0.5, 0.3, 0.5))
    axes = "lin_vel_x", "lin_vel_y", "ang_vel_z"
    params: dict[str, Any] = {
        "velocity_commands": {"command_name": "base_velocity"},
        "gait_phase": {"period": steps * wired.period},
    }
    acting = {"scale": [1.0] * joints, "offset": standing.tolist(), "clip": None, "joint_ids": None}
    table = {
        "joint_ids_map": motors,
        "step_dt": wired.period,
        "stiffness": by_motor(kp),
        "damping": by_motor(kd),
        "default_joint_pos": standing.tolist(),
        "commands": {
            "base_velocity": {"ranges": {k: [-x, x] for k, x in zip(axes, limits, strict=True)}}
        },
        "actions": {"JointPositionAction": acting},
        "observations": {
            name: {
                "params": params.get(name, {}),
                "scale": [1.0] * symbols.numel(),
                "clip": None,
                "history_length": 1,
            }
            for name, symbols in terms.items()
        },
    }
    return {"exported/policy.onnx": model, "params/deploy.yaml": _yaml(table).encode()}


def _yaml(table: Mapping[str, Any], indent: str = "") -> str:
    """Return nested tables of plain keys. Numbers get no exponent, which YAML may misread."""

    def text(value: Any) -> str:
        if isinstance(value, Mapping) and value:
            return "\n" + _yaml(value, indent + "  ").rstrip("\n")
        return f" {flow(value)}"

    def flow(value: Any) -> str:
        if isinstance(value, list):
            return f"[{', '.join(map(flow, value))}]"
        is_real = isinstance(value, float)
        return np.format_float_positional(value, 7, trim="0") if is_real else json.dumps(value)

    return "".join(f"{indent}{key}:{text(value)}\n" for key, value in table.items())
