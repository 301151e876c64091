"""Many worlds, each with one robot, stepped together."""

import copy
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from robot_dynamics._base.fixed import Fixed
from robot_dynamics._base.settings import Settings, bounded
from robot_dynamics._base.types import Array
from robot_dynamics.compiler import Batch, Device, compiled
from robot_dynamics.errors import ConfigError, InputError, check_types, suggest
from robot_dynamics.hardware import (
    COMMAND_FIELDS,
    Actuators,
    DelayLine,
    JointCommand,
    Readings,
    Sensors,
)
from robot_dynamics.hardware.sensor_model import SensorModel, Truth
from robot_dynamics.jobs import usable_cpus
from robot_dynamics.obstacles import Obstacles
from robot_dynamics.physics.arrays import Arrays, PerWorld, broadcast
from robot_dynamics.physics.contact.dents import Dents
from robot_dynamics.physics.engine import trace_simulator
from robot_dynamics.physics.settings import PhysicsSettings
from robot_dynamics.physics.world import joint_figures
from robot_dynamics.robot import Robot, write_mjcf
from robot_dynamics.terrain import Terrain

MAX_WORLDS = 1_000_000
_MAX_SUBSTEPS = 10_000_000
_ON_DEVICE = "qpos", "qvel", "torques"


class DivergenceWarning(RuntimeWarning):
    """Some worlds hold a number that is not finite. `Simulator.diverged` says which."""


@dataclass(frozen=True)
class Sizes(Settings):
    """The arguments that size a batch, checked."""

    worlds: int = bounded(1, 1, MAX_WORLDS)
    dt: float = bounded(0.005, 1e-6, 0.05)
    threads: int = bounded(1, 1, 1024)
    seed: int = bounded(0, 0)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A simulator's worlds at one instant, from `Simulator.save`. It is not a file format."""

    _worlds: NDArray[Any] = field(repr=False)
    _fields: tuple[tuple[str, slice], ...] = field(repr=False)
    _clock: tuple[Any, ...] = field(repr=False)
    _origin: dict[str, Any] = field(default_factory=dict, repr=False)  # what must be alike


