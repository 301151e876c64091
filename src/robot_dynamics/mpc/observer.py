"""From a measurement to what the MPC starts from: its state, and the ground."""

import casadi as ca

from robot_dynamics._base.types import Expr
from robot_dynamics.compiler import Program
from robot_dynamics.dynamics import FloatingTree
from robot_dynamics.mpc.problem.ground import Ground
from robot_dynamics.mpc.problem.model import YAW, CentroidalModel
from robot_dynamics.orientation import wrap_to_pi

_GROUND_TIME_CONSTANT = 0.1  # s


class Observer:
    """Keeps yaw continuous over any number of turns, and finds the ground under the feet.

    Its memory is all zeros at first. With "knows_ground" at zero, the ground is taken from the next
    measurement alone.
    """

    def __init__(self, program: Program, model: CentroidalModel) -> None:
        self._program, self._model, field = program, model, program.layout.field
        legs = len(model.feet)
        self._yaw, self._time, self._knows = field("yaw"), field("seen_at"), field("knows_ground")
        self._plane, self._footholds = field("plane", 3), field("footholds", (3, legs))
        self._were_down = field("were_down", legs)

    def update(
        self, time: Expr, qpos: Expr, qvel: Expr, down: Expr, sensed: Expr
    ) -> tuple[Expr, Ground, Expr]:
        """Append a step. Return the state, the ground, and each foothold's height above it.

        `down` (legs,) is each foot's scheduled contact, and `sensed` its measured one, or -1 if
        unknown.
        """
        robot, knows = self._model.robot, self._knows
        at, state = FloatingTree.at(robot, qpos), self._model.state(qpos, qvel)
        state[YAW] = self._yaw + wrap_to_pi(state[YAW] - self._yaw)
        feet, up = self._model.feet, at.world_R_base[2, :].T
        soles, offset = [], 0
        for foot in feet:  # under the contact's centre, as low as its lowest point
            contact = foot.leg.contact
            center = at.in_world(at.tree.point(contact.body, contact.center))
            soles.append(ca.vertcat(center[:2], at.in_world(at.tree.lowest_point(contact, up))[2]))
            offset += (at.in_world(foot.position(at))[2] - center[2] + contact.radius) / len(feet)

        # A foot that is in the air is over the ground; none is ever under it.
        lowest, footholds = ca.mmin(ca.horzcat(*soles)[2, :]), []
        for i, sole in enumerate(soles):
            first = ca.vertcat(sole[:2], ca.if_else(down[i], sole[2], lowest))
            # Without a sensor, a foot counts as down only from its second step in stance.
            stands = ca.logic_and(down[i], ca.if_else(sensed[i] < 0, self._were_down[i], sensed[i]))
            later = ca.if_else(stands, sole, self._footholds[:, i])
            footholds.append(ca.if_else(knows, later, first))
        share = ca.if_else(knows, -ca.expm1((self._time - time) / _GROUND_TIME_CONSTANT), 1)
        before = Ground(*ca.vertsplit(ca.vertcat(ca.if_else(knows, self._plane, 0), offset)))
        ground = before.towards(footholds, share, robot.leg_length / 20)
        foothold_heights = ca.vertcat(*(point[2] - ground.under(point) for point in footholds))

        state, plane, foothold_heights, held = self._program.keep(
            state, ca.vertcat(*ground), foothold_heights, ca.horzcat(*footholds)
        )
        self._program.assign(
            (self._yaw, state[YAW]),
            (self._time, time),
            (self._knows, 1),
            (self._plane, plane[:3]),
            (self._footholds, held),
            (self._were_down, down),
        )
        return state, Ground(*ca.vertsplit(plane)), foothold_heights
