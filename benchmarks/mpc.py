"""The MPC's speed on ANYmal C, on one thread, against OCS2.

OCS2 needs ROS and a C++ build, so it is compared through a unit that can be timed anywhere: one
call of `pinocchio.aba` from Python on the same robot. That unit is timed between the short
closed-loop runs that time us, so that both see the same machine.
"""

import os
import platform
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from timeit import timeit
from types import SimpleNamespace

import llvmlite.binding as llvm
import numpy as np
import pinocchio
from results import Figure
from sides import Remote, both

from robot_dynamics import Mpc, MujocoPlant, Velocity, load_robot, run
from robot_dynamics.mpc import read_ocs2

# OCS2 26386754 with its shipped settings, trotting at 0.5 m/s on one thread: the median call, in
# units, on an AMD EPYC (Zen 3) where the unit was 6.1 µs.
OCS2_UNITS = {"srbd": 920, "full": 1750}
ROUNDS = 9
G1 = "robots/g1_urdf/g1_29dof_rev_1_0.urdf"


def unit_timer(urdf):
    """Return a function that measures the unit, in ms."""
    model = pinocchio.buildModelFromUrdf(str(urdf), pinocchio.JointModelFreeFlyer())
    arguments = model, model.createData(), pinocchio.neutral(model), np.full(18, 0.1), np.zeros(18)
    names = {"aba": pinocchio.aba, "arguments": arguments}
    return lambda: median(timeit("aba(*arguments)", globals=names, number=1000) for _ in range(11))


class Trot:
    """ANYmal C at 0.5 m/s with OCS2's settings. With `is_avx2`, no wider vectors are used."""

    def __init__(self, model, horizon=1, is_avx2=False):
        if is_avx2:
            llvm.get_host_cpu_name = lambda: "x86-64-v3"
            llvm.get_host_cpu_features = lambda: SimpleNamespace(flatten=lambda: "+sse4.1,+avx")
        folder = Path(os.environ["ROBODYN_TEST_DATA"], "ocs2/anymal_c")
        robot, self.unit = load_robot(folder / "anymal.urdf"), unit_timer(folder / "anymal.urdf")
        shipped, wbc = read_ocs2(folder, robot)
        settings = shipped.updated({"model": model, "horizon": horizon})
        self.mpc = Mpc(robot, settings, wbc, target=Velocity(0.5))

    def measured(self, seconds):
        """Return the median call in ms and in units, the whole-body step, and the loop's speed."""
        before = self.unit()
        metrics = run(self.mpc, MujocoPlant(self.mpc.robot), seconds=seconds).metrics
        assert not metrics["fell"]
        unit, call = (before + self.unit()) / 2, metrics["mpc_ms_median"]
        return call, call / unit, metrics["wbc_ms_median"], metrics["realtime_factor"]


def perceptive_and_blind():
    """Return the median and mean calls of `anymal_c`, on stairs with a map and on the flat, ms."""
    from robot_dynamics.hardware import Mapper, Sensors  # which the release lacks
    from robot_dynamics.terrain import parse_terrain

    robot, sensors = load_robot("anymal_c"), Sensors(height_map=Mapper.typical())
    settings = Mpc(robot).settings.updated({"perceptive": True})
    stairs = MujocoPlant(robot, terrain=parse_terrain("staircase:0.17"), sensors=sensors)
    pairs = [(Mpc(robot, settings), stairs), (Mpc(robot), MujocoPlant(robot, sensors=Sensors()))]
    for controller, _ in pairs:
        controller.target = Velocity(0.4)
    rounds = [[run(*pair, seconds=6).trajectory["mpc_ms"] for pair in pairs] for _ in range(3)]
    return [np.median(each(rounds, axis=2), axis=0) for each in (np.median, np.mean)]


def humanoid_and_quadruped():
    """Return the median calls of G1 and of ANYmal C's `full` model, in turns, in ms."""
    robot = load_robot(Path(os.environ["ROBODYN_TEST_DATA"], G1))
    both_bodies = Mpc(robot, target=Velocity(0.5)), Trot("full").mpc
    rounds = [[run(x, MujocoPlant(x.robot), seconds=4) for x in both_bodies] for _ in range(ROUNDS)]
    return np.median([[x.metrics["mpc_ms_median"] for x in pair] for pair in rounds], axis=0)


def medians(sides, *arguments, seconds=4):
    """Return each of `Trot.measured`'s figures, for each side."""
    with ExitStack() as stack:
        trots = [stack.enter_context(Remote(side, "mpc.Trot", *arguments)) for side in sides]
        rounds = [[trot.call("measured", seconds) for trot in trots] for _ in range(ROUNDS)]
    return np.median(rounds, axis=0).T


def figures():
    for model, theirs in OCS2_UNITS.items():
        call, _, step, speed = medians(both(), model)
        yield Figure("mpc", f"An MPC call, `{model}`", "ms", *call, is_headline=model == "srbd")
        if platform.machine() == "x86_64":
            units, peer = medians(both(), model, 1, True)[1], ("OCS2, estimated", theirs)
            yield Figure(
                "mpc", f"An MPC call, `{model}`, at AVX2", "units", *units, peer, model == "srbd"
            )
        yield Figure("mpc", "A whole-body `qp` step", "ms", *step)
        yield Figure("mpc", "The closed loop, simulated time", "s/s", *speed)
    humanoid, quadruped = humanoid_and_quadruped()
    peer = "our ANYmal C, `full`", quadruped
    yield Figure("mpc", "An MPC call, G1", "ms", humanoid, "refuses humanoids", peer, True)
    for kind, (seeing, blind) in zip(("median", "mean"), perceptive_and_blind(), strict=True):
        yield Figure(
            "mpc", f"A perceptive call, {kind}", "ms", seeing, peer=("our blind one", blind)
        )
    longer = medians(both(), "srbd", 10, seconds=1)[0]
    yield Figure("mpc", "A call with ten times the horizon, `srbd`", "ms", *longer)
