import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import ocs2_cases
import pytest
from ipopt_problem import ipopt_plan, problem
from oracles import assert_kernel_matches_interpreter

from robot_dynamics import mpc
from robot_dynamics.errors import ConfigError
from robot_dynamics.mpc.problem.plan import time_grid
from robot_dynamics.mpc.solver.transcription import trace_solver

CASES = [
    "case1_stance_perturbed_srbd",
    "case2_trot_forward_srbd",
    "case3_trot_forward_full",
    "case5_static_walk_turn_full",
]


def read_case(data, name):
    return json.loads((data / f"ocs2/solutions/{name}.json").read_bytes())


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("answer", ["first_iteration", "solution"])
def test_plans_match_ocs2(data, anymal_urdf, ocs2_settings, name, answer):
    case = read_case(data, name)
    plan = ocs2_cases.solve(case, anymal_urdf, ocs2_settings[0], converge=answer == "solution")
    ours, theirs = ocs2_cases.as_ocs2(plan), case[answer]
    assert ours["cost"] == pytest.approx(theirs["cost"], abs=1e-5)
    assert plan.violation == pytest.approx(theirs["constraint_violation"], abs=1e-7)
    np.testing.assert_allclose(ours["times"], case["solution"]["times"], rtol=0, atol=1e-12)
    np.testing.assert_allclose(ours["states"], theirs["states"], rtol=0, atol=1e-5)
    np.testing.assert_allclose(ours["inputs"], theirs["inputs"], rtol=0, atol=1e-3)


def test_the_case_script_needs_no_answer_in_the_file(data, tmp_path):
    case = read_case(data, CASES[1])
    solution = case.pop("solution")
    del case["first_iteration"], case["iteration_log"]
    (tmp_path / "case.json").write_text(json.dumps(case))
    command = [
        sys.executable,
        Path(__file__).parents[2] / "acceptance/ocs2_case.py",
        tmp_path / "case.json",
    ]
    printed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert printed["cost"] == pytest.approx(solution["cost"], abs=1e-5)
    np.testing.assert_allclose(printed["states"], solution["states"], atol=1e-5)


@pytest.mark.parametrize(
    "changes",
    [
        {"sqp": {"integrator": "euler"}, "swing": {"position_gain": 10, "landing_weight": 30}},
        {"sqp": {"integrator": "rk4"}, "friction": {"shape": "pyramid", "penalty": "softplus"}},
    ],
)
@pytest.mark.long
def test_other_settings_match_ipopt(anymal, changes):
    solver, start, (schedule, reference) = problem(anymal, **changes)
    plan = solver.solve(0, start, schedule, reference)
    cost, states = ipopt_plan(solver, plan, start, reference.states[0])
    assert plan.status == "converged"
    assert plan.cost == pytest.approx(cost, abs=1e-7)
    np.testing.assert_allclose(plan.states, states, atol=1e-5)


@pytest.mark.parametrize("model", ["srbd", "full"])
@pytest.mark.slow
def test_gains_predict_the_step_from_another_start(anymal, model):
    solver, start, rest = problem(anymal, model=model)
    best = solver.solve(0, start, *rest)
    nudge = np.random.default_rng(0).normal(0, 1e-5, 24)
    single = problem(anymal, model=model, sqp={"iterations": 1})[0]
    moved = single.solve(0, start + nudge, *rest, guess=best)
    predicted = np.einsum("kij,kj->ki", best.gains, (moved.states - best.states)[:-1])
    assert np.abs(predicted).max() > 1e-3
    np.testing.assert_allclose(moved.inputs - best.inputs, predicted, atol=1e-6)
    down = best.contacts.astype(bool)
    np.testing.assert_allclose(best.foot_velocities[down], 0, atol=1e-9)
    np.testing.assert_allclose(best.forces[~down], 0, atol=1e-9)


@pytest.mark.parametrize("model", ["srbd", "full"])
def test_kernels_match_the_interpreter(anymal, model):
    solver, start, rest = problem(anymal, model=model, sqp={"iterations": 2})
    solver.solve(0, start, *rest)
    for program in trace_solver(solver.model, solver.settings, [*solver.terms.values()]).programs:
        assert_kernel_matches_interpreter(program, solver._batch)


def test_an_impossible_start_fails_without_spoiling_the_next_solve(anymal):
    solver, start, rest = problem(anymal, sqp={"iterations": 1})
    before = solver.solve(0, start, *rest)
    assert not solver.solve(0, start * 1e200, *rest).ok
    np.testing.assert_array_equal(solver.solve(0, start, *rest).states, before.states)


def test_a_swing_without_an_end_is_refused(anymal):
    solver, start, (_, reference) = problem(anymal)
    with pytest.raises(ConfigError, match="STANCE"):
        solver.solve(0, start, mpc.ModeSchedule([0.1], ["STANCE", "LF_RH"]), reference)


def test_inputs_are_interpolated_but_held_up_to_an_event(anymal):
    solver, start, rest = problem(anymal, sqp={"iterations": 1})
    plan = solver.solve(0, start, *rest)
    plan = replace(plan, inputs=np.arange(len(plan.inputs))[:, None] * np.ones(24))
    times = [-1, 0.01, 0.045, 0.05, 9]
    expected = [0, 0.25, 1, 2, len(plan.inputs) - 1]
    np.testing.assert_allclose(plan.at(times)[1][:, 0], expected)
    blends = [a + share * (b - a) for a, b, share in map(plan.interval, times)]
    np.testing.assert_allclose(blends, expected)


@pytest.mark.parametrize(
    ("events", "times", "phases"),
    [
        ([], [0, 0.4, 0.8, 1], [0, 0, 0]),
        ([-1, 0.5, 2], [0, 0.4, 0.5, 0.9, 1], [1, 1, 2, 2]),
        ([0, 1], [0, 0.4, 0.8, 1], [1, 1, 1]),
        ([0.400001], [0, 0.400001, 0.800001, 1], [0, 1, 1]),
        ([1e-6, 0.999999], [1e-6, 0.400001, 0.800001, 1], [1, 1, 1]),
    ],
)
def test_the_grid_lands_on_events_and_merges_near_nodes(events, times, phases):
    grid = time_grid(0, 1, 0.4, mpc.ModeSchedule(events, [15] * (len(events) + 1)))
    np.testing.assert_allclose(grid[0], times, atol=1e-12)
    assert grid[1].tolist() == phases
