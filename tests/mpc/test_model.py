"""The model and its formulas, against figures computed with Pinocchio and by OCS2."""

import json
from functools import partial

import casadi as ca
import numpy as np
import pytest

from robot_dynamics import mpc
from robot_dynamics.dynamics import Dynamics
from robot_dynamics.mpc.problem.node import input_weights

close = partial(np.testing.assert_allclose, rtol=0, atol=6e-7)
DEFAULT_JOINTS = np.array(
    [-0.25, 0.6, -0.85, -0.25, -0.6, 0.85, 0.25, 0.6, -0.85, 0.25, -0.6, 0.85]
)
STATE = np.r_[
    0.3, -0.1, 0.05, 0.02, -0.03, 0.04, 0.1, -0.2, 0.55, 0.5, 0.1, -0.2, DEFAULT_JOINTS + 0.1
]
INPUT = np.r_[10, -5, 250, np.zeros(6), -8, 6, 260, [0.2, -0.4, 0.6] * 4]
FLOWS = {
    "srbd": (
        -1.062365,
        0.845477,
        -0.155730,
        0.270597,
        -0.108277,
        0.055887,
        0.443653,
        -0.385349,
        -0.000703,
    ),
    "full": (
        -1.091163,
        0.758041,
        -0.155446,
        0.256196,
        -0.121138,
        0.063384,
        0.449481,
        -0.377581,
        -0.095902,
    ),
}


def test_anymals_nominal_figures(anymal):
    model, settings = mpc.CentroidalModel(anymal), mpc.derive_settings(anymal)[0]
    assert [name[:2] for name in model.joint_names[::3]] == ["LF", "LH", "RF", "RH"]
    close(model.default_joints, DEFAULT_JOINTS)
    close(-model.nominal_com, (0.009001, 0.000090, 0.064849))
    inertia = model.nominal_inertia[np.triu_indices(3)]
    close(inertia, (1.620795, 0.008861, 0.093357, 4.835586, 0.000181, 4.723823))

    state = np.r_[np.zeros(8), 0.575, 0, 0, 0, DEFAULT_JOINTS]
    corners = np.array([(1, 1, 1), (1, -1, 1), (-1, 1, 1), (-1, -1, 1)])
    close(model.foot_positions(state), corners * (0.367708, 0.161204, 0.002113))
    weights = input_weights(model, settings)[12:15, 12:15][np.triu_indices(3)]
    close(weights, (1.657359, -0.007796, -0.166434, 1.463311, 0.833490, 0.609795))
    nominal = mpc.weight_compensating_input(anymal.mass, [1, 1, 1, 1])
    close(nominal[2:12:3], 127.8607, atol=1e-4)
    close(model.flow(state, nominal)[:6], (0, 0, 0, 0.000884, -0.088303, 0))


@pytest.mark.parametrize("kind", FLOWS)
def test_flow_at_the_test_point(anymal, kind):
    flow = mpc.CentroidalModel(anymal, kind).flow(STATE, INPUT)
    close(flow, np.r_[0.038362, 0.019181, -0.027676, FLOWS[kind], INPUT[12:]])


@pytest.mark.parametrize(
    ("kind", "key"), [("srbd", "single_rigid_body"), ("full", "full_centroidal")]
)
def test_flow_and_jacobians_match_ocs2(data, anymal_urdf, kind, key):
    point = json.loads((data / "ocs2/solutions/flow_map_point.json").read_bytes())
    x, u = ca.SX.sym("x", 24), ca.SX.sym("u", 24)
    flow = mpc.CentroidalModel(anymal_urdf, kind, DEFAULT_JOINTS).flow(x, u)
    function = ca.Function("f", [x, u], [flow, ca.jacobian(flow, x), ca.jacobian(flow, u)])
    results = function(point["state"], point["input"])
    for ours, name in zip(results, ("flow", "dfdx", "dfdu"), strict=True):
        close(ours.full().squeeze(), point[key][name], atol=1e-7)


def test_inverse_dynamics_torques_at_the_test_point(anymal):
    torques = mpc.rnea_torques(mpc.CentroidalModel(anymal, "full"), STATE, INPUT)
    close(torques[:3], (2.827, -24.355, 18.304), atol=6e-4)


