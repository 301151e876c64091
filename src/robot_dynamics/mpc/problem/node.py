"""The problem at one node of the horizon, on symbols: its data, cost and constraints."""

from collections.abc import Sequence

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.compiler import Layout, Parameters
from robot_dynamics.mpc.problem import feet, formulas
from robot_dynamics.mpc.problem.ground import Ground
from robot_dynamics.mpc.problem.lagrangian import Lagrangian
from robot_dynamics.mpc.problem.model import YAW, CentroidalModel
from robot_dynamics.mpc.problem.settings import MpcSettings, as_matrix
from robot_dynamics.mpc.problem.steps import Step
from robot_dynamics.mpc.problem.terms import Moment, Term

# OCS2 lowers the curvature of each friction margin by this, in every state and input.
_CURVATURE_SHIFT = 1e-6
_LANDING_POWER = 16


def _diagonal_blocks(*blocks: Array) -> Array:
    return ca.diagcat(*map(ca.DM, blocks)).full()


def state_weights(model: CentroidalModel, settings: MpcSettings) -> Array:
    """Return Q."""
    arm = settings.arm_weight * np.eye(len(model.joints) - settings.joints)
    return _diagonal_blocks(as_matrix(settings.state_weights), arm)


def input_weights(model: CentroidalModel, settings: MpcSettings) -> Array:
    """Return R, with the foot velocity weights mapped to joints at the initial state."""
    arm = model.default_joints[settings.joints :]
    jacobian = model.joint_jacobian(np.r_[settings.initial_state, arm])
    own = [settings.joint_velocity_weight] * settings.joints
    own += [settings.arm_velocity_weight] * len(arm)
    of_joints = jacobian.T @ as_matrix(settings.foot_velocity_weights) @ jacobian + np.diag(own)
    of_moments = settings.moment_weight * np.eye(model.moments.stop - model.moments.start)
    return _diagonal_blocks(as_matrix(settings.force_weights), of_moments, of_joints)


