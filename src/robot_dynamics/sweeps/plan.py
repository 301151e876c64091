"""A sweep's file, read into its trials. Every setting of each is checked before any is run."""

import hashlib
import json
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

from robot_dynamics._base.settings import Settings, SettingsFile, bounded, merged, to_table
from robot_dynamics.errors import ConfigError, InputWarning, suggest
from robot_dynamics.estimation import EstimatorSettings
from robot_dynamics.evaluation import MpcRecipe, RobustnessSettings, Sensing, pace
from robot_dynamics.hardware import Sensors
from robot_dynamics.jobs import CodeBundle
from robot_dynamics.learning import TASKS, Task, find_task, locating_errors, split_task
from robot_dynamics.loading import builtin_names, load_changed
from robot_dynamics.mpc import derive_settings, named_terms, tuned_terms, usual_gait
from robot_dynamics.robot import Drives, Robot
from robot_dynamics.sweeps.space import MAX_TRIALS, nested, points
from robot_dynamics.sweeps.trial import Job, TrainingJob, TrainSettings

_FOR_TRAINING, _FOR_MPC = ("train", "task", "ppo"), ("mpc", "wbc", "terms", "gait")
_FOR_TESTS = ("sensors", "estimator", "robustness")
_LISTS = {"robots": str, "seeds": int, "term_files": str, "send": str}


@dataclass(frozen=True, kw_only=True)
class _Choices(Settings):
    suite: Literal["walking", "robustness"] = "walking"
    samples: int | None = bounded(None, 1, MAX_TRIALS)


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A trial. Its `key` is a hash of all that the user gave it, the files' content included."""

    key: str
    robot: str
    values: Mapping[str, Any]  # of the settings that are searched
    job: Job


