"""Domain randomisation: how worlds differ from the robot's file, and from each other."""

import math
from dataclasses import dataclass, field, fields

import casadi as ca

from robot_dynamics._base.settings import Settings, bounded, positive
from robot_dynamics._base.types import Expr
from robot_dynamics.dynamics import constant
from robot_dynamics.errors import ConfigError
from robot_dynamics.hardware import Noise
from robot_dynamics.learning.tasks.random import Random
from robot_dynamics.physics import World, joint_figures


@dataclass(frozen=True, kw_only=True)
class Variation(Settings):
    """What is drawn anew for each episode, uniformly.

    The default varies nothing.
    """

    friction: tuple[float, float] = bounded((1.0, 1.0), 0, 100)  # times the ground's
    mass: float = bounded(0.0, 0, 0.9)  # each body's is off by up to this share
    payload: tuple[float, float] = bounded((0.0, 0.0), -0.9, 10)  # a share of the base's mass
    com: float = bounded(0.0, 0, 1)  # the base's centre of mass is off by up to this many heights
    strength: float = bounded(0.0, 0, 0.9)  # each motor's torque is off by up to this share
    damping: float = bounded(0.0, 0, 0.9)  # each motor's kd is off by up to this share
    joints: float = bounded(0.0, 0, 0.9)  # the same of each armature, damping and dry friction
    centring: float = bounded(0.0, 0, 1)  # rad, by up to which each motor misses all its targets
    delay: tuple[float, float] = bounded((0.0, 0.0), 0, 1)  # s more than the robot's own
    push: float = bounded(0.0, 0, 10)  # the largest change of speed along x and y, in √(g height)
    push_every: float = positive(3.0)  # s, on average
    orientation: Noise = field(default_factory=Noise)  # rad
    gyro: Noise = field(default_factory=Noise)  # rad/s
    accelerometer: Noise = field(default_factory=Noise)
    joint_positions: Noise = field(default_factory=Noise)  # rad
    joint_velocities: Noise = field(default_factory=Noise)  # rad/s
    map_noise: float = bounded(0.0, 0, 1)  # m, the deviation of each height that is seen
    map_shift: float = bounded(0.0, 0, 1)  # m, the same of where they all are, along x and y

    def __post_init__(self) -> None:
        super().__post_init__()
        for item in fields(self):
            if isinstance(pair := getattr(self, item.name), tuple) and pair[0] > pair[1]:
                raise ConfigError(f"{item.name} is {list(pair)}; put the smaller number first.")

    @staticmethod
    def realistic() -> "Variation":
        """Return ranges that are meant to be wide enough to cover a real robot."""
        return Variation(
            friction=(0.6, 1.5),
            mass=0.1,
            payload=(-0.1, 0.25),
            com=0.04,
            strength=0.1,
            damping=0.2,
            joints=0.25,
            delay=(0.0, 0.015),
            push=0.25,
            orientation=Noise(0.02, 0.01),
            gyro=Noise(0.1, 0.01),
            joint_positions=Noise(0.005, 0.005),
            joint_velocities=Noise(0.5),
            accelerometer=Noise(0.4, 0.2),
            map_noise=0.006,
            map_shift=0.018,
        )


class Randomisation:
    """The fields that hold a world's random parameters, and the expressions that draw them."""

    def __init__(self, world: World, variation: Variation, has_accelerometer: bool) -> None:
        self._world, self._variation = world, variation
        layout, joints = world.layout, len(world.robot.joints)
        self.delay, self.damping = layout.field("delay"), layout.field("damping", joints)
        self.centring = layout.field("centring", joints) if variation.centring else ca.SX(joints, 1)
        sizes = {"orientation": 3, "gyro": 3, "joint_positions": joints, "joint_velocities": joints}
        sizes |= {"accelerometer": 3} if has_accelerometer else {}
        self._biases = {name: layout.field(f"{name}_bias", size) for name, size in sizes.items()}

    def drawn(self, random: Random) -> list[tuple[Expr, Expr]]:
        """Return the assignments that start an episode."""
        world, variation, robot = self._world, self._variation, self._world.robot
        masses = constant([body.inertia.mass for body in robot.bodies])
        masses *= 1 + random.around(variation.mass, masses.numel())
        masses[0] *= 1 + random.uniform(*variation.payload)
        shift = random.around(variation.com * robot.standing_height, 3)
        return [
            (world.friction, world.settings.friction * random.uniform(*variation.friction)),
            (world.masses, masses),
            (world.com, constant(robot.bodies[0].inertia.com) + shift),
            (world.strength, 1 + random.around(variation.strength, len(robot.joints))),
            (self.damping, 1 + random.around(variation.damping, len(robot.joints))),
            *(
                [(self.centring, random.around(variation.centring, len(robot.joints)))]
                if variation.centring
                else []
            ),
            (self.delay, robot.drives.delay + random.uniform(*variation.delay)),
            *(
                (
                    world.layout[name],
                    constant(own) * (1 + random.around(variation.joints * (own > 0))),
                )
                for name, own in joint_figures(robot).items()
            ),
            *(
                (bias, _error(random, getattr(variation, name).bias, bias.numel()))
                for name, bias in self._biases.items()
            ),
        ]

    def sensor_errors(self, random: Random) -> dict[str, Expr]:
        """Return each sensor's error at this step."""
        return {
            name: bias + _error(random, getattr(self._variation, name).noise, bias.numel())
            for name, bias in self._biases.items()
        }

    def push(self, random: Random, period: float) -> Expr:
        """Return the force (3,) that acts on the base for one step, N. It is mostly zero."""
        robot, variation = self._world.robot, self._variation
        impulse = robot.mass * variation.push * math.sqrt(robot.gravity * robot.standing_height)
        force = random.around(impulse / period, 2) * random.chance(period / variation.push_every)
        return ca.vertcat(force, 0)


def _error(random: Random, deviation: float, size: int) -> Expr:
    return random.around(math.sqrt(3) * deviation, size)
