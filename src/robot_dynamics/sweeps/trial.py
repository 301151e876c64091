"""One trial of a sweep, as plain data that any worker can run."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from robot_dynamics._base.settings import Settings, bounded, positive
from robot_dynamics.errors import ConfigError
from robot_dynamics.evaluation import (
    DISTURBANCES,
    LEVELS,
    SHOWN,
    PolicyRecipe,
    Recipe,
    RobustnessSettings,
    Scorecard,
    Sensing,
    Trial,
    marks,
    robustness_outcomes,
    walking_trials,
    worst_figure,
)
from robot_dynamics.jobs import CodeBundle
from robot_dynamics.learning import find_task
from robot_dynamics.robot import Robot


@dataclass(frozen=True, kw_only=True)
class TrainSettings(Settings):
    """The flags of `robodyn train`."""

    task: str = "velocity"
    terrain: str = "flat"
    steps: int | None = bounded(None, 1, 10**15)
    seconds: float | None = positive(None, 1e8)

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.steps is None) == (self.seconds is None):
            raise ConfigError("steps or seconds is the budget of each training. Give one of them.")


@dataclass(frozen=True, kw_only=True)
class TrainingJob:
    """A training. `task` names a built-in task, or a class in `code` if that has several."""

    robot: Robot
    settings: TrainSettings
    task: str
    code: CodeBundle | None
    task_changes: Mapping[str, Any]
    ppo_changes: Mapping[str, Any]

    def run(self, seed: int) -> tuple[PolicyRecipe, dict[str, Any]]:
        """Train on one thread. Return the policy, and the training's last figures."""
        from robot_dynamics.training import train

        with self.code.opened() if self.code else nullcontext() as file:
            kind = find_task(f"{file}:{self.task}" if file else self.task)
            training = train(
                kind(self.robot, self.task_changes, self.settings.terrain),
                steps=self.settings.steps,
                seconds=self.settings.seconds,
                ppo=self.ppo_changes,
                seed=seed,
                threads=1,
            )
        return PolicyRecipe(
            robot=self.robot, definition=training.policy.definition
        ), training.metrics


@dataclass(frozen=True, kw_only=True)
class Job:
    """A controller, or how to train one, and its test: the walking test unless `robustness`."""

    controller: Recipe | TrainingJob
    seed: int
    sensing: Sensing | None
    robustness: RobustnessSettings | None

    def __call__(self) -> tuple[dict[str, Any], bytes | None]:
        """Return the result, and the policy's file if there is one."""
        start, recipe, result, policy = perf_counter(), self.controller, {}, None
        if isinstance(recipe, TrainingJob):
            recipe, result["training"] = recipe.run(self.seed)
            policy = recipe.definition.to_bytes()
        if self.robustness and self.sensing:
            found = robustness_outcomes({"": recipe}, self.robustness, self.sensing, None, _ignore)
            scores = _robustness_scores(Scorecard(recipe.robot, found))
        else:
            trials = walking_trials({"": recipe}, self.sensing, None, _ignore)[""]
            scores = _walking_scores(recipe.robot, trials)
        return scores | result | {"seconds": perf_counter() - start}, policy


def _ignore(_: float) -> None:
    pass


def _walking_scores(robot: Robot, trials: list[Trial]) -> dict[str, Any]:
    """Score the share of commands passed, and then the room that is left under the marks."""
    limits, margins = marks(robot), []
    for trial in trials:
        measured = {k: x for k, x in trial.figures.items() if k in limits and x is not None}
        used = (
            limits[k] / max(x, 1e-9) if k == "clearance" else x / limits[k]
            for k, x in measured.items()
        )
        margins.append(-1 if trial.run.fell else max(1 - max(used), -1))
    return {
        "passed": all(trial.passed for trial in trials),
        "score": float(np.mean([trial.passed for trial in trials])),
        "margin": float(np.mean(margins)),
        "figures": {name: worst_figure(trials, name) for name in SHOWN},
        "failures": [sentence for trial in trials for sentence in trial.failures],
    }


def _robustness_scores(card: Scorecard) -> dict[str, Any]:
    """Score the mean share of each disturbance's scale that is passed, and then the least."""
    score = card.scores[""]
    limits = {name: limit["mean"] for name, limit in score["limits"].items()}
    shares = [
        (size - DISTURBANCES[name].first) / (DISTURBANCES[name].step * LEVELS) + 0.0
        for name, size in limits.items()
    ] or [float(score["passed"])]
    return {
        "passed": score["passed"],
        "score": float(np.mean(shares)),
        "margin": min(shares),
        "figures": limits | {"cost_of_transport": (score["cost_of_transport"] or {}).get("mean")},
        "failures": ["It does not walk undisturbed."] * (not score["passed"]),
    }
