from dataclasses import replace

import casadi as ca
import control
import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.integrate import solve_ivp

from robot_dynamics import load_robot
from robot_dynamics.balancer import (
    STATES,
    Design,
    LqrSettings,
    Parameters,
    accelerations,
    discretise,
    drive_velocity,
    generalized_forces,
    kinetic_energy,
    lagrangian,
    linearise,
    lqr_gain,
    potential_energy,
    wheel_speeds,
)
from robot_dynamics.balancer.discrete import evolution
from robot_dynamics.errors import ModelError

m, M, J, Iy, Iz, length, r, d, g = 1.3, 0.2, 2e-4, 0.011, 0.006, 0.12, 0.05, 0.2, 9.81
BARE = Parameters(
    body_mass=m,
    wheels_mass=M,
    wheel_inertia=J,
    pitch_inertia=Iy,
    yaw_inertia=Iz,
    com_distance=length,
    wheel_radius=r,
    track=d,
)
GEARED = replace(BARE, rotor_inertia=7e-4, wheel_damping=0.003, back_emf=0.02)
numbers = st.lists(st.floats(-3, 3), min_size=8, max_size=8)


def euler_lagrange(p):
    """Return the accelerations that CasADi derives from energies built up body by body."""
    q, v, torques = ca.SX.sym("q", 3), ca.SX.sym("v", 3), ca.SX.sym("torques", 2)
    com = ca.jtimes(ca.vertcat(q[0] + length * ca.sin(q[1]), length * ca.cos(q[1])), q, v)
    motors = (v[0] + ca.DM([-1, 1]) * v[2] * d / 2) / r - v[1]
    doubled = m * ca.sumsqr(com) + Iy * v[1] ** 2 + M * v[0] ** 2 + 2 * J * (v[0] / r) ** 2
    doubled += Iz * v[2] ** 2 + p.rotor_inertia * ca.sumsqr(motors)
    energy = doubled / 2 - m * g * length * ca.cos(q[1])
    forces = ca.jacobian(motors, v).T @ (torques - (p.wheel_damping + p.back_emf) * motors)
    momentum = ca.gradient(energy, v)
    rest = forces + ca.gradient(energy, q) - ca.jtimes(momentum, q, v)
    solved = ca.solve(ca.jacobian(momentum, v), rest)
    return ca.Function("derived", [ca.vertcat(q, v, torques)], [solved, energy])


DERIVED = {p: euler_lagrange(p) for p in (BARE, GEARED)}


@given(numbers, st.sampled_from([BARE, GEARED]))
def test_the_equations_are_those_that_the_lagrangian_gives(values, p):
    expected, energy = DERIVED[p](values)
    ours = accelerations(p, values[:6], *values[6:])
    np.testing.assert_allclose(ours, expected.full()[:, 0], rtol=1e-9, atol=1e-9)
    assert lagrangian(p, values[:6]) == pytest.approx(float(energy), abs=1e-12)


@given(numbers)
def test_kinematics_invert_and_forces_do_the_motors_work(values):
    speed, pitch_rate, yaw_rate, left, right = values[:5]
    assert drive_velocity(BARE, *wheel_speeds(BARE, speed, yaw_rate)) == pytest.approx(
        (speed, yaw_rate)
    )
    power = np.dot(wheel_speeds(BARE, speed, yaw_rate, pitch_rate), (left, right))
    assert np.dot(generalized_forces(BARE, left, right), values[:3]) == pytest.approx(
        power, abs=1e-9
    )


def test_energy_is_conserved_when_unforced():
    def rates(_, state):
        return [*state[3:], *accelerations(BARE, state, 0, 0)]

    states = solve_ivp(rates, (0, 5), [0, 0.3, 0, 0.4, -1, 2], "DOP853", rtol=1e-12, atol=1e-12).y
    assert np.ptp(states[1]) > 4
    assert np.ptp(kinetic_energy(BARE, states) + potential_energy(BARE, states)) < 1e-9


def test_the_linearisation_has_its_closed_form():
    A, B = linearise(BARE)
    along, pitch = M + m + 2 * J / r**2, Iy + m * length**2
    determinant = along * pitch - (m * length) ** 2
    assert A[3:5, 1] == pytest.approx(np.array([-m * length, along]) * m * g * length / determinant)
    forward, tipping = pitch / r + m * length, -(along + m * length / r)
    assert B[3:5, 0] == pytest.approx(np.array([forward, tipping]) / determinant)
    assert B[5] == pytest.approx(np.array([-1, 1]) * d / (2 * r * Iz))


@pytest.mark.parametrize("rate", [50, 200, 1000])
def test_gains_are_python_controls(tmp_path, design, rate):
    (path := tmp_path / "a.toml").write_text(
        'file = "balancer"\n[motor]\nkind = "torque"\nmax_torque = 1'
    )
    ours = Design(load_robot(path), LqrSettings(rate=rate))
    A, B = linearise(ours.parameters)
    A = np.block([[A, np.zeros((6, 2))], [np.eye(8)[[0, 2]]]])
    B = np.vstack([B @ [[1, -1], [1, 1]], np.zeros((2, 2))])
    plant = control.c2d(control.ss(A, B, np.eye(8), 0), 1 / rate)
    gain, _, poles = control.dlqr(plant, ours.Q, ours.R)
    np.testing.assert_allclose(ours.gain, gain, rtol=1e-6, atol=1e-8)
    np.testing.assert_allclose(np.sort(ours.poles.real), np.sort(np.log(poles).real * rate), 1e-5)
    assert ours.Q[1, 1] == ours.settings.tolerances.pitch**-2
    with_back_emf = control.dlqr(design.A, design.B, design.Q, design.R)[0]
    np.testing.assert_allclose(design.gain, with_back_emf, rtol=1e-6, atol=1e-8)


def test_prediction_through_a_delay_is_what_then_happens():
    A, B = linearise(GEARED)
    period, delay, rng = 0.01, 0.023, np.random.default_rng(0)
    free, forced = evolution(A, B, period, delay, 0, delay)
    state, sent = rng.normal(size=6), rng.normal(size=(len(forced), 2))
    predicted = free @ state + np.einsum("isu,iu->s", forced, sent)
    tick = discretise(A, B, 0.001)
    for millisecond in range(23):
        state = tick[0] @ state + tick[1] @ sent[(22 - millisecond) // 10]
    np.testing.assert_allclose(predicted, state, rtol=1e-9)


def test_a_state_beyond_control_is_named():
    A, B = discretise(*linearise(replace(BARE, track=0)), 0.005)
    with pytest.raises(ModelError, match=r"no hold on its (yaw rate|heading)"):
        lqr_gain(A, B, np.eye(6), np.eye(2), STATES)
