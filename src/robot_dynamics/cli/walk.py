"""`robodyn walk`."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import tyro
from tyro.conf import arg

from robot_dynamics.cli.flags import MpcFlags
from robot_dynamics.errors import InputError, InputWarning

if TYPE_CHECKING:
    from robot_dynamics.hardware import Goal, Plant, Velocity
    from robot_dynamics.policy import Policy
    from robot_dynamics.robot import Robot
    from robot_dynamics.runs import Run


@dataclass(frozen=True, kw_only=True)
class Walk(MpcFlags):
    """Walk a quadruped in simulation, with centroidal MPC or with a trained policy."""

    _TABLES = ("mpc", "wbc", "actuators", "sensors", "physics")

    robot: Annotated[tyro.conf.Positional[str | None], arg(metavar="[ROBOT]")] = None
    """A URDF, xacro or MJCF file, a robot TOML, or a built-in's name; anymal_c, or the policy's."""
    policy: Annotated[Path | None, arg(metavar="FILE")] = None
    """Walk with this trained policy, in place of the MPC."""
    vx: float = 0.0
    """Forward speed, m/s."""
    vy: float = 0.0
    """Leftward speed, m/s."""
    yaw_rate: float = 0.0
    """Rate of turning left, rad/s."""
    goal: Annotated[tuple[float, float] | None, arg(metavar="X Y")] = None
    """Walk to this point, in m from the start, instead of at a speed."""
    seconds: float = 10.0
    """Simulated time."""
    push: Annotated[
        tyro.conf.UseAppendAction[list[tuple[float, float, float, float]]],
        arg(metavar="T FX FY DURATION"),
    ] = field(default_factory=list)
    """Push the base at time T with a force in N, in world axes."""
    engine: Literal["mujoco", "native"] = "mujoco"
    """The simulator: MuJoCo, or our own."""
    terrain: Annotated[str, arg(metavar="KIND")] = "flat"
    """flat, slope:DEG, rough:M or stairs:M."""
    out: Annotated[Path | None, arg(metavar="DIR")] = None
    """Save the run and its report.html in this folder."""
    overwrite: bool = False
    """Replace an earlier run in that folder."""
    json: bool = False
    """Print one JSON object and nothing else."""

    def run(self) -> int:
        """Run the command and return its exit status."""
        from robot_dynamics.cli.output import progress
        from robot_dynamics.loading import load_robot
        from robot_dynamics.policy import load_policy
        from robot_dynamics.runs import run
        from robot_dynamics.runs.loop import count_steps
        from robot_dynamics.runs.record import check_destination
        from robot_dynamics.runs.simulated import timestep_for

        # Refuse bad input before the seconds of compiling.
        if self.out:
            check_destination(self.out, self.overwrite)
        policy = load_policy(self.policy) if self.policy else None
        source = self.robot or _default_robot(policy)
        robot = load_robot(source)
        self.check(robot, has_mpc=not policy)
        period, make_controller = self._policy(policy, robot) if policy else self._mpc(robot)
        timestep = timestep_for(period, robot)
        count_steps(self.seconds, timestep)
        make_plant = self._plant_maker(timestep, policy)
        self._warn_of_idle_requests()

        with progress("Compiling"):
            controller = make_controller()
            plant = make_plant(controller.robot)
        with progress("Walking", self.seconds) as show:
            result = run(
                controller, plant, seconds=self.seconds, on_step=lambda now: show(now.time)
            )
        given = {"source": source, **self.provenance()}
        result = replace(result, settings=given | result.settings)
        if self.goal:
            miss = math.dist(self.goal, result.metrics["final_position"][:2])
            result = replace(result, metrics=result.metrics | {"goal_distance": miss})
        if self.out:
            with progress("Drawing the report"):
                result.save(self.out, overwrite=self.overwrite)
        if (failed := result.metrics.get("failed_solves", 0)) > result.metrics.get(
            "solves", 0
        ) / 10:
            note = f"{failed} of the MPC's solves failed, so the robot did not follow it."
            warnings.warn(note, InputWarning, stacklevel=1)
        self._print(result)
        return int(result.fell)

    def _mpc(self, robot: "Robot") -> tuple[float, Callable[[], Any]]:
        """Return the controller's period, and the function that makes it."""
        from robot_dynamics.mpc import Mpc

        (mpc, wbc), target = self.settings(robot), self._target()
        is_asked = self.goal or any((self.vx, self.vy, self.yaw_rate))
        if is_asked and self.gait in mpc.gaits and not mpc.gaits[self.gait].can_travel:
            note = f"The gait {self.gait} does not lift every foot, so the robot stays put."
            warnings.warn(note, InputWarning, stacklevel=1)
        return 1 / wbc.rate, partial(Mpc, robot, mpc, wbc, gait=self.gait, target=target)

    def _policy(self, policy: "Policy", robot: "Robot") -> tuple[float, Callable[[], Any]]:
        policy.fit(robot)
        policy.target = self._target()
        return policy.period, lambda: policy

    def _plant_maker(
        self, timestep: float, policy: "Policy | None"
    ) -> Callable[["Robot"], "Plant"]:
        from robot_dynamics.physics import Actuators, PhysicsSettings, Sensors
        from robot_dynamics.runs import MujocoPlant, NativePlant, Push
        from robot_dynamics.terrain import parse_terrain

        file = self.settings_file()
        options: dict[str, Any] = {
            "timestep": timestep,
            "pushes": [Push(*push) for push in self.push],
            "terrain": parse_terrain(self.terrain, self.seed),
            "actuators": file and file.applied(Actuators(), "actuators"),
        }
        if file and file.table("sensors"):
            if not policy:
                raise file.error("sensors is for a policy; the MPC sees the true state. Remove it.")
            options |= {"sensors": file.applied(Sensors(), "sensors"), "seed": self.seed}
        elif policy and "foot_contact" in policy.definition.inputs:
            options["sensors"] = Sensors()
        if self.engine == "native":
            physics = file.applied(PhysicsSettings(), "physics") if file else None
            return partial(NativePlant, physics=physics, **options)
        if file and file.table("physics"):
            raise file.error("physics is for our own engine. Add --engine native, or remove it.")
        return partial(MujocoPlant, **options)

    def _target(self) -> "Velocity | Goal":
        from robot_dynamics.hardware import Goal, Velocity

        return Goal(*self.goal) if self.goal else Velocity(self.vx, self.vy, self.yaw_rate)

    def _warn_of_idle_requests(self) -> None:
        notes = []
        if self.goal and any((self.vx, self.vy, self.yaw_rate)):
            notes.append("--goal sets the way, so --vx, --vy and --yaw-rate are ignored.")
        if any(time >= self.seconds for time, *_ in self.push):
            notes.append("A push comes after the end of the run.")
        for note in notes:
            warnings.warn(note, InputWarning, stacklevel=1)

    def _print(self, result: "Run") -> None:
        from robot_dynamics.cli.output import print_json, print_line, print_table
        from robot_dynamics.runs.metrics import summary_lines, verdict

        if self.json:
            print_json(result.metrics)
            return
        print_line(
            verdict(result.robot.name, result.metrics), "bold red" if result.fell else "bold"
        )
        print_table(summary_lines(result.metrics))
        if count := len(result.robot.repairs):
            print_line(f"Repairs made to the robot's file: {count}. `robodyn inspect` lists them.")
        print_line(
            f"Report: {self.out / 'report.html'}" if self.out else "For a report, add --out DIR."
        )


def _default_robot(policy: "Policy | None") -> str:
    from robot_dynamics.loading import builtin_names

    name = policy.definition.robot.name if policy else "anymal_c"
    if name not in builtin_names():
        raise InputError(f"The policy was trained on {name}. Give that robot's file too.")
    return name
