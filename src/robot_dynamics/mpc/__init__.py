"""Centroidal model predictive control with whole-body control, for legged robots."""

from robot_dynamics.mpc.controller import Mpc
from robot_dynamics.mpc.ocs2.reader import read_ocs2
from robot_dynamics.mpc.problem.formulas import (
    commanded_acceleration,
    friction_cone,
    friction_pyramid,
    momentum_rate,
    relaxed_barrier,
    single_rigid_body_acceleration,
    softplus_penalty,
    swing_height,
    tracking_cost,
    weight_compensating_input,
)
from robot_dynamics.mpc.problem.gait import Gait, ModeSchedule
from robot_dynamics.mpc.problem.ground import Ground
from robot_dynamics.mpc.problem.limits import (
    foot_clearance,
    joint_position_limits,
    joint_speed_limits,
    named_terms as named_terms,
    tuned_terms as tuned_terms,
)
from robot_dynamics.mpc.problem.model import CentroidalModel
from robot_dynamics.mpc.problem.plan import Plan, Reference
from robot_dynamics.mpc.problem.scaling import derive_settings, usual_gait as usual_gait
from robot_dynamics.mpc.problem.settings import (
    FrictionSettings,
    MpcSettings,
    SqpSettings,
    SwingSettings,
    WbcSettings,
)
from robot_dynamics.mpc.problem.terms import Moment, Term, cost, equality, inequality, load_terms
from robot_dynamics.mpc.solver.sqp import Solver
from robot_dynamics.mpc.wbc.direct import jacobian_torques, rnea_torques

__all__ = [
    "CentroidalModel",
    "FrictionSettings",
    "Gait",
    "Ground",
    "ModeSchedule",
    "Moment",
    "Mpc",
    "MpcSettings",
    "Plan",
    "Reference",
    "Solver",
    "SqpSettings",
    "SwingSettings",
    "Term",
    "WbcSettings",
    "commanded_acceleration",
    "cost",
    "derive_settings",
    "equality",
    "foot_clearance",
    "friction_cone",
    "friction_pyramid",
    "inequality",
    "jacobian_torques",
    "joint_position_limits",
    "joint_speed_limits",
    "load_terms",
    "momentum_rate",
    "read_ocs2",
    "relaxed_barrier",
    "rnea_torques",
    "single_rigid_body_acceleration",
    "softplus_penalty",
    "swing_height",
    "tracking_cost",
    "weight_compensating_input",
]
