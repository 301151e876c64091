"""`robodyn fit`."""

import json
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import tyro
from tyro.conf import arg

from robot_dynamics.cli.warning_log import with_shown
from robot_dynamics.errors import InputError

FORMAT_VERSION = 1
_FILES = "robot.toml", "fit.json", "report.html"


@dataclass(frozen=True, kw_only=True)
class Fit:
    """Fit a robot's armature, friction, delay and motors to logs, and write its robot TOML."""

    robot: Annotated[tyro.conf.Positional[str], arg(metavar="ROBOT")]
    """A URDF, xacro or MJCF file, a robot TOML, or a built-in's name."""
    logs: Annotated[tyro.conf.Positional[list[Path]], arg(metavar="LOG ...")]
    """CSV, PACE's .pt, BAM's .json, a ROS bag, MCAP, or a run's folder."""
    validate: Annotated[tyro.conf.UseAppendAction[list[list[Path]]], arg(metavar="LOG ...")] = (
        field(default_factory=list)
    )
    """Judge the fit on these logs. Without any, a quarter of each log is held out."""
    hanging: bool = False
    """The base was held still and level, with the feet in the air."""
    kp: Annotated[list[float], arg(metavar="K ...")] = field(default_factory=list)
    """The stiffness, for logs that lack it: of all joints, of each of a leg's, or of each."""
    kd: Annotated[list[float], arg(metavar="K ...")] = field(default_factory=list)
    """The damping gain, likewise."""
    out: Annotated[Path | None, arg(metavar="DIR")] = None
    """Save robot.toml, fit.json and report.html in this folder."""
    overwrite: bool = False
    """Replace those files."""
    json: bool = False
    """Print one JSON object and nothing else."""

    def run(self) -> int:
        """Run the command and return its exit status."""
        from robot_dynamics._base.files import check_writable, write_new_files
        from robot_dynamics.cli import output
        from robot_dynamics.fitting import HEADER, fit, fit_report
        from robot_dynamics.loading import load_robot, write_template

        robot = load_robot(self.robot)
        if robot.wheel_motor:
            raise InputError(
                f"{robot.name} has a [motor] for its wheels, which a fit cannot change. Give the "
                "datasheet's figures there."
            )
        if self.out:
            check_writable(self.out)
            if not self.overwrite and (held := [x for x in _FILES if (self.out / x).exists()]):
                raise InputError(
                    f"{self.out} holds {held[0]}. Give another folder, or use --overwrite."
                )
        gains: dict[str, Any] = {"kp": self.kp or None, "kd": self.kd or None}
        with output.progress("Fitting"):
            found = fit(
                robot, self.logs, validate=chain(*self.validate), hanging=self.hanging, **gains
            )
        verdict = with_shown(found.verdict())
        facts = found.to_table() | {"passed": verdict.is_done} | verdict.to_table()
        if self.out:
            texts = (
                write_template(self.robot, found.robot, self.out),
                json.dumps({"format_version": FORMAT_VERSION, **facts}, indent=1) + "\n",
                fit_report(found, verdict),
            )
            files = {
                self.out / name: text.encode() for name, text in zip(_FILES, texts, strict=True)
            }
            write_new_files(files, self.overwrite)
        if self.json:
            output.print_json(facts)
        else:
            output.print_table([number.cells() for number in found.numbers], HEADER)
            output.print_verdict(verdict)
            if self.out:
                output.print_line(f"The fitted robot: {self.out / _FILES[0]}")
            output.print_report(self.out)
        return int(not verdict.is_done)
