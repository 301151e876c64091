"""`robodyn export`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import tyro
from tyro.conf import arg


@dataclass(frozen=True, kw_only=True)
class Export:
    """Write a policy as ONNX, a C header or a standalone Python file, for a real robot."""

    policy: Annotated[tyro.conf.Positional[Path], arg(metavar="POLICY")]
    """A policy.npz, or the folder that holds it."""
    to: Annotated[Path, arg(metavar="FILE.onnx|FILE.h|FILE.py|DIR")]
    """The file to write. Its ending picks the kind."""
    format: Literal["unitree"] | None = None
    """Write a folder for the deploy program of Unitree's unitree_rl_lab."""
    robot: Annotated[str | None, arg(metavar="ROBOT")] = None
    """Use this robot's order of joints, signs, offsets and IMU, not those of the training."""
    overwrite: bool = False
    """Replace the file if it exists."""
    json: bool = False
    """Print one JSON object and nothing else."""

    def run(self) -> int:
        """Run the command and return its exit status."""
        from robot_dynamics.cli.output import print_json, print_line
        from robot_dynamics.loading import load_robot
        from robot_dynamics.policy import load_policy

        policy = load_policy(self.policy, load_robot(self.robot) if self.robot else None)
        policy.export(self.to, overwrite=self.overwrite, format=self.format)
        joints = policy.robot.joint_names if policy.robot else policy.joint_names
        if self.json:
            print_json({"file": str(self.to), "period": policy.period, "joints": joints})
        else:
            print_line(f"Wrote {self.to}. Step it every {policy.period:g} s.")
            print_line(f"Joints: {', '.join(joints)}")
        return 0