def test_those_torques_give_the_wanted_joint_accelerations(anymal):
    model, wanted = mpc.CentroidalModel(anymal, "full"), np.linspace(-5, 5, 12)
    torques, forces = mpc.rnea_torques(model, STATE, INPUT, wanted), INPUT[:12].reshape(4, 3)
    qacc = Dynamics(anymal).forward(model.qpos(STATE), model.qvel(STATE, INPUT), torques, forces)
    close(qacc[6:][model.joints], wanted, atol=1e-9)


def test_jacobian_torques_are_minus_j_transpose_f(anymal):
    qpos, forces = mpc.CentroidalModel(anymal).qpos(STATE), INPUT[:12].reshape(4, 3)
    expected = -np.einsum("fij,fi->j", Dynamics(anymal).foot_jacobians(qpos), forces)[6:]
    close(mpc.jacobian_torques(anymal, qpos, forces), expected, atol=1e-11)


@pytest.mark.parametrize("kind", FLOWS)
def test_states_and_measurements_convert_both_ways(anymal, kind):
    model, dynamics = mpc.CentroidalModel(anymal, kind), Dynamics(anymal)
    qpos, qvel = model.qpos(STATE), model.qvel(STATE, INPUT)
    close(model.state(qpos, qvel), STATE, atol=1e-12)
    velocities = model.foot_velocities(STATE, model.flow(STATE, INPUT))
    close(velocities, dynamics.foot_jacobians(qpos) @ qvel, atol=1e-12)
    if kind == "full":
        close(dynamics.centroidal_momentum(qpos, qvel) / anymal.mass, STATE[:6], atol=1e-12)


def test_formulas_worked_by_hand():
    close(mpc.weight_compensating_input(10, [0, 0, 0, 0]), 0)
    close(mpc.weight_compensating_input(10, [1, 0, 0, 1])[[2, 5, 8, 11]], (49.05, 0, 0, 49.05))
    close(mpc.friction_cone([3, 4, 20], 0.5), 5)
    close(mpc.friction_cone([0, 0, 10], 0.5, smoothing=25), 0)
    close(mpc.friction_pyramid([3, -4, 20], 0.5), (7, 13, 14, 6))
    close(mpc.relaxed_barrier(20, 0.1, 5), -0.1 * np.log(20))
    close(mpc.relaxed_barrier(-5, 0.1, 5), 0.1 * (4 - np.log(5)))
    close(mpc.softplus_penalty(-2, 0.1, 5), 0.1 * np.log1p(np.exp(0.4)))
    close(mpc.softplus_penalty(-1e5, 0.1, 5), 2000)
    close(mpc.tracking_cost([1, 2], [3], np.diag([2, 4]), [[2]]), 18)
    push = {"com": [0, 0, 1], "feet": [[1, 0, 0]], "forces": [[0, 0, 30]]}
    close(mpc.momentum_rate(2, **push), (0, 0, 30 - 19.62, 0, -30, 0))
    acceleration = mpc.single_rigid_body_acceleration(2, np.diag([1, 2, 3]), [1, 0, 1], **push)
    close(acceleration, (0, 0, 15 - 9.81, 0, -14, 0))


@pytest.mark.parametrize("penalty", [mpc.relaxed_barrier, mpc.softplus_penalty])
@pytest.mark.parametrize("margin", [0, 5])
def test_penalties_are_smooth_where_they_switch(penalty, margin):
    h = ca.SX.sym("h")
    value = penalty(h, 0.1, 5)
    function = ca.Function("f", [h], [ca.vertcat(value, *ca.hessian(value, h))])
    for offset in (-1e-8, 1e-8):
        close(function(margin + offset), function(margin))


@pytest.mark.parametrize(("duration", "scale"), [(0.35, 1), (0.075, 0.5)])
def test_swing_curve_passes_through_its_knots(duration, scale):
    curve = partial(mpc.swing_height, duration=duration, swing=mpc.SwingSettings())
    knots = [curve(share * duration)[:2] for share in (0, 0.5, 1)]
    close(knots, scale * np.array([(0, 0.2), (0.1, 0), (0, -0.4)]))
    for time in (0.2 * duration, 0.9 * duration):
        slopes = np.subtract(curve(time + 1e-6), curve(time - 1e-6)) / 2e-6
        close(slopes[:2], curve(time)[1:], atol=1e-5)
