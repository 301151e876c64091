"""Steps per second of our engine and of `mujoco.batch`, on the same work.

Both get the same model, 1,024 worlds, 5 ms steps, every shape against the ground, and new random PD
targets every fourth step. MuJoCo runs the PD law itself, in position servos, so that neither side
returns to Python within those four steps. Only the calls that step are timed, turn and turn about.

Run by itself, this prints how much of the core is used, and how the engine scales.
"""

import multiprocessing
import os
import tempfile
import tracemalloc
from functools import cache, partial
from itertools import product
from pathlib import Path
from time import perf_counter
from timeit import timeit
from unittest.mock import patch

import casadi as ca
import mujoco
import numpy as np
from mujoco.batch import Batch
from results import Figure
from sides import Remote, both

from robot_dynamics import Mpc, MujocoPlant, Velocity, load_robot, run
from robot_dynamics.compiler import Batch as Block, Layout, Program
from robot_dynamics.compiler.constructs import Stage
from robot_dynamics.obstacles import Obstacles
from robot_dynamics.physics import (
    Actuators,
    JointCommand,
    Muscles,
    PhysicsSettings,
    Simulator,
    Soil,
)
from robot_dynamics.physics.engine import Engine
from robot_dynamics.terrain import Terrain, parse_terrain

WORLDS, DT, SUBSTEPS = 1024, 0.005, 4
ROBOTS = {
    "A1": "robots/a1_urdf/a1.urdf",
    "ANYmal C": "ocs2/anymal_c/anymal.urdf",
    "G1": None,  # the built-in: the URDF's shapes are meshes, which do not come with it
}
# Each scene's ground, how far its targets stray from standing in rad, and whether it starts fallen.
SCENES = {
    "moving": (None, 0.2, False),
    "fallen": (None, 1.5, True),
    "height field": (Terrain.rough(0.04), 0.2, False),
}
OPTIONS = {
    "soft ground": lambda: {"settings": PhysicsSettings(soil=Soil.sand())},
    "100 obstacles": lambda: {"obstacles": Obstacles.scattered(100, clear=0, seed=1)},
    "10,000 obstacles": lambda: {"obstacles": Obstacles.scattered(10_000, clear=0, seed=1)},
    "self-collision": lambda: {"settings": PhysicsSettings(self_collision=True)},
    "muscles": lambda: {"actuators": Actuators(muscles=Muscles())},
}


def source(name):
    """Return a robot's file, which either side can read."""
    if ROBOTS[name]:
        return str(Path(os.environ["ROBODYN_TEST_DATA"], ROBOTS[name]))
    path = both()[0].folder / f"{name}.xml"
    path.write_text(load_robot(name.lower()).to_mjcf(), encoding="utf-8")
    return str(path)


def load(name):
    return load_robot(source(name) if ROBOTS[name] else name.lower())


class Ours:
    def __init__(self, robot, scene, worlds=WORLDS, threads=1, settling=50, **options):
        terrain, self.spread, is_fallen = SCENES[scene]
        self.robot, self.rng = robot, np.random.default_rng(0)
        self.sim = Simulator(robot, worlds, DT, threads, terrain=terrain, **options)
        self.gains = {"kp": robot.joint_values("kp"), "kd": robot.joint_values("kd")}
        if terrain:
            x, y = self.rng.uniform(-8, 8, (2, worlds))
            self.sim.qpos[:, :3] = np.c_[x, y, robot.standing_height + terrain.lift(robot, x, y)]
        if obstacles := options.get("obstacles"):  # dropped all over the field
            half = max(shape.pose.position[0] for shape in obstacles.shapes)
            self.sim.qpos[:, :2] = self.rng.uniform(-half, half, (worlds, 2))
            self.sim.qpos[:, 2] += 0.6
        if is_fallen:
            quats = self.rng.normal(size=(worlds, 4))
            self.sim.qpos[:, 3:7] = quats / np.linalg.norm(quats, axis=1, keepdims=True)
            self.sim.qpos[:, 2] = 2 * robot.standing_height
        if settling:
            self.seconds(settling)

    def targets(self):
        noise = self.rng.uniform(
            -self.spread, self.spread, (self.sim.worlds, len(self.robot.joints))
        )
        return self.robot.standing_joints + noise

    def seconds(self, calls):
        """Return the time that one step of one world took."""
        commands = [JointCommand(position=self.targets(), **self.gains) for _ in range(calls)]
        start = perf_counter()
        for command in commands:
            self.sim.step(command, SUBSTEPS)
        return (perf_counter() - start) / (calls * SUBSTEPS * self.sim.worlds)

    def kilobytes_per_world(self):
        sizes = []
        for worlds in (1024, 10240):
            tracemalloc.start()
            sim = Simulator(self.robot, worlds)
            sim.step(JointCommand(position=sim.qpos[:, 7:]))
            sizes.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        return (sizes[1] - sizes[0]) / 9216e3


