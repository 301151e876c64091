"""The state now, from a late estimate and the commands that were sent since."""

import math
from dataclasses import replace

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from robot_dynamics.compiler import Batch, Layout, Program, Traced, compiled
from robot_dynamics.dynamics import Tree, constant, dry_friction, solve_positive_definite
from robot_dynamics.hardware import COMMAND_FIELDS, JointCommand, Measurement, Motors
from robot_dynamics.orientation import quat_multiply, quat_to_rotmat
from robot_dynamics.robot import Robot

_HARMLESS = 0.06  # √(L / g): a latency that controllers stand as it is
_STEP, _MOST_STEPS = 0.0025, 40  # s
_PLANTED = 100  # times the robot's mass, with which a standing foot resists being moved
_KEPT = 256  # commands


def is_worth_predicting(robot: Robot, latency: float) -> bool:
    """Return whether a latency, s, is long for a robot of this size."""
    return latency > _HARMLESS * math.sqrt(robot.leg_length / robot.gravity)


def trace_predictor(robot: Robot, steps: int) -> Traced:
    """Return the program that takes a step for each command, with the standing feet planted."""
    layout, joints = Layout(lanes=1), len(robot.joints)
    qpos, qvel, dt = (
        layout.field("qpos", robot.nq),
        layout.field("qvel", robot.nv),
        layout.field("dt"),
    )
    sent = layout.records("sent", 5 * joints + len(robot.legs), steps, "state")
    parts, stance = ca.vertsplit(sent.current[: 5 * joints], joints), sent.current[5 * joints :]
    command = JointCommand(**dict(zip(COMMAND_FIELDS, parts, strict=True)))

    tree, world_R_base, speeds = Tree(robot, qpos[7:]), quat_to_rotmat(qpos[3:7]), qvel[6:]
    up, limits = world_R_base[2, :].T, constant(Motors(robot).torque_limits)
    damping = constant(robot.joint_values("damping"))
    torques = ca.fmin(ca.fmax(command.demand(qpos[7:], speeds), -limits), limits)
    torques -= damping * speeds + dry_friction(robot, speeds)
    upward = ca.vertcat(robot.gravity * up, ca.SX.zeros(robot.nv - 3))
    bias = tree.inverse_dynamics(ca.vertcat(ca.SX.zeros(3), qvel[3:]), upward)
    impulse = dt * (ca.vertcat(ca.SX.zeros(6), torques) - bias)
    inertia = tree.mass_matrix() + ca.diag(ca.vertcat(ca.SX(6, 1), dt * damping))
    velocity = ca.vertcat(world_R_base.T @ qvel[:3], qvel[3:])
    for index, contact in enumerate(leg.contact for leg in robot.legs):
        for point in contact.points:
            under = tree.point(contact.body, point) - contact.radius * up
            jacobian, mass = (
                tree.jacobian(contact.body, under),
                _PLANTED * robot.mass * stance[index],
            )
            inertia += mass * jacobian.T @ jacobian
            impulse -= mass * jacobian.T @ (jacobian @ velocity)
    velocity += solve_positive_definite(ca.sparsify(inertia), impulse)

    after = ca.vertcat(world_R_base @ velocity[:3], velocity[3:])
    quat = quat_multiply(qpos[3:7], ca.vertcat(1, after[3:6] * dt / 2))
    pose = qpos[:3] + dt * after[:3], quat / ca.norm_2(quat), qpos[7:] + dt * after[6:]
    with (program := Program(layout)).loop(sent):
        program.assign((qpos, ca.vertcat(*pose)), (qvel, after))
    return Traced([program])


class Predictor:
    """Simulates a robot over its `latency`, s. It needs no ground: it is told which feet stand."""

    def __init__(self, robot: Robot, latency: float) -> None:
        steps = min(math.ceil(latency / _STEP - 1e-6), _MOST_STEPS)
        layout, [self._kernel], _ = compiled(trace_predictor, robot, steps)
        self._batch, self._joints = Batch(layout, 1), len(robot.joints)
        self._qpos, self._qvel = self._batch.first("qpos"), self._batch.first("qvel")
        self._sent = self._batch.first("sent").reshape(steps, -1)
        self._batch.first("dt")[:] = latency / steps
        self._ages = latency * (1 - (np.arange(steps) + 0.5) / steps)
        self._times, self._rows = np.empty(_KEPT), np.zeros((_KEPT, self._sent.shape[1]))
        self.reset()

    def reset(self) -> None:
        """Forget the commands."""
        self._count = 0

    def note(self, time: float, command: JointCommand, stance: ArrayLike) -> None:
        """Take note of a command, and of the feet that it stands on."""
        if self._count == _KEPT:
            self._count //= 2
            for history in (self._times, self._rows):
                history[: self._count] = history[self._count :]
        self._times[self._count] = time
        self._rows[self._count] = np.concatenate([command.table(self._joints).ravel(), stance])
        self._count += 1

    def ahead(self, late: Measurement) -> Measurement:
        """Return the state at a measurement's time, or that itself until enough has been sent."""
        rows = self._times[: self._count].searchsorted(late.time - self._ages) - 1
        if rows[0] < 0:
            return late
        self._sent[:], self._qpos[:], self._qvel[:] = self._rows[rows], late.qpos, late.qvel
        self._kernel(self._batch)
        if not math.isfinite(self._qvel.sum()):
            return late
        # A foot that should have landed or lifted meanwhile is taken to have done so.
        first, last = self._sent[[0, -1], 5 * self._joints :] > 0
        contacts = None if late.contacts is None else np.where(first == last, late.contacts, last)
        return replace(late, qpos=self._qpos, qvel=self._qvel, contacts=contacts)
