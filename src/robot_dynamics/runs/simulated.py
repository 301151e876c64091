"""What the simulated plants share: their options, pushes and records."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robot_dynamics._base.settings import Settings, bounded, finite_array, positive, to_table
from robot_dynamics._base.types import Array
from robot_dynamics.errors import ConfigError, check_types
from robot_dynamics.hardware import Actuators, BasePlant, Measurement, Readings, Sensors
from robot_dynamics.obstacles import Obstacles
from robot_dynamics.robot import (
    FLOOR_FRICTION,
    DcMotor,
    Robot,
    StepperMotor,
    colliding_shapes,
    write_mjcf,
)
from robot_dynamics.runs.mapping import SimulatedMapper
from robot_dynamics.terrain import Terrain, height_field

MAX_TIMESTEP = 0.0025  # s
_MAX_PUSH = 100  # times the robot's weight
_MAX_PAYLOAD = 10  # times its mass
_MAX_DIVISIONS = 25


def longest_timestep(robot: Robot) -> float:
    """Return the longest step that suits a robot, s. Stiff motors on light wheels need less."""
    rate, motor = 1 / MAX_TIMESTEP, robot.wheel_motor
    for inertia in (robot.bodies[wheel].own_inertia for wheel in robot.wheels):
        if isinstance(motor, DcMotor):
            rate = max(rate, motor.back_emf / inertia)
        if isinstance(motor, StepperMotor):
            rate = max(rate, math.sqrt(motor.stiffness / inertia) / 0.8)
    return MAX_TIMESTEP / min(math.ceil(rate * MAX_TIMESTEP - 1e-9), _MAX_DIVISIONS)


def timestep_for(period: float, robot: Robot | None = None) -> float:
    """Return the longest allowed time step that divides a controller's period, s."""
    longest = longest_timestep(robot) if robot else MAX_TIMESTEP
    return min(period / math.ceil(period / longest - 1e-9), longest)


@dataclass(frozen=True)
class Push(Settings):
    """A horizontal force on the base's centre of mass, in world axes."""

    time: float = bounded(0.0, 0)  # s
    fx: float = 0.0  # N
    fy: float = 0.0  # N
    duration: float = positive(0.1)  # s


class SimulatedPlant(BasePlant):
    """The robot, at rest in its standing pose or at the `qpos` of `start`, on a terrain or a floor.

    With `sensors`, each measurement has `readings`, whose errors are drawn from `seed`. A
    `payload` in kg is carried unknown to the controller; `friction` is the ground's. The robot
    collides with `obstacles`, and with `self_collision` also with itself.
    """

    engine: str
    is_simulated = True
    terrain: Terrain | None
    obstacles: Obstacles | None

    def __init__(
        self,
        robot: Robot,
        *,
        timestep: float | None = None,
        pushes: Iterable[Push] = (),
        terrain: Terrain | None = None,
        actuators: Actuators | None = None,
        sensors: Sensors | None = None,
        seed: int = 0,
        start: ArrayLike | None = None,
        payload: float = 0.0,
        friction: float = FLOOR_FRICTION,
        obstacles: Obstacles | None = None,
        self_collision: bool = False,
    ) -> None:
        check_types(
            robot=(robot, Robot),
            terrain=(terrain, Terrain | None),
            self_collision=(self_collision, bool),
        )
        if not isinstance(obstacles, Obstacles | None):
            raise ConfigError(f"obstacles is a {type(obstacles).__name__}; give Obstacles(shapes).")
        self.obstacles, self.self_collision = obstacles or None, self_collision
        self.robot, self.pushes = robot, tuple(pushes)
        self.timestep = longest_timestep(robot) if timestep is None else timestep
        self.start = None if start is None else finite_array("start", start)
        if self.start is not None:
            Measurement(0.0, self.start, np.zeros(robot.nv)).check(robot)
        self.terrain, self.actuators = terrain, actuators or Actuators.of(robot)
        self.sensors, self.seed = sensors, seed
        if seed < 0:
            raise ConfigError(f"seed is {seed}; use 0 or more.")
        if not 0 <= payload <= _MAX_PAYLOAD * robot.mass:
            most = _MAX_PAYLOAD * robot.mass
            raise ConfigError(f"payload is {payload} kg; use from 0 to {most:.3g}.")
        if not 0 <= friction <= 100:
            raise ConfigError(f"friction is {friction}; use from 0 to 100.")
        self.payload, self.friction, self._loaded_robot = payload, friction, robot.carrying(payload)
        feet, wheels = [leg.contact.body for leg in robot.feet], list(robot.wheels)
        self._contact_bodies = (
            {"foot_forces": feet} if feet else {"wheel_forces": wheels} if wheels else {}
        )
        limit = _MAX_PUSH * robot.weight
        if any(math.hypot(push.fx, push.fy) > limit for push in self.pushes):
            raise ConfigError(
                f"A push is over {_MAX_PUSH} times the robot's weight; use {limit:.0f} N or less."
            )

    def to_mjcf(self) -> str:
        """Return the robot and its world as a MuJoCo model."""
        robot, terrain = self._loaded_robot, self.terrain
        return write_mjcf(
            robot,
            self.timestep,
            field=height_field(terrain) if terrain else None,
            lift=float(terrain.lift(robot)) if terrain else 0.0,
            friction=self.friction,
            obstacles=self.obstacles.shapes if self.obstacles else (),
            pairs=colliding_shapes(robot) if self.self_collision else (),
        )

    def summary(self) -> dict[str, Any]:
        """Return the plant's settings."""
        settings = {
            "engine": self.engine,
            "terrain": self.terrain.name if self.terrain else "flat",
            "obstacles": len(self.obstacles or ()),
            "self_collision": self.self_collision,
            "pushes": self.pushes,
            "payload": self.payload,
            "friction": self.friction,
            "actuators": self.actuators,
            "sensors": self.sensors,
        }
        return {"settings": to_table(settings)}

    def _mapped(self, readings: Readings, time: float, qpos: Array) -> Readings:
        """Return readings with the latest height map, if the sensors make any."""
        if not (self.sensors and self.sensors.height_map):
            return readings
        if not time:
            errors = self.sensors.height_map
            self._mapper = SimulatedMapper(self.robot, self.terrain, errors, self.seed)
        return replace(readings, height_map=self._mapper.at(time, qpos))

    def signals(self) -> dict[str, Any]:
        """Return a line of the latest height map along the heading, if there is one."""
        return {"map_ahead": self._mapper.ahead} if self.sensors and self.sensors.height_map else {}

    def _push_force(self, time: float) -> tuple[float, float, float]:
        """Return the mean force over the step from `time`, so that each impulse is exact."""
        fx = fy = 0.0
        for push in self.pushes:
            overlap = min(time + self.timestep, push.time + push.duration) - max(time, push.time)
            if (share := overlap / self.timestep) > 1e-9:
                fx, fy = fx + share * push.fx, fy + share * push.fy
        return fx, fy, 0.0

    def _refuse_torques(self, time: float, torques: Any) -> ConfigError:
        return ConfigError(
            f"At {time:.4f} s the command gives torques {torques}. Fix the controller."
        )
