"""Runs the chosen method, and makes sure that what comes out is safe to apply.

Every method takes a swinging foot's height from the swing curve and the ground, not from the plan,
whose errors would add up from one solve to the next.
"""

import math

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.compiler import Batch, Layout, Program, Traced, compiled
from robot_dynamics.errors import ConfigError
from robot_dynamics.hardware import UNLIMITED, JointCommand, Measurement, Motors
from robot_dynamics.mpc.planner import PlanUpdate
from robot_dynamics.mpc.problem.model import CentroidalModel
from robot_dynamics.mpc.problem.settings import MpcSettings, WbcSettings
from robot_dynamics.mpc.wbc.direct import trace_jacobian, trace_rnea
from robot_dynamics.mpc.wbc.footing import TouchdownTracker
from robot_dynamics.mpc.wbc.instant import Instant, InstantWriter
from robot_dynamics.mpc.wbc.qp import TorqueQp, trace_qp


def trace_wbc(model: CentroidalModel, mpc: MpcSettings, wbc: WbcSettings) -> Traced:
    """Return the program of the chosen method."""
    layout = Layout(lanes=1)
    now, program = Instant(layout, model, mpc, wbc), Program(layout)
    program.stage(forces=now.inputs[model.forces])
    if wbc.method == "qp":
        trace_qp(now, program)
    else:
        program.stage(torques=(trace_rnea if wbc.method == "rnea" else trace_jacobian)(now))
    return Traced([program])


class WholeBodyControl:
    """Turns plans into torques. `contacts` and `forces` (legs, 3) are the last step's aims."""

    def __init__(self, model: CentroidalModel, mpc: MpcSettings, wbc: WbcSettings) -> None:
        caps = np.full(len(model.robot.joints), UNLIMITED)
        for leg in model.robot.legs if wbc.torque_limits else ():
            if len(limits := wbc.torque_limits or ()) != len(leg.joints):
                raise ConfigError(
                    f"wbc.torque_limits has {len(limits)} numbers; give one for each of a leg's "
                    f"{len(leg.joints)} joints."
                )
            caps[list(leg.joints)] = limits
        layout, [self._kernel], _ = compiled(trace_wbc, model, mpc, wbc)
        self._batch = Batch(layout, 1)
        self._writer = InstantWriter(self._batch, model.wrenches)
        self._qp = TorqueQp(self._batch, model) if wbc.method == "qp" else None
        self._touchdowns = TouchdownTracker(wbc, len(model.feet))
        self._motors, self._hold = Motors(model.robot, caps), JointCommand.standing(model.robot)
        self._gains = np.array([self._hold.kp, self._hold.kd]) * np.c_[list(wbc.driver_shares)]
        self._gains.flags.writeable = False
        self.contacts = self._batch.first("footfalls")[: len(model.feet)]
        self.forces = self._batch.first("forces").reshape(-1, 3)
        self.reset()

    def reset(self) -> None:
        """Stand on all feet, and zero `fallbacks`, the count of steps where the method failed."""
        self._touchdowns.reset()
        self.fallbacks = 0

    def command(self, measurement: Measurement, update: PlanUpdate | None) -> JointCommand:
        """Return the torques, with a PD law about the state for which they were worked out.

        The drivers then damp, with no delay, whatever the joints do that was not foreseen.
        """
        return JointCommand(
            position=measurement.qpos[7:],
            velocity=measurement.qvel[6:],
            kp=self._gains[0],
            kd=self._gains[1],
            torque=self.torques(measurement, update),
        )

    @np.errstate(over="ignore", invalid="ignore")  # these end in a fallback
    def torques(self, measurement: Measurement, update: PlanUpdate | None) -> Array:
        """Return finite torques that the motors can give, N·m.

        If the QP fails, its unconstrained answer is clipped. With no answer at all, or no plan for
        this time, the joints are pulled to the standing pose.
        """
        least, most = self._motors.bounds(measurement.qvel[6:])
        torques, is_solved = None, False
        if update and measurement.time <= update.plan.times[-1]:
            self._writer.write(measurement, update, self._touchdowns if self._qp else None)
            self._kernel(self._batch)
            if self._qp:
                torques, is_solved = self._qp.solve(least, most)
            else:
                torques, is_solved = self._batch.first("torques"), True
        if torques is None or not math.isfinite(sum(torques.tolist())):
            torques, is_solved = self._holding_torques(measurement), False
        self.fallbacks += not is_solved
        return np.minimum(np.maximum(torques, least), most)

    def _holding_torques(self, measurement: Measurement) -> Array:
        return np.nan_to_num(self._hold.demand(measurement.qpos[7:], measurement.qvel[6:]))
