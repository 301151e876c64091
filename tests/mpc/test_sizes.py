"""The hand-written machine code against NumPy, at sizes that fill no vector."""

from types import SimpleNamespace

import casadi as ca
import numpy as np
import numpy_solver
import pytest

from robot_dynamics import mpc
from robot_dynamics.compiler import Batch, Layout
from robot_dynamics.mpc.problem.plan import time_grid
from robot_dynamics.mpc.solver.results import Collector
from robot_dynamics.mpc.solver.riccati import RiccatiSweep
from robot_dynamics.mpc.solver.warm_start import WarmStart

# The numbers of states, inputs, free inputs, legs and lanes.
SIZES = [(5, 7, 1, 2, 2), (7, 9, 4, 3, 4), (13, 11, 7, 2, 8), (9, 19, 8, 5, 8), (17, 10, 6, 3, 4)]


@pytest.fixture(params=SIZES, ids=str)
def case(request):
    """Return a batch of 11 intervals with random sparsity and values."""
    states, inputs, free, legs, lanes = request.param
    rng, layout, columns = np.random.default_rng(states), Layout(lanes=lanes), free + states + 1
    shapes = {"U": (inputs, columns), "G": (states, columns), "H": (columns - 1, columns)}
    masks = {name: rng.random(shape) < 0.6 for name, shape in shapes.items()}
    masks["H"] = np.triu(masks["H"]) | np.eye(*shapes["H"], dtype=bool)
    for name, mask in masks.items():
        layout.field(name, ca.sparsify(ca.DM(1.0 * mask)).sparsity())
        layout.field(f"after {name}", lanes)
    sizes = dict.fromkeys(("iterate", "trial"), 2 * states + inputs)
    sizes |= {"node": states + 2 + 3 * legs, "step": free + states, "next_step": states}
    sizes |= {"foot_velocities": 3 * legs, "merit": 2, "progress": 3, "next_merit": 2}
    for name, size in sizes.items():
        layout.field(name, size)
    batch = Batch(layout, 11)
    batch.state[:] = rng.normal(size=batch.state.shape)
    dense = {name: 0.3 * mask * rng.normal(size=(11, *mask.shape)) for name, mask in masks.items()}
    dense["H"] += 4 * np.eye(*shapes["H"])
    for name, values in dense.items():
        batch[name] = values[:, *layout[name].sparsity().get_triplet()]
    return SimpleNamespace(**locals())


def test_the_riccati_sweep(case):
    batch, start = case.batch, case.rng.normal(size=case.states)
    first_step = start - batch["iterate"][0, : case.states]
    gains = RiccatiSweep(case.layout)(batch, start)
    expected = numpy_solver.riccati(**case.dense, first_step=first_step)
    for ours, theirs in zip((batch["step"], batch["next_step"], gains), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize("age", [None, 0.0, 0.13, 0.5, 5.0])
def test_the_warm_start(case, age):
    rng, states, batch = case.rng, case.states, case.batch
    modes = ["STANCE", 1, "FLY", 2, "STANCE"]
    schedule = mpc.ModeSchedule([0.03, 0.2, 0.31, 0.52], modes, case.legs)
    reference = mpc.Reference([0.1, 0.3, 0.45], rng.normal(size=(3, states)))
    start, guess, grid = rng.normal(size=states), None, time_grid(0, 0.6, 0.08, schedule)
    if age is not None:
        times, phases = time_grid(-age, 0.6 - age, 0.07, schedule)
        unused = "gains foot_velocities multipliers schedule cost violation iterations status"
        guess = mpc.Plan(
            times=times,
            phases=phases,
            states=rng.normal(size=(len(times), states)),
            inputs=rng.normal(size=(len(phases), case.inputs)),
            **dict.fromkeys(unused.split()),
        )
    batch.count = len(grid[1])
    WarmStart(case.layout, 60.0)(batch, grid, schedule.footfalls, reference, start, guess)
    expected = numpy_solver.warm_start(*grid, schedule, reference, start, guess, 60.0, case.inputs)
    np.testing.assert_allclose(batch["iterate"], expected[0], atol=1e-12)
    np.testing.assert_allclose(batch["node"], expected[1], atol=1e-12)


def test_the_read_out(case):
    sums, rows = Collector(case.layout)(case.batch)
    expected = numpy_solver.read_out(case.batch, case.states)
    ours = sums, rows[:, : case.states], rows[:-1, case.states :]
    for found, wanted in zip(ours, expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-12)
