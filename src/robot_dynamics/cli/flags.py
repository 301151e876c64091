"""The flags of every command that runs the MPC."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from tyro.conf import arg

from robot_dynamics.errors import ConfigError, InputWarning

if TYPE_CHECKING:
    from robot_dynamics.mpc import MpcSettings, WbcSettings
    from robot_dynamics.robot import Robot
    from robot_dynamics.settings import SettingsFile


@dataclass(frozen=True, kw_only=True)
class MpcFlags:
    """Which MPC to run."""

    _TABLES: ClassVar[tuple[str, ...]] = ("mpc", "wbc")

    gait: Annotated[str, arg(metavar="NAME")] = "trot"
    """Such as stance, trot, standing_trot, flying_trot, static_walk, dynamic_walk or pace."""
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
    seed: int = 0
    """For rough ground and sensors' errors. Nothing else in a walk is random."""
    threads: int = 1
    """The most threads to use. A walk needs one."""

    def check(self, robot: "Robot", has_mpc: bool) -> None:
        """Warn of a robot's problems, and refuse the MPC's flags if there is no MPC to run."""
        if self.threads < 1:
            raise ConfigError(f"threads is {self.threads}; use 1 or more.")
        for problem in robot.problems:
            warnings.warn(problem, InputWarning, stacklevel=1)
        file = self.settings_file()
        flags = "gait", "ocs2", "model", "wbc", "friction", "penalty"
        given = [f"--{name}" for name in flags if getattr(self, name) != getattr(MpcFlags, name)]
        given += [f"[{name}]" for name in ("mpc", "wbc") if file and file.table(name)]
        if given and not has_mpc:
            raise ConfigError(
                f"{given[0]} is for the MPC, and a policy takes its place. Remove it."
            )

    def settings(self, robot: "Robot") -> tuple["MpcSettings", "WbcSettings"]:
        """Return the robot's or OCS2's settings, changed by the file and then by the flags."""
        from robot_dynamics.mpc import derive_settings, read_ocs2

        def given(**flags: object) -> dict[str, object]:
            return {name: value for name, value in flags.items() if value is not None}

        mpc, wbc = read_ocs2(self.ocs2, robot) if self.ocs2 else derive_settings(robot)
        if file := self.settings_file():
            mpc, wbc = file.applied(mpc, "mpc"), file.applied(wbc, "wbc")
        friction = given(shape=self.friction, penalty=self.penalty)
        mpc = mpc.updated(given(model=self.model, friction=friction))
        return mpc, wbc.updated(given(method=self.wbc))

    def settings_file(self) -> "SettingsFile | None":
        """Return the file that --config names."""
        from robot_dynamics.settings import SettingsFile

        return SettingsFile(self.config, self._TABLES) if self.config else None

    def provenance(self) -> dict[str, object]:
        """Return what a run records of the flags, beside the settings that they gave."""
        return {"ocs2": self.ocs2 and str(self.ocs2), "seed": self.seed}
