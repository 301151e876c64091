"""`robodyn inspect`."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import tyro

from robot_dynamics.errors import InputError
from robot_dynamics.files import write_atomically

if TYPE_CHECKING:
    from robot_dynamics.robot import Robot


@dataclass(frozen=True)
class Inspect:
    """Show what was read from a robot's file, and what had to be repaired."""

    robot: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="ROBOT")]
    """A URDF or MJCF file, or the name of a built-in robot."""
    mjcf: Annotated[Path | None, tyro.conf.arg(metavar="FILE")] = None
    """Also write the robot, with motors and a floor, as a MuJoCo model."""
    overwrite: bool = False
    """Replace that file if it exists."""
    json: bool = False
    """Print one JSON object and nothing else."""

    def run(self) -> int:
        """Run the command and return its exit status."""
        from robot_dynamics.cli.output import print_json
        from robot_dynamics.loading import load_robot

        robot = load_robot(self.robot)
        if self.mjcf:
            _write_new(self.mjcf, robot.to_mjcf().encode(), self.overwrite)
        if self.json:
            print_json(_facts(robot))
        else:
            _describe(robot)
        return 0


def _write_new(path: Path, content: bytes, overwrite: bool) -> None:
    try:
        if path.exists() and not overwrite and path.read_bytes() != content:
            raise InputError(f"{path} exists. Give another name, or use --overwrite.")
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give a file that can be written.") from error


def _facts(robot: "Robot") -> dict[str, Any]:
    return {
        "name": robot.name,
        "kind": robot.kind,
        "mass": robot.mass,
        "standing_height": robot.standing_height,
        "joints": robot.joint_names,
        "standing_joints": robot.standing_joints.tolist(),
        "legs": {
            leg.name: {"foot": leg.foot_name, "joints": [robot.joints[j].name for j in leg.joints]}
            for leg in robot.legs
        },
        "wheels": [robot.bodies[wheel].name for wheel in robot.wheels],
        "repairs": list(robot.repairs),
    }


def _limit(value: float) -> str:
    return f"{value:.4g}" if math.isfinite(value) else "none"


def _describe(robot: "Robot") -> None:
    from robot_dynamics.cli.output import print_line, print_table

    print_line(
        f"{robot.name}: {robot.kind}, {robot.mass:.6g} kg, {len(robot.joints)} joints, "
        f"base {robot.standing_height:.3f} m above the floor\n",
        "bold",
    )
    print_table(
        (
            (
                joint.name,
                joint.kind,
                f"{standing:z.3f}",
                *map(_limit, (joint.lower, joint.upper, joint.torque_limit, joint.speed_limit)),
            )
            for joint, standing in zip(robot.joints, robot.standing_joints, strict=True)
        ),
        ("joint", "kind", "standing", "lower", "upper", "torque", "speed"),
    )
    for name, leg in _facts(robot)["legs"].items():
        print_line(f"Leg {name}: {', '.join(leg['joints'])}; foot {leg['foot']}")
    for wheel in robot.wheels:
        print_line(f"Wheel: {robot.bodies[wheel].name}")
    print_line("\nRepairs" if robot.repairs else "\nNo repairs were needed.", "bold")
    for repair in robot.repairs:
        print_line(f"- {repair}")
