"""`robodyn inspect`."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import tyro

from robot_dynamics._base.files import write_new_files
from robot_dynamics.errors import ConfigError

if TYPE_CHECKING:
    from robot_dynamics.robot import Robot


@dataclass(frozen=True)
class Inspect:
    """Show what was read from a robot's file, and what was repaired or guessed."""

    robot: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="ROBOT")]
    """A URDF, xacro or MJCF file, a robot TOML, or a built-in's name."""
    mjcf: Annotated[Path | None, tyro.conf.arg(metavar="FILE")] = None
    """Also write the robot, with motors and a floor, as a MuJoCo model."""
    out: Annotated[Path | None, tyro.conf.arg(metavar="DIR")] = None
    """Write robot.toml, a starting point for your own changes, and standing.png to this folder."""
    overwrite: bool = False
    """Replace those files if they exist."""
    view: bool = False
    """Show it in a web page, with joint sliders, collision shapes, inertias and feet."""
    port: int = 8080
    """For that page; the next free one is taken if this is busy."""
    json: bool = False
    """Print one JSON object and nothing else."""

    def run(self) -> int:
        """Run the command and return its exit status."""
        from robot_dynamics.cli.output import print_json, print_line
        from robot_dynamics.loading import load_robot, write_template

        if self.port != Inspect.port and not self.view:
            raise ConfigError("--port is for the viewer. Add --view.")
        robot = load_robot(self.robot)
        files = {self.mjcf: robot.to_mjcf().encode()} if self.mjcf else {}
        if self.out:
            from robot_dynamics.reports import portrait

            files[self.out / "robot.toml"] = write_template(self.robot, robot, self.out).encode()
            files[self.out / "standing.png"] = portrait(robot)
        write_new_files(files, self.overwrite)
        if self.json:
            print_json(_facts(robot))
        else:
            _describe(robot)
            hint = "For a picture, and a TOML in which to change any of this, add --out DIR."
            print_line("\n" + ("\n".join(f"Wrote {path}" for path in files) if self.out else hint))
        if self.view:
            from robot_dynamics.viewer import show_robot

            show_robot(robot, port=self.port)
        return 0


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
        "guesses": list(robot.guesses),
        "problems": list(robot.problems),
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
                f"{joint.armature:.3g}",
            )
            for joint, standing in zip(robot.joints, robot.standing_joints, strict=True)
        ),
        ("joint", "kind", "standing", "lower", "upper", "torque", "speed", "armature"),
    )
    for name, leg in _facts(robot)["legs"].items():
        print_line(f"Leg {name}: {', '.join(leg['joints'])}; foot {leg['foot']}")
    for wheel in robot.wheels:
        print_line(f"Wheel: {robot.bodies[wheel].name}")
    if robot.why_no_legs and robot.why_no_legs not in robot.problems:
        print_line(f"Not a quadruped. {robot.why_no_legs}")
    sections = {"Repaired": robot.repairs, "Guessed": robot.guesses, "Left to you": robot.problems}
    for heading, sentences in sections.items():
        if sentences:
            print_line(f"\n{heading}", "bold")
            print_line("\n".join(f"- {sentence}" for sentence in sentences))