def scene(file, name, option=None):
    """Return `Ours` from plain names, for either side."""
    return Ours(load_robot(file), name, **(OPTIONS[option]() if option else {}))


def with_servos(robot, mjcf):
    """Return a model's `MjSpec`, in which MuJoCo runs the joints' PD law."""
    spec = mujoco.MjSpec.from_string(mjcf)
    for actuator, joint in zip(spec.actuators, robot.joints, strict=True):
        actuator.set_to_position(kp=joint.kp, kv=joint.kd)
        actuator.ctrllimited, actuator.forcelimited = False, True
        actuator.forcerange = -joint.torque_limit, joint.torque_limit
    return spec


class Theirs:
    """MuJoCo, starting from where our worlds are."""

    def __init__(self, ours, solver, cone, worlds=WORLDS):
        robot, terrain = ours.robot, ours.sim.terrain
        spec = with_servos(robot, terrain.to_mjcf(robot, DT) if terrain else robot.to_mjcf(DT))
        option = spec.option
        option.solver = getattr(mujoco.mjtSolver, f"mjSOL_{solver.upper()}")
        option.cone = getattr(mujoco.mjtCone, f"mjCONE_{cone.upper()}")
        option.impratio, option.iterations = 1, 10  # like our sweeps, it may stop earlier
        option.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_SENSOR)
        option.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_ISLAND)  # one robot is one island
        self.ours, self.batch, self.name = (
            ours,
            Batch(spec.compile(), worlds, 1),
            f"{solver}, {cone}",
        )
        self.batch.qpos, self.batch.qvel = ours.sim.qpos[:worlds], ours.sim.qvel[:worlds]
        self.seconds(2)

    def seconds(self, calls):
        total, worlds = 0.0, self.batch.nsim
        for _ in range(calls):
            self.batch.ctrl = self.ours.targets()[:worlds]
            start = perf_counter()
            self.batch.step(nstep=SUBSTEPS)
            total += perf_counter() - start
        return total / (calls * SUBSTEPS * worlds)

    def is_stable(self):
        return bool(np.abs(self.batch.qvel).max() < 200 and self.batch.qpos[:, 2].min() > -0.1)


def fastest_mujoco(ours):
    options = [(s, cone) for s in ("PGS", "CG", "Newton") for cone in ("pyramidal", "elliptic")]
    trials = {option: Theirs(ours, *option, worlds=64) for option in options}
    times = np.median([[trial.seconds(2) for trial in trials.values()] for _ in range(7)], axis=0)
    stable = [
        (time, option)
        for time, option in zip(times, options, strict=True)
        if trials[option].is_stable()
    ]
    return Theirs(ours, *min(stable)[1])


def rates(robot, *names, peer=None):
    """Return the median steps per second, in millions: of ours, the release and any peer."""
    ours, release = (Remote(side, "physics.scene", source(robot), *names) for side in both())
    with ours, release:
        turns = [partial(ours.call, "seconds", 8), partial(release.call, "seconds", 8)]
        turns += [partial(peer.seconds, 1)] if peer else []
        return 1e-6 / np.median([[turn() for turn in turns] for _ in range(15)], axis=0)


