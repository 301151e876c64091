"""`robodyn evaluate`."""

import json
import sys
from collections.abc import Callable
from contextlib import nullcontext, redirect_stdout
from dataclasses import asdict, dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

import tyro
from tyro.conf import arg

from robot_dynamics._base.verdict import Verdict
from robot_dynamics.cli.flags import MPC_TABLES, MpcFlags
from robot_dynamics.cli.simulation import source_settings
from robot_dynamics.cli.warning_log import with_shown
from robot_dynamics.errors import ConfigError

if TYPE_CHECKING:
    from robot_dynamics.evaluation import Recipe, Trial
    from robot_dynamics.jobs import CodeBundle, Submit
    from robot_dynamics.robot import Robot
    from robot_dynamics.runs import Run

FORMAT_VERSION = 1
_Recipes: TypeAlias = dict[str, "Recipe"]
_Contents: TypeAlias = dict[str, "str | Run"]
# Whether each controller passed, more for the JSON, more to save, and what prints it all.
_Results: TypeAlias = tuple[Verdict, dict[str, bool], dict[str, Any], _Contents, Callable[[], None]]
_SUITES = "robustness", "terrain", "sizing"  # each has a table of settings
_Files: TypeAlias = tyro.conf.UseAppendAction[list[list[Path]]]