class Simulator:
    """`worlds` copies of a robot, each standing at the origin of its own world.

    Arrays have worlds in their first axis. Those that describe a world can be assigned, or edited
    in place, with no recompiling; each step makes new ones. A world's results are the same, bit
    for bit, whatever the other worlds do and however many worlds and threads there are.

    With `device="cuda"`, which is experimental, the worlds are on an NVIDIA GPU and stay there.
    """

    qpos = PerWorld("(worlds, nq): positions, laid out as in MuJoCo.")
    qvel = PerWorld("(worlds, nv): velocities, laid out as in MuJoCo.")
    masses = PerWorld("(worlds, bodies), kg. A body's inertia scales with its mass.")
    com = PerWorld("(worlds, 3), m: the centre of mass of the base alone, in its own frame.")
    friction = PerWorld("(worlds,): the ground's static friction. The kinetic one scales with it.")
    strength = PerWorld("(worlds, joints): a factor on each motor's torque.")
    joint_armature = PerWorld("(worlds, joints), kg·m².")
    joint_damping = PerWorld("(worlds, joints), N·m·s/rad.")
    joint_friction = PerWorld("(worlds, joints), N·m: dry friction.")
    push_force = PerWorld(
        "(worlds, 3), N: on the base's centre of mass, world axes, until changed."
    )
    push_torque = PerWorld("(worlds, 3), N·m: on the base, world axes, until changed.")

    _was_finite: NDArray[Any]
    robot, dt, worlds, settings = (
        Fixed[Robot](),
        Fixed[float](),
        Fixed[int](),
        Fixed[PhysicsSettings](),
    )
    terrain, obstacles = Fixed[Terrain | None](), Fixed[Obstacles | None]()

    def __init__(
        self,
        robot: Robot,
        worlds: int = 1,
        dt: float = 0.005,
        threads: int | None = None,
        *,
        terrain: Terrain | None = None,
        obstacles: Obstacles | None = None,
        settings: PhysicsSettings | None = None,
        actuators: Actuators | None = None,
        sensors: Sensors | None = None,
        seed: int = 0,
        dtype: DTypeLike = np.float32,
        device: str = "cpu",
    ) -> None:
        sizes = Sizes(worlds, dt, usable_cpus() if threads is None else threads, seed)
        self._device = Device(device)
        check_types(
            robot=(robot, Robot),
            terrain=(terrain, Terrain | None),
            obstacles=(obstacles, Obstacles | None),
            settings=(settings, PhysicsSettings | None),
            actuators=(actuators, Actuators | None),
            sensors=(sensors, Sensors | None),
        )
        if np.dtype(dtype) not in (np.float32, np.float64):
            raise ConfigError(f"dtype is {dtype}; use float32 or float64.")
        self.robot, self.worlds, self.dt, self.terrain = robot, sizes.worlds, sizes.dt, terrain
        self.settings, self.actuators = (
            settings or PhysicsSettings(),
            actuators or Actuators.of(robot),
        )
        self.sensors, self._seed, self.obstacles = sensors or Sensors(), sizes.seed, obstacles
        given = robot, self.settings, self.actuators, terrain, np.dtype(dtype), obstacles, device
        layout, (self._step, self._observe), facts = compiled(trace_simulator, *given)
        self._dent_size = facts["dent_size"]

        self.threads = layout.threads_for(self.worlds, sizes.threads)
        self._helpers = ThreadPoolExecutor(self.threads - 1) if self.threads > 1 else None
        self._batch = batch = Batch(layout, self.worlds, self.threads)
        self._arrays, batch["dt"] = Arrays(batch, facts["warm_fields"]), self.dt
        self._standing = robot.standing_qpos
        self._standing[2] += terrain.lift(robot) if terrain else 0
        batch.fill("qpos", self._standing)  # the lanes past the last world need a robot too
        batch.fill("masses", [body.inertia.mass for body in robot.bodies])
        batch.fill("com", robot.bodies[0].inertia.com)
        batch.fill("friction", self.settings.friction)
        batch.fill("strength", 1)
        for name, values in joint_figures(robot).items():
            batch.fill(name, values)
        self.reset()

    @property
    def time(self) -> float:
        """The time since the last reset of all worlds, s."""
        return self._steps * self.dt

    def step(self, command: JointCommand | None = None, substeps: int = 1) -> None:
        """Advance by `substeps` times `dt`, under a command or else under the last one.

        The command's values are numbers, (joints,) or (worlds, joints), so gains can differ by
        world. Its PD law is applied at every substep.
        """
        if not (isinstance(substeps, int | np.integer) and 0 <= substeps <= _MAX_SUBSTEPS):
            raise InputError(
                f"substeps is {substeps!r}; use a whole number up to {_MAX_SUBSTEPS:,}."
            )
        self._arrays.recall()
        if command is not None:
            self._commands.send(self._steps, self._checked(command))
        end, history = self._steps + int(substeps), self._sensing.history
        while True:
            if (due := self._commands.at(self._steps)) is not None:
                self._write_command(due)
                self._commands.current = None  # the worlds hold it now
            if self._steps == end:
                break
            count = 1 if history.steps else int(min(end, self._commands.next_arrival)) - self._steps
            self._batch["substeps"] = count
            self._step(self._batch, self._helpers)
            self._steps += count
            if history.steps:
                history.send(self._steps, self._truth())
                history.at(self._steps)
        self._report_divergence()

    def _checked(self, command: JointCommand) -> JointCommand:
        if not isinstance(command, JointCommand):
            raise InputError("Give step a JointCommand, such as JointCommand(torque=...).")
        shape = self.worlds, len(self.robot.joints)
        values, device = dict(vars(command)), self._device
        for name, value in values.items():
            if device.holds(value):
                values[name] = device.upload(value)
                if self._commands.steps or values[name].shape != shape:
                    values[name] = device.download(values[name])
            if not (isinstance(value, int | float) or device.holds(values[name])):
                broadcast(f"The command's {name}", values[name], shape)
        command = JointCommand(**values) if device.is_gpu else command
        return command.copy() if self._commands.steps else command

    def _write_command(self, command: JointCommand) -> None:
        for name, values in vars(command).items():
            if self._device.holds(values):
                self._batch[name] = values
            elif np.ndim(values) < 2:
                self._batch.fill(name, values)
            else:
                self._batch[name] = np.broadcast_to(values, (self.worlds, len(self.robot.joints)))

    def _report_divergence(self) -> None:
        is_finite = np.isfinite(self._batch["checksum"][:, 0])
        if len(new := np.flatnonzero(self._was_finite & ~is_finite)):
            shown = ", ".join(map(str, new[:20])) + (", ..." if len(new) > 20 else "")
            warnings.warn(
                f"The state of world {shown} is not finite at {self.time:.4f} s. The other worlds "
                "are untouched. Check what was given to it, then call reset(diverged).",
                DivergenceWarning,
                stacklevel=3,
            )
        self._was_finite = is_finite

    @property
    def diverged(self) -> NDArray[Any]:
        """The indices of the worlds whose state is not finite."""
        return np.flatnonzero(~np.isfinite(np.c_[self.qpos, self.qvel]).all(axis=1))

    def _indices(self, worlds: ArrayLike | None) -> NDArray[Any]:
        try:
            chosen: Any = slice(None) if worlds is None else worlds
            chosen = list(chosen) if isinstance(chosen, tuple) else chosen
            return np.atleast_1d(np.arange(self.worlds)[chosen])
        except IndexError as error:
            raise InputError(
                f"Give indices of the {self.worlds} worlds, or a mask: {error}"
            ) from None

    def reset(self, worlds: ArrayLike | None = None) -> None:
        """Reset some worlds to standing, by index or mask. By default reset all, and the time.

        Pushes stop, dents go, and motors are limp until the next command. Masses and such are kept.
        """
        self._arrays.recall()
        indices, batch = self._indices(worlds), self._batch
        outputs = "torques", "contact_forces", "base_acceleration", "checksum"
        for name in ("qvel", "push_force", "push_torque", *COMMAND_FIELDS, *outputs):
            batch.put(indices, name, 0)
        for name in {"activations", "dents"} & set(batch.layout.fields):
            batch.put(indices, name, 0)
        self._arrays.write("qpos", indices, np.tile(self._standing, (len(indices), 1)))
        if worlds is None:
            self._steps, self._was_finite = 0, np.ones(self.worlds, bool)
            self._commands = DelayLine[JointCommand | None](
                self.actuators.delay, self.dt, None, self.robot.drives.rate
            )
            self._sensing = SensorModel(self.robot, self.sensors, self.dt, self._seed, self.worlds)
            self._sensing.history.current = self._truth() if self._sensing.history.steps else None
        else:
            self._reset_history(indices)

    def _reset_history(self, indices: NDArray[Any]) -> None:
        """Fill some worlds' delay lines with their present state and command."""
        waiting = self._commands.waiting
        for place, (arrival, command) in enumerate(list(waiting)):
            values = {}
            for name, sent in vars(command).items():
                held = self._batch[name]
                values[name] = np.broadcast_to(sent, held.shape).copy()
                values[name][indices] = held[indices]
            waiting[place] = arrival, JointCommand(**values)
        self._was_finite[indices], history = True, self._sensing.history
        if history.current is not None:
            now = self._truth()
            for past in (history.current, *(truth for _, truth in history.waiting)):
                for old, new in zip(past or now, now, strict=True):
                    old[indices] = new[indices]

    def __getstate__(self) -> NoReturn:
        raise InputError(
            "A Simulator holds machine code and threads, so it cannot be copied or pickled. Make "
            "another with the same arguments, and call other.restore(simulator.save())."
        )

    def save(self) -> Snapshot:
        """Return everything that the next steps depend on."""
        self._arrays.commit()
        clock = copy.deepcopy(
            (self._steps, self._was_finite, self._commands, self._sensing.history)
        )
        return Snapshot(
            self._batch.get(self._indices(None)),
            self._field_slots(),
            clock,
            self._origin,
        )

    def restore(self, snapshot: Snapshot, worlds: ArrayLike | None = None) -> None:
        """Restore some worlds from a snapshot. By default restore all, with time and delays."""
        if snapshot._fields != self._field_slots() or len(snapshot._worlds) != self.worlds:
            raise InputError(
                "The snapshot is of another robot or number of worlds. Use this simulator's."
            )
        for name, value in snapshot._origin.items():
            if self._origin[name] != value:
                raise InputError(f"The snapshot is of another {name}. Use this simulator's.")
        self._arrays.recall()
        indices = self._indices(worlds)
        self._batch.put(indices, None, snapshot._worlds[indices])
        if worlds is None:
            clock = copy.deepcopy(snapshot._clock)
            self._steps, self._was_finite, self._commands, self._sensing.history = clock
        else:
            self._reset_history(indices)

    @cached_property
    def _origin(self) -> dict[str, Any]:
        return {"dt": self.dt, "robot": write_mjcf(self.robot, self.dt)}

    def _field_slots(self) -> tuple[tuple[str, slice], ...]:
        fields = self._batch.layout.fields.items()
        return tuple((name, item.slots) for name, item in fields if item.space == "state")

    def on_device(self, name: str) -> Any:
        """Return a copy of "qpos", "qvel" or "torques" on the device: a CuPy array on a GPU."""
        if name not in _ON_DEVICE:
            raise InputError(f"There is no array {name!r}. {suggest(str(name), _ON_DEVICE)}")
        self._arrays.commit()
        return self._arrays.on_device(name)

    @property
    def torques(self) -> Array:
        """(worlds, joints), N·m: what the motors gave in the last substep."""
        return self._arrays.read("torques")

    @property
    def activations(self) -> Array:
        """(worlds, 2, joints), 0 to 1: of the muscles that drive forwards, then backwards."""
        if not self.actuators.muscles:
            raise InputError("Motors have no activations. Give Actuators(muscles=Muscles()).")
        return self._arrays.read("activations").reshape(self.worlds, 2, -1)

    @property
    def contact_forces(self) -> Array:
        """(worlds, bodies, 3), N: the contacts' force on each in the last substep, world axes."""
        return self._arrays.read("contact_forces").reshape(self.worlds, -1, 3)

    @property
    def foot_forces(self) -> Array:
        """(worlds, legs, 3), N: `contact_forces` on the last body of each leg."""
        return self.contact_forces[:, [leg.bodies[-1] for leg in self.robot.legs]]

    @property
    def dent_size(self) -> float:
        """The side of the square cells in which soft ground is dented, m."""
        if not self._dent_size:
            raise InputError("Firm ground has no dents. Give PhysicsSettings(soil=Soil.sand()).")
        return self._dent_size

    def dents(self, world: int = 0) -> Array:
        """Return (cells, 3): x and y of the middle of each dented cell, and its depth, m."""
        side = self.dent_size
        return Dents.listed(self._batch.get(self._indices(world), "dents"), side)

    def _observed(self, name: str) -> Array:
        self._arrays.commit()
        self._observe(self._batch)
        return self._arrays.read(name)

    @property
    def foot_contact(self) -> Array:
        """(worlds, legs): 1 for a foot on the ground, fading to 0 as it rises by `contact_fade`."""
        return self._observed("foot_contact")

    @property
    def sole_positions(self) -> Array:
        """(worlds, legs, 3), m: the centres of the balls that the legs stand on."""
        return self._observed("soles").reshape(self.worlds, len(self.robot.legs), 3)

    def _truth(self) -> Truth:
        contact = self.foot_contact
        qpos, qvel, acceleration = map(self._arrays.read, ("qpos", "qvel", "base_acceleration"))
        return Truth(qpos, qvel, acceleration, contact)

    @property
    def readings(self) -> Readings:
        """What the sensors say now."""
        return self._sensing.read(self._steps, self._truth)
