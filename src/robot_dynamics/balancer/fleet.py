"""Thousands of robots with modelling errors, in our engine, each under the same firmware.

The whole trial is one compiled program: sensors, firmware, delay, motors and physics.
"""

import math
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.balancer import law
from robot_dynamics.balancer.design import Design
from robot_dynamics.balancer.electronics import (
    DRIVE_MEMORY,
    SENSOR_MEMORY,
    Electronics,
    Faults,
    ImuErrors,
)
from robot_dynamics.balancer.mistakes import MAX_MULTIPLE, MISTAKES
from robot_dynamics.balancer.steering import leaning_qpos
from robot_dynamics.compiler import KEY_RANGE, Batch, Program
from robot_dynamics.hardware import Actuators
from robot_dynamics.physics import Engine, PhysicsSettings, joint_figures

# The trial, in shares of its length: let go leaning, drive in a curve, stop, and take a push.
_DRIVING, _PUSHED = (0.2, 0.5), 0.7
_LEAN, _SPEED, _TURN = 0.1, 0.3, 1.0  # rad, m/s and rad/s
_PUSH, _PUSH_TIME = 0.1, 0.1  # the change of speed, in g / pace; s
_SWEEPS = 4  # of the contact solver; two wheels need few


class Fleet:
    """Compiles the trial for a design."""

    def __init__(self, design: Design, imu: ImuErrors) -> None:
        self._design, self._imu = design, imu
        settings = PhysicsSettings(sweeps=_SWEEPS)
        self._engine = Engine(
            design.robot, settings, Actuators(), None, np.float32, has_inertia_scale=True
        )
        self._layout, self._world = layout, _ = self._engine.layout, self._engine.world
        self._errors = errors = {name: layout.field(f"error.{name}") for name in MISTAKES}
        self._electronics = Electronics(
            design, Faults(**{name: errors[name] for name in Faults.__dataclass_fields__})
        )
        sizes = law.memory_sizes(design) | SENSOR_MEMORY | DRIVE_MEMORY
        sizes |= {"sent": 2, "due": 1, "since": 1, "slot": 1, "fell": 1}
        self._memory = {name: layout.field(f"memory.{name}", size) for name, size in sizes.items()}
        self._keys = layout.field("keys", 3)  # the seed, the world, and its count of steps
        self._steps = layout.field("steps", 1, "shared")

        program = Program(layout)
        longest = design.settings.delay + float(MISTAKES["delay"].value(MAX_MULTIPLE))
        self._delay_line = layout.records("line", 2, round(longest / design.timestep) + 1)
        program.assign((self._delay_line.symbols, ca.SX.zeros(self._delay_line.symbols.shape)))
        with program.loop(count=self._steps):
            self._control(program)
            self._drive(program)
            program.include(self._engine.substep)
        self._kernel = program.compile()

    def _control(self, program: Program) -> None:
        """Append a step of the firmware, for the worlds in which one is due."""
        design, memory, world, dt = self._design, self._memory, self._world, self._design.timestep
        [is_due] = program.keep(memory["due"] < dt / 2)
        with program.when(is_due):
            program.draw(self._keys, draws := self._layout.field("draws", 6, "local"))
            deviations = np.repeat([self._imu.gyro.noise, self._imu.accelerometer.noise], 3)
            noise = (2 * draws - 1) * ca.DM(math.sqrt(3) * deviations)
            noise[:3] += self._errors["gyro_bias"] * ca.DM(design.robot.imu.rotation[1])
            elapsed = ca.fmax(memory["since"], dt)
            readings, changes = self._electronics.sense(
                memory, world.qpos, world.qvel, noise, elapsed
            )
            done = self._keys[2] / self._steps
            is_driving = (done > _DRIVING[0]) * (done < _DRIVING[1])
            asked = {"speed": _SPEED * is_driving, "turn": _TURN * is_driving}
            idle = {"battery": ca.SX(0), "trim": ca.SX(0)}
            outputs, decided = law.step(design, memory, readings | asked | idle)
            changes |= decided | {
                "sent": self._electronics.commands(outputs["motors"]),
                "due": memory["due"] + design.settings.period * self._errors["period"],
                "since": 0,
                "fell": ca.fmax(memory["fell"], 1 - decided["is_running"]),
            }
            program.assign(
                *((memory[k], ca.if_else(is_due, x, memory[k])) for k, x in changes.items())
            )

    def _drive(self, program: Program) -> None:
        """Append the motors' response to the commands that have arrived, and the push."""
        design, memory, world, dt = self._design, self._memory, self._world, self._design.timestep
        program.scatter(self._delay_line, memory["slot"], memory["sent"])
        delay_steps = ca.floor((design.settings.delay + self._errors["delay"]) / dt + 0.5)
        [slot] = program.keep(self._wrapped(memory["slot"] - delay_steps + self._delay_line.count))
        arrived = program.gather(self._delay_line, slot)
        torques, changes = self._electronics.drive(memory, arrived, world.qvel, dt)
        changes |= {"due": memory["due"] - dt, "since": memory["since"] + dt}
        changes["slot"] = self._wrapped(memory["slot"] + 1)
        pushing = (self._keys[2] - _PUSHED * self._steps) * dt
        force = _PUSH * design.robot.weight / design.pace / _PUSH_TIME
        w, z = world.qpos[3], world.qpos[6]  # give the heading, for a small pitch
        heading = ca.vertcat(w * w - z * z, 2 * w * z, 0)
        program.assign(
            (world.command.torque[list(design.axle.joints)], torques),  # type: ignore[index]
            (world.push_force, force * (pushing >= 0) * (pushing < _PUSH_TIME) * heading),
            (self._keys[2], self._keys[2] + 1),
            *((memory[name], value) for name, value in changes.items()),
        )

    def _wrapped(self, slot: Expr) -> Expr:
        return slot - self._delay_line.count * (slot >= self._delay_line.count)

    def falls(
        self, errors: Mapping[str, Array], seconds: float, seed: int, threads: int
    ) -> NDArray[np.bool_]:
        """Return which worlds fell, given each world's value of every modelling error."""
        design, worlds = self._design, len(errors["mass"])
        robot, lanes = design.robot, self._layout.lanes
        total = -(-worlds // lanes) * lanes  # the lanes past the last world need a robot too
        errors = {name: np.resize(values, total)[:, None] for name, values in errors.items()}
        batch = Batch(self._layout, total, threads)
        batch["dt"] = design.timestep
        batch["steps"] = round(seconds / design.timestep)
        batch["keys"] = np.c_[np.full(total, seed % KEY_RANGE), np.arange(total), np.zeros(total)]
        for name, values in errors.items():
            batch[f"error.{name}"] = values
        batch.fill("qpos", leaning_qpos(robot, design.axle.balance_lean + self.lean))
        batch.fill("position", robot.standing_joints)
        batch.fill("strength", 1)
        for name, values in joint_figures(self._world.robot).items():
            batch.fill(name, values)
        batch["friction"] = self._world.settings.friction * errors["friction"]

        is_body = np.array([index not in robot.wheels for index in range(len(robot.bodies))])
        masses = [body.inertia.mass for body in robot.bodies]
        batch["masses"] = masses * np.where(is_body, errors["mass"], 1)
        batch["spread"] = np.where(is_body, errors["inertia"], 1)
        for gain in ("kp", "kd"):  # so that held joints are as stiff, and as stable, as before
            batch[gain] = robot.joint_values(gain) * is_body[1:] * errors["mass"]
        (x, _, z), base = design.axle.body.com, robot.bodies[0].inertia
        moved = (z + 1j * x) * (errors["com_height"] * np.exp(-1j * errors["balance_lean"]) - 1)
        shift = np.c_[moved.imag, np.zeros(total), moved.real] * design.axle.body.mass / base.mass
        batch["com"] = base.com + shift

        with ThreadPoolExecutor(max(threads - 1, 1)) as helpers:
            self._kernel(batch, helpers)
        tilts = np.linalg.norm(batch["qpos"][:, 4:6], axis=1)  # the sine of half the tilt
        is_up = tilts < math.sin((design.settings.cutoff_tilt + abs(design.axle.balance_lean)) / 2)
        return ((batch["memory.fell"][:, 0] > 0) | ~is_up)[:worlds]

    @property
    def lean(self) -> float:
        """The initial lean from balance, rad."""
        return min(_LEAN, self._design.largest_lean / 3)
