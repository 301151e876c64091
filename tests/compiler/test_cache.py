import subprocess
import sys
from dataclasses import replace

import casadi as ca
import numpy as np
import pytest

from robot_dynamics import Mpc, MujocoPlant, Velocity, load_robot, run
from robot_dynamics.compiler import Batch, Layout, Program, cache, identity, machine
from robot_dynamics.estimation import Estimated
from robot_dynamics.learning import BalanceTask, VelocityTask, Worlds
from robot_dynamics.physics import Sensors, Simulator
from robot_dynamics.training import train

SCRIPT = """
import numpy as np
from robot_dynamics.compiler import BatchFunction
print(sum(BatchFunction(lambda x: x * k, [1])(np.ones(1))[0] for k in range(2, 12)))
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ROBODYN_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def counted(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args: calls.append(1) or original(*args))
    return calls


@pytest.fixture
def compilations(monkeypatch):
    return counted(monkeypatch, machine, "emit_object")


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


@pytest.fixture
def traces(monkeypatch):
    return counted(monkeypatch, Program, "__init__")


def rewards_of(task):
    worlds = Worlds(task, 3)
    return worlds.step(np.full((3, worlds.actions), 0.1)).reward.tolist()


def test_a_warm_start_traces_nothing_and_does_the_same(go2, traces, compilations):
    def job():
        simulator, mpc = Simulator(go2), Estimated(Mpc(go2, target=Velocity(0.3)), go2)
        simulator.step(substeps=20)
        walk = run(mpc, MujocoPlant(go2, sensors=Sensors()), seconds=0.1)
        policy = train(VelocityTask(go2), steps=1, ppo={"worlds": 4}).policy
        return (
            simulator.qpos.tolist(),
            walk.trajectory["qpos"].tolist(),
            policy.definition.network.scale.tolist(),
        )

    first = job()
    traces.clear(), compilations.clear()
    assert job() == first
    assert not traces and not compilations


def test_whatever_a_user_changes_is_traced_again(monkeypatch, traces):
    robot = load_robot("balancer")
    plain = rewards_of(BalanceTask(robot))
    count = len(traces)
    assert rewards_of(BalanceTask(load_robot("balancer"))) == plain and len(traces) == count
    assert rewards_of(BalanceTask(replace(robot, gravity=5.0))) != plain
    assert rewards_of(BalanceTask(robot, {"physics": {"gravity": 5}})) != plain

    robot_terms = BalanceTask(robot).settings.weights

    class Own(BalanceTask):
        def rewards(self, now):
            return dict.fromkeys(robot_terms, 0) | {"own": prize}

    edited = BalanceTask(robot)
    edited.rewards = Own(robot).rewards
    for prize in (1, 2):
        with monkeypatch.context() as patch:
            assert rewards_of(Own(robot)) == rewards_of(edited) == [prize] * 3
            patch.setattr(BalanceTask, "rewards", Own.rewards)
            assert rewards_of(BalanceTask(robot)) == [prize] * 3


def test_a_trace_whose_code_is_gone_or_whose_source_changed_is_made_again(
    folder, traces, monkeypatch
):
    robot = load_robot("balancer")
    key, count = Simulator(robot)._step.key, len(traces)
    next(folder.glob(f"{key}*")).unlink()
    Simulator(robot).step()
    monkeypatch.setattr(identity, "_source", lambda: b"edited")
    Simulator(robot).step()
    assert len(traces) == 3 * count


def test_source_that_is_newer_than_the_process_is_not_trusted(monkeypatch):
    assert identity._source.__wrapped__()
    monkeypatch.setattr(identity, "IMPORTED_AT", 0)
    assert identity._source.__wrapped__() is None


def test_values_that_differ_have_digests_that_differ():
    arrays = np.zeros(2), np.zeros((2, 1)), np.zeros(4, np.float32), np.array([0, 1e-300])
    values = 1, 1.0, True, "1", [1], (1,), [[1], 2], [[1, 2]], {1: 2}, ca.SX(1), ca.SX(2), *arrays
    assert len({identity.digest(value) for value in values} - {None}) == len(values)
    assert {identity.digest(value) for value in (object(), ca.SX.sym("x"), lambda: 0)} == {None}


def test_code_compiled_in_the_background_is_ready_and_kept_on_leaving(folder, compilations):
    layout = Layout()
    program = Program(layout)
    program.stage(square=layout.field("x") ** 2)
    with machine.compiling_in_background():
        kernel = program.compile()
    assert len(compilations) == len(list(folder.iterdir())) == 1
    batch = Batch(layout, 1)
    batch["x"] = 3
    kernel(batch)
    assert batch["square"] == 9 and kernel.address
