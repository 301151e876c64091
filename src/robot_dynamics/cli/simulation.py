"""What `walk` and `balance` share: running a simulation, with or without the viewer."""

import warnings
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from tyro.conf import UseAppendAction, arg

from robot_dynamics.cli.warning_log import show
from robot_dynamics.errors import ConfigError, InputWarning

if TYPE_CHECKING:
    from robot_dynamics.cli.saving import Destination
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

    def destination(self) -> AbstractContextManager["Destination"]:
        """Refuse a bad --out, or a missing viewer. Return the context that holds that folder."""
        from robot_dynamics.cli.saving import destination

        if self.view:
            import robot_dynamics.viewer  # noqa: F401
        elif self.port != RunFlags.port:
            raise ConfigError("--port is for the viewer. Add --view.")
        return destination(self.out, self.overwrite)

    def simulate(
        self, label: str, controller: "Controller", plant: "Plant", out: "Destination"
    ) -> "Run":
        """Run in the viewer, or else under a progress bar."""
        from robot_dynamics.cli.output import progress
        from robot_dynamics.hardware import as_controller
        from robot_dynamics.runs import run

        show([as_controller(controller).limitation()])
        if self.view:
            from robot_dynamics.viewer import drive

            out.protect()  # the viewer takes the signals over, and hands them back as it ends
            return drive(
                controller, plant, seconds=self.seconds, port=self.port, scratch=out.scratch
            )
        with progress(label, self.duration) as advance:
            result = run(
                controller,
                plant,
                seconds=self.duration,
                on_step=lambda now: advance(now.time),
                scratch=out.scratch,
            )
            out.protect()
        return result

    def pushes(self) -> list["Push"]:
        """Return the pushes, with a warning if one would never happen."""
        from robot_dynamics.runs import Push

        is_endless = self.view and self.seconds is None
        if not is_endless and any(time >= self.duration for time, *_ in self.push):
            warnings.warn("A push comes after the end of the run.", InputWarning, stacklevel=1)
        return [Push(*push) for push in self.push]


def source_settings(source: str) -> dict[str, str]:
    """Return what a run stores of its robot's source. By the full path, films find meshes."""
    path = Path(source)
    return {"source": source} | ({"source_file": str(path.resolve())} if path.is_file() else {})


def print_outcome(result: "Run") -> None:
    """Print a run's verdict, and its figures."""
    from robot_dynamics.cli.output import print_table, print_verdict
    from robot_dynamics.runs import summary_lines, verdict_of

    print_verdict(verdict_of(result))
    print_table(summary_lines(result.metrics))
