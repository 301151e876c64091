"""`robodyn evaluate`."""

import json
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import tyro
from tyro.conf import arg

from robot_dynamics.cli.flags import MpcFlags
from robot_dynamics.errors import ConfigError, InputError
from robot_dynamics.files import write_new_files

if TYPE_CHECKING:
    from robot_dynamics.evaluation import Trial
    from robot_dynamics.hardware import Velocity
    from robot_dynamics.robot import Robot

FORMAT_VERSION = 1
_COLUMNS = {  # by figure: its heading and format
    "speed_error": ("speed\nerror", ".3f"),
    "turn_error": ("turn\nerror", ".3f"),
    "tilt": ("tilt", ".2f"),
    "height_error": ("height\nerror", ".0%"),
    "slip": ("slip", ".3f"),
    "clearance": ("foot\nlift", ".0%"),
    "drift": ("drift", ".3f"),
    "saturation": ("at\nlimit", ".1%"),
}


@dataclass(frozen=True, kw_only=True)
class Evaluate(MpcFlags):
    """Put a quadruped and its controller through the walking test, in MuJoCo."""

    robot: Annotated[tyro.conf.Positional[str], arg(metavar="ROBOT")]
    """A URDF, xacro or MJCF file, a robot TOML, or a built-in's name."""
    mpc: bool = False
    """Test the MPC, which is also what is tested when no controller is named."""
    policy: Annotated[tyro.conf.UseAppendAction[list[list[Path]]], arg(metavar="FILE ...")] = field(
        default_factory=list
    )
    """Test these trained policies."""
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

        robot = load_robot(self.robot)
        count, files = len(walking_commands(robot)), [file for some in self.policy for file in some]
        self.check(robot, has_mpc=self.mpc or not files)
        policies = {str(file): _walking_policy(file, robot) for file in files}
        names = ["mpc"] * (self.mpc or not files) + list(policies)
        self._check_destination(len(names), count)

        results: dict[str, list[Trial]] = {}
        for name in names:
            controller, trials = (
                policies.get(name) or self._mpc(robot),
                results.setdefault(name, []),
            )
            with progress("Walking", count) as show:
                for trial in walking_test(controller.robot, partial(_following, controller)):
                    trials.append(trial)
                    show(len(trials))
        verdicts = {name: all(trial.passed for trial in each) for name, each in results.items()}
        facts = {"robot": robot.name, "suite": self.suite, "passed": all(verdicts.values())}
        facts["controllers"] = verdicts
        facts["trials"] = [_facts(name, trial) for name, each in results.items() for trial in each]
        if self.out:
            with progress("Drawing the reports"):
                self._save(self.out, facts, list(results.values()))
        if self.json:
            print_json(facts)
        else:
            for name, trials in results.items():
                _describe(robot.name + f" with {name}" * bool(files), trials)
        return int(not facts["passed"])

    def _mpc(self, robot: "Robot") -> Any:
        from robot_dynamics.cli.output import progress
        from robot_dynamics.mpc import Mpc

        settings = self.settings(robot)
        with progress("Compiling"):
            return Mpc(robot, *settings, gait=self.gait)

    def _check_destination(self, controllers: int, commands: int) -> None:
        from robot_dynamics.runs.record import check_destination

        if self.out:
            for folder in _run_folders(self.out, controllers, commands):
                check_destination(folder, self.overwrite)
            if (self.out / "evaluation.json").exists() and not self.overwrite:
                raise InputError(
                    f"{self.out} holds an evaluation. Give another, or use --overwrite."
                )

    def _save(self, out: Path, facts: dict[str, Any], results: list[list["Trial"]]) -> None:
        folders = _run_folders(out, len(results), len(results[0]))
        for folder, trial in zip(folders, (x for each in results for x in each), strict=True):
            settings = {"source": self.robot, **self.provenance(), **trial.run.settings}
            replace(trial.run, settings=settings).save(folder, overwrite=self.overwrite)
        text = json.dumps({"format_version": FORMAT_VERSION, **facts}, indent=1) + "\n"
        write_new_files({out / "evaluation.json": text.encode()}, self.overwrite)


def _walking_policy(file: Path, robot: "Robot") -> Any:
    from robot_dynamics.policy import load_policy

    policy = load_policy(file, robot)
    if policy.definition.follows != "velocity":
        raise ConfigError(
            f"{file} was trained on the {policy.definition.task} task, and the walking test sets "
            "speeds. Try it with `robodyn walk --policy`, or train one on the velocity task."
        )
    return policy


def _following(controller: Any, command: "Velocity") -> Any:
    controller.target = command
    return controller


def _run_folders(out: Path, controllers: int, commands: int) -> list[Path]:
    homes = [out / f"controller{i + 1}" for i in range(controllers)] if controllers > 1 else [out]
    return [home / f"command{i + 1}" for home in homes for i in range(commands)]


def _facts(controller: str, trial: "Trial") -> dict[str, Any]:
    verdict = {"controller": controller, "passed": trial.passed, "failures": trial.failures}
    return {**asdict(trial.command), **verdict, **trial.figures, "feet": trial.feet}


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
