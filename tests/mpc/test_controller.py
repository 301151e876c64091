from dataclasses import replace

import numpy as np
import pytest
from oracles import assert_kernel_matches_interpreter, random_states

from robot_dynamics import Measurement, Mpc, MujocoPlant, Velocity, load_robot, run
from robot_dynamics.dynamics import Dynamics
from robot_dynamics.errors import ConfigError, MeasurementError, ModelError
from robot_dynamics.mpc import derive_settings
from robot_dynamics.mpc.planner import trace_planner
from robot_dynamics.mpc.wbc import qp
from robot_dynamics.mpc.wbc.control import trace_wbc

METHODS = ["qp", "rnea", "jacobian"]


def make(robot, method="qp", **arguments):
    return Mpc(robot, wbc=derive_settings(robot)[1].updated({"method": method}), **arguments)


def standing(robot, time=0.0, speed=0.0):
    return Measurement(time, robot.standing_qpos, np.eye(robot.nv)[0] * speed)


def test_a_failed_solve_keeps_the_plan_is_counted_and_restarts_cold(anymal, monkeypatch):
    controller = make(anymal)
    good = controller.solve()
    assert controller.solve(standing(anymal, 0.02, speed=1e200)) is good
    assert controller.failed_solves == controller.summary()["metrics"]["failed_solves"] == 1

    guesses, solve = [], controller._planner.solver.solve
    monkeypatch.setattr(
        controller._planner.solver,
        "solve",
        lambda *a, **k: guesses.append(k["guess"]) or solve(*a, **k),
    )
    fresh = controller.solve(standing(anymal, 0.04))
    controller.solve(standing(anymal, 0.06))
    assert guesses == [None, fresh]
    assert fresh.ok
    assert fresh.times[0] == 0.04


def test_it_trots_through_failed_solves(anymal, monkeypatch):
    controller = make(anymal, target=Velocity(0.4))
    solve = controller._planner.solver.solve

    def flaky(time, *arguments, **keywords):
        plan = solve(time, *arguments, **keywords)
        return replace(plan, status="failed") if 1.49 < time < 1.59 else plan

    monkeypatch.setattr(controller._planner.solver, "solve", flaky)
    result = run(controller, MujocoPlant(anymal), seconds=3)
    assert result.metrics["failed_solves"] == 5
    assert result.metrics["max_tilt"] < 0.1


def test_a_nan_is_refused_and_leaves_no_trace(anymal):
    controller = make(anymal)
    before = controller.step(standing(anymal)).torque
    controller.reset()
    with pytest.raises(MeasurementError, match=r"qvel\[0\].*nan"):
        controller.step(standing(anymal, speed=np.nan))
    np.testing.assert_array_equal(controller.step(standing(anymal)).torque, before)


@pytest.mark.parametrize("method", METHODS)
def test_torques_are_finite_and_within_limits_in_any_state(anymal, method):
    controller = make(anymal, method, target=Velocity(0.5))
    qpos, qvel, _ = random_states(anymal, 120)
    qpos[::7, 7:] = 0
    qpos[::11, 3:7] = np.sqrt(0.5), 0, np.sqrt(0.5), 0  # gimbal lock
    qvel *= 10.0 ** np.resize([0, 1, 2, 10, 100, 300], (120, 1))
    for k in range(120):
        torques = controller.step(Measurement(0.011 * k, qpos[k], qvel[k])).torque
        assert (np.abs(torques) <= 80).all()


def test_a_failed_qp_falls_back_and_is_counted(anymal, monkeypatch):
    monkeypatch.setattr(qp.daqp, "solve", lambda *a, **k: (np.full(24, np.nan), 0, -1, {}))
    result = run(make(anymal, target=Velocity(0.3)), MujocoPlant(anymal), seconds=2)
    assert result.metrics["wbc_fallbacks"] == 800
    assert result.metrics["max_tilt"] < 0.1


def test_the_qps_torques_and_forces_obey_the_dynamics_and_the_pyramid(anymal, monkeypatch):
    answers, solve = [], qp.daqp.solve
    monkeypatch.setattr(
        qp.daqp, "solve", lambda *a, **k: answers.append(solve(*a, **k)) or answers[-1]
    )
    # Soles of no radius on the foot frames, so that the forces act where `Dynamics` puts them.
    legs = tuple(replace(leg, sole_center=leg.foot, sole_radius=0.0) for leg in anymal.legs)
    robot = replace(anymal, legs=legs)
    measurement = standing(robot, speed=3.0)
    torques = (controller := make(robot)).step(measurement).torque
    accelerations, forces = answers[0][0][:12], robot.mass * answers[0][0][12:].reshape(4, 3)
    qacc = Dynamics(robot).forward(measurement.qpos, measurement.qvel, torques, forces)
    np.testing.assert_allclose(qacc[6:][controller.model.joints], accelerations, atol=1e-3)
    margins = 0.55 * forces[:, 2:] - np.abs(forces[:, :2])
    assert margins.min() == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_kernels_match_the_interpreter(anymal, method):
    controller = make(anymal, method, target=Velocity(0.5))
    run(controller, MujocoPlant(anymal), seconds=0.71)
    given = controller.model, controller.settings
    [wbc], [planner] = trace_wbc(*given, controller.wbc_settings)[0], trace_planner(*given)[0]
    assert_kernel_matches_interpreter(wbc, controller._wbc._batch)
    assert_kernel_matches_interpreter(planner, controller._planner._batch)


def test_runs_repeat_exactly(anymal):
    controller, plant = make(anymal, target=Velocity(0.5)), MujocoPlant(anymal)
    first, second = (run(controller, plant, seconds=1).trajectory["qpos"] for _ in range(2))
    np.testing.assert_array_equal(first, second)


def test_an_unknown_gait_lists_the_known_ones(anymal):
    with pytest.raises(ConfigError, match=r"Did you mean 'trot'.*static_walk"):
        Mpc(anymal, gait="trott")


def test_a_robot_without_legs_is_refused(data):
    with pytest.raises(ModelError, match="its wheels roll"):
        Mpc(load_robot(data / "robots/upkie_urdf/upkie.urdf"))
