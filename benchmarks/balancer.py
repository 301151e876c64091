"""The time of a balancer's design, and its robustness sweep beside `mujoco.batch`."""

from time import perf_counter

import mujoco
import mujoco.batch
import numpy as np
from results import Figure
from sides import Remote, both

from robot_dynamics import load_robot
from robot_dynamics.balancer import Design, Firmware, leaning_qpos, sweep

ROBOTS, SECONDS = 4096, 5.0


class Ours:
    def design_seconds(self):
        """Everything from the file to the header: gain, margins and the largest lean."""
        start = perf_counter()
        self.design = Design(load_robot("balancer"))
        self.design.summary()
        Firmware(self.design).to_c()
        return perf_counter() - start

    def sweep_seconds(self, threads):
        """The whole call, with sensors, firmware and motors."""
        start = perf_counter()
        sweep(self.design, ROBOTS, SECONDS, threads=threads)
        return perf_counter() - start


def mujoco_seconds(design, solver, robots, seconds, threads):
    """Return the time in MuJoCo's steps alone, or infinity if the robots do not stay up.

    Its robots are all alike, and their controller, a plain state feedback, is not timed.
    """
    robot, axle, period = design.robot, design.axle, design.settings.period
    model = mujoco.MjModel.from_xml_string(robot.to_mjcf(design.timestep))
    option, disabled = model.opt, mujoco.mjtDisableBit
    option.solver, option.cone = (
        getattr(mujoco.mjtSolver, f"mjSOL_{solver[0]}"),
        getattr(mujoco.mjtCone, f"mjCONE_{solver[1]}"),
    )
    option.impratio, option.iterations = 1, 4  # as many as our sweeps
    option.disableflags |= int(disabled.mjDSBL_SENSOR) | int(disabled.mjDSBL_ISLAND)
    batch = mujoco.batch.Batch(model, robots, threads)
    leans = axle.balance_lean + np.random.default_rng(0).uniform(-0.1, 0.1, robots)
    batch.qpos = np.array([leaning_qpos(robot, lean) for lean in leans])
    total, wheels, gain = 0.0, list(axle.joints), design.gain[0, [0, 1, 3, 4]]
    for _ in range(round(seconds / period)):
        qpos, qvel, torques = batch.qpos, batch.qvel, np.zeros((robots, len(robot.joints)))
        state = qpos[:, 0], 2 * np.arcsin(qpos[:, 5]) - axle.balance_lean, qvel[:, 0], qvel[:, 4]
        torques[:, wheels] = np.outer(-gain @ state, axle.signs)
        batch.ctrl = torques
        start = perf_counter()
        batch.step(nstep=round(period / design.timestep))
        total += perf_counter() - start
    return total if np.abs(batch.qpos[:, 5]).max() < 0.1 else np.inf


def figures():
    design = Design(load_robot("balancer"))
    solvers = [(s, cone) for s in ("PGS", "CG", "NEWTON") for cone in ("PYRAMIDAL", "ELLIPTIC")]
    best = min(solvers, key=lambda solver: mujoco_seconds(design, solver, 256, 1, 1))
    ours, release = (Remote(side, "balancer.Ours") for side in both())

    def medians(*call):
        return np.median([[side.call(*call) for side in (ours, release)] for _ in range(5)], axis=0)

    with ours, release:
        yield Figure("balancer", "A design, after imports", "s", *medians("design_seconds"))
        peer = "`mujoco.batch`", mujoco_seconds(design, best, ROBOTS, SECONDS, 2)
        label = f"{ROBOTS:,} balancers for {SECONDS:g} s, two threads"
        yield Figure("balancer", label, "s", *medians("sweep_seconds", 2), peer, True)