def on_stairs_and_flat(name):
    """Return the steps per second, in millions, from states of the MPC's walk on each ground."""
    from robot_dynamics.hardware import Mapper, Sensors  # which the release lacks

    robot, random, scenes = load_robot(name), np.random.default_rng(0), []
    mpc = Mpc(robot, Mpc(robot).settings.updated({"perceptive": True}), target=Velocity(0.35))
    for terrain in (parse_terrain("staircase:0.1"), None):
        plant = MujocoPlant(robot, terrain=terrain, sensors=Sensors(height_map=Mapper()))
        rows = run(mpc, plant, seconds=15).trajectory
        picks = random.integers(len(rows["time"]) // 5, len(rows["time"]), WORLDS)
        sim = Simulator(robot, WORLDS, DT, 1, terrain=terrain)
        sim.qpos, sim.qvel = rows["qpos"][picks], rows["qvel"][picks]
        sim.step(JointCommand(torque=rows["ctrl"][picks]), 2)
        scenes.append((sim, sim.save()))

    def seconds(sim, start):
        sim.restore(start)
        return timeit(partial(sim.step, None, SUBSTEPS), number=1)

    times = np.median([[seconds(*each) for each in scenes] for _ in range(41)], axis=0)
    return 1e-6 * WORLDS * SUBSTEPS / times


def figures():
    ratios = []
    for robot, name in product(ROBOTS, SCENES):
        theirs = fastest_mujoco(scene(source(robot), name))
        *sides, rate = rates(robot, name, peer=theirs)
        peer = f"MuJoCo, {theirs.name}", rate
        yield Figure("physics", f"{robot}, {name}", "M steps/s", *sides, peer)
        ratios.append(np.divide(sides, rate))
    spans = (f"{each.min():.0f} to {each.max():.0f}" for each in np.transpose(ratios))
    label = "Physics in float32, times `mujoco.batch` in float64, over nine scenes"
    yield Figure("physics", label, "", *spans, is_headline=True)
    for option in OPTIONS:
        sides = rates("A1", "moving", option)
        yield Figure("options", f"A1, moving, with {option}", "M steps/s", *sides)
    for name in ("go2", "anymal_c", "g1"):
        stairs, flat = on_stairs_and_flat(name)
        label, peer = f"`{name}`, walking on `staircase:0.1`", ("ours on flat ground", flat)
        yield Figure("options", label, "M steps/s", stairs, peer=peer)
    sizes = []
    for side in both():
        with Remote(side, "physics.scene", source("ANYmal C"), "moving") as ours:
            sizes.append(ours.call("kilobytes_per_world"))
    yield Figure("physics", "Peak memory per world, ANYmal C", "kB", *sizes)


def operations_per_step(sim):
    """Count the sums and products that one lane goes through in a substep, as its block has it."""
    arithmetic, total = {ca.OP_ADD, ca.OP_SUB, ca.OP_MUL, ca.OP_SQ, ca.OP_DIV, ca.OP_TWICE}, []

    @cache
    def count(stage):
        graph = ca.Function("f", [stage.inputs], [stage.outputs], {"cse": True})
        return sum(graph.instruction_id(k) in arithmetic for k in range(graph.n_instructions()))

    def counting(stage, memory, interpret=Stage.interpret):
        total.append(count(stage))
        interpret(stage, memory)

    engine = Engine(sim.robot, sim.settings, sim.actuators, sim.terrain, np.float32)
    block, blocks = Block(engine.layout, engine.layout.lanes), 8
    with patch.object(Stage, "interpret", counting):
        for number in range(blocks):
            block.state[0], block.shared[:] = sim._batch.state[number], sim._batch.shared
            engine.substep.interpret(block)
    return sum(total) / blocks


def peak():
    """Set our arithmetic beside that of a loop of independent multiply-adds in the same lanes."""
    layout = Layout(np.float32)
    program, sums, factor = Program(layout), layout.field("sums", 12), layout.field("factor")
    with program.loop(count=layout.field("passes", 1, "shared")):
        values = ca.vertsplit(sums)
        for _ in range(15):  # each takes another's result, so that the chains run side by side
            values = [x * factor + values[(k + 1) % 12] for k, x in enumerate(values)]
        program.assign((sums, ca.vertcat(*values)))
    kernel, block = program.compile(), Block(layout, layout.lanes)
    block["passes"] = 10_000
    for name in ROBOTS:
        ours = Ours(load(name), "moving")
        operations = operations_per_step(ours.sim)
        times = [(ours.seconds(4), timeit(partial(kernel, block), number=5)) for _ in range(25)]
        own, most = np.array([operations, 5 * 10_000 * 360 * layout.lanes]) / np.median(times, 0)
        print(f"{name}: {operations:.0f} operations a step, {own / 1e9:.1f} G a second", end="")
        print(f", which is {own / most:.0%} of the core's {most / 1e9:.0f} G")


def worker(pipe):
    ours = Ours(load("A1"), "moving")
    while calls := pipe.recv():
        pipe.send(1 / ours.seconds(calls))


def scaling():
    with tempfile.TemporaryDirectory() as os.environ["ROBODYN_CACHE_DIR"]:
        robot, start = load("ANYmal C"), perf_counter()
        Simulator(robot, terrain=SCENES["height field"][0])
        print(f"Compiling ANYmal C on a height field: {perf_counter() - start:.1f} s")
    del os.environ["ROBODYN_CACHE_DIR"]

    few, many = Ours(load("A1"), "moving"), Ours(load("A1"), "moving", 10240)
    ratio = np.median([many.seconds(1) / few.seconds(10) for _ in range(15)])
    print(f"Cost per world, 10,240 over 1,024: {ratio:.2f}")

    pipes = [multiprocessing.Pipe() for _ in range(2)]
    for _, far in pipes:
        multiprocessing.get_context("spawn").Process(
            target=worker, args=(far,), daemon=True
        ).start()

    def two_processes():
        for near, _ in pipes:
            near.send(20)
        return sum(near.recv() for near, _ in pipes)

    for worlds in (1024, 2048):
        threaded = Ours(load("A1"), "moving", worlds, threads=2)
        share = np.median([1 / threaded.seconds(20) / two_processes() for _ in range(21)])
        print(f"Two threads on {worlds:,} worlds, over two processes on 1,024 each: {share:.0%}")
    for near, _ in pipes:
        near.send(0)


if __name__ == "__main__":
    peak()
    scaling()
