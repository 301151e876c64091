"""`robodyn train`."""

import os
import shlex
import signal
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import tyro
from tyro.conf import arg

from robot_dynamics._base.interrupts import handling
from robot_dynamics._base.verdict import Verdict
from robot_dynamics.cli import clock
from robot_dynamics.cli.warning_log import with_shown
from robot_dynamics.errors import ConfigError, InputWarning

if TYPE_CHECKING:
    from robot_dynamics._base.settings import SettingsFile
    from robot_dynamics.evaluation import Examiner
    from robot_dynamics.learning import Task
    from robot_dynamics.robot import Robot
    from robot_dynamics.training import Folder, Training


@dataclass(frozen=True, kw_only=True)
class Train:
    """Train a policy with PPO, in our own engine. One that walks is then tested in MuJoCo."""

    robot: Annotated[tyro.conf.Positional[str | None], arg(metavar="[ROBOT]")] = None
    """A URDF, xacro or MJCF file, a robot TOML, or a built-in's name; go2, dog for goal and
    stand, or balancer."""
    task: Annotated[
        str | None, arg(metavar="{velocity,run,getup,unitree,goal,stand,balance,FILE.py}")
    ] = None
    """What to learn; by default velocity, or balance on wheels with no legs. A file is run as
    Python."""
    seconds: Annotated[float | None, arg(metavar="S")] = None
    """Wall-clock time from the start of this command; 60 unless --steps is given."""
    steps: Annotated[int | None, arg(metavar="N")] = None
    """Train until this many steps have been taken in all. A seed then repeats exactly."""
    until_pass: bool = False
    """Stop as soon as the policy passes the walking test, within that budget."""
    terrain: Annotated[str | None, arg(metavar="KIND")] = None
    """The ground to master: any that `walk` takes, such as staircase:0.15 or rough:0.05."""
    perceptive: bool = False
    """Show the policy the ground's heights round each foot, from a height map."""
    config: Annotated[Path | None, arg(metavar="FILE.toml")] = None
    """Change settings with the tables [task] and [ppo] of this file."""
    out: Annotated[Path | None, arg(metavar="DIR")] = None
    """The folder for policy.npz and the rest; by default named after the robot and the task."""
    resume: bool = False
    """Go on from the checkpoint in that folder, with its robot, task and settings."""
    overwrite: bool = False
    """Replace an earlier training in that folder."""
    tensorboard: bool = False
    """Also write the metrics to that folder's tensorboard/, as event files."""
    seed: Annotated[int | None, arg(metavar="N")] = None
    """The seed for the networks, the exploration and the worlds; 0, or a resumed training's own."""
    threads: Annotated[int | None, arg(metavar="N")] = None
    """The most threads to use; by default one for each usable CPU."""
    device: Annotated[str, arg(metavar="{cpu,cuda}")] = "cpu"
    """Where the worlds are. cuda is an NVIDIA GPU; it is experimental, and needs that extra."""
    json: bool = False
    """Print one JSON object and nothing else."""

    def run(self) -> int:
        """Run the command and return its exit status."""
        from robot_dynamics._base.settings import SettingsFile
        from robot_dynamics.cli.training_display import display
        from robot_dynamics.learning import find_task, locating_errors
        from robot_dynamics.loading import load_robot
        from robot_dynamics.training import PpoSettings, event_log, held_folder, train

        file = SettingsFile(self.config, ("task", "ppo")) if self.config else None
        if file:
            file.applied(PpoSettings(), "ppo")  # for an error at its line
        load = cache(load_robot)
        name = self.task or _default_task(load(self.robot) if self.robot else None)
        out = self.out or self._usual_folder(name)
        with ExitStack() as whole, ExitStack() as learning:
            stored = self._stored(
                whole.enter_context(held_folder(out, self.resume, self.overwrite))
            )
            name = self.task or stored.get("task", name)
            source = self.robot or stored.get("source") or _default_robot(name)
            whole.enter_context(locating_errors(name))
            interrupted = learning.enter_context(_interruptible())
            show = learning.enter_context(display())
            task = self._task(find_task(name), load(source), stored, file)
            is_tested = self._is_tested(task)
            log = learning.enter_context(event_log(out, bool(stored))) if self.tensorboard else None

            def on_progress(figures: dict[str, float]) -> bool:
                if log:
                    log(figures)
                return bool(show(figures) or interrupted.is_set())

            @cache
            def examiner() -> "Examiner | None":
                from robot_dynamics.evaluation import Examiner  # and MuJoCo, which is slow to load

                return Examiner(task.robot, task.path) if is_tested else None

            @cache
            def judge(training: "Training") -> Verdict:
                learning.close()
                return with_shown(self._judge(training, examiner(), out, interrupted.is_set()))

            training = train(
                task,
                seconds=self.seconds,
                steps=self.steps,
                out=out,
                ppo=file.table("ppo") if file else None,
                seed=self.seed,
                threads=self.threads,
                resume=self.resume,
                overwrite=self.overwrite,
                on_progress=on_progress,
                started=clock.started(),
                source=str(Path(source).resolve()) if os.path.isfile(source) else source,  # noqa: PTH113
                until=tested.passes if self.until_pass and (tested := examiner()) else None,
                judge=judge,
                device=self.device,
            )
        tested = None if interrupted.is_set() else examiner()
        self._print(training, judge(training), tested, source, out, interrupted.is_set())
        return 130 * interrupted.is_set()

    def _judge(
        self, training: "Training", examiner: "Examiner | None", out: Path, interrupted: bool
    ) -> Verdict:
        from robot_dynamics.cli.output import progress
        from robot_dynamics.training import own_verdict

        again = ["--out", str(out), "--resume", *["--task", self.task] * bool(self.task)]
        resume, done = f"robodyn train {shlex.join(map(str, again))}", training.verdict
        if interrupted:
            return Verdict(
                False, f"Interrupted. {done}", " ".join(training.advice), f"To go on: {resume}"
            )
        if not examiner:
            return own_verdict(training)
        if not examiner.is_satisfied:
            with progress("Testing it in MuJoCo"):
                examiner.passes(training.policy)
        tested = examiner.verdict
        advice = "" if tested.is_done else f"To train for longer: {resume}"
        reasons = " ".join(filter(None, (tested.why, *training.advice)))
        return Verdict(tested.is_done, f"{done} {tested.outcome}", reasons, advice)

    def _usual_folder(self, task: str) -> Path:
        robot = Path(self.robot or _default_robot(task)).stem
        usual, of_balance = Path(f"{robot}-{Path(task).stem}"), Path(f"{robot}-balance")
        # The first release gave every robot on two wheels the balance task.
        is_earlier = self.resume and not (self.task or usual.exists()) and of_balance.exists()
        return of_balance if is_earlier else usual

    def _is_tested(self, task: "Task") -> bool:
        """Return whether a test in MuJoCo suits the task."""
        if task.name == "getup":
            return True
        if task.follows == "velocity" and len(task.robot.legs) > 1 and task.name != "balance":
            return True
        if self.until_pass:
            raise ConfigError(
                "--until-pass waits for the walking test, which is for a task that follows a "
                f"velocity on legs. Leave it out for the {task.name} task."
            )
        return False

    def _stored(self, folder: "Folder | None") -> dict[str, Any]:
        """Return the recipe of the training that is being resumed, if any."""
        from robot_dynamics.learning import TASKS
        from robot_dynamics.training import read_recipe

        assert folder
        stored = read_recipe(folder.checkpoint) if folder.resumes else {}
        if stored and not self.task and stored["task"] not in TASKS:
            raise ConfigError(
                f"{folder.path} was trained on a task of your own. Give its file as --task."
            )
        return stored

    def _task(
        self,
        kind: "type[Task]",
        robot: "Robot",
        stored: Mapping[str, Any],
        file: "SettingsFile | None",
    ) -> "Task":
        for problem in robot.problems:
            warnings.warn(problem, InputWarning, stacklevel=1)
        terrain = self.terrain or stored.get("terrain", "flat")
        flags = {"perceptive": True} if self.perceptive else {}
        if file:
            file.applied(kind(robot, flags, terrain).settings, "task")  # for an error at its line
        return kind(robot, {**(file.table("task") if file else {}), **flags}, terrain)

    def _print(
        self,
        training: "Training",
        verdict: Verdict,
        examiner: "Examiner | None",
        source: str,
        out: Path,
        interrupted: bool,
    ) -> None:
        from robot_dynamics.cli.output import (
            print_json,
            print_line,
            print_report,
            print_table,
            print_verdict,
        )
        from robot_dynamics.training import summary_lines

        policy, follows = out / "policy.npz", training.policy.definition.follows
        passed = examiner.passed if examiner else None
        if self.json:
            facts = {"policy": str(policy), "interrupted": interrupted, "advice": training.advice}
            print_json(facts | {"passed": passed} | verdict.to_table() | training.metrics)
            return
        print_verdict(verdict)
        print_table(summary_lines(training.metrics))
        print_report(out)
        checks = {"velocity": "walk --vx 0.3", "goal": "walk --goal 5 0"}
        check = "evaluate" if examiner else checks.get(follows, "walk")
        check = "walk --start fallen" if training.policy.gets_up else check
        files = shlex.join([source, "--policy", policy.as_posix()])
        print_line(f"Try it in MuJoCo: robodyn {check} {files}")


def _default_task(robot: "Robot | None") -> str:
    return "balance" if robot and robot.balances and not robot.legs else "velocity"


def _default_robot(task: str) -> str:
    return {"goal": "dog", "stand": "dog", "balance": "balancer"}.get(task, "go2")


@contextmanager
def _interruptible() -> Iterator[threading.Event]:
    """Let the first Ctrl-C ask for a tidy end. A second one ends the command at once."""
    asked = threading.Event()

    def ask(*_: object) -> None:
        asked.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    with handling(["SIGINT"], ask):
        yield asked
