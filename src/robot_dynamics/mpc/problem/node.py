"""The problem at one node of the horizon, on symbols: its data, cost and constraints."""

from collections.abc import Sequence

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.compiler import Layout, Parameters
from robot_dynamics.mpc.problem import formulas
from robot_dynamics.mpc.problem.ground import Ground
from robot_dynamics.mpc.problem.lagrangian import Lagrangian
from robot_dynamics.mpc.problem.model import FORCES, STATES, CentroidalModel
from robot_dynamics.mpc.problem.settings import MpcSettings, as_matrix
from robot_dynamics.mpc.problem.terms import Moment, Term

# OCS2 lowers the curvature of each friction margin by this, in every state and input.
_CURVATURE_SHIFT = 1e-6
_LANDING_POWER = 16


def input_weights(model: CentroidalModel, settings: MpcSettings) -> Array:
    """Return R (24, 24), with the foot velocity weights mapped to joints at the initial state."""
    jacobian = model.joint_jacobian(settings.initial_state)
    of_joints = jacobian.T @ as_matrix(settings.foot_velocity_weights) @ jacobian
    zeros = np.zeros((12, 12))
    return np.block([[as_matrix(settings.force_weights), zeros], [zeros, of_joints]])


class Node:
    """The symbols of one interval of the horizon, which starts at `state` and lasts `dt`."""

    def __init__(
        self, layout: Layout, model: CentroidalModel, settings: MpcSettings, terms: Sequence[Term]
    ) -> None:
        self.model = model
        iterate, given = layout.field("iterate", 3 * STATES), layout.field("node", STATES + 14)
        self.state, self.inputs, self.next_state = ca.vertsplit(iterate, STATES)
        parts = ca.vertsplit(given, np.cumsum([0, STATES, 1, 1, 4, 4, 4]))
        self.reference, self._time, self.dt = parts[:3]
        self.contacts, self._lift_off, self._swing_duration = parts[3:]
        self._ground = Ground(*ca.vertsplit(layout.field("ground", 4, "shared")))
        given = self._time, self.state, self.inputs, self.reference, self.contacts, self._ground
        self.terms = Lagrangian(layout, terms, Moment(model, *given))

        parameters = Parameters(layout)
        self._state_weights = parameters.matrix("Q", as_matrix(settings.state_weights))
        self._input_weights = parameters.matrix("R", input_weights(model, settings))
        self._swing = parameters.settings("swing", settings.swing)
        self._has_position_gain = settings.swing.position_gain != 0  # without it, G is sparser
        self._friction = parameters.settings("friction", settings.friction)

    def _margins(self, force: Expr) -> Expr:
        friction, force = self._friction, self._ground.local(force)
        if friction.shape == "pyramid":
            return formulas.friction_pyramid(force, friction.coefficient)
        return formulas.friction_cone(force, friction.coefficient, friction.smoothing)

    def _penalty(self, margins: Expr) -> Expr:
        friction = self._friction
        is_barrier = friction.penalty == "barrier"
        penalty = formulas.relaxed_barrier if is_barrier else formulas.softplus_penalty
        return ca.sum1(penalty(margins, friction.weight, friction.threshold))

    def cost(self, state: Expr, inputs: Expr) -> Expr:
        """Return the interval's cost, as OCS2 has it."""
        robot = self.model.robot
        nominal = formulas.weight_compensating_input(robot.mass, self.contacts, robot.gravity)
        running = formulas.tracking_cost(
            state - self.reference, inputs - nominal, self._state_weights, self._input_weights
        )
        for i, force in enumerate(formulas.by_foot(inputs[FORCES])):
            running += self.contacts[i] * self._penalty(self._margins(force))
        return self.dt * running

    @property
    def landing_weights(self) -> Expr:
        """The weights (12,) on the squares of `foot_errors` that slow a foot before it lands.

        Nothing else in the cost stops a foot from meeting the ground at twice the robot's speed,
        and skidding. The weight grows from nearly nothing over the last third of a swing.
        """
        progress = (self._time + self.dt / 2 - self._lift_off) / self._swing_duration
        weights = ca.if_else(
            self.contacts, 0, self.dt * self._swing.landing_weight * progress**_LANDING_POWER
        )
        return ca.vertcat(*(ca.vertcat(weight, weight, 0) for weight in ca.vertsplit(weights)))

    def landing_cost(self, foot_errors: Expr) -> Expr:
        """Return the interval's cost on top of `cost`, which OCS2 does not have."""
        return ca.dot(self.landing_weights, foot_errors**2) / 2

    def curvature_shift(self) -> Expr:
        """Return what OCS2 adds to each diagonal entry of the interval's Hessian."""
        slack, total = ca.SX.sym("slack"), 0
        for i, force in enumerate(formulas.by_foot(self.inputs[FORCES])):
            total += self.contacts[i] * self._penalty(self._margins(force) + slack)
        return -_CURVATURE_SHIFT * self.dt * ca.substitute(ca.gradient(total, slack), slack, 0)

    def foot_errors(self, state: Expr, flow: Expr) -> Expr:
        """Return how far each foot's velocity is from what its phase demands: (12,), m/s.

        Only the entries in `constrained` count: a swinging foot is free to move along the ground.
        """
        errors, ground = self.model.foot_velocities(state, flow), self._ground
        feet = self.model.foot_positions(state)
        for i in range(4):
            above = feet[i, 2] - ground.under(feet[i, :]) - ground.foot_offset
            errors[i, 2] -= ground.rise(errors[i, :])
            elapsed, swinging = self._time - self._lift_off[i], ca.logic_not(self.contacts[i])
            height, climb, _ = formulas.swing_height(elapsed, self._swing_duration[i], self._swing)
            gain = self._swing.position_gain if self._has_position_gain else 0
            errors[i, 2] += gain * above - ca.if_else(swinging, climb + gain * height, 0)
        return ca.vec(errors.T)

    @property
    def constrained(self) -> Expr:
        """One for each entry of `foot_errors` that must vanish, and zero for the others."""
        return ca.vertcat(*(ca.vertcat(down, down, 1) for down in ca.vertsplit(self.contacts)))

    @property
    def loaded(self) -> Expr:
        """One for each force (12,) of a foot in contact, and zero for those that must vanish."""
        return ca.vec(ca.repmat(self.contacts.T, 3, 1))

    def squared_violation(self, inputs: Expr, foot_errors: Expr, defect: Expr) -> Expr:
        """Return the interval's share of the plan's squared constraint violation."""
        residuals = (1 - self.loaded) * inputs[FORCES], self.constrained * foot_errors, defect
        return self.dt * ca.sumsqr(ca.vertcat(*residuals))
