"""`robodyn walk`."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import tyro
from tyro.conf import arg

from robot_dynamics.cli.flags import MPC_TABLES, MpcFlags, locating_errors
from robot_dynamics.cli.simulation import RunFlags, print_outcome, source_settings
from robot_dynamics.cli.warning_log import show
from robot_dynamics.cli.world import WorldFlags
from robot_dynamics.errors import ConfigError, InputError, InputWarning

if TYPE_CHECKING:
    from robot_dynamics._base.types import Array
    from robot_dynamics.cli.saving import Destination
    from robot_dynamics.hardware import Goal, Plant, Velocity
    from robot_dynamics.policy import Policy
    from robot_dynamics.robot import Robot
    from robot_dynamics.runs import Run

_READ = {"foot_contact", "accelerometer"}  # inputs of a policy that take sensors
_STEERED = 12.0  # m from the start, in any direction, that a steered robot is expected to go


@dataclass(frozen=True, kw_only=True)
class Walk(WorldFlags, MpcFlags, RunFlags):
    """Walk a robot, simulated or real, with centroidal MPC or with a trained policy."""

    _TABLES = (*MPC_TABLES, "actuators", "sensors", "estimator", "physics", "live")

    robot: Annotated[tyro.conf.Positional[str | None], arg(metavar="[ROBOT]")] = None
    """A URDF, xacro or MJCF file, a robot TOML, or a built-in's name; anymal_c, or the policy's."""
    policy: Annotated[Path | None, arg(metavar="FILE")] = None
    """Walk with this trained policy, in place of the MPC."""
    getup: Annotated[Path | None, arg(metavar="FILE")] = None
    """After a fall, get up with this policy, and walk on."""
    start: Literal["standing", "fallen"] = "standing"
    """How it starts. A fall is drawn from --seed."""
    controller: Annotated[Path | None, arg(metavar="FILE.py")] = None
    """Walk with the controller that this file's make_controller(robot) returns."""
    plant: Annotated[Path | None, arg(metavar="FILE.py|unitree:INTERFACE[:DOMAIN]")] = None
    """Run against the wall clock: on this file's make_plant(robot), or on a Unitree robot."""
    check_only: Annotated[bool, arg(name="check")] = False
    """Only read that plant, while you move it by hand to check its signs."""
    chirp: bool = False
    """Swing the joints of that plant's hanging robot, to record a log for `robodyn fit`."""
    vx: float = 0.0
    """Forward speed, m/s."""
    vy: float = 0.0
    """Leftward speed, m/s."""
    yaw_rate: float = 0.0
    """Rate of turning left, rad/s."""
    goal: Annotated[tuple[float, float] | None, arg(metavar="X Y")] = None
    """Walk to this point, in m from the start, instead of at a speed."""
    hand: Annotated[tuple[float, float, float] | None, arg(metavar="X Y Z")] = None
    """Have the MPC hold the end of an arm at this point, in m from the floor under the start."""
    payload: Annotated[float, arg(metavar="KG")] = 0.0
    """A load on its back, of which the controller is not told."""
    engine: Literal["mujoco", "native"] = "mujoco"
    """The simulator: MuJoCo, or our own."""
    terrain: Annotated[str, arg(metavar="KIND")] = "flat"
    """flat, slope:DEG, rough:M or stairs:M; or, of boxes, staircase:RISE, gaps:WIDTH or
    stones:SIDE; or a height map, FILE.png:HEIGHT or FILE.npy."""

    def run(self) -> int:
        """Run the command and return its exit status."""
        with self.destination() as out:
            return self._walk(out)

    def _walk(self, out: "Destination") -> int:
        from robot_dynamics.loading import load_robot
        from robot_dynamics.policy import load_policy

        # Refuse bad input before the seconds of compiling.
        policy = load_policy(self.policy) if self.policy else None
        self._refuse_clashes(policy)
        source = self.robot or _default_robot(policy)
        robot = load_robot(source)
        self.check(
            robot, not (policy or self.controller or self.chirp), self.estimator or bool(self.plant)
        )
        with locating_errors(self.controller, self.plant):
            if self.check_only:
                return self._check_plant(robot)
            result, status = (self._live if self.plant else self._simulate)(robot, policy, out)
        if not result:
            return status

        given = {**source_settings(source), **self.provenance()}
        result = out.keep(replace(result, settings=given | result.settings))
        out.draw(result)
        self._print(result, out.folder)
        return status

    def _refuse_clashes(self, policy: "Policy | None") -> None:
        if policy:
            self.refuse(["controller"], (), "and --policy each name a controller. Keep one.")
        if policy or self.controller:
            self.refuse(["hand"], (), "is for the MPC, which is not being run. Remove it.")
        if policy and not policy.is_perceptive:
            why = "does nothing for a policy that was trained blind. Train one with it."
            self.refuse(["perceptive"], (), why)
        if self.chirp:
            steering = "policy", "controller", "vx", "vy", "yaw_rate", "goal", "hand", "perceptive"
            self.refuse(steering, (), "is for walking, and --chirp only swings the joints.")
        if self.hand:
            self.refuse(["vx", "vy", "yaw_rate"], (), "would pull the hand from --hand. Keep one.")
        if not self.plant:
            self.refuse((), ["live"], "is for a plant of your own. Add --plant FILE.py.")
            if flag := "--check" * self.check_only or "--chirp" * self.chirp:
                raise ConfigError(f"{flag} is for a plant of your own. Add --plant FILE.py.")
            if not (policy or self.controller or self.estimator or self.perceptive):
                self.refuse((), ["sensors"], "needs --estimator; the MPC sees the true state.")
            if self.engine != "native":
                self.refuse((), ["physics"], "is for our own engine. Add --engine native.")
            return
        flags, tables = (
            ("push", "payload", "engine", "terrain", "obstacles", "self_collision", "soil", "view"),
            ("sensors", "actuators", "physics"),
        )
        self.refuse(
            [*flags, "start", "getup"],
            tables,
            "is for a simulation, and --plant takes its place. Remove it.",
        )
        if not (self.robot or policy):
            raise ConfigError("Say which robot the plant is: robodyn walk ROBOT --plant FILE.py.")

    def _controller(
        self, robot: "Robot", policy: "Policy | None"
    ) -> tuple[float, Callable[[], Any]]:
        """Return the controller's period, and the function that makes it."""
        from robot_dynamics._base.user_code import load_controller
        from robot_dynamics.mpc import Mpc

        if self.chirp:
            from robot_dynamics.live import Chirp

            chirp = Chirp(robot, self.duration)
            return chirp.period, lambda: chirp
        target, ready = (
            self._target(),
            policy or (self.controller and load_controller(self.controller, robot)),
        )
        if policy:
            policy.fit(robot)
        if ready:
            ready.target = target
            return ready.period, lambda: ready
        settings, wbc, terms = self.mpc_parts(robot)

        def make_mpc() -> Any:
            mpc = Mpc(robot, settings, wbc, gait=self.gait, terms=terms.values(), hand=self.hand)
            mpc.target = target
            return mpc

        return 1 / wbc.rate, make_mpc

    def _simulate(
        self, robot: "Robot", policy: "Policy | None", out: "Destination"
    ) -> tuple["Run | None", int]:
        from robot_dynamics.cli.output import progress
        from robot_dynamics.estimation import Estimated
        from robot_dynamics.hardware import as_controller
        from robot_dynamics.policy import Recovering, load_policy
        from robot_dynamics.runs import count_steps, timestep_for

        period, make_controller = self._controller(robot, policy)
        getup = self.getup and load_policy(self.getup, robot)
        timestep = timestep_for(min(period, getup.period) if getup else period, robot)
        count_steps(self.duration, timestep)
        files = (file for file in (*robot.tuning, self.file) if file)
        is_perceptive = self.perceptive or any(x.table("mpc").get("perceptive") for x in files)
        is_perceptive = is_perceptive or bool(policy and policy.is_perceptive)
        make_plant, estimator = (
            self._plant_maker(robot, timestep, policy, is_perceptive),
            self.estimator_settings(robot),
        )
        with progress("Compiling"):
            controller = make_controller()
            controller = Recovering(controller, getup, robot) if getup else controller
            plant = make_plant(as_controller(controller).robot or robot)
            if self.estimator:
                controller = Estimated(controller, plant.robot, estimator)
        result = self.simulate("Walking", controller, plant, out)
        return result, int(result.fell)

    def _live(
        self, robot: "Robot", policy: "Policy | None", out: "Destination"
    ) -> tuple["Run | None", int]:
        from robot_dynamics.cli import live
        from robot_dynamics.cli.output import progress
        from robot_dynamics.hardware import as_controller
        from robot_dynamics.live import LiveSettings

        assert self.plant
        options = {
            "settings": self.configured(LiveSettings(), "live"),
            "estimator": self.estimator_settings(robot, is_simulated=False),
        }
        make_controller = self._controller(robot, policy)[1]
        with progress("Compiling"):
            controller = make_controller()
        with live.connected(self.plant, as_controller(controller).robot or robot) as plant:
            show([as_controller(controller).limitation()])
            ended = live.run_with_messages(
                controller, plant, seconds=self.duration, scratch=out.scratch, **options
            )
            out.protect()
        return ended

    def _check_plant(self, robot: "Robot") -> int:
        from robot_dynamics.cli import live
        from robot_dynamics.live import LiveSettings

        assert self.plant
        if self.out:
            raise ConfigError("--check saves nothing. Remove --out.")
        settings = self.configured(LiveSettings(), "live")
        with live.connected(self.plant, robot) as plant:
            return live.check_by_hand(plant, settings, self.duration, self.json)

    def _plant_maker(
        self, robot: "Robot", timestep: float, policy: "Policy | None", is_perceptive: bool
    ) -> Callable[["Robot"], "Plant"]:
        from robot_dynamics.runs import MujocoPlant, NativePlant, fallen_qpos
        from robot_dynamics.terrain import built_in_terrain

        options: dict[str, Any] = {
            "timestep": timestep,
            "pushes": self.pushes(),
            "payload": self.payload,
            "actuators": self.actuators(robot),
            **self.world(
                self.engine, self.seed, built_in_terrain(self.terrain, self.seed, self._way())
            ),
        }
        if self.start == "fallen":
            options["start"] = fallen_qpos(robot, self.seed, options["terrain"])
        if self.getup or (policy and policy.gets_up):  # as it was trained
            options["self_collision"] = True
        needs_readings = self.controller or is_perceptive
        needs_readings = needs_readings or bool(policy and policy.definition.inputs.keys() & _READ)
        if self.estimator or needs_readings or (self.file and self.file.table("sensors")):
            options |= {"sensors": self.sensors(self.estimator, is_perceptive), "seed": self.seed}
        if self.engine == "native":
            options["physics"] = self.configured(options["physics"], "physics")
            return partial(NativePlant, **options)
        return partial(MujocoPlant, **options)

    def _way(self) -> "Array":
        """Return points (n, 2) of the way that the robot is asked to take, m."""
        import numpy as np

        times = np.linspace(0, self.duration, 200)
        steps = complex(self.vx, self.vy) * np.exp(1j * self.yaw_rate * times) * times[1]
        way = np.array([0, complex(*self.goal)]) if self.goal else np.cumsum(steps)
        if self.hand:
            way = np.r_[way, complex(*self.hand[:2])]
        if self.view:  # it may be steered anywhere
            way = np.r_[way, _STEERED * np.array([-1 - 1j, 1 + 1j])]
        return np.column_stack([way.real, way.imag])

    def _target(self) -> "Velocity | Goal":
        from robot_dynamics.hardware import Goal, Velocity

        if self.goal and any((self.vx, self.vy, self.yaw_rate)):
            note = "--goal sets the way, so --vx, --vy and --yaw-rate are ignored."
            warnings.warn(note, InputWarning, stacklevel=1)
        return Goal(*self.goal) if self.goal else Velocity(self.vx, self.vy, self.yaw_rate)

    def _print(self, result: "Run", folder: Path | None) -> None:
        from robot_dynamics.cli.output import print_json, print_line, print_report

        if self.json:
            show(result.metrics["warnings"])
            print_json(result.metrics)
            return
        print_outcome(result)
        if count := len(result.robot.repairs):
            print_line(f"Repairs made to the robot's file: {count}. `robodyn inspect` lists them.")
        print_report(folder)


def _default_robot(policy: "Policy | None") -> str:
    from robot_dynamics.loading import builtin_names

    name = policy.definition.robot.name if policy else "anymal_c"
    if name not in builtin_names():
        raise InputError(f"The policy was trained on {name}. Give that robot's file too.")
    return name
