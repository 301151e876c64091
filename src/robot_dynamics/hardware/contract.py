"""What a controller and a plant must do, and what else they may do, with a default for each."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple, Protocol

from robot_dynamics._base.types import Array
from robot_dynamics.hardware.actuators import JointCommand
from robot_dynamics.hardware.measurement import Measurement
from robot_dynamics.hardware.targets import Goal, Velocity
from robot_dynamics.orientation import tilt_of
from robot_dynamics.robot import Robot

FALLEN_TILT = 1.0  # rad
FALLEN_DROP = 0.5  # of the standing height


class Controller(Protocol):
    """The least that turns measurements into commands. `BaseController` has all else it may do."""

    @property
    def period(self) -> float:
        """The time between calls of `step`, s."""

    def reset(self) -> Any:
        """Forget the past, before a run."""

    def step(self, measurement: Measurement) -> JointCommand:
        """Return the command to hold until the next call."""


class Plant(Protocol):
    """The least that turns commands into measurements. `BasePlant` has all else that it may do."""

    @property
    def robot(self) -> Robot:
        """The robot that it is, or simulates."""

    @property
    def timestep(self) -> float:
        """The time that one `step` takes, s."""

    def reset(self) -> Measurement:
        """Get ready for a run, and return the first measurement."""

    def step(self, command: JointCommand) -> tuple[Measurement, Array]:
        """Apply a command for one time step. Return the new state, and the torques applied."""


class Posture(NamedTuple):
    """The true state from which a fall is judged."""

    qpos: Array
    height: float  # m, of the base over the ground
    drop: float  # of the base since the start, in standing heights; 0 for a robot with no feet


class Remote(NamedTuple):
    """A real robot's remote control."""

    sticks: Array  # (3,) forward, left and turning left, from -1 to 1
    says_go: bool  # a robot that was hoisted now stands on its feet


class BaseController(ABC):
    """A `Controller` with a default for all that runs, the viewer and real robots may ask of it."""

    # These may be attributes or properties.
    period: Any  # s between calls of `step`
    robot: Robot | None = None  # in the pose that it must start from, if that is not the usual one
    target: Any = None  # a `Velocity` or a `Goal`; None if it cannot be steered
    estimate: Measurement | None = None  # what it last took the state to be, if it estimates that
    can_get_up: Any = True  # so a run that starts fallen goes on
    recovers: Any = False  # it gets up after any fall, so none ends a run
    needs_only_readings: Any = False  # and so neither the base's position nor its velocity
    is_perceptive: Any = False  # so simulated tests give it a height map
    # (legs,) the feet that its last command stands on. With these, late estimates are predicted.
    stance: Any = None
    hangs: Any = False  # it is for a robot whose base is held, which is then not stood up

    @property
    def is_steered(self) -> bool:
        """Whether it follows a `target`, which may then be assigned at any time."""
        return self.target is not None

    @abstractmethod
    def reset(self) -> Any:
        """Forget the past, before a run."""

    @abstractmethod
    def step(self, measurement: Measurement) -> JointCommand:
        """Return the command to hold until the next call."""

    def fit(self, robot: Robot) -> None:
        """Take note of the plant's robot before a run, or refuse it."""

    def survey(self, obstacles: Any) -> None:
        """Take note of a simulated world's `Obstacles` before a run, or of None."""

    def check_ready(self) -> None:
        """Raise an `InputError` if its first step showed that it must not drive a real robot."""

    def limitation(self) -> str | None:
        """Return why it will not follow its `target` in full, and what to try; or else None."""
        return None

    def has_fallen(self, posture: Posture) -> bool:
        """Return whether a posture is a fall: by default a tilt of 1 rad, or half the height."""
        return not (posture.drop <= FALLEN_DROP and tilt_of(posture.qpos[3:7]) < FALLEN_TILT)

    def in_background(self) -> AbstractContextManager[None]:
        """Return a context in which slow work leaves `step`, for a plant that does not wait."""
        return nullcontext()

    def halting(self) -> AbstractContextManager[None]:
        """Return a context in which it brings the robot to rest."""
        is_moving = isinstance(self.target, Velocity | Goal)
        return assigned(self, target=Velocity()) if is_moving else nullcontext()

    def signals(self) -> dict[str, Any]:
        """Return numbers or arrays by name, which a run records at each step."""
        return {}

    def summary(self) -> dict[str, Any]:
        """Return "settings" and "metrics", which a run stores at its end. Either may be missing."""
        return {}


class BasePlant(ABC):
    """A `Plant` with a default for all that runs and the wall-clock loop may ask of it."""

    robot: Robot
    timestep: float  # s that one `step` takes
    terrain: Any = None  # the `Terrain` over which falls are judged, if that is no flat floor
    obstacles: Any = None  # its `Obstacles`
    is_simulated = False  # so `obstacles` are all that there are
    damping_command: JointCommand | None = None  # what `damp` sends; by default the joints' kd
    longest_gap = 0.0  # s without a measurement that are usual for it, and so no reason to damp

    @abstractmethod
    def reset(self) -> Measurement:
        """Get ready for a run, and return the first measurement."""

    @abstractmethod
    def step(self, command: JointCommand) -> tuple[Measurement, Array]:
        """Apply a command for one time step. Return the new state, and the torques applied."""

    def read(self) -> Measurement:
        """Return a real robot's newest measurement at once, and send nothing."""
        raise NotImplementedError(f"{type(self).__name__} can only be stepped.")

    def take_over(self) -> bool:
        """Take a checked robot's motors from its maker, or raise. Return whether it has moved."""
        return False

    def remote(self) -> Remote | None:
        """Return the state of its remote control, if it has one."""
        return None

    @property
    def can_read(self) -> bool:
        """Whether it has a `read` of its own, as a real robot should."""
        return getattr(self.read, "__func__", None) is not BasePlant.read

    @property
    def call_lock(self) -> "threading.RLock":
        """What the wall-clock loop holds while it calls `step` or `read`."""
        return vars(self).setdefault("_plant_lock", threading.RLock())

    def damp(self) -> None:
        """Put the joints into damping until the next `step`. Any thread may call this at any time.

        This default waits one time step for a call in progress to end. If that call is stuck, a
        real robot is sent damping beside it, as the lesser evil. Hardware that can be written to
        from two threads should do that here instead.
        """
        command = (
            self.damping_command or JointCommand(kd=self.robot.joint_values("kd"))
        ).per_joint(self.robot)
        is_free = self.call_lock.acquire(timeout=self.timestep)
        try:
            if is_free or self.can_read:
                self.step(command)
        finally:
            if is_free:
                self.call_lock.release()

    def close(self) -> None:
        """Let go of the connection. Whoever made the plant calls this last."""

    def to_mjcf(self) -> str:
        """Return the robot and its world as a MuJoCo model."""
        return self.robot.to_mjcf(self.timestep)

    def signals(self) -> dict[str, Any]:
        """Return numbers or arrays by name, which a run records at each step."""
        return {}

    def summary(self) -> dict[str, Any]:
        """Return "settings" and "metrics", which a run stores at its end. Either may be missing."""
        return {}


@contextmanager
def assigned(owner: object, **values: Any) -> Iterator[None]:
    """Give some attributes other values for a while."""
    before = {name: getattr(owner, name) for name in values}
    try:
        for name, value in values.items():
            setattr(owner, name, value)
        yield
    finally:
        for name, value in before.items():
            setattr(owner, name, value)
