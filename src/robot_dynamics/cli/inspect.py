"""`robodyn inspect`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import tyro

from robot_dynamics._base.files import write_new_files
from robot_dynamics.errors import ConfigError

if TYPE_CHECKING:
    from robot_dynamics.robot import Leg, Robot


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
        "roles": [joint.role for joint in robot.joints],
        "pitching": [joint.is_pitching for joint in robot.joints],
        "legs": {leg.name: _leg_facts(robot, leg) for leg in robot.legs},
        "why_no_legs": robot.why_no_legs or None,
        "mirror": robot.mirror
        and {
            "partners": [robot.joint_names[joint] for joint in robot.mirror.partners],
            "signs": robot.mirror.signs.astype(int).tolist(),
        },
        "gait": robot.gait and vars(robot.gait),
        "abilities": vars(robot.abilities),
        "wheels": [robot.bodies[wheel].name for wheel in robot.wheels],
        "repairs": list(robot.repairs),
        "guesses": list(robot.guesses),
        "problems": list(robot.problems),
    }


def _leg_facts(robot: "Robot", leg: "Leg") -> dict[str, Any]:
    names, contact = robot.joint_names, leg.contact
    return {
        "foot": leg.foot_name,
        "joints": [names[joint] for joint in leg.joints],
        "side": leg.side,
        "partner": robot.legs[leg.partner or 0].name,
        "knee": None if leg.knee is None else names[leg.knee],
        "length": leg.length,
        "is_splayed": leg.is_splayed,
        "contact": contact.kind,
        "contact_points": contact.points.tolist(),
        "contact_radius": contact.radius,
    }


def _contact_words(leg: "Leg") -> str:
    contact = leg.contact
    if not contact.is_flat:
        return f"a {contact.kind} of radius {contact.radius:.3g} m"
    length, width, _ = contact.points.max(axis=0) - contact.points.min(axis=0)
    return f"a {contact.kind} of {length:.3f}{f' by {width:.3f}' * (contact.kind == 'sole')} m"


def _anatomy_lines(robot: "Robot") -> Iterator[str]:
    for leg in robot.legs:
        joints = ", ".join(robot.joints[joint].name for joint in leg.joints)
        yield f"Leg {leg.name}: {joints}; foot {leg.foot_name}, on {_contact_words(leg)}"
    yield from (f"Wheel: {robot.bodies[wheel].name}" for wheel in robot.wheels if not robot.legs)
    if gait := robot.gait:
        phases = (f"{leg.name} {x:.2g}" for leg, x in zip(robot.legs, gait.phases, strict=True))
        yield f"Gait: {gait.name}; duty {gait.duties[0]:.2g}; phases {', '.join(phases)}"
    if robot.legs or robot.wheels:
        yield f"Mirror: {'left and right are alike' if robot.mirror else 'none, it is lopsided'}"
        answers = (
            f"{x.replace('_', ' ')}: {'yes' if can else 'no'}"
            for x, can in vars(robot.abilities).items()
        )
        yield "; ".join(answers).capitalize()
    if robot.why_no_legs and robot.why_no_legs not in robot.problems:
        yield f"No legs. {robot.why_no_legs}"


def _mirror_words(robot: "Robot", joint: int) -> str:
    """Return the number of a joint's partner, with a minus if that turns the other way."""
    mirror = robot.mirror
    return f"{mirror.signs[joint] * (mirror.partners[joint] + 1):.0f}" if mirror else ""


def _limit(value: float) -> str:
    return f"{value:.3g}" if math.isfinite(value) else "none"


def _describe(robot: "Robot") -> None:
    from robot_dynamics.cli.output import print_line, print_table

    print_line(
        f"{robot.name}: {robot.kind}, {robot.mass:.6g} kg, {len(robot.joints)} joints, "
        f"base {robot.standing_height:.3f} m above the floor\n",
        "bold",
    )
    rows = (
        (
            str(index + 1),
            joint.name,
            joint.role + ", pitches" * joint.is_pitching + ", slides" * (joint.kind == "slide"),
            _mirror_words(robot, index),
            f"{robot.standing_joints[index]:z.3f}",
        )
        for index, joint in enumerate(robot.joints)
    )
    print_table(rows, ("", "joint", "role", "mirror", "standing"))
    print_line("\n".join(["", *_anatomy_lines(robot), ""]))
    figures = "lower", "upper", "torque_limit", "speed_limit", "armature", "kp", "kd"
    motors = ((x.name, *(_limit(getattr(x, name)) for name in figures)) for x in robot.joints)
    print_table(motors, ("joint", *(name.removesuffix("_limit") for name in figures)))
    sections = {"Repaired": robot.repairs, "Guessed": robot.guesses, "Left to you": robot.problems}
    for heading, sentences in sections.items():
        if sentences:
            print_line(f"\n{heading}", "bold")
            print_line("\n".join(f"- {sentence}" for sentence in sentences))