class Plan:
    """A sweep's distinct trials, as `entries`. Paths in the file are relative to its folder."""

    def __init__(self, path: Path) -> None:
        tables = ("robot", *_FOR_TRAINING, *_FOR_MPC, *_FOR_TESTS)
        self._file = file = SettingsFile(path, (*_LISTS, "suite", "samples", "search", *tables))
        self._lists = {name: self._list(name, kind) for name, kind in _LISTS.items()}
        self._fixed = {name: file.content[name] for name in tables if name in file.content}
        if not isinstance(file.content.get("robot", {}), dict):
            raise file.error("robot does not belong here. Did you mean 'robots'?")
        if not self._lists["robots"]:
            raise ConfigError(f'{path} names no robot. Put robots = ["go2"] at its top.')
        self._changed = cache(self._robot)
        self._robots = {name: self._robot(name) for name in self._lists["robots"]}
        self._derived, self._task = cache(derive_settings), cache(self._make_task)
        self._bundle = cache(
            lambda file: CodeBundle.of(file, map(self._resolve, self._lists["send"]))
        )
        self._term_files = [self._resolve(name) for name in self._lists["term_files"]]
        self._terms = named_terms(map(str, self._term_files))

        search = file.table("search")
        try:
            given: dict[str, Any] = {
                name: file.content[name] for name in ("suite", "samples") if name in file.content
            }
            self.choices = _Choices().updated(given)
            self._trains = any(key.split(".")[0] == "train" for key in (*self._fixed, *search))
            grid = points(search, self.choices.samples, self._accepts)
        except ConfigError as error:
            raise file.error(str(error)) from None
        self.searched, seeds = list(grid[0]), self._lists["seeds"] or [0]
        if len(grid) * len(self._robots) * len(seeds) > MAX_TRIALS:
            raise ConfigError(f"{path} asks for over {MAX_TRIALS:,} trials. Ask for fewer.")
        entries = (
            x for name in self._robots for at in grid for x in self._entries(name, at, seeds)
        )
        self.entries = list({entry.key: entry for entry in entries}.values())

    def _list(self, name: str, kind: type) -> list[Any]:
        items = self._file.content.get(name, [])
        items = [items] if kind is str and isinstance(items, str) else items
        if not isinstance(items, list) or any(
            type(x) is not kind or str(x).startswith("-") for x in items
        ):
            wanted = "names in quotes" if kind is str else "whole numbers, such as [0, 1, 2]"
            raise self._file.error(f"{name} is {items!r}; give a list of {wanted}.")
        return list(dict.fromkeys(items))

    def _resolve(self, name: str) -> Path:
        return self._file.located(name)

    def _robot(self, name: str, changes: str = "{}") -> tuple[Robot, str]:
        """Return a robot with some changes, given in JSON, and a hash of it."""
        source, tables = (
            name if name in builtin_names() else self._resolve(name),
            json.loads(changes),
        )
        try:
            robot = load_changed(source, tables)
        except ConfigError as error:
            raise ConfigError(f"{'robot.' * bool(tables)}{error}") from None
        pace(robot)  # refuses what neither walks nor rolls
        for problem in robot.problems:
            warnings.warn(problem, InputWarning, stacklevel=1)
        tuning = [[file.table(table) for table in ("mpc", "wbc")] for file in robot.tuning]
        joints = [
            {k: x for k, x in to_table(j).items() if (k, x) != ("strength", 1)}
            for j in robot.joints
        ]
        drives = [robot.drives] * (
            robot.drives != Drives()
        )  # defaults leave stored keys as they are
        return robot, _digest([robot.to_mjcf(), joints, robot.imu, tuning, *drives])

    def _accepts(self, key: str, value: float) -> bool:
        try:
            self._job(next(iter(self._robots)), merged(self._fixed, nested({key: value})))
        except ConfigError as error:
            return not str(error).startswith(f"{key} is ")
        return True

    def _entries(self, name: str, values: dict[str, Any], seeds: list[int]) -> list[Entry]:
        tables = merged(self._fixed, nested(values))
        try:
            job, code = self._job(name, tables)
        except ConfigError as error:
            key = str(error).split()[0]
            if key.split(".")[0] not in tables:
                raise
            is_searched = any(key.startswith(x) or x.startswith(f"{key}.") for x in values)
            raise self._file.error(f"{'search.' * is_searched}{error}") from None
        identity = _digest([name, self._robots[name][1], self.choices.suite, tables, code])
        entries = []
        for seed in seeds:
            # Each seed of the suite takes several of its own.
            first = seed * (job.robustness.seeds if job.robustness else 1)
            seeded = replace(
                job, seed=seed, sensing=job.sensing and replace(job.sensing, seed=first)
            )
            entries.append(Entry(key=f"{identity}-{seed}", robot=name, values=values, job=seeded))
        return entries

    def _job(self, name: str, tables: Mapping[str, Any]) -> tuple[Job, list[str]]:
        """Return the job for some tables of settings, and the hashes of the code that it runs."""
        is_scorecard = self.choices.suite == "robustness"
        known = (
            "robot",
            *(_FOR_TRAINING if self._trains else _FOR_MPC),
            *_FOR_TESTS[: 2 + is_scorecard],
        )
        for key, table in tables.items():
            if key in _FOR_TRAINING and not self._trains:
                raise ConfigError(f"{key} is for training. Add a table [train], with its steps.")
            if key not in known:
                raise ConfigError(f"{key} is not used by this sweep. {suggest(key, known)}")
            if key != "gait" and not isinstance(table, Mapping):
                raise ConfigError(f"{key} is not a table. Write [{key}] above its settings.")

        def applied(settings: Any, key: str) -> Any:
            return settings.updated(tables.get(key, {}), f"{key}.")

        robot, sensors = self._robots[name][0], applied(Sensors.typical(), "sensors")
        if tables.get("robot"):
            robot = self._changed(name, json.dumps(tables["robot"], default=str))[0]
        latency = min(sensors.delay + robot.drives.delay, 1)
        estimator = applied(EstimatorSettings(latency=latency), "estimator")
        has_sensors = is_scorecard or "sensors" in tables or "estimator" in tables
        controller: TrainingJob | MpcRecipe
        if self._trains:
            controller = self._training_job(robot, tables)
            code = [controller.code] if controller.code else []
        else:
            mpc, wbc = map(applied, self._derived(robot), ("mpc", "wbc"))
            if (
                not isinstance(gait := tables.get("gait", usual_gait(robot, mpc)), str)
                or gait not in mpc.gaits
            ):
                raise ConfigError(f"gait is {gait!r}. {suggest(str(gait), mpc.gaits)}")
            terms = tuned_terms(self._terms, tables.get("terms", {}))
            code = [self._bundle(file) for file in self._term_files]
            controller = MpcRecipe.of(robot, mpc, wbc, terms, gait, tuple(code))
        job = Job(
            controller=controller,
            seed=0,
            sensing=Sensing(sensors, estimator, 0) if has_sensors else None,
            robustness=applied(RobustnessSettings(), "robustness") if is_scorecard else None,
        )
        return job, [bundle.digest for bundle in code]

    def _training_job(self, robot: Robot, tables: Mapping[str, Any]) -> TrainingJob:
        from robot_dynamics.training import PpoSettings

        budget = {"steps": None} | tables.get("train", {})
        settings = TrainSettings(steps=1).updated(budget, "train.")
        task = self._task(robot, settings.task, settings.terrain)
        task.settings.updated(changes := tables.get("task", {}), "task.")
        PpoSettings().updated({**task.ppo_defaults(), **tables.get("ppo", {})}, "ppo.")
        file, wanted = split_task(settings.task)
        is_ours = settings.task in TASKS
        return TrainingJob(
            robot=robot,
            settings=settings,
            task=settings.task if is_ours else wanted,
            code=None if is_ours else self._bundle(self._resolve(str(file))),
            task_changes=changes,
            ppo_changes=tables.get("ppo", {}),
        )

    def _make_task(self, robot: Robot, name: str, terrain: str) -> Task:
        where = str(self._resolve(name)) if split_task(name)[0].suffix else name
        with locating_errors(where):
            task = find_task(where)(robot, None, terrain)
        if task.follows != "velocity":
            raise ConfigError(
                f"train.task is {name!r}, and the tests set speeds. Use a velocity task."
            )
        return task


def _digest(content: Any) -> str:
    text = json.dumps(to_table(content), sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
