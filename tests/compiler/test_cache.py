import subprocess
import sys
from dataclasses import replace

import pytest

from robot_dynamics.compiler import Batch, Layout, Program, cache, machine

SCRIPT = """
import numpy as np
from robot_dynamics.compiler import BatchFunction
print(sum(BatchFunction(lambda x: x * k, [1])(np.ones(1))[0] for k in range(2, 12)))
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ROBODYN_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def compilations(monkeypatch):
    calls, emit = [], machine.emit_object
    monkeypatch.setattr(machine, "emit_object", lambda *args: calls.append(1) or emit(*args))
    return calls


def times_two(factor):
    layout = Layout()
    program = Program(layout)
    program.stage(y=factor * layout.field("x"))
    batch = Batch(layout, 1)
    batch["x"] = 2
    program.compile()(batch)
    return batch["y"].item()


def test_code_is_compiled_once_per_graph(folder, compilations):
    assert [times_two(3), times_two(3), times_two(3 + 1e-15)] == [6, 6, 2 * (3 + 1e-15)]
    assert len(compilations) == len(list(folder.iterdir())) == 2


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b[:-1] + bytes([b[-1] ^ 1])]
)
def test_a_damaged_file_is_replaced(folder, compilations, damage):
    times_two(3)
    [path] = folder.iterdir()
    whole = path.read_bytes()
    path.write_bytes(damage(whole))
    assert times_two(3) == 6
    assert len(compilations) == 2
    assert path.read_bytes() == whole


def test_another_cpu_or_compiler_gets_its_own_code(folder, compilations, monkeypatch):
    times_two(3)
    generic = replace(machine.host(), name="generic")
    monkeypatch.setattr(machine, "host", lambda: generic)
    assert times_two(3) == 6
    monkeypatch.setattr(machine, "_compiler_identity", lambda: b"edited")
    assert times_two(3) == 6
    assert len(compilations) == 3


def test_a_read_only_folder_is_read_and_left_alone(folder, compilations):
    times_two(3)
    folder.chmod(0o500)
    try:
        assert [times_two(3), times_two(4)] == [6, 8]
    finally:
        folder.chmod(0o700)
    assert len(compilations) == 2


def test_a_folder_that_cannot_be_made_costs_only_time(folder):
    folder.write_text("a file is in the way")
    assert times_two(3) == 6


def test_the_least_used_code_is_dropped_past_the_limit(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 300)
    for key in "abcd":
        cache.store(key, bytes(100))
    assert len(list(folder.iterdir())) == 2


def test_processes_can_share_a_cold_cache(folder):
    command = [sys.executable, "-c", SCRIPT]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    assert [process.communicate()[0].strip() for process in processes] == ["65.0"] * 3
    assert len(list(folder.iterdir())) == 10
