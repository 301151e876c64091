"""The joints' motion under a log's commands, with a world for each set of figures.

The base moves as the log says, and nothing touches. A step is MuJoCo's: the PD law is explicit,
and damping implicit.
"""

from collections.abc import Mapping

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.compiler import Batch, Layout, Program
from robot_dynamics.dynamics import Tree, constant, solve_positive_definite
from robot_dynamics.fitting.timeline import STEP, STRIDE, Timeline
from robot_dynamics.hardware import COMMAND_FIELDS, JointCommand, Motors, servo_law, torque_bounds
from robot_dynamics.robot import Robot

# A value for each joint of each world. A servo's `kp` is for a gain of 1 in its firmware.
FIGURES = (
    *("armature", "damping", "friction", "strength", "torque_limit", "speed_limit"),
    *("kp", "slack", "gear_loss"),
)
_SWEEPS = 3
_HELD = 1e6  # kg·m², the armature of a joint that follows the log


def _torques(
    robot: Robot, own: Mapping[str, Expr], command: Expr, state: Expr, supply: Expr
) -> Expr:
    (positions, speeds), limits, top_speeds = state, own["torque_limit"], own["speed_limit"]
    if robot.drives.servo:
        kd = ca.fmin(command.kp * 1e3, 1) * limits / top_speeds
        kp = supply * own["kp"] * command.kp
        command = servo_law(own["slack"], command.position, positions, kp, kd)
    demand = own["strength"] * command.demand(positions, speeds)
    least, most = torque_bounds(
        speeds / (supply * top_speeds), supply * limits, Motors(robot).curve
    )
    return ca.fmin(ca.fmax(demand, least), most)


def _braked(speeds: Expr, mobility: Expr, most: Expr) -> Expr:
    """Return joint speeds after dry friction's impulses, found by projected Gauss-Seidel."""
    impulses = ca.SX.zeros(speeds.numel())
    for joint in [*range(speeds.numel())] * _SWEEPS:
        wanted = impulses[joint] - speeds[joint] / mobility[joint, joint]
        impulse = ca.fmin(ca.fmax(wanted, -most[joint]), most[joint])
        speeds = speeds + mobility[:, joint] * (impulse - impulses[joint])
        impulses[joint] = impulse
    return speeds


class Replay:
    """Call it with the worlds' figures and delays, to get their positions at each sample."""

    def __init__(self, robot: Robot, timeline: Timeline) -> None:
        self._timeline, joints, self._layout = timeline, len(robot.joints), Layout()
        layout, program = self._layout, Program(self._layout)
        own = {name: layout.field(name, joints) for name in FIGURES}
        state = positions, speeds = layout.field("qpos", joints), layout.field("qvel", joints)
        sizes = [5 * joints] * 2 + [joints] * 3 + [3, 3, 3, 1, 1]
        self._rows = rows = layout.table(np.zeros((STRIDE, sum(sizes))))
        parts = ca.vertsplit(rows.current, np.cumsum([0, *sizes]).tolist())
        early, late, logged, logged_speeds, is_free, spin, spin_change, force, supply, load = parts

        arrived = early + layout.field("lateness") * (late - early)
        command = JointCommand(
            **dict(zip(COMMAND_FIELDS, ca.vertsplit(arrived, joints), strict=True))
        )
        tree = Tree(robot, positions)
        bias = tree.inverse_dynamics(
            ca.vertcat(ca.SX.zeros(3), spin, speeds), ca.vertcat(force, spin_change, 0 * speeds)
        )
        torques = _torques(robot, own, command, state, supply)
        friction = own["friction"] + own["gear_loss"] * ca.fabs(torques)
        net = torques - own["damping"] * speeds - bias[6:]
        rotors = own["armature"] - constant(robot.joint_values("armature")) + _HELD * (1 - is_free)
        inertia = tree.mass_matrix()[6:, 6:] + ca.diag(rotors + load + STEP * own["damping"])
        mobility = ca.sparsify(solve_positive_definite(inertia, ca.SX.eye(joints)))
        after = _braked(speeds + STEP * mobility @ net, mobility, STEP * friction)
        after = ca.fmin(ca.fmax(after, -1e3), 1e3)  # for figures with which the law is unstable
        with program.loop(rows):
            program.assign(
                (speeds, ca.if_else(is_free, after, logged_speeds)),
                (positions, ca.if_else(is_free, positions + STEP * after, logged)),
            )
        self._kernel = program.compile()

    def __call__(self, figures: Mapping[str, Array], delays: Array) -> Array:
        """Return (worlds, samples, joints), for figures (worlds, joints) and one or two delays."""
        batch, timeline = Batch(self._layout, len(delays)), self._timeline
        for name in FIGURES:
            batch[name] = figures[name]
        batch["lateness"] = delays > delays.min()
        steps = np.c_[
            timeline.commands(delays.min()), timeline.commands(delays.max()), timeline.given
        ]
        window = batch.shared[self._rows.start :][: STRIDE * self._rows.width]
        now = batch.state[:, self._layout.fields["qpos"].slots]
        paths = np.empty((len(timeline.positions), *now.shape))
        for path, rows in zip(paths, steps.reshape(len(paths), -1), strict=True):
            window[:] = rows
            self._kernel(batch)
            path[:] = now
        return paths.transpose(1, 3, 0, 2).reshape(-1, *timeline.positions.shape)[: len(delays)]
