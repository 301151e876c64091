import casadi as ca
import numpy as np
import pytest
from oracles import assert_kernel_matches_interpreter

from robot_dynamics.compiler import Batch, Layout, Program
from robot_dynamics.compiler.machine import Cpu, emit_object

SPECIAL = [0.0, -0.0, 1.0, -1.0, np.inf, -np.inf, np.nan, 1e-40, 1e-310, 1e30, -1e30]


def evaluate(function, dtype, *columns):
    layout = Layout(dtype)
    program = Program(layout)
    program.stage(y=function(*ca.vertsplit(layout.field("x", len(columns)))))
    batch = Batch(layout, len(columns[0]))
    batch["x"] = np.stack(columns, axis=1)
    program.compile()(batch)
    return batch["y"][:, 0]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("sin", -100, 100),
        ("cos", -100, 100),
        ("tan", -1.5, 1.5),
        ("asin", -1, 1),
        ("acos", -1, 1),
        ("atan", -30, 30),
        ("exp", -80, 80),
        ("expm1", -3, 3),
        ("log", 1e-6, 50),
        ("log1p", -0.9, 3),
        ("tanh", -10, 10),
    ],
)
def test_transcendentals_are_accurate_to_the_lane_type(name, low, high, dtype):
    x = np.random.default_rng(0).uniform(low, high, 20000)
    x = np.concatenate([x, x * 1e-3]).astype(dtype)
    expected = getattr(np, name)(x.astype(np.longdouble))
    tolerance = 5 * np.finfo(dtype).eps
    actual = evaluate(getattr(ca, name), dtype, x)
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance * 1e-3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["exp", "expm1", "log", "log1p", "tanh", "atan", "asin", "sign"])
def test_special_values_follow_ieee(name, dtype):
    x = np.array(SPECIAL).astype(dtype)
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(x)
    np.testing.assert_allclose(evaluate(getattr(ca, name), dtype, x), expected, rtol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_atan2_covers_every_quadrant_and_axis(dtype):
    values = np.array([0.0, -0.0, 1, -1, 0.3, -7, 1e-20, np.nan], dtype)
    y, x = (grid.ravel() for grid in np.meshgrid(values, values))
    tolerance = 4 * np.finfo(dtype).eps
    np.testing.assert_allclose(evaluate(ca.atan2, dtype, y, x), np.atan2(y, x), rtol=tolerance)


def test_powers_of_negative_numbers_and_zero():
    x, y = (grid.ravel() for grid in np.meshgrid([-2, 0, 0.5, 3], [-3, 0, 2, 0.5, 3]))
    with np.errstate(all="ignore"):
        expected = x**y
    np.testing.assert_allclose(evaluate(ca.power, np.float64, x, y), expected, rtol=1e-14)


def random_program(layout, seed, operations):
    """Return a program whose one long stage overwrites the field that it reads."""
    rng = np.random.default_rng(seed)
    choices = [
        lambda a, b: ca.sin(a + b),
        lambda a, b: (a - b) * 0.5,
        lambda a, b: ca.tanh(a * b + 0.3),
        lambda a, b: a / (1 + b**2),
        lambda a, b: ca.fmin(a, b) + 0.1 * ca.fmax(-a, ca.fabs(b)),
        lambda a, b: ca.if_else(ca.logic_or(a < b, ca.logic_not(b <= 2)), b - a, a - b) * 0.5,
        lambda a, b: 0.5 * ca.hypot(a, b),
    ]
    x, gain = layout.field("x", 8), layout.field("gain", 2, "shared")
    nodes = ca.vertsplit(x) + ca.vertsplit(gain)
    for _ in range(operations):
        a, b = rng.integers(len(nodes), size=2)
        nodes.append(choices[rng.integers(len(choices))](nodes[a], nodes[b]))
    program = Program(layout)
    # These are stored first, and read back by operations in later parts.
    early = ca.vertcat(*nodes[10::7], flag := nodes[10] < nodes[11])
    total = ca.sum1(ca.vertcat(*nodes)) + ca.if_else(flag, nodes[-1], nodes[-2])
    early, mean = program.stage("local", early=early, mean=total / len(nodes))
    long_stage = program.latest
    program.stage(x=ca.vertcat(x[7], x[0], *nodes[-5:], mean), same=x, fixed=2.5)
    program.again(long_stage)
    program.stage(last=mean, samples=early)
    return program


@pytest.mark.parametrize(
    ("dtype", "lanes", "operations"),
    [(np.float64, None, 600), (np.float32, None, 600), (np.float64, 1, 50), (np.float32, 16, 50)],
)
def test_random_graphs_match_the_interpreter(dtype, lanes, operations):
    program = random_program(Layout(dtype, lanes), operations, operations)
    batch = Batch(program.layout, 37)
    batch["x"], batch["gain"] = np.random.default_rng(1).normal(size=(37, 8)), [0.3, -1.2]
    assert_kernel_matches_interpreter(program, batch, 200 * np.finfo(dtype).eps)


@pytest.mark.parametrize(
    ("triple", "name", "features", "width"),
    [
        ("x86_64-unknown-linux-gnu", "x86-64", "+sse2", 16),
        ("x86_64-unknown-linux-gnu", "znver3", "+avx,+avx2,-avx512f", 32),
        ("x86_64-pc-windows-msvc", "skylake-avx512", "+avx,+avx512f", 64),
        ("arm64-apple-darwin", "apple-m1", "+neon", 16),
    ],
)
def test_other_cpus_get_code_of_their_width_without_library_calls(triple, name, features, width):
    import llvmlite.binding as llvm

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    cpu = Cpu(triple, name, features)
    assert cpu.vector_bytes == width
    try:
        llvm.Target.from_triple(triple)
    except RuntimeError:
        pytest.skip(f"this build of LLVM cannot write code for {triple}")
    code = emit_object(random_program(Layout(np.float32, width // 4), 0, 20).ir(), cpu)
    assert b"main" in code
    assert b"sinf" not in code


def test_an_unsupported_operation_is_named():
    with pytest.raises(ValueError, match="erf"):
        evaluate(ca.erf, np.float64, np.ones(1))
