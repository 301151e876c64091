"""From a measurement to what the MPC starts from: its state, and the ground."""

import math

import casadi as ca

from robot_dynamics.compiler import Batch, Layout, Program
from robot_dynamics.dynamics.floating import FloatingTree
from robot_dynamics.hardware import Measurement
from robot_dynamics.mpc.ground import Ground
from robot_dynamics.mpc.model import YAW, CentroidalModel
from robot_dynamics.orientation import Array

_GROUND_LAG = 0.1  # s


class Observer:
    """Keeps yaw continuous over any number of turns, and finds the ground under the feet."""

    def __init__(self, model: CentroidalModel) -> None:
        robot, layout = model.robot, Layout(lanes=1)
        qpos, qvel = layout.field("qpos", robot.nq), layout.field("qvel", robot.nv)
        at = FloatingTree.at(robot, qpos)
        soles = [
            at.in_world(at.tree.point(leg.bodies[-1], leg.sole_center))
            - ca.vertcat(0, 0, leg.sole_radius)
            for leg in robot.legs
        ]
        offsets = [
            at.in_world(foot)[2] - sole[2] for foot, sole in zip(at.tree.feet, soles, strict=True)
        ]
        self.program = Program(layout)
        self.program.stage(
            state=model.state(qpos, qvel), soles=ca.vertcat(*soles), offset=sum(offsets) / 4
        )
        self._kernel, self._batch = self.program.compile(), Batch(layout, 1)
        self._soles, self._spread = (
            self._batch.first("soles").reshape(4, 3),
            robot.legs[0].length / 20,
        )
        self.reset()

    def reset(self) -> None:
        """Forget the past."""
        self._yaw = 0.0
        self.doubt_ground()

    def doubt_ground(self) -> None:
        """Take the ground from the next measurement alone."""
        self._time, self.ground = -math.inf, Ground()
        self._footholds: list[list[float]] = []
        self._were_down = [1.0] * 4

    @property
    def bumps(self) -> list[float]:
        """How far above the ground's plane each foot last stood, m."""
        return [point[2] - self.ground.under(point) for point in self._footholds]

    def update(self, measurement: Measurement, scheduled: Array) -> Array:
        """Return the state (24,), given which feet (4,) are scheduled to be down."""
        batch = self._batch
        batch.first("qpos")[:], batch.first("qvel")[:] = measurement.qpos, measurement.qvel
        self._kernel(batch)
        state = batch.first("state").copy()
        self._yaw += math.remainder(state[YAW] - self._yaw, math.tau)
        state[YAW] = self._yaw

        down, soles = scheduled.tolist(), self._soles.tolist()
        if not self._footholds:
            # A foot that is in the air is over the ground; none is ever under it.
            lowest = min(sole[2] for sole in soles)
            self._footholds = [[*xy, z if down[i] else lowest] for i, (*xy, z) in enumerate(soles)]
        # With nothing to say so, a foot that is only now due is not yet counted as down.
        sensed = self._were_down if measurement.contacts is None else measurement.contacts
        for foot in range(4):
            if down[foot] and sensed[foot]:
                self._footholds[foot] = soles[foot]
        share = -math.expm1((self._time - measurement.time) / _GROUND_LAG)
        ground = Ground(*self.ground[:3], float(batch.first("offset")[0]))
        self.ground = ground.towards(self._footholds, share, self._spread)
        self._time, self._were_down = measurement.time, down
        return state
