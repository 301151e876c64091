"""`robodyn evaluate`."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import tyro
from tyro.conf import arg

from robot_dynamics.cli.flags import MpcFlags
from robot_dynamics.errors import InputError
from robot_dynamics.files import write_new_files

if TYPE_CHECKING:
    from robot_dynamics.evaluation import Trial

FORMAT_VERSION = 1
_COLUMNS = {  # by figure: its heading and format
    "speed_error": ("speed\nerror", ".3f"),
    "turn_error": ("turn\nerror", ".3f"),
    "tilt": ("tilt", ".2f"),
    "height_error": ("height\nerror", ".0%"),
    "slip": ("slip", ".3f"),
    "clearance": ("foot\nlift", ".0%"),
    "drift": ("drift", ".3f"),
}


@dataclass(frozen=True, kw_only=True)
class Evaluate(MpcFlags):
    """Put a quadruped and its controller through the walking test, in MuJoCo."""

    robot: Annotated[tyro.conf.Positional[str], arg(metavar="ROBOT")]
    """A URDF, xacro or MJCF file, a robot TOML, or a built-in's name."""
    mpc: bool = False
    """Test the MPC, which is also what is tested when no controller is named."""
    suite: Literal["walking"] = "walking"
    """The test."""
    out: Annotated[Path | None, arg(metavar="DIR")] = None
    """Save evaluation.json, and each command's run, in this folder."""
    overwrite: bool = False
    """Replace an earlier evaluation in that folder."""
    json: bool = False
    """Print one JSON object and nothing else."""

    def run(self) -> int:
        """Run the command and return its exit status."""
        from robot_dynamics.cli.output import print_json, progress
        from robot_dynamics.evaluation import walking_commands, walking_test
        from robot_dynamics.loading import load_robot
        from robot_dynamics.mpc import Mpc, Velocity

        robot = load_robot(self.robot)
        settings, count = self.settings(robot), len(walking_commands(robot))
        self._check_destination(count)
        with progress("Compiling"):
            controller = Mpc(robot, *settings, gait=self.gait)

        def following(command: Velocity) -> Mpc:
            controller.target = command
            return controller

        trials = []
        with progress("Walking", count) as show:
            for trial in walking_test(controller.robot, following):
                trials.append(trial)
                show(len(trials))
        passed = all(trial.passed for trial in trials)
        facts = {"robot": robot.name, "suite": self.suite, "passed": passed}
        facts["trials"] = [_facts(trial) for trial in trials]
        if self.out:
            with progress("Drawing the reports"):
                self._save(self.out, facts, trials)
        if self.json:
            print_json(facts)
        else:
            _describe(robot.name, trials)
        return int(not passed)

    def _check_destination(self, count: int) -> None:
        from robot_dynamics.runs.record import check_destination

        if self.out:
            for number in range(1, count + 1):
                check_destination(self.out / f"command{number}", self.overwrite)
            if (self.out / "evaluation.json").exists() and not self.overwrite:
                raise InputError(
                    f"{self.out} holds an evaluation. Give another, or use --overwrite."
                )

    def _save(self, folder: Path, facts: dict[str, Any], trials: list["Trial"]) -> None:
        for number, trial in enumerate(trials, 1):
            settings = {"source": self.robot, **self.provenance(), **trial.run.settings}
            walk = replace(trial.run, settings=settings)
            walk.save(folder / f"command{number}", overwrite=self.overwrite)
        text = json.dumps({"format_version": FORMAT_VERSION, **facts}, indent=1) + "\n"
        write_new_files({folder / "evaluation.json": text.encode()}, self.overwrite)


def _facts(trial: "Trial") -> dict[str, Any]:
    verdict = {"passed": trial.passed, "failures": trial.failures}
    return {**asdict(trial.command), **verdict, **trial.figures}


def _describe(name: str, trials: list["Trial"]) -> None:
    from robot_dynamics.cli.output import print_line, print_table

    labels = [", ".join(f"{x:.2g}" for x in asdict(trial.command).values()) for trial in trials]
    rows = []
    for label, trial in zip(labels, trials, strict=True):
        values = ((trial.figures[figure], form) for figure, (_, form) in _COLUMNS.items())
        cells = ("" if value is None else format(value, form) for value, form in values)
        rows.append([label, *cells, "pass" if trial.passed else "FAIL"])
    print_table(rows, ["vx, vy, turn", *(heading for heading, _ in _COLUMNS.values()), ""])
    for label, trial in zip(labels, trials, strict=True):
        if trial.failures:
            print_line(f"({label}): {' '.join(trial.failures)}")
    passes = sum(trial.passed for trial in trials)
    verdict, style = ("passes", "bold") if passes == len(trials) else ("fails", "bold red")
    print_line(f"{name} {verdict} the walking test: {passes} of {len(trials)} commands.", style)