@dataclass(frozen=True, kw_only=True)
class Evaluate(MpcFlags):
    """Put a robot's controllers through the walking test or another suite, in MuJoCo."""

    _TABLES = (*MPC_TABLES, "actuators", "sensors", "estimator", *_SUITES)

    robot: Annotated[tyro.conf.Positional[str], arg(metavar="ROBOT")]
    """A URDF, xacro or MJCF file, a robot TOML, or a built-in's name."""
    mpc: bool = False
    """Test the MPC, which is also what is tested when no controller is named."""
    policy: Annotated[_Files, arg(metavar="FILE ...")] = field(default_factory=list)
    """Test these trained policies."""
    variant: Annotated[_Files, arg(metavar="FILE.toml ...")] = field(default_factory=list)
    """Test the MPC with the changes in each of these files."""
    controller: Annotated[_Files, arg(metavar="FILE.py ...")] = field(default_factory=list)
    """Test what each of these files' make_controller(robot) returns."""
    suite: Literal["walking", "robustness", "terrain", "sizing"] = "walking"
    """Which test to run."""
    ray: Annotated[str | None, arg(metavar="ADDRESS")] = None
    """Run on the Ray cluster at this HOST:PORT, in place of this machine's cores."""
    send: Annotated[_Files, arg(metavar="FILE ...")] = field(default_factory=list)
    """Data files that your own code opens, for that cluster's workers."""
    out: Annotated[Path | None, arg(metavar="DIR")] = None
    """Save report.html, evaluation.json, and each command's run or trials.csv, in this folder."""
    overwrite: bool = False
    """Replace an earlier evaluation in that folder."""
    json: bool = False
    """Print one JSON object and nothing else."""

    def run(self) -> int:
        """Run the command and return its exit status."""
        from robot_dynamics._base.locks import locked
        from robot_dynamics.evaluation import check_folder

        if not self.out:
            return self._evaluate()
        check_folder(self.out, self.overwrite)  # now, and not after minutes of trials
        with locked(self.out):
            return self._evaluate()

    def _evaluate(self) -> int:
        from robot_dynamics.cli.output import print_json, print_report, print_verdict, progress
        from robot_dynamics.evaluation import SUMMARY, pace, write_folder
        from robot_dynamics.jobs import workers
        from robot_dynamics.loading import load_robot

        robot = load_robot(self.robot)
        actuators = self.actuators(robot)
        if actuators.muscles:
            self.refuse((), ["actuators"], "has muscles, which are for `walk`. Remove them.")
        own = {"curve": actuators.curve, "delay": actuators.delay}
        robot = replace(robot, drives=robot.drives.updated(own, "actuators."))
        pace(robot)  # refuses what neither walks nor rolls
        for suite in {*_SUITES} - {self.suite}:
            self.refuse((), [suite], f"is for another suite. Add --suite {suite}.")
        if not self._has_sensors:
            self.refuse((), ["sensors"], "needs --estimator; without it all see the true state.")
        is_serial = self.threads == 1 and self.ray is None
        pool = nullcontext() if is_serial else workers(self.threads, self.ray)
        suites = {
            "walking": self._walking,
            "robustness": self._robustness,
            "terrain": self._terrain,
            "sizing": self._sizing,
        }
        test = suites[self.suite]
        with redirect_stdout(sys.stderr):  # Ray prints news of its workers
            recipes = self._recipes(robot)
            with pool as submit:
                verdict, verdicts, details, files, describe = test(robot, recipes, submit)
        facts = {"robot": robot.name, "suite": self.suite, "passed": all(verdicts.values())}
        facts |= {"controllers": verdicts, **verdict.to_table(), **details}
        try:
            if self.json:
                print_json(facts)
            else:
                describe()
                print_verdict(verdict)
        finally:  # neither a screen nor a folder that fails loses the other's copy
            if self.out:
                summary = json.dumps({"format_version": FORMAT_VERSION, **facts}, indent=1) + "\n"
                with progress("Saving"):
                    write_folder(self.out, files | {SUMMARY: summary}, self.overwrite)
        if not self.json:
            print_report(self.out)
        return int(not facts["passed"])

    @property
    def _has_sensors(self) -> bool:
        return self.estimator or self.suite in ("robustness", "terrain")

    def _code(self, *files: Path) -> tuple["CodeBundle | Path", ...]:
        from robot_dynamics.jobs import CodeBundle

        return tuple(CodeBundle.of(x, chain(*self.send)) for x in files) if self.ray else files

    def _recipes(self, robot: "Robot") -> _Recipes:
        """Return what makes each controller, having made each once to check and compile it."""
        from robot_dynamics.evaluation import MpcRecipe, PolicyRecipe, Recipe

        variants, policies, others = (
            [*chain(*x)] for x in (self.variant, self.policy, self.controller)
        )
        has_plain_mpc = self.mpc or not (variants or policies or others)
        self.check(robot, has_plain_mpc or bool(variants), self._has_sensors)
        if not (has_plain_mpc or variants):
            self.refuse(["perceptive"], (), "is for the MPC here. A policy gets the map it needs.")
        code = self._code(*(Path(x) for x in self.terms if x.lower().endswith(".py")))
        recipes: _Recipes = {}
        for file in [*[None] * has_plain_mpc, *variants]:
            recipes[str(file or "mpc")] = MpcRecipe.of(
                robot, *self.mpc_parts(robot, file), self.gait, code
            )
        for file in policies:
            recipes[str(file)] = PolicyRecipe(robot=robot, definition=_walking_policy(file, robot))
        recipes |= {str(file): Recipe(robot=robot, code=self._code(file)) for file in others}
        for recipe in recipes.values():
            with recipe.made():
                pass
        return recipes

    def _trials(
        self, robot: "Robot", recipes: _Recipes, submit: "Submit | None"
    ) -> dict[str, list["Trial"]]:
        from robot_dynamics.cli.output import progress
        from robot_dynamics.evaluation import Sensing, walking_commands, walking_trials

        sensing = Sensing(self.sensors(True), self.estimator_settings(robot), self.seed)
        with progress("Walking", len(walking_commands(robot)) * len(recipes)) as show:
            return walking_trials(recipes, sensing if self.estimator else None, submit, show)

    def _sizing(self, robot: "Robot", recipes: _Recipes, submit: "Submit | None") -> _Results:
        from robot_dynamics import evaluation
        from robot_dynamics.cli.output import print_line, print_table

        settings = self.configured(evaluation.SizingSettings(), "sizing")
        evaluation.heat_factors(robot, settings)  # refuses a joint with no limits, before it walks
        results = self._trials(robot, recipes, submit)
        sizing = evaluation.Sizing(robot, results, settings)
        verdict = with_shown(sizing.verdict())

        def describe() -> None:
            for name in sizing.figures:
                print_line(name, "bold")
                joints, commands = sizing.rows(name)
                print_table(joints, evaluation.JOINT_HEADER)
                print_table(commands, evaluation.POWER_HEADER)

        verdicts = {name: all(trial.passed for trial in each) for name, each in results.items()}
        files: _Contents = {"report.html": sizing.report(verdict)} if self.out else {}
        return (
            verdict,
            verdicts,
            {"battery": sizing.battery, "sizing": sizing.figures},
            files,
            describe,
        )

    def _walking(self, robot: "Robot", recipes: _Recipes, submit: "Submit | None") -> _Results:
        from robot_dynamics.cli.output import print_line, progress
        from robot_dynamics.evaluation import walking_verdict
        from robot_dynamics.evaluation.report import walking_report

        results = self._trials(robot, recipes, submit)
        verdict = with_shown(walking_verdict(robot, results))
        files: _Contents = {}
        if self.out:
            with progress("Drawing the report"):
                files["report.html"] = walking_report(robot, results, verdict)
            files |= self._runs(list(results.values()))

        def describe() -> None:
            for name, trials in results.items():
                if len(results) > 1:
                    print_line(name, "bold")
                _describe(trials)

        verdicts = {name: all(trial.passed for trial in each) for name, each in results.items()}
        rows = [_facts(name, trial) for name, each in results.items() for trial in each]
        return verdict, verdicts, {"trials": rows}, files, describe

    def _robustness(self, robot: "Robot", recipes: _Recipes, submit: "Submit | None") -> _Results:
        from robot_dynamics._base.settings import to_table
        from robot_dynamics.cli.output import print_line, print_table, progress
        from robot_dynamics.evaluation import (
            RobustnessSettings,
            Scorecard,
            Sensing,
            robustness_outcomes,
            scorecard_verdict,
        )
        from robot_dynamics.evaluation.report import scorecard_report

        settings = self.configured(RobustnessSettings(), "robustness")
        sensing = Sensing(self.sensors(True), self.estimator_settings(robot), self.seed)
        with progress("Disturbing", settings.trials * len(recipes)) as show:
            outcomes = robustness_outcomes(recipes, settings, sensing, submit, show)
        card = Scorecard(robot, outcomes)
        verdict = with_shown(scorecard_verdict(card))

        def describe() -> None:
            print_table(card.rows(), [robot.name, *card.scores])
            print_line(
                f"Limits are means over {settings.seeds} seeds, with 95% intervals; + is off the "
                "scale. Cost and torques (N·m) are undisturbed."
            )

        verdicts = {name: score["passed"] for name, score in card.scores.items()}
        details = {
            "scores": card.scores,
            "settings": to_table({"robustness": settings, **vars(sensing)}),
        }
        files: _Contents = (
            {"trials.csv": card.to_csv(), "report.html": scorecard_report(card, verdict)}
            if self.out
            else {}
        )
        return verdict, verdicts, details, files, describe

    def _terrain(self, robot: "Robot", recipes: _Recipes, submit: "Submit | None") -> _Results:
        from robot_dynamics._base.settings import to_table
        from robot_dynamics.cli.output import print_line, print_table, progress
        from robot_dynamics.evaluation import CrossingSettings, Sensing, TerrainCard, crossing_tries

        settings = self.configured(CrossingSettings(), "terrain")
        sensing = Sensing(self.sensors(True), self.estimator_settings(robot), self.seed)
        with progress("Crossing", len(settings.kinds) * len(recipes)) as show:
            card = TerrainCard(robot, crossing_tries(recipes, settings, sensing, submit, show))
        verdict = with_shown(card.verdict())

        def describe() -> None:
            print_table(card.rows(), [robot.name, *card.limits])
            print_line(f"Each was crossed in all of {settings.tries} tries; + is off the scale.")

        used = to_table({"terrain": settings, **vars(sensing)})
        files: _Contents = {}
        if self.out:
            files = {"trials.csv": card.to_csv(), "report.html": card.report(verdict)}
        return verdict, card.passed, {"limits": card.limits, "settings": used}, files, describe

    def _runs(self, results: list[list["Trial"]]) -> dict[str, "Run"]:
        from robot_dynamics.evaluation import run_folder

        runs = {}
        for i, trials in enumerate(results):
            for j, trial in enumerate(trials):
                settings = {
                    **source_settings(self.robot),
                    **self.provenance(),
                    **trial.run.settings,
                }
                runs[run_folder(i, len(results), j)] = replace(trial.run, settings=settings)
        return runs


