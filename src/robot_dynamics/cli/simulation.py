"""What `walk` and `balance` share: running a simulation, with or without the viewer."""

import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from tyro.conf import UseAppendAction, arg

from robot_dynamics.errors import ConfigError, InputWarning

if TYPE_CHECKING:
    from robot_dynamics.hardware import Controller, Plant
    from robot_dynamics.runs import Push, Run

_SECONDS = 10.0


@dataclass(frozen=True, kw_only=True)
class RunFlags:
    """For how long to run, when to push, whether to watch, and where to save."""

    seconds: Annotated[float | None, arg(metavar="S")] = None
    """How many seconds to run; 10, or with --view until you finish."""
    push: Annotated[
        UseAppendAction[list[tuple[float, float, float, float]]], arg(metavar="T FX FY DURATION")
    ] = field(default_factory=list)
    """Push the base at time T with a force in N, in world axes."""
    view: bool = False
    """Watch and steer it in a web page, in real time."""
    port: int = 8080
    """The port of that page; the next free one is taken if this is busy."""
    out: Annotated[Path | None, arg(metavar="DIR")] = None
    """Save the run and its report.html in this folder."""
    overwrite: bool = False
    """Replace what an earlier run wrote."""
    json: bool = False
    """Print one JSON object and nothing else."""

    @property
    def duration(self) -> float:
        """The length of a run without the viewer, s."""
        return _SECONDS if self.seconds is None else self.seconds

    def scratch(self) -> Path | None:
        """Refuse a bad --out, or a missing viewer. Return where a long run may be recorded."""
        from robot_dynamics.runs import check_destination

        if self.view:
            import robot_dynamics.viewer  # noqa: F401
        elif self.port != RunFlags.port:
            raise ConfigError("--port is for the viewer. Add --view.")
        parents = check_destination(self.out, self.overwrite).parents if self.out else ()
        return next((parent for parent in parents if parent.exists()), None)

    def simulate(self, label: str, controller: "Controller", plant: "Plant") -> "Run":
        """Run in the viewer, or else under a progress bar."""
        from robot_dynamics.cli.output import progress
        from robot_dynamics.runs import run

        if self.view:
            from robot_dynamics.viewer import drive

            return drive(
                controller, plant, seconds=self.seconds, port=self.port, scratch=self.scratch()
            )
        with progress(label, self.duration) as show:
            return run(
                controller,
                plant,
                seconds=self.duration,
                on_step=lambda now: show(now.time),
                scratch=self.scratch(),
            )

    def pushes(self) -> list["Push"]:
        """Return the pushes, with a warning if one would never happen."""
        from robot_dynamics.runs import Push

        is_endless = self.view and self.seconds is None
        if not is_endless and any(time >= self.duration for time, *_ in self.push):
            warnings.warn("A push comes after the end of the run.", InputWarning, stacklevel=1)
        return [Push(*push) for push in self.push]

    def save(self, result: "Run") -> None:
        """Write the run's folder, if one was asked for."""
        from robot_dynamics.cli.output import progress

        if self.out:
            with progress("Drawing the report"):
                result.save(self.out, overwrite=self.overwrite)


def print_outcome(result: "Run", is_bad: bool) -> None:
    """Print how a run ended, and its figures."""
    from robot_dynamics.cli.output import print_line, print_table
    from robot_dynamics.runs import summary_lines, verdict

    print_line(verdict(result.robot.name, result.metrics), "bold red" if is_bad else "bold")
    print_table(summary_lines(result.metrics))
