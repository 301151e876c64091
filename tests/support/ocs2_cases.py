"""The problems in OCS2's case files, solved by our solver."""

import os
from pathlib import Path

import numpy as np

from robot_dynamics import load_robot
from robot_dynamics.mpc import ModeSchedule, Reference, Solver, derive_settings, read_ocs2

SQP_KEYS = {
    "dt": "dt",
    "sqpIteration": "iterations",
    "deltaTol": "step_tolerance",
    "costTol": "cost_tolerance",
    "g_max": "high_violation",
    "g_min": "low_violation",
}


def anymal_for(path):
    """Return the robot and the settings that OCS2 ships."""
    data = Path(os.environ.get("ROBODYN_TEST_DATA", "."), "ocs2")
    for folder in (path.resolve().parent.parent / "anymal_c", data / "anymal_c"):
        if (folder / "task.info").is_file():
            robot = load_robot(folder / "anymal.urdf")
            return robot, read_ocs2(folder, robot)[0]
    robot = load_robot("anymal_c")
    return robot, derive_settings(robot)[0]


def solve(case, robot, shipped, converge=True):
    """Return the plan, with the case's solver settings or else one iteration of the shipped."""
    given = case["sqp_settings"]
    sqp = {"dt": given["dt"], "integrator": given.get("integratorType", "RK2").lower()}
    if converge:
        sqp |= {ours: given[theirs] for theirs, ours in SQP_KEYS.items() if theirs in given}
    model = ("full", "srbd")[case["centroidal_model_type"]]
    settings = shipped.updated({"model": model, "horizon": case["horizon"], "sqp": sqp})
    schedule, target = case["mode_schedule"], case["target"]
    return Solver(robot, settings).solve(
        case["initial_time"],
        case["initial_state"],
        ModeSchedule(schedule["event_times"], schedule["modes"]),
        Reference(target["times"], target["states"]),
    )


def as_ocs2(plan):
    """Return a plan in OCS2's form, where each event has a node before it and one after."""
    copies = np.concatenate([[1], 1 + (np.diff(plan.phases) > 0), [1]])
    nodes = np.arange(len(plan.times)).repeat(copies)
    # A node that starts no interval repeats the input before it.
    starts_interval = np.append(np.diff(nodes) > 0, False)
    return {
        "cost": plan.cost,
        "times": plan.times[nodes].tolist(),
        "states": plan.states[nodes].tolist(),
        "inputs": plan.inputs[nodes - ~starts_interval].tolist(),
        "violation": plan.violation,
        "iterations": plan.iterations,
        "status": plan.status,
    }
