"""The part of a task that runs on the robot, as the graphs of a policy."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.compiler import remembered
from robot_dynamics.errors import ConfigError
from robot_dynamics.hardware import Beams
from robot_dynamics.learning.tasks.checks import checked
from robot_dynamics.learning.tasks.columns import column, stacked
from robot_dynamics.learning.tasks.scan import scan_points
from robot_dynamics.learning.tasks.state import Onboard, State
from robot_dynamics.learning.tasks.task import Task
from robot_dynamics.policy import POSTURE, TARGETS, Definition, Fingerprint, Graph, Network
from robot_dynamics.policy.symbols import to_graph

_SANE = 1e9  # an input or output beyond this, or not a number, stops the policy


class TracedPolicy:
    """A task's `observe`, `act` and `remember`, traced with a safety cut-off."""

    def __init__(self, task: Task, falls: Graph | None = None) -> None:
        """`falls` is the task's `fall_graph`."""
        self._task, self._falls, self.beams = task, falls, _beams(task)
        self.scan = _scan(task)
        self._layout, observe, act, self._memories = remembered(_trace_policy, task)
        self.observe, self.act = Graph(**observe), Graph(**act)

    def memory(self, mirrored: bool = False) -> Array:
        """Return the initial memory."""
        return np.array(self._memories[mirrored])

    def definition(self, network: Network, training: Mapping[str, Any]) -> Definition:
        """Return the policy that runs a network between the task's `observe` and `act`."""
        task, inputs = self._task, {*self.observe.inputs, *self.act.inputs}
        return Definition(
            task=task.name,
            follows=task.follows,
            period=task.settings.period,
            robot=Fingerprint.of(task.robot),
            observations=self._layout,
            memory=self.memory(),
            observe=self.observe,
            act=self.act,
            network=network,
            training=training,
            beams=self.beams if "ranges" in inputs else None,
            falls=self._falls,
            scan=self.scan if "heights" in inputs else None,
        )


def _beams(task: Task) -> Beams | None:
    return task.settings.obstacles and task.settings.obstacles.beams_on(task.robot)


def _scan(task: Task) -> Array | None:
    return scan_points(task.robot).reshape(-1, 2) if task.settings.perceptive else None


def _symbols(task: Task) -> tuple[dict[str, Expr], dict[str, Expr]]:
    """Return symbols for a policy's readings, and for its memory."""
    joints, beams = len(task.robot.joints), _beams(task)
    sizes = {"orientation": 4, "gyro": 3, "joint_positions": joints, "joint_velocities": joints}
    sizes |= {"foot_contact": len(task.robot.legs), "command": 3, "accelerometer": 3}
    sizes |= {"ranges": beams.count} if beams else {}
    sizes |= {} if (scan := _scan(task)) is None else {"heights": len(scan)}
    readings = {name: ca.SX.sym(name, size) for name, size in sizes.items()}
    memory = checked("memory", task.memory())
    return readings, {name: ca.SX.sym(name, x.numel()) for name, x in memory.items()}


def reads_accelerometer(task: Task) -> bool:
    """Return whether a task's policy does, since the others need not pay for simulating it."""
    readings, memory = _symbols(task)
    seen, action = Onboard(**readings, memory=memory), ca.SX.sym("a", len(task.driven_joints()))
    tables = {"observe": task.observe(seen), "remember": task.remember(seen, action)}
    parts = [stacked(checked(*pair)) for pair in tables.items()]
    results = column([*parts, stacked(vars(task.safe_command(seen, action)))])
    return ca.depends_on(results, readings["accelerometer"])


def _trace_policy(task: Task) -> tuple[Any, ...]:
    """Return the observations' lengths, two graphs, and the initial memory and its mirror image."""
    (readings, memory), beams = _symbols(task), _beams(task)
    # A real sensor may see farther than the beams did in training.
    cut = {"ranges": ca.fmin(readings["ranges"], beams.reach)} if beams else {}
    seen, stopped, raw = (
        Onboard(**readings | cut, memory=memory).on(task.robot),
        ca.SX.sym("s"),
        ca.SX.sym("a", len(task.driven_joints())),
    )
    inputs = readings | {"memory": column([stacked(memory), stopped])}

    observed, action = task.observe(seen), ca.fmin(ca.fmax(raw, -1), 1)
    layout = {name: column(value).numel() for name, value in observed.items()}
    observe = to_graph(inputs, {"observation": stacked(observed)})

    wanted = vars(task.safe_command(seen, action))
    kept = stacked(memory | task.remember(seen, action))
    used = {
        *observe.inputs,
        *(() if task.robot.drives.servo else ("joint_positions", "joint_velocities")),
    }
    given = [value for name, value in readings.items() if name in used]
    is_sane = ca.norm_1(column([given, raw, stacked(wanted), kept])) < _SANE
    is_up = seen.up[2] > np.cos(task.settings.cutoff_tilt) - 1e-6
    is_running = ca.logic_and(ca.logic_and(is_sane, is_up), stopped == 0)
    damping = {"position": task.standing, "kd": column(task.robot.joint_values("kd"))}
    outputs = {name: ca.if_else(is_running, wanted[name], damping.get(name, 0)) for name in TARGETS}
    outputs["memory"] = ca.vertcat(ca.if_else(is_running, kept, 0), 1 - is_running)
    act = to_graph(inputs | {"action": raw}, outputs)

    firsts = task.memory(), task.mirrored_memory()
    memories = [ca.evalf(column([stacked(values), 0])).full()[:, 0] for values in firsts]
    return layout, asdict(observe), asdict(act), memories


def fall_graph(task: Task, state: State) -> Graph | None:
    """Return those of a task's `falls` that follow from the posture alone, if there are any."""
    sizes = 1, 4, len(task.robot.joints)
    posture = {name: ca.SX.sym(name, size) for name, size in zip(POSTURE, sizes, strict=True)}
    known = ca.vertcat(*posture.values())
    qpos, level = ca.vertcat(ca.SX.sym("place", 2), known), ca.SX.zeros(state.foot_ground.shape)
    flat = {"ground": ca.SX(0), "foot_ground": level, "heights": 0 * state.heights}
    terms = task.falls(replace(state, qpos=qpos, **flat))
    kept = []
    for term in map(column, terms.values()):
        if len(ca.symvar(ca.vertcat(term, known))) == known.numel():
            with suppress(ConfigError):  # it has an operation that a policy file cannot hold
                to_graph(posture, {"fallen": term})
                kept.append(term)
    return to_graph(posture, {"fallen": ca.vertcat(*kept)}) if kept else None
