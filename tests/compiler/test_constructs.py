from concurrent.futures import ThreadPoolExecutor

import casadi as ca
import numpy as np
import pytest
from oracles import assert_kernel_matches_interpreter
from scipy.stats import kstest

from robot_dynamics.compiler import Batch, Layout, Program

WEIGHTS = np.arange(12.0).reshape(6, 2)


def sorting_program(layout):
    """Put the `count` least of five numbers in order, and look up and sum a table."""
    numbers, count, row = layout.field("numbers", 5), layout.field("count"), layout.field("row")
    pool, ordered = layout.records("pool", 1, 5), layout.records("ordered", 1, 5)
    program, table = Program(layout), layout.table(WEIGHTS)
    program.assign((pool.symbols, numbers.T), (ordered.symbols, ca.SX.zeros(1, 5)))
    done, big = program.keep(0, 1e9)
    with program.loop(ordered, count):
        is_least = pool.symbols == ca.mmin(pool.symbols)
        [index] = program.keep(ca.dot(is_least, ca.DM(range(5)).T))
        least = program.gather(pool, index)
        program.scatter(pool, index, big)
        program.assign((ordered.current, ca.if_else(done < count, least, 0)), (done, done + 1))
    [total] = program.stage(total=0)
    with program.when(count), program.loop(table):
        program.stage(total=total + count * table.current[1])
    program.stage(result=ordered.symbols.T, found=program.gather(table, row))
    return program


@pytest.mark.parametrize(
    ("dtype", "lanes"), [(np.float32, None), (np.float64, None), (np.float64, 1)]
)
def test_loops_skips_gathers_and_scatters(dtype, lanes):
    program, rng = sorting_program(Layout(dtype, lanes)), np.random.default_rng(0)
    numbers, counts = rng.normal(size=(43, 5)).astype(dtype), rng.integers(0, 6, 43)
    counts[16:32] = 0
    batch = Batch(program.layout, 43, threads=3)
    batch["numbers"], batch["count"] = numbers, counts
    batch["row"] = np.resize([2, 5, -7, 1e30, 0.9], 43)
    assert_kernel_matches_interpreter(program, batch, 1e-6)

    batch["row"] = np.resize([2, 5, np.nan, np.inf, 0.9], 43)
    with ThreadPoolExecutor(2) as helpers:
        program.compile()(batch, helpers)
    expected = np.sort(numbers) * (np.arange(5) < counts[:, None])
    np.testing.assert_array_equal(batch["result"], expected)
    np.testing.assert_array_equal(batch["total"][:, 0], counts * WEIGHTS[:, 1].sum())
    np.testing.assert_array_equal(batch["found"][:5], WEIGHTS[[2, 5, 0, 5, 0]])


@pytest.mark.parametrize(("dtype", "lanes"), [(np.float32, None), (np.float64, 1)])
def test_random_numbers_are_uniform_independent_and_set_by_their_keys(dtype, lanes):
    layout = Layout(dtype, lanes)
    keys, numbers = layout.field("keys", 2), layout.field("numbers", 8, "local")
    program = Program(layout)
    program.draw(keys, numbers)
    program.stage(drawn=numbers)
    batch = Batch(layout, 10_000)
    batch["keys"] = np.transpose(np.divmod(np.arange(10_000), 100))  # neighbours: the hard case
    assert_kernel_matches_interpreter(program, batch, 1e-12)

    drawn = batch["drawn"]
    assert 0 <= drawn.min() < drawn.max() < 1
    assert kstest(drawn.ravel(), "uniform").pvalue > 0.01
    neighbours = np.c_[drawn, np.roll(drawn, 1, axis=0), np.roll(drawn, 100, axis=0)]
    assert np.abs(np.corrcoef(neighbours.T) - np.eye(24)).max() < 0.04


def test_settling_gives_slots_only_to_distinct_values():
    layout = Layout(np.float64)
    x, program = layout.field("x", 2), Program(layout)
    square = ca.sparsify(ca.blockcat([[x[0] * x[1], 0], [3, x[0] * x[1]]]))
    matrix, vector = program.settle(square, ca.vertcat(ca.sin(x[0]), x[0] * x[1]))
    assert layout.sizes["local"] == 2
    assert matrix.sparsity() == square.sparsity()
    program.stage(x=2 * x)
    program.stage(y=matrix @ vector)
    batch = Batch(layout, 5)
    a, b = np.random.default_rng(0).normal(size=(2, 5))
    batch["x"] = np.stack([a, b], axis=1)
    program.compile()(batch)
    expected = np.stack([a * b * np.sin(a), 3 * np.sin(a) + (a * b) ** 2], axis=1)
    np.testing.assert_allclose(batch["y"], expected, rtol=1e-13)


@pytest.mark.parametrize(("lanes", "width"), [(1, 3), (4, 8), (8, 23), (16, 8), (16, 31)])
def test_records_of_any_width_are_gathered(lanes, width):
    layout, rng = Layout(np.float32, lanes), np.random.default_rng(0)
    program, rows = Program(layout), rng.normal(size=(9, width)).astype(np.float32)
    program.stage(found=program.gather(layout.table(rows), layout.field("row")))
    batch = Batch(layout, 21)
    batch["row"] = picks = rng.integers(9, size=21)
    program.compile()(batch)
    np.testing.assert_array_equal(batch["found"], rows[picks])
