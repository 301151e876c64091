import os
import subprocess
import sys

import numpy as np
import pytest
import targets

on_x86_linux = pytest.mark.skipif(
    not targets.can_run(targets.TARGETS["sse2"]), reason="the targets are those of Linux on x86-64"
)
ROUNDING = """
import casadi as ca, numpy as np, targets
from robot_dynamics.compiler import Batch, Layout, Program
targets.stand_in(targets.TARGETS["sse2"], [])
program = Program(layout := Layout(np.float32))
program.stage(y=ca.floor(layout.field("x")))
(batch := Batch(layout, 2))["x"] = [-1.5, 2.5]
program.compile()(batch)
print(*batch["y"].ravel())
"""


@on_x86_linux
def test_a_cpu_with_no_instruction_for_rounding_runs_a_kernel_that_rounds():
    path = os.pathsep.join(sys.path)
    done = subprocess.run(
        [sys.executable, "-c", ROUNDING],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.stdout == "-2.0 2.0\n", done.stderr


@pytest.mark.long
@on_x86_linux
def test_steps_and_plans_agree_at_every_vector_width_and_compile_for_arm(tmp_path):
    # NEON has the lanes of SSE2, so the same IR serves both. An empty cache has it all compiled.
    others = {"sse2": ["neon"], "avx2": [], "avx512": []}
    processes = [
        subprocess.Popen(
            [sys.executable, targets.__file__, name, tmp_path / f"{name}.npz", *others[name]],
            env=os.environ | {"ROBODYN_CACHE_DIR": str(tmp_path / "kernels")},
        )
        for name in others
    ]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert [targets.TARGETS[name].vector_bytes for name in others] == [16, 32, 64]
    for name in ("sse2", "avx512"):
        print(name, targets.agreement(tmp_path / f"{name}.npz", tmp_path / "avx2.npz"))


@pytest.mark.parametrize("wrong", [1.0001, np.nan])
def test_a_wrong_result_does_not_agree(tmp_path, wrong):
    np.savez(tmp_path / "a.npz", **{"states 0": [wrong], "states 1": [1.0]})
    np.savez(tmp_path / "b.npz", **{"states 0": [1.0], "states 1": [1.0]})
    with pytest.raises(AssertionError, match="states"):
        targets.agreement(tmp_path / "a.npz", tmp_path / "b.npz")
