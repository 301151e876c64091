"""Steps per second on a CUDA GPU: of our engine, and of MJX on the same card.

    ROBODYN_TEST_DATA=DIR python benchmarks/gpu.py

The work is that of physics.py's scenes, with the targets drawn on the card beforehand. MJX gets the
settings of MuJoCo Playground's quadrupeds: one Newton iteration, and a pyramidal cone. It runs with
every shape against the ground, as we do, and with the feet alone, which is less work.

It needs the extra `cuda`, and `mujoco-mjx` with JAX for CUDA.
"""

import os
from time import perf_counter

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import cupy
import jax
import mujoco
import numpy as np
from mujoco import mjx
from physics import DT, SUBSTEPS, Ours, load, with_servos

from robot_dynamics.physics import JointCommand

MANY = 262_144
MJX_WORLDS = 8192, 32_768


def rate(step, wait, worlds, calls=20):
    """Return millions of steps a second: the median of five turns, after one to warm up."""
    times = []
    for _ in range(6):
        start = perf_counter()
        for call in range(calls):
            step(call)
        wait()
        times.append(perf_counter() - start)
    return calls * SUBSTEPS * worlds / np.median(times[1:]) / 1e6


def ours(robot, scene, worlds, move=cupy.asarray):
    side = Ours(robot, scene, worlds, settling=0, device="cuda")
    targets = [move(side.targets().astype(np.float32)) for _ in range(20)]
    commands = [JointCommand(position=each, **side.gains) for each in targets]
    wait = cupy.cuda.Device().synchronize
    found = rate(lambda call: side.sim.step(commands[call], SUBSTEPS), wait, worlds)
    assert not len(side.sim.diverged)
    return found


def theirs(robot, worlds, feet_only):
    spec = with_servos(robot, robot.to_mjcf(DT))
    option = spec.option
    option.cone, option.impratio = mujoco.mjtCone.mjCONE_PYRAMIDAL, 1
    option.iterations, option.ls_iterations = 1, 5
    option.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_SENSOR)
    kept = mujoco.mjtGeom.mjGEOM_SPHERE, mujoco.mjtGeom.mjGEOM_PLANE
    for geom in spec.geoms:
        if feet_only and geom.type not in kept:
            geom.contype = geom.conaffinity = 0
    spec.add_numeric(name="max_contact_points", data=[4 if feet_only else 8], size=1)
    host = spec.compile()
    model = mjx.put_model(host)
    first = mjx.make_data(host).replace(qpos=jax.numpy.array(robot.standing_qpos))
    data = jax.vmap(lambda _: first)(np.arange(worlds))
    noise = np.random.default_rng(0).uniform(-0.2, 0.2, (20, worlds, len(robot.joints)))
    targets = [jax.numpy.array(robot.standing_joints + each) for each in noise]

    @jax.jit
    @jax.vmap
    def advance(world, target):
        world = world.replace(ctrl=target)
        return jax.lax.fori_loop(0, SUBSTEPS, lambda _, now: mjx.step(model, now), world)

    def step(call):
        nonlocal data
        data = advance(data, targets[call])

    found = rate(step, lambda: data.qpos.block_until_ready(), worlds)
    return found, float((data.qpos[:, 2] > robot.standing_height / 2).mean())


def main():
    print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode())
    a1 = load("A1")
    for worlds in (4096, 32_768, MANY):
        print(f"A1, moving, {worlds:,} worlds: {ours(a1, 'moving', worlds):.0f} M", flush=True)
    print(f"The same, with targets from NumPy: {ours(a1, 'moving', MANY, np.asarray):.0f} M")
    for name, scene in (("A1", "fallen"), ("A1", "height field"), ("G1", "moving")):
        print(f"{name}, {scene}: {ours(load(name), scene, MANY):.0f} M", flush=True)
    for feet_only in (True, False):
        for worlds in MJX_WORLDS:
            found, standing = theirs(a1, worlds, feet_only)
            label = f"MJX, A1, {'feet alone' if feet_only else 'every shape'}, {worlds:,} worlds"
            print(f"{label}: {found:.2f} M, with {standing:.0%} standing", flush=True)


if __name__ == "__main__":
    main()
