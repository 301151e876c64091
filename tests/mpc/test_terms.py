import math
from pathlib import Path

import casadi as ca
import numpy as np
import pytest
from ipopt_problem import ipopt_plan, problem
from oracles import assert_kernel_matches_interpreter

from robot_dynamics import Mpc, MujocoPlant, Velocity, mpc, run
from robot_dynamics.compiler import Program
from robot_dynamics.dynamics import Dynamics
from robot_dynamics.errors import ConfigError
from robot_dynamics.mpc.solver.transcription import trace_solver

EXAMPLE = Path(__file__).parents[2] / "examples/height_limit.py"
EULER = {"integrator": "euler", "iterations": 300}


@pytest.mark.long
def test_the_examples_plan_is_ipopts_under_a_hard_limit(anymal, monkeypatch):
    [term] = mpc.load_terms(EXAMPLE)
    solver, start, (schedule, reference) = problem(anymal, [term], sqp=EULER)
    start[8] = 0.5
    monkeypatch.setattr(Program, "compile", None)
    for ceiling in (0.512, 0.508):
        solver.tune("under_the_bar", ceiling=ceiling, bar=(-1, 1))
        plan = solver.solve(0, start, schedule, reference)
        limit = ceiling - 0.005
        cost, states = ipopt_plan(
            solver, plan, start, reference.states[0], lambda x, u, z=limit: (0, [], [z - x[8]])
        )
        assert plan.status == "converged"
        assert plan.states[:-1, 8].max() == pytest.approx(limit, abs=1e-8)
        assert plan.cost == pytest.approx(cost, abs=1e-6)
        np.testing.assert_allclose(plan.states, states, atol=1e-5)


@pytest.mark.slow
def test_a_cost_an_equality_and_the_limits_give_ipopts_plan(anymal):
    @mpc.cost(weight=300)
    def lean(at, angles=(0.05, -0.1)):
        return at.pitch - angles[0], ca.sin(at.roll) - angles[1]

    @mpc.equality(scale=20)
    def share(at, ratio=1.2):
        return at.forces[0, 2] - ratio * at.forces[3, 2]

    def written_out(x, u):
        cost = 150 * ((x[10] - 0.05) ** 2 + (ca.sin(x[11]) + 0.1) ** 2)
        return cost, [u[2] - 1.2 * u[11]], [3.75 - u[12:], 3.75 + u[12:]]

    terms = [lean, share, mpc.joint_speed_limits.tuned(share=0.5)]
    solver, start, (_, reference) = problem(anymal, terms, sqp=EULER)
    plan = solver.solve(0, start, mpc.ModeSchedule([0.05, 0.3], [15, "LF_RH", 15]), reference)
    cost, states = ipopt_plan(solver, plan, start, reference.states[0], written_out)
    assert np.abs(plan.joint_velocities).max() == pytest.approx(3.75)
    assert plan.cost == pytest.approx(cost, abs=1e-6)
    np.testing.assert_allclose(plan.states, states, atol=1e-5)
    for program in trace_solver(solver.model, solver.settings, [*solver.terms.values()]).programs:
        assert_kernel_matches_interpreter(program, solver._batch)


@pytest.mark.slow
def test_a_plan_keeps_joints_in_range_and_feet_apart(anymal):
    terms = mpc.joint_position_limits.tuned(margin=-1), mpc.foot_clearance.tuned(gap=-1)
    solver, start, (_, reference) = problem(anymal, terms, horizon=0.7, sqp={"iterations": 80})
    pace = mpc.ModeSchedule([0.05, 0.33, 0.61], ["STANCE", "LF_LH", "RF_RH", "STANCE"])
    lower, upper = (anymal.joint_values(name)[solver.model.joints] for name in ("lower", "upper"))

    def room():
        states = solver.solve(0, start, pace, reference).states[-4:-1]  # once all have stepped
        qpos = np.array([solver.model.qpos(state) for state in states])
        feet = Dynamics(anymal).foot_positions(qpos)[:, :, :2]
        gap = np.linalg.norm(feet[:, ::2] - feet[:, 1::2], axis=2).min()
        margin = np.minimum(states[:, 12:] - lower, upper - states[:, 12:]).min()
        return margin, gap - 2 * anymal.legs[0].sole_radius

    margin, gap = room()
    solver.tune("foot_clearance", gap=gap + 0.03)
    assert room()[1] > gap + 0.0299
    solver.tune("foot_clearance", gap=-1)
    solver.tune("joint_position_limits", margin=margin + 0.03)
    assert room()[0] > margin + 0.0299


def test_a_limit_on_a_norm_holds_though_it_has_no_slope_at_zero(anymal):
    @mpc.inequality(scale=10)
    def gentle(at, most=120):
        return most - ca.norm_2(at.forces[1, :])

    solver, start, rest = problem(anymal, [gentle], sqp={"iterations": 80})
    plan = solver.solve(0, start, *rest)
    assert plan.ok and np.linalg.norm(plan.forces[:, 1], axis=1).max() == pytest.approx(
        120, rel=1e-3
    )


def test_a_limit_that_it_starts_outside_is_approached_calmly(anymal):
    [term] = mpc.load_terms(EXAMPLE)
    controller = Mpc(anymal, target=Velocity(0.5), terms=[term.tuned(bar=(-9, 9))])
    result = run(controller, MujocoPlant(anymal), seconds=2)
    heights = result.trajectory["qpos"][200:, 2]
    assert 0.43 < heights.min() < heights.max() < 0.45
    assert result.settings["terms"]["under_the_bar"]["bar"] == [-9, 9]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("(at):\n    return at.hieght", r"mine.py:4: AttributeError.*hieght"),
        ("(at):\n    return max(at.height, 0)", r"mine.py:4: .*if_else"),
        ("(at):\n    return at.height < 0.4", "mine.py:2: .*not a comparison"),
        ("(at):\n    return at.roll, at.pitch < 0.1", "value 2 of mine"),
        ("(at):\n    return math.sin(at.roll)", "mine.py:2: .*not math's"),
        ("(at):\n    return at.height - math.sin(at.roll)", "mine.py:2: .*not math's"),
        ("(at):\n    at.height", "returned a NoneType"),
        ("(at):\n    return [at.height] * 201", "200 at most"),
        ("(at, top):\n    return top", "a default for each"),
        ("(at, top='high'):\n    return top", "mine.top is 'high'"),
        ("(at)\n", "mine.py:3: expected"),
    ],
)
def test_a_mistake_in_a_term_is_found_at_its_line(anymal, tmp_path, body, message):
    header = "import math; from robot_dynamics.mpc import inequality\n@inequality\ndef mine"
    (file := tmp_path / "mine.py").write_text(header + body)
    with pytest.raises(ConfigError, match=message):
        Mpc(anymal, terms=mpc.load_terms(file))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"gapp": 1}, "Did you mean 'gap'"),
        ({"gap": [1, 2]}, "one number"),
        ({"gap": math.nan}, "finite"),
        ({"scale": 0}, "positive"),
    ],
)
def test_a_bad_parameter_is_refused(changes, message):
    with pytest.raises(ConfigError, match=message):
        mpc.foot_clearance.tuned(**changes)
