"""`robodyn balance`."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import tyro
from tyro.conf import arg

from robot_dynamics.cli.simulation import RunFlags, print_outcome, source_settings
from robot_dynamics.cli.warning_log import show
from robot_dynamics.cli.world import WorldFlags
from robot_dynamics.errors import ConfigError, InputWarning

if TYPE_CHECKING:
    from robot_dynamics.balancer import Design, ImuErrors
    from robot_dynamics.cli.saving import Destination
    from robot_dynamics.runs import Run


@dataclass(frozen=True, kw_only=True)
class Balance(WorldFlags, RunFlags):
    """Design an LQR for a two-wheeled robot, try it on simulated hardware, and export it to C."""

    robot: Annotated[tyro.conf.Positional[str], arg(metavar="[ROBOT]")] = "balancer"
    """A TOML of measurements, a URDF, xacro or MJCF file, a robot TOML, or a built-in's name."""
    vx: float = 0.0
    """Forward speed, m/s."""
    yaw_rate: float = 0.0
    """Rate of turning left, rad/s."""
    goal: Annotated[tuple[float, float] | None, arg(metavar="X Y")] = None
    """Drive to this point, in m from the start, instead of at a speed."""
    lean: Annotated[float | None, arg(metavar="RAD")] = None
    """Start pitched forward by this much; by default, in balance."""
    rate: Annotated[float | None, arg(metavar="HZ")] = None
    """The control loop's rate; 200 unless the robot's TOML says otherwise."""
    delay: Annotated[float | None, arg(metavar="S")] = None
    """The delay from sensing to the motors' response, in both the design and the simulation."""
    true_delay: Annotated[float | None, arg(metavar="S")] = None
    """Simulate this delay instead, without telling the design."""
    engine: Literal["mujoco", "native", "model"] = "mujoco"
    """The simulator: MuJoCo, our own, or the three equations."""
    ideal: bool = False
    """Simulate perfect sensors, and no dead band or backlash."""
    sweep: bool = False
    """Also try 4,096 wrongly measured robots, and say which error topples it first."""
    export: Annotated[Path | None, arg(metavar="FILE.h")] = None
    """Write the estimator and the controller as one C header."""
    config: Annotated[Path | None, arg(metavar="FILE.toml")] = None
    """Change settings with the tables [lqr] and [sensors] of this file."""
    seed: int = 0
    """The seed for obstacles and the sensors' errors."""
    threads: Annotated[int | None, arg(metavar="N")] = None
    """The most threads for a sweep to use; by default one for each usable CPU."""

    def run(self) -> int:
        """Run the command and return its exit status."""
        self._check_flags()
        with self.destination() as out:
            return self._balance(out)

    def _balance(self, out: "Destination") -> int:
        from robot_dynamics._base.files import write_new_files
        from robot_dynamics.balancer import Firmware, sweep
        from robot_dynamics.cli.output import progress

        design, imu = self._design()
        controller, plant = self._loop(design, imu)
        self._warn(design)
        # A header that is to go into the run's own folder must wait for that folder.
        is_inside = self.out and self.export and self.out.resolve() in self.export.resolve().parents
        is_exported = self.export and design.margins.is_stable
        header = {self.export: Firmware(design).to_c().encode()} if is_exported else {}
        if not is_inside:
            write_new_files(header, self.overwrite)  # type: ignore[arg-type]

        result = self.simulate("Balancing", controller, plant, out)
        given = source_settings(self.robot) | {
            "seed": self.seed,
            "lean": self.lean,
            "ideal": self.ideal,
        }
        result = out.keep(replace(result, settings=given | result.settings))
        if self.sweep:
            with progress("Sweeping"):
                found = sweep(design, imu=imu, seed=self.seed, threads=self.threads)
            result = out.keep(replace(result, metrics=result.metrics | {"sweep": found.to_table()}))
        out.draw(result)
        if is_inside:
            write_new_files(header, self.overwrite)  # type: ignore[arg-type]
        self._print(result, design, out.folder)
        return int(result.fell or not design.margins.is_stable)

    def _check_flags(self) -> None:
        if self.export and self.export.suffix.lower() not in (".h", ".hpp"):
            raise ConfigError(f"--export is {self.export}. It writes C, so end the name in .h.")
        if self.threads is not None and self.threads < 1:
            raise ConfigError(f"threads is {self.threads}; use 1 or more.")

    def _design(self) -> tuple["Design", "ImuErrors"]:
        from robot_dynamics._base.settings import SettingsFile
        from robot_dynamics.balancer import Design, ImuErrors, LqrSettings
        from robot_dynamics.loading import load_robot

        robot = load_robot(self.robot)
        settings, imu = LqrSettings.of(robot), ImuErrors()
        if self.config:
            file = SettingsFile(self.config, ("lqr", "sensors"))
            settings, imu = file.applied(settings, "lqr"), file.applied(imu, "sensors")
        flags = {"rate": self.rate, "delay": self.delay}
        return Design(
            robot, settings.updated({k: x for k, x in flags.items() if x is not None})
        ), imu

    def _loop(self, design: "Design", imu: "ImuErrors") -> tuple[Any, Any]:
        from robot_dynamics.balancer import Firmware, Rig
        from robot_dynamics.hardware import Goal, Velocity

        world = self.world(self.engine, self.seed)
        target = Goal(*self.goal) if self.goal else Velocity(self.vx, 0.0, self.yaw_rate)
        rig = Rig(
            Firmware(design),
            target=target,
            imu=imu,
            delay=self.true_delay,
            seed=self.seed,
            ideal=self.ideal,
        )
        return rig, rig.plant(self.engine, lean=self.lean, pushes=self.pushes(), **world)

    def _warn(self, design: "Design") -> None:
        from robot_dynamics.runs import judged_margins

        notes = list(design.robot.problems)
        if self.goal and (self.vx or self.yaw_rate):
            notes.append("--goal sets the way, so --vx and --yaw-rate are ignored.")
        notes += [x.warning for x in judged_margins(design.summary()["metrics"]) if x.warning]
        if self.export and not design.margins.is_stable:
            notes.append("The loop is not stable, so no header is written.")
        for note in notes:
            warnings.warn(note, InputWarning, stacklevel=1)

    def _print(self, result: "Run", design: "Design", folder: Path | None) -> None:
        from robot_dynamics.balancer import INPUTS, STATES
        from robot_dynamics.cli.output import print_json, print_line, print_report, print_table

        if self.json:
            show(result.metrics["warnings"])
            print_json(result.metrics)
            return
        print_outcome(result)
        print_line("\nGain, in N·m at each wheel for a unit of each state", "bold")
        columns = zip(STATES, design.gain.T, strict=True)
        print_table(
            ((name, *(f"{x:.4g}" for x in gains)) for name, gains in columns), ("", *INPUTS)
        )
        if found := result.metrics.get("sweep"):
            print_line("\nThe errors that topple it", "bold")
            rows = ((x["label"], x["text"], f"{x['size']:.1f}") for x in found["limits"])
            print_table(rows, ("", "error", "times the usual"))
        print_line("")
        if result.robot.repairs or result.robot.guesses:
            print_line("`robodyn inspect` lists what was repaired or guessed in the robot's file.")
        if self.export and design.margins.is_stable:
            print_line(f"Wrote {self.export}. Run its bench check before the first try.")
        print_report(folder)