class Node:
    """The symbols of one interval of the horizon, which starts at `state` and lasts `dt`.

    A foot's rows (see `Foot`) are in the order of the input's wrenches.
    """

    def __init__(
        self, layout: Layout, model: CentroidalModel, settings: MpcSettings, terms: Sequence[Term]
    ) -> None:
        self.model, states, legs = model, model.state_size, len(model.feet)
        ends = np.cumsum([0, states, model.input_size, states])
        iterate = layout.field("iterate", ends[-1])
        self.state, self.inputs, self.next_state = ca.vertsplit(iterate, ends)
        ends = np.cumsum(
            [0, states, 1, 1, legs, legs, legs, legs * len(Step._fields) * settings.perceptive]
        )
        parts = ca.vertsplit(layout.field("node", ends[-1]), ends)
        self.reference, self._time, self.dt = parts[:3]
        self.contacts, self._lift_off, self._swing_duration = parts[3:6]
        # By row: whether its wrench may be other than zero, and whether joints drive its motion.
        self.loaded = model.by_row(ca.vertsplit(self.contacts))
        self.driven = model.by_row(ca.DM(foot.driven) for foot in model.feet)
        self._ground = Ground(*ca.vertsplit(layout.field("ground", 4, "shared")))
        self._steps = Step.by_foot(parts[6]) if settings.perceptive else []
        offset = self._ground.foot_offset
        self._grounds = [step.ground(offset) for step in self._steps] or [self._ground] * legs
        given = self._time, self.state, self.inputs, self.reference, self.contacts, self._ground
        self.terms = Lagrangian(layout, terms, Moment(model, *given))

        parameters = Parameters(layout)
        self._state_weights = parameters.matrix("Q", state_weights(model, settings))
        self._input_weights = parameters.matrix("R", input_weights(model, settings))
        self._swing = parameters.settings("swing", settings.swing)
        self._has_position_gain = settings.swing.position_gain != 0  # without it, G is sparser
        self._stepping = parameters.settings("steps", settings.steps)
        self._spacing = layout.constant("spacing", 1, [settings.sqp.dt])
        self._friction = parameters.settings("friction", settings.friction)
        self._slip_weight = layout.constant("slip_weight", 1, [settings.slip_weight])

    def _margins(self, foot: int, inputs: Expr) -> Expr:
        friction, wrench = self._friction, inputs[self.model.foot_rows[foot]]
        force, coefficient = self._grounds[foot].local(wrench[:3]), friction.coefficient
        if friction.shape == "pyramid":
            margins = formulas.friction_pyramid(force, coefficient)
        else:
            margins = formulas.friction_cone(force, coefficient, friction.smoothing)
        given = force[2], wrench[3:], friction.sole_share, coefficient
        return ca.vertcat(margins, self.model.feet[foot].moment_margins(*given))

    def _contact_penalty(self, inputs: Expr, slack: Expr = 0) -> Expr:
        friction = self._friction
        is_barrier = friction.penalty == "barrier"
        penalty = formulas.relaxed_barrier if is_barrier else formulas.softplus_penalty
        shape = friction.weight, friction.threshold
        return sum(
            down * ca.sum1(penalty(self._margins(foot, inputs) + slack, *shape))
            for foot, down in enumerate(ca.vertsplit(self.contacts))
        )

    def cost(self, state: Expr, inputs: Expr) -> Expr:
        """Return the interval's cost, as OCS2 has it."""
        robot, forces, errors = self.model.robot, self.model.forces, ca.SX(inputs)
        nominal = formulas.weight_compensating_input(robot.mass, self.contacts, robot.gravity)
        errors[forces] -= nominal[forces]
        weights = self._state_weights, self._input_weights
        tracking = formulas.tracking_cost(state - self.reference, errors, *weights)
        return self.dt * (tracking + self._contact_penalty(inputs))

    def _free_in_swing(self, foot: feet.Foot) -> Expr:
        """Return 1 for each of a foot's rows that runs along the ground."""
        return ca.DM([1, 1, 0, *(turn == feet.YAW for turn in foot.turns)])

    @property
    def error_weights(self) -> Expr:
        """The weights on the squares of `foot_errors`.

        One part slows a foot before it lands: nothing else in the cost stops it from meeting the
        ground at twice the robot's speed, and skidding. That weight grows from nearly nothing over
        the last third of a swing, and another does the same at its start. A third stands in for the
        equality of a row that is not driven. Turning counts as the speed of the foot's corners.
        """
        progress = (self._time + self.dt / 2 - self._lift_off) / self._swing_duration
        landing = self._swing.landing_weight * progress**_LANDING_POWER
        landing += self._swing.lift_off_weight * (1 - progress) ** _LANDING_POWER
        landing = ca.if_else(self.contacts, 0, self.dt * landing)
        weights = []
        for i, foot in enumerate(self.model.feet):
            slipping = self.contacts[i] * self.dt * self._slip_weight
            levers = ca.DM([1, 1, 1, *[np.square(foot.corners).max()] * len(foot.turns)])
            own = landing[i] * self._free_in_swing(foot) + slipping * (1 - ca.DM(foot.driven))
            if self._steps and foot.bearing is None:
                guides = ca.vertcat(self._steps[i].guide_ahead, self._steps[i].guide_aside)
                guided = (1 - self.contacts[i]) * self.dt * self._stepping.weight
                own[:2] += guides * (guided - own[:2])
            weights.append(levers * own)
        return self.model.by_row(weights)

    def error_cost(self, foot_errors: Expr) -> Expr:
        """Return the interval's cost on top of `cost`, which OCS2 does not have."""
        return ca.dot(self.error_weights, foot_errors**2) / 2

    def curvature_shift(self) -> Expr:
        """Return what OCS2 adds to each diagonal entry of the interval's Hessian."""
        slack = ca.SX.sym("slack")
        slope = ca.gradient(self._contact_penalty(self.inputs, slack), slack)
        return -_CURVATURE_SHIFT * self.dt * ca.substitute(slope, slack, 0)

    def foot_errors(self, state: Expr, flow: Expr) -> Expr:
        """Return how far each row's motion is from what its foot's phase demands: m/s or rad/s.

        Only the entries in `constrained` must vanish: a swinging foot may move along the ground.
        """
        model, errors = self.model, []
        velocities, positions = model.foot_velocities(state, flow), model.foot_positions(state)
        at, qvel = model.moving(state, flow)
        for i, (foot, ground) in enumerate(zip(model.feet, self._grounds, strict=True)):
            error = velocities[i, :].T
            above = positions[i, 2] - ground.under(positions[i, :]) - ground.foot_offset
            error[2] -= ground.rise(error)
            elapsed, swinging = self._time - self._lift_off[i], ca.logic_not(self.contacts[i])
            timing, yaw = (elapsed, self._swing_duration[i]), state[YAW]
            gain = self._swing.position_gain if self._has_position_gain else 0
            if self._steps:
                step, gain = self._steps[i], gain + swinging * self._stepping.height_gain
                height, climb, _ = step.lift(*timing, self._swing)
                if foot.bearing is None:
                    guides = swinging * ca.vertcat(step.guide_ahead, step.guide_aside)
                    wanted = step.velocity(positions[i, :].T, *timing, self._spacing)
                    error[:2] = feet.turned(error[:2], step.yaw) - guides * feet.turned(
                        wanted, step.yaw
                    )
            else:
                height, climb, _ = formulas.swing_height(*timing, self._swing)
            error[2] += gain * above - ca.if_else(swinging, climb + gain * height, 0)
            spin = foot.turn_axes(at).T @ (at.tree.spin_jacobian(foot.leg.contact.body) @ qvel)
            spin += self._swing.levelling_gain * foot.tilt(at, ground.normal())
            errors.append(ca.vertcat(foot.in_rows(error, yaw), spin))
        return model.by_row(errors)

    @property
    def constrained(self) -> Expr:
        """One for each entry of `foot_errors` that must vanish, and zero for the others."""
        is_free = self.model.by_row(map(self._free_in_swing, self.model.feet))
        pairs = zip(ca.vertsplit(is_free), ca.vertsplit(self.loaded), strict=True)
        return self.driven * ca.vertcat(*(down if free.is_one() else 1 for free, down in pairs))

    def squared_violation(self, inputs: Expr, foot_errors: Expr, defect: Expr) -> Expr:
        """Return the interval's share of the plan's squared constraint violation."""
        unloaded = (1 - self.loaded) * inputs[self.model.wrenches]
        return self.dt * ca.sumsqr(ca.vertcat(unloaded, self.constrained * foot_errors, defect))
