"""The base of controllers that run another, and hand the rest of the contract on to it."""

from contextlib import AbstractContextManager
from typing import Any

from robot_dynamics.hardware.contract import BaseController, Posture
from robot_dynamics.hardware.targets import Goal, Velocity
from robot_dynamics.robot import Robot


class ControllerWrapper(BaseController):
    """A subclass sets `_inner`, and gives `period`, `reset` and `step`."""

    _inner: BaseController

    @property
    def target(self) -> Velocity | Goal | None:
        """The controller's target."""
        return self._inner.target

    @target.setter
    def target(self, target: Velocity | Goal | None) -> None:
        self._inner.target = target

    @property
    def is_steered(self) -> bool:
        """Whether the controller follows a `target`."""
        return self._inner.is_steered

    @property
    def can_get_up(self) -> Any:
        """Whether the controller can get up from a fall."""
        return self._inner.can_get_up

    @property
    def is_perceptive(self) -> bool:
        """Whether the controller takes the readings' height map."""
        return self._inner.is_perceptive

    @property
    def recovers(self) -> Any:
        """Whether the controller gets up after any fall."""
        return self._inner.recovers

    @property
    def hangs(self) -> bool:
        """Whether the controller is for a robot whose base is held."""
        return self._inner.hangs

    def fit(self, robot: Robot) -> None:
        """Tell the controller the plant's robot."""
        self._inner.fit(robot)

    def survey(self, obstacles: object) -> None:
        """Tell the controller the plant's obstacles."""
        self._inner.survey(obstacles)

    def check_ready(self) -> None:
        """Raise if the controller must not drive a real robot."""
        self._inner.check_ready()

    def limitation(self) -> str | None:
        """Return why the controller will not follow its target."""
        return self._inner.limitation()

    def has_fallen(self, posture: Posture) -> bool:
        """Return whether the controller counts a posture as a fall."""
        return self._inner.has_fallen(posture)

    def in_background(self) -> AbstractContextManager[None]:
        """Return the controller's context for a plant that does not wait."""
        return self._inner.in_background()

    def halting(self) -> AbstractContextManager[None]:
        """Return the controller's context for coming to rest."""
        return self._inner.halting()
