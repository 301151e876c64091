"""The one place that gives a user's own controller or plant the members that it leaves out."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from robot_dynamics._base.types import Array
from robot_dynamics.errors import ConfigError
from robot_dynamics.hardware.actuators import JointCommand
from robot_dynamics.hardware.contract import BaseController, BasePlant, Controller, Plant, assigned
from robot_dynamics.hardware.measurement import Measurement


def as_controller(controller: Controller) -> BaseController:
    """Return a controller with the whole contract: itself, or else a view of it."""
    return controller if isinstance(controller, BaseController) else _AnyController(controller)


def as_plant(plant: Plant) -> BasePlant:
    """Return a plant with the whole contract: itself, or else a view of it."""
    return plant if isinstance(plant, BasePlant) else _AnyPlant(plant)


def _forwarded(name: str) -> Any:
    """Return an attribute that is the user's own if there is one, and else None."""
    return property(
        lambda self: getattr(self.own, name, None),
        lambda self, value: setattr(self.own, name, value),
    )


def _adopt(view: Any, methods: tuple[str, ...]) -> None:
    """Put the user's own methods in place of the defaults."""
    for name in methods:
        if callable(method := getattr(view.own, name, None)):
            setattr(view, name, method)


class _AnyController(BaseController):
    period, robot, target = map(_forwarded, ("period", "robot", "target"))
    is_perceptive = _forwarded("is_perceptive")

    def __init__(self, own: Any) -> None:
        self.own = own
        _adopt(self, ("fit", "survey", "in_background", "has_fallen", "signals", "summary"))

    @property
    def is_steered(self) -> bool:
        return hasattr(self.own, "target")  # which may start as None

    def reset(self) -> Any:
        return self.own.reset()

    def step(self, measurement: Measurement) -> JointCommand:
        return self.own.step(measurement)

    # A user's wrapper of an `Mpc` hands on the members that these two look for.

    def check_ready(self) -> None:
        if getattr(self.own, "failed_solves", 0):
            raise ConfigError("The controller found no plan; nothing was sent.")

    @contextmanager
    def halting(self) -> Iterator[None]:
        gait = {"gait": self.own.standing_gait} if hasattr(self.own, "standing_gait") else {}
        with super().halting(), assigned(self.own, **gait):
            yield


class _AnyPlant(BasePlant):
    robot, timestep, terrain, obstacles = map(
        _forwarded, ("robot", "timestep", "terrain", "obstacles")
    )

    def __init__(self, own: Any) -> None:
        self.own, self.is_simulated = own, hasattr(own, "obstacles")
        _adopt(self, ("read", "damp", "close", "to_mjcf", "signals", "summary"))

    @property
    def can_read(self) -> bool:
        return hasattr(self.own, "read")

    def reset(self) -> Measurement:
        return self.own.reset()

    def step(self, command: JointCommand) -> tuple[Measurement, Array]:
        return self.own.step(command)
