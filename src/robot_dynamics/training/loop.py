"""Training from start to finish: its budget, its checkpoints and its record."""

import copy
import json
import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from robot_dynamics._base.archive import versions
from robot_dynamics._base.settings import Settings, bounded, merged, positive, to_table
from robot_dynamics._base.verdict import Verdict
from robot_dynamics.compiler import Device
from robot_dynamics.errors import ConfigError, InputWarning, check_types
from robot_dynamics.learning import Task, Worlds
from robot_dynamics.policy import Policy
from robot_dynamics.training import checkpoint
from robot_dynamics.training.advice import advise
from robot_dynamics.training.folder import FORMAT_VERSION, Folder, held_folder
from robot_dynamics.training.history import CLOCKS, History
from robot_dynamics.training.learner import Learner
from robot_dynamics.training.result import Training, own_verdict
from robot_dynamics.training.settings import GPU_DEFAULTS, PpoSettings

_DEFAULT_SECONDS = 60.0
_CHECKPOINT_EVERY = 5.0  # s
_TRYING_SHARE = 0.2  # of the time, for `until`
_REPORT_TIME = 2.5  # s of a time budget, reserved for the report


@dataclass(frozen=True)
class _Budget(Settings):
    seconds: float | None = positive(None, 1e8)
    steps: int | None = bounded(None, 1, 10**15)
    seed: int = bounded(0, 0)


def train(
    task: Task,
    *,
    seconds: float | None = None,
    steps: int | None = None,
    out: str | os.PathLike[str] | None = None,
    ppo: Mapping[str, Any] | None = None,
    seed: int | None = None,
    threads: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    on_progress: Callable[[dict[str, float]], object] | None = None,
    started: float | None = None,
    source: str | None = None,
    until: Callable[[Policy], bool] | None = None,
    judge: Callable[[Training], Verdict] = own_verdict,
    device: str = "cpu",
) -> Training:
    """Train for some `seconds` of wall-clock time, or until some `steps` have been taken in all.

    With `steps`, a seed gives the same policy on any number of threads. It is 0 by default, and a
    resumed training keeps its own. `ppo` is a table of changes to `PpoSettings`. `on_progress` gets
    each row of metrics, with the fraction that is `done`; if it returns True, training ends there.
    `seconds` count from `started`, a `time.perf_counter()`, or else from this call. `source` is the
    robot's name or file, for the record. `until` is shown the policy now and then, and training
    ends once it returns True. It gets a fifth of the time at most. `judge` gives the report its
    verdict, once the policy is saved. With `device="cuda"`, which is experimental, a GPU gathers
    the experience.
    """
    started = perf_counter() if started is None else started
    check_types(task=(task, Task), ppo=(ppo, Mapping | None))
    budget, is_on_gpu = _Budget(seconds, steps, seed or 0), Device(device).is_gpu
    if seconds is not None and steps is not None:
        raise ConfigError("Give seconds or steps, not both.")
    if resume and out is None:
        raise ConfigError("To resume, give the folder of the earlier training as out.")
    with held_folder(out, resume, overwrite) as folder:
        stored = checkpoint.read_recipe(folder.checkpoint) if folder and folder.resumes else {}
        if resume and not stored:
            warnings.warn(f"{out} holds no checkpoint, so this starts anew.", InputWarning, 2)
        if stored and seed not in (None, stored["seed"]):
            raise ConfigError(
                f"seed is {seed}, but {out} began with {stored['seed']} and goes on with its own "
                "random numbers. Leave the seed out, or start anew in another folder."
            )
        task = task if stored else task.for_training()
        earlier_task, earlier_ppo = checkpoint.earlier_settings(stored, task.terrain)
        defaults = {**task.ppo_defaults(), **(GPU_DEFAULTS if is_on_gpu else {})}
        settings = PpoSettings().updated({**defaults, **earlier_ppo, **(ppo or {})}, "ppo.")
        task_changes = merged(stored.get("task_changes", {}), task.changes)
        if stored:
            task = _resumed(task, stored, earlier_task)

        worlds = Worlds(task, settings.worlds, threads=threads, device=device)
        # An actor that began without symmetry stays so, even if the robot now has a mirror.
        stays_asymmetric = stored and stored["ppo"]["symmetry"] and not stored["is_symmetric"]
        used = settings.updated({"symmetry": False}) if stays_asymmetric else settings
        learner = Learner(worlds, used, budget.seed)
        history = checkpoint.restore(folder.checkpoint, learner) if folder and stored else History()
        task_settings = to_table(task.settings)
        if not task.settings.obstacles:
            del task_settings["obstacles"]
        recipe = {
            "source": source or stored.get("source", task.robot.name),
            "task": task.name,
            "terrain": task.terrain,
            "seed": stored.get("seed", budget.seed),
            "task_settings": task_settings,
            "ppo": to_table(settings),
            "task_changes": to_table(task_changes),
            "ppo_changes": to_table({**stored.get("ppo_changes", {}), **(ppo or {})}),
            "is_symmetric": learner.is_symmetric,
            **_stopping_point(budget, stored, history),
        }
        session = _Session(learner, history, recipe, folder, started)
        try:
            session.run(on_progress, until)
        except KeyboardInterrupt:
            history.flush()
            if len(history.rows):
                session.save()
            raise
        finally:
            worlds.close()
        training = session.save()
        if folder:
            session.save_report(training, judge(training))
        return training


