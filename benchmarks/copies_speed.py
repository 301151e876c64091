"""Whether the time of an MPC call depends on how a URDF is written, or on the robot's size.

ROBODYN_TEST_DATA=DIR python benchmarks/copies_speed.py
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np

from robot_dynamics import Mpc, MujocoPlant, Velocity, load_robot, run

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
from robot_files import REFERENCE_FILES, copies_of


def call_ms(controller):
    return run(controller, MujocoPlant(controller.robot), seconds=1.5).metrics["mpc_ms_median"]


def main():
    for name in ("a1", "anymal_c urdf"):
        path = Path(os.environ["ROBODYN_TEST_DATA"], REFERENCE_FILES[name])
        original = Mpc(load_robot(path), target=Velocity(0.3))
        for kind, copy in copies_of(path).items():
            with tempfile.TemporaryDirectory() as scratch:
                other = Mpc(load_robot(copy.save(Path(scratch, "copy.urdf"))), target=Velocity(0.3))
            ratio = np.median([call_ms(other) / call_ms(original) for _ in range(11)])
            print(f"{name} {kind}: {ratio:.2f} times the original's call")


if __name__ == "__main__":
    main()
