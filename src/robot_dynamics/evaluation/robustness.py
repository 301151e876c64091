"""The robustness suite: how much of each disturbance a controller walks through."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from robot_dynamics._base.blocks import peak_and_rms
from robot_dynamics._base.settings import Settings, bounded, positive
from robot_dynamics.errors import ConfigError, InputError, suggest
from robot_dynamics.estimation import Estimated, EstimatorSettings
from robot_dynamics.evaluation.disturbances import DISTURBANCES, LEVELS, Setup
from robot_dynamics.evaluation.walking import pace, with_map
from robot_dynamics.hardware import Sensors, Velocity, as_controller
from robot_dynamics.robot import Robot
from robot_dynamics.runs import MujocoPlant, Run, run, timestep_for

UNDISTURBED = "none"


@dataclass(frozen=True, kw_only=True)
class RobustnessSettings(Settings):
    """The robustness suite. Each seed takes one trial, and four more for each disturbance."""

    seeds: int = bounded(5, 2, 1000)
    seconds: float = bounded(6.0, 4, 10)  # of each trial
    speed: float = positive(0.5, 1)  # m/s, scaled as in the walking test
    disturbances: Sequence[str] = field(default_factory=lambda: tuple(DISTURBANCES))

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(names := self.disturbances, list | tuple):
            raise ConfigError(f"disturbances is {names!r}; give a list of names.")
        for name in map(str, names):
            if name not in DISTURBANCES:
                raise ConfigError(f"disturbances has {name!r}. {suggest(name, DISTURBANCES)}")
        object.__setattr__(self, "disturbances", tuple(dict.fromkeys(names)))

    @property
    def trials(self) -> int:
        """How many trials a controller takes, if it walks undisturbed."""
        return self.seeds * (1 + LEVELS.bit_length() * len(self.disturbances))


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """One trial. Speed, cost and torques are over its second half."""

    disturbance: str
    seed: int
    level: int
    size: float
    passed: bool  # it stayed up, at within half of the speed that was asked for
    fell: bool
    seconds: float
    speed: float  # m/s
    max_tilt: float  # rad
    cost_of_transport: float | None  # the joints' positive work, over weight times distance
    peak_torques: list[float]  # N·m, by joint
    rms_torques: list[float]


def robustness_test(
    robot: Robot,
    controller: Any,
    settings: RobustnessSettings | None = None,
    *,
    sensors: Sensors | None = None,
    estimator: EstimatorSettings | None = None,
    seed: int = 0,
) -> Iterator[Outcome]:
    """Find a controller's limits in MuJoCo by bisection, and yield each trial as it ends.

    The controller is told the speed through its `target`. It sees `sensors`, by default the typical
    ones, and the estimator's state. A seed, a disturbance and a level fix all else about a trial.
    """
    settings, sensors = settings or RobustnessSettings(), sensors or Sensors.typical()
    trials = Trials(robot, controller, settings, sensors, estimator)
    for each in range(seed, seed + settings.seeds):
        yield (undisturbed := trials.one(each, UNDISTURBED, 0))
        for name in settings.disturbances if undisturbed.passed else ():
            yield from trials.bisection(each, name)


class Trials:
    """One controller's trials, which can be taken in any order."""

    def __init__(
        self,
        robot: Robot,
        controller: Any,
        settings: RobustnessSettings,
        sensors: Sensors,
        estimator: EstimatorSettings | None,
    ) -> None:
        if not as_controller(controller).is_steered:
            raise InputError("The controller has no `target`. Give it one, which takes a Velocity.")
        controller.target = self._target = Velocity(settings.speed * pace(robot))
        estimator = estimator or EstimatorSettings(latency=sensors.delay)
        self._sensing = Estimated(controller, robot, estimator)
        self._robot, self._seconds = robot, settings.seconds
        self._sensors = with_map(sensors, controller) or sensors

    def one(self, seed: int, name: str, level: int) -> Outcome:
        """Return the trial of a disturbance at a level."""
        size = DISTURBANCES[name].size(level) if level else 0.0
        timestep = timestep_for(self._sensing.period)
        options = {"sensors": self._sensors, "seed": seed, "timestep": timestep}
        if level:
            options |= DISTURBANCES[name].options(Setup(self._robot, self._sensors, seed), size)
        result = run(self._sensing, MujocoPlant(self._robot, **options), seconds=self._seconds)
        figures = _figures(result, self._target.vx)
        return Outcome(disturbance=name, seed=seed, level=level, size=size, **figures)

    def bisection(self, seed: int, name: str) -> Iterator[Outcome]:
        """Yield the trials that find the highest level that passes."""
        passed, failed = 0, LEVELS + 1
        while failed - passed > 1:
            yield (outcome := self.one(seed, name, level := (passed + failed) // 2))
            passed, failed = (level, failed) if outcome.passed else (passed, level)


def _figures(walk: Run, asked: float) -> dict[str, Any]:
    metrics, rows = walk.metrics, walk.trajectory
    half, speed = len(rows["time"]) // 2, metrics["mean_vx"]
    passed = not walk.fell and abs(speed - asked) < asked / 2
    power = np.maximum(rows["ctrl"][half:] * rows["qvel"][half:, 6:], 0).sum(axis=1).mean()
    peaks, rms = peak_and_rms(rows["ctrl"], half)
    return {name: metrics[name] for name in ("fell", "seconds", "max_tilt")} | {
        "passed": passed,
        "speed": speed,
        "cost_of_transport": float(power / (walk.robot.weight * speed)) if passed else None,
        "peak_torques": peaks.tolist(),
        "rms_torques": rms.tolist(),
    }