def _resumed(task: Task, stored: Mapping[str, Any], earlier: Mapping[str, Any]) -> Task:
    """Return the task with the checkpoint's settings, overridden by the task's own changes."""
    if stored["task"] != task.name:
        raise ConfigError(
            f"The checkpoint is of the {stored['task']} task. Give that, or start anew elsewhere."
        )
    resumed = copy.copy(task)
    resumed.changes = merged(stored["task_changes"], task.changes)  # on which defaults may depend
    defaults = resumed.defaults()
    if earlier is stored["task_settings"]:  # whole, but for settings that did not exist back then
        defaults = type(defaults)(weights=earlier.get("weights", defaults.weights))
    resumed.settings = defaults.updated(merged(earlier, task.changes), "task.")
    return resumed


def _stopping_point(budget: _Budget, stored: Mapping[str, Any], history: History) -> dict[str, Any]:
    """Return the steps or the seconds, over all sessions, at which training ends."""
    so_far = history.latest() if stored else dict.fromkeys(CLOCKS, 0.0)
    if budget.steps:
        if so_far["steps"] >= budget.steps:
            note = f"The training has {so_far['steps']:,.0f} steps already. To go on, give more."
            warnings.warn(note, InputWarning, 3)
        return {"steps": budget.steps, "seconds": None}
    if not budget.seconds:  # finish what was asked for before, if that is unfinished
        unfinished = {"steps": 0, "seconds": _REPORT_TIME + 1}
        if any(
            (stored.get(name) or 0) > so_far[name] + slack for name, slack in unfinished.items()
        ):
            return {name: stored[name] for name in unfinished}
    return {"steps": None, "seconds": so_far["seconds"] + (budget.seconds or _DEFAULT_SECONDS)}


class _Session:
    """One process's part of a training."""

    def __init__(
        self,
        learner: Learner,
        history: History,
        recipe: dict[str, Any],
        folder: Folder | None,
        started: float,
    ) -> None:
        self._learner, self._history, self._recipe, self._folder = learner, history, recipe, folder
        before = history.latest() if len(history.rows) else dict.fromkeys(CLOCKS, 0.0)
        self._steps, self._updates = int(before["steps"]), int(before["updates"])
        self._origin = started - before["seconds"]  # as if it had never stopped
        self._start_up = 0.0 if self._updates else perf_counter() - started  # s

    def _done(self) -> float:
        if self._recipe["steps"]:
            return min(self._steps / self._recipe["steps"], 1)
        total = self._recipe["seconds"]
        kept = min(_REPORT_TIME, total / 10) if self._folder else 0
        spent = perf_counter() - self._origin - self._start_up
        usable = total - kept - self._start_up
        return min(spent / usable, 1) if usable > 0 else 1

    def run(
        self,
        on_progress: Callable[[dict[str, float]], object] | None,
        until: Callable[[Policy], bool] | None,
    ) -> None:
        learner, history, saved = self._learner, self._history, -float("inf")
        next_try = 0.0
        while (done := self._done()) < 1 or not self._updates:
            figures = learner.iterate(done)
            self._steps += learner.horizon * learner.worlds.count
            self._updates += 1
            clocks = self._steps, self._updates, perf_counter() - self._origin
            if not history.add(dict(zip(CLOCKS, clocks, strict=True)) | figures):
                continue
            if self._folder and perf_counter() > saved + _CHECKPOINT_EVERY:
                self.save()
                saved = perf_counter()
            if on_progress and on_progress(history.latest() | {"done": self._done()}) is True:
                break
            if until and (began := perf_counter()) > next_try:
                if until(self._policy()):
                    break
                next_try = began + (perf_counter() - began) / _TRYING_SHARE
        history.flush()

    def _policy(self) -> Policy:
        record = {name: self._recipe[name] for name in ("terrain", "seed", "task_settings", "ppo")}
        if doubts := self._learner.worlds.task.robot.doubtful_wiring:
            record["doubtful_wiring"] = list(doubts)
        return self._learner.policy(record | {"steps": self._steps})

    def save(self) -> Training:
        """Return the training as it is now, and write it to the folder if there is one."""
        learner, history, recipe = self._learner, self._history, self._recipe
        training = Training(
            policy=self._policy(),
            metrics=history.latest(0.05),
            advice=advise(learner.worlds.task, history),
            history=history.columns(),
            settings=recipe,
        )
        if self._folder:
            contents = {
                "checkpoint.npz": checkpoint.to_bytes(learner, history, recipe),
                "policy.npz": training.policy.definition.to_bytes(),
                "metrics.csv": history.to_csv(),
                "training.json": _facts(training),
            }
            self._folder.write(contents)
        return training

    def save_report(self, training: Training, verdict: Verdict) -> None:
        """Write the report, and add its verdict to training.json."""
        from robot_dynamics.training.report import write_report

        assert self._folder
        page = write_report(training, self._learner.worlds, verdict).encode()
        self._folder.write({"training.json": _facts(training, verdict), "report.html": page})


def _facts(training: Training, verdict: Verdict | None = None) -> bytes:
    facts = {"format_version": FORMAT_VERSION, "versions": versions()}
    facts |= verdict.to_table() if verdict else {}
    facts |= {"metrics": training.metrics, "advice": training.advice, "settings": training.settings}
    return json.dumps(facts, indent=1).encode() + b"\n"
