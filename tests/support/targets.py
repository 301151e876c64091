"""The same physics steps and MPC solves, with kernels that are compiled for a chosen CPU.

    python tests/support/targets.py TARGET RESULTS.npz [OTHER ...]

Each target needs a process of its own, because it stands in for the host from then on. Kernels that
are not in the cache are compiled for the other targets too. If this machine cannot run the target's
code, that is only compiled, and the host's own code runs with the target's number of lanes.
"""

import platform
import sys

import llvmlite.binding as llvm
import numpy as np

from robot_dynamics import JointCommand, Measurement, Mpc, Velocity, load_robot
from robot_dynamics.compiler import machine, memory
from robot_dynamics.physics import Simulator
from robot_dynamics.terrain import Terrain

TOLERANCE = 1e-5
WORLDS = 19  # a whole block and a part of one, even with 16 lanes
_X86, _AVX2 = "x86_64-unknown-linux-gnu", "+sse4.1,+avx,+avx2,+fma"
# The levels of x86-64 hold nothing that only one maker's CPUs have.
TARGETS = {
    "sse2": machine.Cpu(_X86, "x86-64", "+sse2"),
    "avx2": machine.Cpu(_X86, "x86-64-v3", _AVX2),
    "avx512": machine.Cpu(_X86, "x86-64-v4", f"{_AVX2},+avx512f,+avx512dq,+avx512vl,+avx512bw"),
    "neon": machine.Cpu("aarch64-unknown-linux-gnu", "generic", "+neon"),
    "apple": machine.Cpu("arm64-apple-darwin", "apple-m1", "+neon"),
}


def can_run(cpu):
    host = machine.host()
    if sys.platform != "linux" or not cpu.triple.startswith(f"{platform.machine()}-"):
        return False
    # Every 64-bit Arm has NEON, though qemu does not say so.
    return set(cpu.features.split(",")) <= {"+neon", *host.features.split(",")}


def physics(robot):
    """One step in float32, of worlds that differ, each of which is landing on rough ground."""
    random = np.random.default_rng(0)
    sim = Simulator(robot, WORLDS, threads=1, terrain=Terrain.rough(0.005))
    sim.qpos[:, :2] = random.uniform(-2, 2, (WORLDS, 2))
    sim.qpos[:, 2] = robot.standing_qpos[2] - 0.002
    sim.qpos[:, 7:] += random.uniform(-0.01, 0.01, sim.qpos[:, 7:].shape)
    sim.qvel = random.uniform(-0.2, 0.2, sim.qvel.shape)
    sim.qvel[:, 2] -= 0.5
    sim.friction = np.linspace(0.1, 1.0, WORLDS)
    sim.step(JointCommand(position=robot.standing_joints, kp=30.0, kd=0.7))
    assert (sim.foot_forces[..., 2].max(axis=1) > 1).all(), "a world has no contact"
    return {"qpos": sim.qpos, "qvel": sim.qvel, "foot_forces": sim.foot_forces}


def plans(robot):
    """A cold solve in float64, and then warm ones on other grids, until the trot is in them."""
    random, mpc = np.random.default_rng(0), Mpc(robot, target=Velocity(vx=0.5, yaw_rate=0.2))
    results = {}
    for number, time in enumerate(0.23 * np.arange(6)):
        qvel = random.uniform(-0.1, 0.1, robot.nv)
        plan = mpc.solve(Measurement(time, robot.standing_qpos, qvel))
        for name in ("states", "inputs", "gains"):
            results[f"{name} {number}"] = getattr(plan, name).copy()
    assert not mpc.failed_solves, "a solve failed"
    assert np.abs(plan.foot_velocities).max() > 0.1, "no foot swings"
    return results


def differences(results, reference):
    """Return each quantity's largest difference, over the larger of 1 and its largest value."""
    assert results.keys() == reference.keys()
    worst = {}
    for key, expected in reference.items():
        error = np.abs(results[key] - expected).max() / max(1.0, np.abs(expected).max())
        name = key.split()[0]
        worst[name] = float(np.maximum(worst.get(name, 0.0), error))  # this keeps a NaN
    return worst


def agreement(results_file, reference_file):
    """Hold two targets' results to the tolerance, and return their differences in words."""
    with np.load(results_file) as results, np.load(reference_file) as reference:
        worst = differences(dict(results), dict(reference))
    words = ", ".join(f"{name} {error:.1e}" for name, error in worst.items())
    assert all(error <= TOLERANCE for error in worst.values()), words
    return words


def stand_in(cpu, others):
    """Make `cpu` the host, as far as this machine allows, and compile for `others` too."""
    memory.host, emit = lambda: cpu, machine.emit_object
    if can_run(cpu):
        machine.host = memory.host
    else:
        others = [*others, cpu]
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()

    def emit_for_all(ir, host):
        for other in others:
            assert b"main" in emit(ir, other)
        return emit(ir, host)

    machine.emit_object = emit_for_all


def main(target, results_file, *others):
    stand_in(TARGETS[target], [TARGETS[other] for other in others])
    robot = load_robot("go2")
    np.savez(results_file, **physics(robot), **plans(robot))


if __name__ == "__main__":
    main(*sys.argv[1:])
