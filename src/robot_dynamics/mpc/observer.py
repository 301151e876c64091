"""From a measurement to what the MPC starts from: its state, and the height of the ground."""

import math

import casadi as ca

from robot_dynamics.compiler import Batch, Layout, Program
from robot_dynamics.dynamics.floating import FloatingTree
from robot_dynamics.hardware import Measurement
from robot_dynamics.mpc.model import YAW, CentroidalModel
from robot_dynamics.orientation import Array

_GROUND_LAG = 0.2  # s


class Observer:
    """Keeps yaw continuous over any number of turns, and finds the ground under the feet."""

    def __init__(self, model: CentroidalModel) -> None:
        robot, layout = model.robot, Layout(lanes=1)
        qpos, qvel = layout.field("qpos", robot.nq), layout.field("qvel", robot.nv)
        at = FloatingTree.at(robot, qpos)
        soles = [
            at.in_world(at.tree.point(leg.bodies[-1], leg.sole_center))[2] - leg.sole_radius
            for leg in robot.legs
        ]
        self.program = Program(layout)
        self.program.stage(
            state=model.state(qpos, qvel),
            heights=ca.vertcat(*soles, *(at.in_world(foot)[2] for foot in at.tree.feet)),
        )
        self._kernel, self._batch = self.program.compile(), Batch(layout, 1)
        self.reset()

    def reset(self) -> None:
        """Forget the past."""
        self._time, self._yaw = -math.inf, 0.0
        self.ground = 0.0  # m, the height of the soles that are on the ground
        self.foot_level = 0.0  # m, the height of their foot frames

    def doubt_ground(self) -> None:
        """Take the ground's height from the next measurement alone."""
        self._time = -math.inf

    def update(self, measurement: Measurement, contacts: Array) -> Array:
        """Return the state (24,), given which feet (4,) are scheduled to be down."""
        batch = self._batch
        batch.first("qpos")[:], batch.first("qvel")[:] = measurement.qpos, measurement.qvel
        self._kernel(batch)
        state, heights = batch.first("state").copy(), batch.first("heights").tolist()
        self._yaw += math.remainder(state[YAW] - self._yaw, math.tau)
        state[YAW] = self._yaw

        down = [foot for foot in range(4) if contacts[foot]]
        if down or self._time == -math.inf:
            # A foot that should be down may still be in the air; none is ever under the ground.
            lowest = min(down or range(4), key=heights.__getitem__)
            share = -math.expm1((self._time - measurement.time) / _GROUND_LAG)
            self.ground = (1 - share) * self.ground + share * heights[lowest]
            self.foot_level = (1 - share) * self.foot_level + share * heights[4 + lowest]
        self._time = measurement.time
        return state
