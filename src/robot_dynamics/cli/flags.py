"""The flags of every command that runs a walking controller."""

import warnings
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

import tyro
from tyro.conf import arg

from robot_dynamics.errors import ConfigError, InputWarning

if TYPE_CHECKING:
    from robot_dynamics._base.settings import S, SettingsFile
    from robot_dynamics.estimation import EstimatorSettings
    from robot_dynamics.hardware import Actuators, Sensors
    from robot_dynamics.mpc import MpcSettings, Term, WbcSettings
    from robot_dynamics.robot import Robot

MPC_TABLES = ("mpc", "wbc", "terms")


@dataclass(frozen=True, kw_only=True)
class MpcFlags:
    """Which MPC to run, and what any controller senses."""

    _TABLES: ClassVar[tuple[str, ...]]

    gait: Annotated[str | None, arg(metavar="NAME")] = None
    """The gait: stand on any body; walk on two legs; trot, standing_trot, flying_trot, pace,
    static_walk or dynamic_walk on four; tripod or wave on six. By default walk, trot or tripod."""
    ocs2: Annotated[Path | None, arg(metavar="DIR")] = None
    """Take the settings from OCS2's task.info, reference.info and gait.info in this folder."""
    config: Annotated[Path | None, arg(metavar="FILE.toml")] = None
    """Change settings with the tables of this file."""
    model: Annotated[Literal["srbd", "full"] | None, arg(metavar="{srbd,full}")] = None
    """The MPC's model: a single rigid body, or the full centroidal dynamics."""
    wbc: Annotated[Literal["qp", "rnea", "jacobian"] | None, arg(metavar="{qp,rnea,jacobian}")] = (
        None
    )
    """How torques are found; qp unless the settings say otherwise."""
    friction: Annotated[Literal["cone", "pyramid"] | None, arg(metavar="{cone,pyramid}")] = None
    """The shape of the MPC's friction constraint."""
    penalty: Annotated[Literal["barrier", "softplus"] | None, arg(metavar="{barrier,softplus}")] = (
        None
    )
    """How the MPC enforces that constraint."""
    terms: Annotated[tyro.conf.UseAppendAction[list[str]], arg(metavar="FILE.py|NAME")] = field(
        default_factory=list
    )
    """Add to the MPC the costs and constraints in a file, which is run; or joint_position_limits,
    joint_speed_limits or foot_clearance."""
    perceptive: bool = False
    """Give the controller a height map; with --estimator, a noisy one. The MPC then chooses
    footholds. A policy that was trained with one needs no flag."""
    estimator: bool = False
    """Work from noisy sensors that are 10 ms late, in place of the true state."""
    no_foot_sensors: bool = False
    """Have the estimator find contacts from the joints' torques."""
    seed: int = 0
    """The seed for rough ground, obstacles, disturbances and sensors' errors."""
    threads: Annotated[int | None, arg(metavar="N")] = None
    """The most CPUs to use. A walk needs one; an evaluation takes all by default."""

    def check(self, robot: "Robot", has_mpc: bool, has_estimator: bool) -> None:
        """Warn of a robot's problems, and refuse the flags of any part that is not there."""
        if self.threads is not None and self.threads < 1:
            raise ConfigError(f"threads is {self.threads}; use 1 or more.")
        for problem in robot.problems:
            warnings.warn(problem, InputWarning, stacklevel=1)
        if not has_mpc:
            flags = "gait", "ocs2", "model", "wbc", "friction", "penalty", "terms"
            self.refuse(flags, MPC_TABLES, "is for the MPC, which is not being run. Remove it.")
        if not has_estimator:
            self.refuse(
                ["no_foot_sensors"], ["estimator"], "is for the estimator. Add --estimator."
            )

    def refuse(self, flags: Iterable[str], tables: Iterable[str], reason: str) -> None:
        """Raise an error if any of some flags or tables was given."""
        given = [
            f"--{name.replace('_', '-')}"
            for name in flags
            if getattr(self, name) != getattr(type(self), name, [])
        ]
        if given:
            raise ConfigError(f"{given[0]} {reason}")
        for name in tables:
            if self.file and self.file.table(name):
                raise self.file.error(f"{name} {reason}")

    @cached_property
    def file(self) -> "SettingsFile | None":
        """The file that --config names."""
        from robot_dynamics._base.settings import SettingsFile

        return SettingsFile(self.config, self._TABLES) if self.config else None

    def configured(self, settings: "S", table: str) -> "S":
        """Return settings, with the changes in one of that file's tables."""
        return self.file.applied(settings, table) if self.file else settings

    def mpc_parts(
        self, robot: "Robot", variant: Path | None = None
    ) -> tuple["MpcSettings", "WbcSettings", dict[str, "Term"]]:
        """Return the MPC's settings and its terms.

        They are the robot's or OCS2's, changed by the file, then the flags, then a variant's file.
        """
        from robot_dynamics._base.settings import SettingsFile
        from robot_dynamics.mpc import derive_settings, named_terms, read_ocs2, tuned_terms

        def given(**flags: object) -> dict[str, object]:
            return {name: value for name, value in flags.items() if value is not None}

        mpc, wbc = read_ocs2(self.ocs2, robot) if self.ocs2 else derive_settings(robot)
        friction = given(shape=self.friction, penalty=self.penalty)
        mpc = self.configured(mpc, "mpc").updated(
            given(model=self.model, friction=friction, perceptive=self.perceptive or None)
        )
        wbc = self.configured(wbc, "wbc").updated(given(method=self.wbc))
        terms = named_terms(self.terms)
        terms = self.file.changed("terms", partial(tuned_terms, terms)) if self.file else terms
        if variant:
            file = SettingsFile(variant, MPC_TABLES)
            mpc, wbc, terms = (
                file.applied(mpc, "mpc"),
                file.applied(wbc, "wbc"),
                file.changed("terms", partial(tuned_terms, terms)),
            )
        return mpc, wbc, terms

    def sensors(self, is_typical: bool, has_map: bool = False) -> "Sensors":
        """Return typical or perfect sensors, changed by the file."""
        from robot_dynamics.hardware import Mapper, Sensors

        sensors, mapper = (
            (Sensors.typical(), Mapper.typical()) if is_typical else (Sensors(), Mapper())
        )
        return self.configured(
            sensors.updated({"height_map": mapper if has_map else None}), "sensors"
        )

    def actuators(self, robot: "Robot") -> "Actuators":
        """Return a robot's actuators, changed by the file."""
        from robot_dynamics.hardware import Actuators

        return self.configured(Actuators.of(robot), "actuators")

    def estimator_settings(self, robot: "Robot", is_simulated: bool = True) -> "EstimatorSettings":
        """Return the file's settings. Unless it gives a latency, that is the simulation's."""
        from robot_dynamics.estimation import EstimatorSettings

        latency = min(self.sensors(True).delay + self.actuators(robot).delay, 1) * is_simulated
        settings = self.configured(EstimatorSettings(latency=latency), "estimator")
        return settings.updated({"foot_sensors": False}) if self.no_foot_sensors else settings

    def provenance(self) -> dict[str, object]:
        """Return what a run records of the flags, beside the settings that they gave."""
        return {"ocs2": self.ocs2 and str(self.ocs2), "seed": self.seed}


def locating_errors(*paths: Path | None) -> AbstractContextManager[None]:
    """Turn an exception raised in a user's file into a `ConfigError` with file and line."""
    from robot_dynamics._base import user_code

    return user_code.locating_errors(*filter(None, paths))
