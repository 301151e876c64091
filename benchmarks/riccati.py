"""Our Riccati sweep beside HPIPM's, from CasADi's wheel, on one quadratic programme.

It is that of ANYmal C's trot, with the equalities already eliminated. HPIPM is called through its C
interface, with its data in place and no residuals computed, so that the sweep is all that is timed.
"""

import ctypes
import os
from pathlib import Path
from time import perf_counter

import casadi as ca
import numpy as np
from results import Figure

from robot_dynamics import Mpc, MujocoPlant, Velocity, load_robot, run
from robot_dynamics.compiler import aligned_zeros
from robot_dynamics.mpc import read_ocs2

FREE, STATES = 12, 24
W, X, ONE = slice(FREE), slice(FREE, -1), -1  # the parts of an interval's variables


class Hpipm:
    """The programme with dynamics G (n, 24, 37) and costs H (n, 36, 37), from a zero state."""

    def __init__(self, dynamics, costs, square_root):
        [library] = Path(ca.__file__).parent.glob("libhpipm.[sd]*")
        self._library, self._memory, self._count = ctypes.CDLL(library), [], len(dynamics)
        sizes = self._make("dim", self._count)
        for k in range(self._count + 1):
            self._call("dim_set_nx", k, STATES * (k > 0), sizes)
            self._call("dim_set_nu", k, FREE * (k < self._count), sizes)
        problem, self._solution = self._make("", sizes), self._make("sol", sizes)
        for k, (g, h) in enumerate(zip(dynamics, costs, strict=True)):
            square = h[:, :-1] + np.triu(h[:, :-1], 1).T
            parts = {"A": g[:, X], "B": g[:, W], "b": g[:, ONE], "q": h[FREE:, ONE], "r": h[W, ONE]}
            parts |= {"Q": square[FREE:, FREE:], "S": square[W, FREE:], "R": square[W, W]}
            for name, values in parts.items():
                self._call(f"set_{name}", k, values.tobytes("F"), problem)
        options = self._make("ipm_arg", sizes)
        self._call("ipm_arg_set_default", 0, options)  # its fastest mode
        self._call("ipm_arg_set_ric_alg", ctypes.byref(ctypes.c_int(square_root)), options)
        self._arguments = problem, self._solution, options, self._make("ipm_ws", sizes, options)

    def _call(self, name, *arguments):
        return getattr(self._library, f"d_ocp_qp_{name}".replace("__", "_"))(*arguments)

    def _make(self, kind, *given):
        self._memory += [
            aligned_zeros((n,), np.uint8) for n in (4096, self._call(f"{kind}_memsize", *given))
        ]
        made, memory = (ctypes.c_void_p(array.ctypes.data) for array in self._memory[-2:])
        self._call(f"{kind}_create", *given, made, memory)
        return made

    def seconds(self):
        start = perf_counter()
        self._library.d_ocp_qp_ipm_solve(*self._arguments)
        return perf_counter() - start

    def free_inputs(self):
        steps = np.zeros((self._count, FREE))
        for k, row in enumerate(steps):
            self._call("sol_get_u", k, self._solution, ctypes.c_void_p(row.ctypes.data))
        return steps


def dense(batch, name):
    symbol = batch.layout[name]
    matrices = np.zeros((batch.count, *symbol.shape))
    matrices[:, *symbol.sparsity().get_triplet()] = batch[name]
    return matrices


def figures():
    folder = Path(os.environ["ROBODYN_TEST_DATA"], "ocs2/anymal_c")
    robot = load_robot(folder / "anymal.urdf")
    mpc = Mpc(robot, *read_ocs2(folder, robot), target=Velocity(0.5))
    run(mpc, MujocoPlant(mpc.robot), seconds=2)
    solver = mpc._planner.solver
    batch = solver._batch
    solver._linearise(batch)
    linearised, start = batch.state.copy(), batch["iterate"][0, :STATES]
    peers = [Hpipm(dense(batch, "G"), dense(batch, "H"), square_root) for square_root in (0, 1)]

    def ours():
        batch.state[:] = linearised
        began = perf_counter()
        solver._sweep(batch, start)
        return perf_counter() - began

    times = np.median([[ours(), *(peer.seconds() for peer in peers)] for _ in range(200)], axis=0)
    for peer in peers:
        np.testing.assert_allclose(peer.free_inputs(), batch["step"][:, W], atol=1e-6)
    own, *theirs = 1e3 * times
    yield Figure("riccati", "The Riccati sweep alone", "ms", own, peer=("HPIPM", min(theirs)))
