"""A task: what a policy sees and does, its rewards, and how episodes start and end."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, TypeAlias, get_args

import casadi as ca
import numpy as np

from robot_dynamics._base.settings import Settings, bounded, finite_array, positive
from robot_dynamics._base.types import Expr
from robot_dynamics.dynamics import Tree, constant
from robot_dynamics.errors import ConfigError, ModelError, check_types, suggest
from robot_dynamics.hardware import JointCommand, Motors, within_limits
from robot_dynamics.learning.tasks.clutter import ObstacleSettings
from robot_dynamics.learning.tasks.columns import column
from robot_dynamics.learning.tasks.course import Course
from robot_dynamics.learning.tasks.random import Random
from robot_dynamics.learning.tasks.state import Onboard, State
from robot_dynamics.learning.tasks.variation import Variation
from robot_dynamics.physics import PhysicsSettings
from robot_dynamics.policy import Follows
from robot_dynamics.robot import Robot

Terms: TypeAlias = dict[str, Expr]
MAX_EPISODE_STEPS = 10**7
_MAX_DELAY = 10  # periods
_MAX_SUBSTEP = 0.005  # s


@dataclass(frozen=True, kw_only=True)
class TaskSettings(Settings):
    """The settings that every task has."""

    period: float = bounded(0.02, 0.001, 0.2)  # s between actions
    substeps: int | None = bounded(None, 1, 1000)  # in a period; by default, enough to be stable
    episode_steps: int = bounded(500, 1, MAX_EPISODE_STEPS)  # actions in an episode
    exploration: float = positive(0.3, 1)  # the actions' standard deviation when training starts
    cutoff_tilt: float = positive(1.0, math.pi)  # rad, at which a trained policy goes limp
    weights: Mapping[str, float] = field(default_factory=dict)  # of reward terms; 0 is off
    variation: Variation = field(default_factory=Variation)
    physics: PhysicsSettings = field(default_factory=PhysicsSettings)
    obstacles: ObstacleSettings | None = None
    perceptive: bool = False  # give `Onboard` the ground's heights round each foot

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.weights, Mapping):
            raise ConfigError(f"weights is {self.weights!r}; give a table of names and numbers.")
        for name, weight in self.weights.items():
            if isinstance(weight, str | bool) or finite_array(f"weights.{name}", weight).ndim:
                raise ConfigError(f"weights.{name} is {weight!r}; use a number.")
        if self.variation.delay[1] > (most := _MAX_DELAY * self.period):
            raise ConfigError(
                f"variation.delay reaches {self.variation.delay[1]} s; use at most {most:g} s, "
                f"which is {_MAX_DELAY} periods."
            )


class Task(ABC):
    """Subclass this, or a built-in task, to make your own.

    Methods are called on CasADi symbols and compiled, so use CasADi's functions, and `if_else` for
    `if`. Those that are given an `Onboard` go into the policy file, and run on the robot. There is
    one action for each of `driven_joints`, from -1 to 1.
    """

    name: ClassVar[str]  # by default, the class's own
    follows: ClassVar[Follows] = "nothing"  # what `command` is: a "velocity" or a "goal"
    # Whether the rewards treat left and right alike, so that the actor can be made symmetric. None
    # means True for a robot on four feet, and False for others.
    is_symmetric: ClassVar[bool | None] = None

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__)
        if cls.follows not in get_args(Follows):
            raise ConfigError(
                f"{cls.__name__}.follows is {cls.follows!r}. "
                + suggest(str(cls.follows), get_args(Follows))
            )

    def __init__(
        self, robot: Robot, settings: Mapping[str, Any] | None = None, terrain: str = "flat"
    ) -> None:
        """`settings` is a table of changes to the defaults. `terrain` names the ground."""
        check_types(
            robot=(robot, Robot), settings=(settings, Mapping | None), terrain=(terrain, str)
        )
        if not robot.joints:
            raise ModelError(f"{robot.name} has no joint for a policy to move.")
        self.robot, self.terrain, self.course = robot, terrain, Course.named(terrain)
        self.changes = dict(settings or {})
        if not isinstance(defaults := self.defaults(), TaskSettings):
            raise ConfigError("The task's defaults must give a TaskSettings, or a subclass of it.")
        self.settings: Any = defaults.updated(self.changes, "task.")
        if self.settings.period < 1 / robot.drives.rate - 1e-9:
            raise ConfigError(
                f"task.period is {self.settings.period} s, and the servos take a command only "
                f"every {1 / robot.drives.rate:g} s. Use at least that."
            )
        if self.settings.perceptive and not robot.legs:
            raise ConfigError(f"Heights are read round feet, and {robot.name} has no legs.")
        self.torque_limits = constant(Motors(robot).torque_limits)
        self.standing = constant(robot.standing_joints)

    @property
    def path(self) -> str | None:
        """The name of its ground, if that is a path of boxes to be crossed."""
        return self.course.terrain.name if self.course and self.course.is_path else None

    @property
    def scans(self) -> bool:
        """Whether `State` has `heights`: if the task is perceptive, or its ground is of boxes."""
        return bool(self.settings.perceptive or (self.path and self.robot.legs))

    def driven_joints(self) -> list[int]:
        """Return the joints that have an action each, as indices in `robot.joints`."""
        return list(range(len(self.robot.joints)))

    def defaults(self) -> TaskSettings:
        """Return the settings that suit `self.robot`."""
        return TaskSettings()

    def for_training(self) -> "Task":
        """Return the task as a new training takes it, with any help that shortens that."""
        return self

    def ppo_defaults(self) -> Mapping[str, Any]:
        """Return the settings of PPO that suit the task, where they differ from PPO's own."""
        return {}

    def memory(self) -> Mapping[str, Any]:
        """Return the numbers that the policy remembers between steps, at their initial values."""
        return {}

    def mirrored_memory(self) -> Mapping[str, Any]:
        """Return `memory` for the mirrored robot, such as a gait's clock half a cycle on."""
        return self.memory()

    @abstractmethod
    def observe(self, seen: Onboard) -> Terms:
        """Return the observations: the policy network's inputs, by name."""

    @abstractmethod
    def act(self, seen: Onboard, action: Expr) -> JointCommand:
        """Return the command that an action stands for."""

    def remember(self, seen: Onboard, action: Expr) -> Terms:
        """Return the parts of the memory that change with this step."""
        return {}

    def reset(self, random: Random) -> Terms:
        """Return how an episode starts: `qpos`, `qvel`, and any variables of the task's own.

        The robot is then moved over to `random.origin`, and up by the height of the ground.
        """
        return {"qpos": self.robot.standing_qpos, "qvel": np.zeros(self.robot.nv)}

    def advance(self, now: State, random: Random) -> Terms:
        """Return the variables that change at the end of a step, after its reward."""
        return {}

    def command(self, now: State) -> Expr:
        """Return (3,) what the policy is told: a velocity, or a goal in the heading's axes."""
        return ca.SX.zeros(3)

    def force(self, now: State) -> Expr:
        """Return a force (3,) on the base for the next step, N, in world axes."""
        return ca.SX.zeros(3)

    @abstractmethod
    def rewards(self, now: State) -> Terms:
        """Return the reward's terms. Each is multiplied by its entry in the settings' `weights`."""

    def terminations(self, now: State) -> Terms:
        """Return conditions, any of which ends the episode as a fall."""
        return {}

    def falls(self, now: State) -> Terms:
        """Return conditions, any of which ends a run of the trained policy as a fall.

        Only those on the base's height and orientation and on the joints' positions are kept.
        """
        return self.terminations(now)

    def privileged(self, now: State) -> Terms:
        """Return what the critic sees in training, beside the observations."""
        return {}

    def measures(self, now: State) -> Terms:
        """Return metrics whose means are shown in training.

        On rough ground, `success`, from 0 to 1, decides whether a world moves to harder ground.
        """
        return {"speed": ca.norm_2(now.velocity[:2])}

    def advice(self, means: Mapping[str, float]) -> list[str]:
        """Return what is wrong with a policy whose measures have these means, and what to do."""
        return []

    def safe_command(self, seen: Onboard, action: Expr) -> JointCommand:
        """Return `act`'s command with a value for every joint, and within the torque limits."""
        given, joints = self.act(seen, action), len(self.robot.joints)
        parts = {name: column(part) for name, part in getattr(given, "__dict__", {}).items()}
        if not isinstance(given, JointCommand) or {x.numel() for x in parts.values()} - {1, joints}:
            raise ConfigError(
                f"The task's act must give a JointCommand whose values have 1 or {joints} numbers."
            )
        command = JointCommand(**{name: ca.SX.ones(joints) * part for name, part in parts.items()})
        if self.robot.drives.servo:  # it limits its own torque, but would stall against a stop
            lower, upper = (
                constant(self.robot.joint_values(x).clip(-1e3, 1e3)) for x in ("lower", "upper")
            )
            return replace(command, position=ca.fmin(ca.fmax(command.position, lower), upper))
        return within_limits(
            command, seen.joint_positions, seen.joint_velocities, self.torque_limits
        )

    def substeps(self, command: JointCommand) -> int:
        """Return how many steps of physics one action takes, given the gains in a command."""
        if self.settings.substeps:
            return self.settings.substeps
        matrix = ca.evalf(Tree(self.robot, self.standing).mass_matrix()).full()
        mobility, rate = np.diag(np.linalg.inv(matrix))[6:], 1 / _MAX_SUBSTEP
        # Any step is stable, but a stiff joint rings too slowly unless the step can follow it.
        if (kp := column(command.kp)).is_constant():
            rate = max(rate, math.sqrt((ca.evalf(kp).full().ravel() * mobility).max()))
        return int(np.ceil(self.settings.period * rate - 1e-6))
