"""The suites, cut into jobs for many processes. The results do not depend on how many."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from robot_dynamics.estimation import Estimated, EstimatorSettings
from robot_dynamics.evaluation import walking
from robot_dynamics.evaluation.crossing import Crossing, Crossings, CrossingSettings
from robot_dynamics.evaluation.recipes import Recipe
from robot_dynamics.evaluation.robustness import UNDISTURBED, Outcome, RobustnessSettings, Trials
from robot_dynamics.evaluation.walking import Trial
from robot_dynamics.hardware import Sensors, Velocity, as_controller
from robot_dynamics.jobs import Submit, completed_jobs

Show = Callable[[float], None]  # is told how many trials have ended


@dataclass(frozen=True)
class Sensing:
    """The sensors and the estimator through which a controller sees the robot."""

    sensors: Sensors
    estimator: EstimatorSettings
    seed: int


def _walk(recipe: Recipe, command: Velocity, seconds: float, sensing: Sensing | None) -> Trial:
    with recipe.made() as controller:
        robot, options = as_controller(controller).robot or recipe.robot, dict[str, Any]()
        controller.target = command
        if sensing:
            controller = Estimated(controller, robot, sensing.estimator)
            options = {"sensors": sensing.sensors, "seed": sensing.seed}
        elif recipe.may_need_readings:
            options = {"sensors": Sensors()}
        return walking.walking_trial(robot, controller, command, seconds, **options)


def _disturb(
    recipe: Recipe, settings: RobustnessSettings, sensing: Sensing, seed: int, name: str
) -> list[Outcome]:
    with recipe.made() as controller:
        robot = as_controller(controller).robot or recipe.robot
        trials = Trials(robot, controller, settings, sensing.sensors, sensing.estimator)
        is_undisturbed = name == UNDISTURBED
        return [trials.one(seed, name, 0)] if is_undisturbed else list(trials.bisection(seed, name))


def _cross(
    recipe: Recipe, settings: CrossingSettings, sensing: Sensing, kind: str
) -> list[Crossing]:
    with recipe.made() as controller:
        robot = as_controller(controller).robot or recipe.robot
        crossings = Crossings(robot, controller, sensing.sensors, sensing.estimator)
        return list(crossings.bisection(kind, settings, sensing.seed))


def _results(submit: Submit | None, jobs: Mapping[Any, Any]) -> Iterator[tuple[Any, Any]]:
    for key, result, error in completed_jobs(submit, jobs):
        if error:
            raise error
        yield key, result


def walking_trials(
    recipes: Mapping[str, Recipe], sensing: Sensing | None, submit: Submit | None, show: Show
) -> dict[str, list[Trial]]:
    """Return each controller's walking test, on the true state unless there is `sensing`."""
    jobs = {
        (name, command): partial(_walk, recipe, command, walking.SECONDS, sensing)
        for name, recipe in recipes.items()
        for command in walking.walking_commands(recipe.robot)
    }
    done = {}
    for key, trial in _results(submit, jobs):
        done[key] = trial
        show(len(done))
    return {name: [done[key] for key in jobs if key[0] == name] for name in recipes}


def robustness_outcomes(
    recipes: Mapping[str, Recipe],
    settings: RobustnessSettings,
    sensing: Sensing,
    submit: Submit | None,
    show: Show,
) -> dict[str, list[Outcome]]:
    """Return each controller's trials of the robustness suite, as `robustness_test` orders them."""
    seeds, count = range(sensing.seed, sensing.seed + settings.seeds), 0
    done: dict[tuple[str, int, str], list[Outcome]] = {}
    for kinds in ([UNDISTURBED], settings.disturbances):
        jobs = {
            (name, seed, kind): partial(_disturb, recipe, settings, sensing, seed, kind)
            for name, recipe in recipes.items()
            for seed in seeds
            for kind in kinds
            if kind == UNDISTURBED or done[name, seed, UNDISTURBED][0].passed
        }
        for key, outcomes in _results(submit, jobs):
            done[key] = outcomes
            show(count := count + len(outcomes))
    kinds = [UNDISTURBED, *settings.disturbances]
    return {
        name: [x for seed in seeds for kind in kinds for x in done.get((name, seed, kind), [])]
        for name in recipes
    }


def crossing_tries(
    recipes: Mapping[str, Recipe],
    settings: CrossingSettings,
    sensing: Sensing,
    submit: Submit | None,
    show: Show,
) -> dict[str, list[Crossing]]:
    """Return each controller's tries of the terrain suite. `show` counts kinds of ground."""
    jobs = {
        (name, kind): partial(_cross, recipe, settings, sensing, kind)
        for name, recipe in recipes.items()
        for kind in settings.kinds
    }
    done = {}
    for key, tries in _results(submit, jobs):
        done[key] = tries
        show(len(done))
    return {name: [x for kind in settings.kinds for x in done[name, kind]] for name in recipes}
