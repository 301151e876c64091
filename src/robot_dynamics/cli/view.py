"""`robodyn view`."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import tyro
from tyro.conf import arg

from robot_dynamics.errors import ConfigError, InputError

if TYPE_CHECKING:
    from robot_dynamics.runs import Run


@dataclass(frozen=True, kw_only=True)
class View:
    """Replay a run in a web page, or export it to GIF, MP4 or CSV."""

    folder: Annotated[tyro.conf.Positional[Path], arg(metavar="RUN")]
    """The folder that --out made."""
    to: Annotated[Path | None, arg(metavar="FILE.gif|.mp4|.csv|.html")] = None
    """Write this file, and serve no page."""
    between: Annotated[tuple[float, float] | None, arg(metavar="START END")] = None
    """Write only the part between these times, s."""
    overwrite: bool = False
    """Replace that file if it exists."""
    robot: Annotated[str | None, arg(metavar="ROBOT")] = None
    """The robot's file, for its meshes; the one that the run was made from, if it is there."""
    port: int = 8080
    """The port of the page; the next free one is taken if this is busy."""
    json: bool = False
    """Print one JSON object and nothing else."""

    def run(self) -> int:
        """Run the command and return its exit status."""
        from robot_dynamics.cli.output import print_json, print_line, progress
        from robot_dynamics.loading import load_robot
        from robot_dynamics.runs import load_run

        if self.between and not self.to:
            raise ConfigError("--between is for an export. Add --to FILE.")
        run = load_run(self.folder)
        if not self.robot and not (self.to and self.to.suffix.lower() in (".csv", ".html")):
            run = _with_own_meshes(run)
        if self.robot:
            robot = load_robot(self.robot)
            if robot.joint_names != run.robot.joint_names:
                raise InputError(
                    f"{self.robot} has other joints than {self.folder}. Give its robot."
                )
            run = replace(run, robot=robot)
        if self.to:
            start, end = self.between or (-math.inf, math.inf)
            with progress("Exporting"):
                run.export(self.to, start=start, end=end, overwrite=self.overwrite)
        else:
            from robot_dynamics.viewer import show_run

            show_run(run, port=self.port)
        if self.json:
            print_json({"file": self.to and str(self.to)})
        elif self.to:
            print_line(f"Wrote {self.to}")
        return 0


def _with_own_meshes(run: "Run") -> "Run":
    """Return a run whose robot has the looks in its own file, if that still has the same joints."""
    from robot_dynamics.loading import load_robot

    if isinstance(file := run.settings.get("source_file"), str):
        with suppress(InputError):
            robot = load_robot(file)
            if robot.joint_names == run.robot.joint_names:
                return replace(run, robot=robot)
    return run
