"""The terrain suite: the highest step, widest gap and smallest stone that a controller crosses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from robot_dynamics._base.settings import Settings, bounded, positive
from robot_dynamics.errors import ConfigError, InputError, ModelError, suggest
from robot_dynamics.estimation import Estimated, EstimatorSettings
from robot_dynamics.evaluation.walking import pace, with_map
from robot_dynamics.hardware import Measurement, Sensors, Velocity, as_controller
from robot_dynamics.orientation import zyx_to_quat
from robot_dynamics.robot import Robot
from robot_dynamics.runs import EndRun, MujocoPlant, Run, run, timestep_for
from robot_dynamics.terrain import boxes, parse_terrain

LEVELS = 15
_PATIENCE, _PROGRESS = 5.0, 0.1  # s in which it must gain this much ground, m


class Ladder(NamedTuple):
    """The sizes of one kind of ground, from the easiest, in leg lengths."""

    label: str
    first: float
    step: float

    def size(self, robot: Robot, level: int) -> float:
        """Return the size at a level from 1 to `LEVELS`, m."""
        least = 0.05 if self.step < 0 else 0.001
        return round(min(max(robot.leg_length * (self.first + self.step * level), least), 1), 3)


LADDERS = {
    "staircase": Ladder("Highest step", 0.0, 0.035),
    "gaps": Ladder("Widest gap", 0.0, 0.05),
    "stones": Ladder("Smallest stone", 1.1, -0.06),
}


@dataclass(frozen=True, kw_only=True)
class CrossingSettings(Settings):
    """The terrain suite. A size counts if every try crosses it."""

    tries: int = bounded(3, 1, 100)  # from starts, and with sensors' errors, that differ
    speed: float = positive(0.4, 2)  # m/s, scaled as in the walking test
    kinds: Sequence[str] = field(default_factory=lambda: tuple(LADDERS))

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (isinstance(self.kinds, list | tuple) and self.kinds):
            raise ConfigError(f"kinds is {self.kinds!r}; give a list of one or more names.")
        for name in map(str, self.kinds):
            if name not in LADDERS:
                raise ConfigError(f"kinds has {name!r}. {suggest(name, LADDERS)}")
        object.__setattr__(self, "kinds", tuple(dict.fromkeys(self.kinds)))


@dataclass(frozen=True, kw_only=True)
class Crossing:
    """One try."""

    kind: str
    size: float  # m
    seed: int
    crossed: bool
    fell: bool
    reached: float  # m along x
    verdict: str


class Crossings:
    """One controller's tries. It is told one forward speed, and is not steered after that."""

    def __init__(
        self,
        robot: Robot,
        controller: Any,
        sensors: Sensors | None = None,
        estimator: EstimatorSettings | None = None,
    ) -> None:
        if not robot.legs:
            raise ModelError(f"Steps and gaps are for robots on legs. {robot.describe_legs()}")
        if not as_controller(controller).is_steered:
            raise InputError("The controller has no `target`. Give it one, which takes a Velocity.")
        sensors = sensors or Sensors.typical()
        self._robot, self._sensors = robot, with_map(sensors, controller)
        estimator = estimator or EstimatorSettings(latency=sensors.delay)
        self._controller, self._sensing = controller, Estimated(controller, robot, estimator)

    def walk(self, ground: str, seed: int, speed: float, far: float = boxes.END) -> Run:
        """Return a run that ends past x = `far`, off the side of the path, or stuck."""
        robot, random = self._robot, np.random.default_rng(seed)
        start = robot.standing_qpos
        start[:2] = random.uniform(-0.15, 0.15, 2)
        start[3:7] = zyx_to_quat([random.uniform(-0.08, 0.08), 0, 0])
        self._controller.target, best = Velocity(speed), [-np.inf, 0.0]

        def watch(measurement: Measurement) -> None:
            (x, y), time = measurement.qpos[:2], measurement.time
            if x > best[0] + min(_PROGRESS, speed):
                best[:] = x, time
            if x > far or abs(y) > boxes.HALF_WIDTH or time > best[1] + _PATIENCE:
                raise EndRun

        plant = MujocoPlant(
            robot,
            timestep=timestep_for(self._sensing.period),
            terrain=parse_terrain(ground, seed),
            start=start,
            sensors=self._sensors,
            seed=seed,
            self_collision=len(robot.feet) == 2,
        )
        return run(self._sensing, plant, seconds=round(2 * far / speed + _PATIENCE), on_step=watch)

    def one(self, kind: str, size: float, seed: int, speed: float) -> Crossing:
        """Return a try at a speed, m/s."""
        result = self.walk(f"{kind}:{size:g}", seed, speed)
        x, y = result.trajectory["qpos"][-1, :2].tolist()
        crossed, verdict = not result.fell and x > boxes.END, result.metrics["verdict"]
        if not result.fell and abs(y) > boxes.HALF_WIDTH:
            verdict = "It veered off the side of the path."
        facts = {"crossed": crossed, "fell": result.fell, "reached": x}
        return Crossing(
            kind=kind, size=size, seed=seed, verdict="" if crossed else verdict, **facts
        )

    def tries(
        self, kind: str, size: float, settings: CrossingSettings, seed: int
    ) -> list[Crossing]:
        """Return the tries at one size, up to the first that fails."""
        found: list[Crossing] = []
        while len(found) < settings.tries and all(x.crossed for x in found):
            found.append(
                self.one(kind, size, seed + len(found), settings.speed * pace(self._robot))
            )
        return found

    def bisection(self, kind: str, settings: CrossingSettings, seed: int) -> Iterator[Crossing]:
        """Yield the tries that find the hardest size which is crossed."""
        passed, failed = 0, LEVELS + 1
        while failed - passed > 1:
            level = (passed + failed) // 2
            found = self.tries(kind, LADDERS[kind].size(self._robot, level), settings, seed)
            yield from found
            passed, failed = (level, failed) if found[-1].crossed else (passed, level)


def hardest(tries: Sequence[Crossing], kind: str) -> float | None:
    """Return the hardest size of a kind that every try crossed, m, if there is one."""
    sizes = {x.size for x in tries if x.kind == kind}
    sizes -= {x.size for x in tries if x.kind == kind and not x.crossed}
    return (max if LADDERS[kind].step > 0 else min)(sizes, default=None)