def _walking_policy(file: Path, robot: "Robot") -> Any:
    from robot_dynamics.policy import load_policy

    policy = load_policy(file, robot)
    if policy.definition.follows != "velocity":
        raise ConfigError(
            f"{file} was trained on the {policy.definition.task} task, and the tests set "
            "speeds. Try it with `robodyn walk --policy`, or train one on the velocity task."
        )
    return policy.definition


def _facts(controller: str, trial: "Trial") -> dict[str, Any]:
    verdict = {"controller": controller, "passed": trial.passed, "failures": trial.failures}
    return {**asdict(trial.command), **verdict, **trial.figures, "feet": trial.feet}


def _describe(trials: list["Trial"]) -> None:
    from robot_dynamics.cli.output import print_line, print_table
    from robot_dynamics.evaluation import SHOWN, command_label

    labels = [command_label(trial.command) for trial in trials]
    rows = []
    for label, trial in zip(labels, trials, strict=True):
        values = ((trial.figures[figure], form) for figure, (_, form, _) in SHOWN.items())
        cells = ("" if value is None else format(value, form) for value, form in values)
        rows.append([label, *cells, "pass" if trial.passed else "FAIL"])
    headings = (words.replace(" ", "\n") for words, _, _ in SHOWN.values())
    print_table(rows, ["vx, vy, turn", *headings, ""])
    for label, trial in zip(labels, trials, strict=True):
        if trial.failures:
            print_line(f"({label}): {' '.join(trial.failures)}")
