"""What the robustness suite does to a robot. Sizes are relative to it, so they suit any robot."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from robot_dynamics.hardware import Actuators, Noise, Sensors
from robot_dynamics.robot import FLOOR_FRICTION, Robot
from robot_dynamics.runs import Push
from robot_dynamics.terrain import Terrain

LEVELS = 15  # beyond level 0, which is no disturbance
_PUSH_TIME = 0.1  # s


@dataclass(frozen=True)
class Setup:
    """All that a disturbance may depend on."""

    robot: Robot
    sensors: Sensors
    seed: int

    def random(self) -> np.random.Generator:
        """Return numbers that depend on the seed alone, so they are the same at every size."""
        return np.random.default_rng([self.seed, 1])


@dataclass(frozen=True)
class Disturbance:
    """`options` gives a plant's options for a size, which is `first` plus `step` for each level."""

    unit: str
    first: float
    step: float
    options: Callable[[Setup, float], dict[str, Any]]

    def size(self, level: float) -> float:
        """Return the size at a level."""
        return round(self.first + self.step * level, 6)


def _push(setup: Setup, speed: float) -> dict[str, Any]:
    time, angle = setup.random().uniform((1.6, -math.pi), (2.4, math.pi))
    force = setup.robot.mass * speed / _PUSH_TIME
    return {"pushes": [Push(time, force * math.cos(angle), force * math.sin(angle), _PUSH_TIME)]}


def _slope(setup: Setup, degrees: float) -> dict[str, Any]:
    start = setup.robot.standing_height * setup.random().uniform(1.5, 2)
    return {"terrain": Terrain.slope(-degrees if setup.seed % 2 else degrees, start)}


def _roughness(setup: Setup, percent: float) -> dict[str, Any]:
    height = setup.robot.standing_height
    bumps = Terrain.rough(min(percent / 100 * height, 1), setup.seed, size=12)
    x = bumps.origin[0] + bumps.spacing[0] * np.arange(len(bumps.heights))
    grown = np.clip(x / height - 1, 0, 1)[:, None]  # so that the robot starts on level ground
    return {"terrain": Terrain(bumps.heights * grown, bumps.spacing, bumps.origin, bumps.name)}


def _noise(setup: Setup, factor: float) -> dict[str, Any]:
    errors = {item.name: getattr(setup.sensors, item.name) for item in fields(setup.sensors)}
    scaled = {k: {"noise": factor * x.noise} for k, x in errors.items() if isinstance(x, Noise)}
    return {"sensors": setup.sensors.updated(scaled)}


def _later(setup: Setup, size: float) -> dict[str, Any]:
    own = Actuators.of(setup.robot)
    return {"actuators": own.updated({"delay": own.delay + size / 1000})}


DISTURBANCES = {
    "push": Disturbance("m/s", 0, 0.25, _push),
    "payload": Disturbance("% of mass", 0, 20, lambda at, x: {"payload": at.robot.mass * x / 100}),
    "slope": Disturbance("degrees", 0, 2.5, _slope),
    "roughness": Disturbance("% of height", 0, 4, _roughness),
    "friction": Disturbance("", FLOOR_FRICTION, -0.05, lambda _, x: {"friction": x}),
    "noise": Disturbance("times", 1, 3, _noise),
    "delay": Disturbance("ms more", 0, 5, _later),
}
