"""The settings of the physics engine."""

import math
from dataclasses import dataclass

from robot_dynamics.errors import ConfigError
from robot_dynamics.hardware.sensors import CONTACT_FADE
from robot_dynamics.robot.mjcf import FLOOR_FRICTION
from robot_dynamics.robot.model import GRAVITY
from robot_dynamics.settings import Settings, bounded, positive

_SAG = 0.0005  # m: how far the default contact gives under the robot's whole weight
_DAMPING_RATIO = 2.0


@dataclass(frozen=True, kw_only=True)
class PhysicsSettings(Settings):
    """Gravity and contact. Stiffness and damping are those of each point of contact."""

    gravity: float | None = bounded(None, 0, 1000)  # m/s²; by default the robot's
    sweeps: int = bounded(10, 1, 1000)  # of the contact solver, in each step
    friction: float = bounded(FLOOR_FRICTION, 0, 100)  # static
    kinetic_friction: float | None = bounded(None, 0)  # while sliding; by default the static one
    restitution: float = bounded(0.0, 0, 1)
    stiffness: float | None = positive(None)  # N/m; by default the weight per half millimetre
    damping: float | None = bounded(None, 0)  # N·s/m; by default twice the critical
    max_depth: float | None = positive(
        None
    )  # m: where soft ground meets ground of the default kind
    contact_fade: float = positive(CONTACT_FADE)  # m, the clearance at which foot contact is zero
    contact_gravity: bool = False  # scale gravity by `gravity_factor`, which is not physical
    clamp_speed: bool = False  # hold joints to their speed limits outright, with no fade of torque

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.kinetic_friction or 0) > self.friction:
            raise ConfigError(
                f"kinetic_friction is {self.kinetic_friction}; use {self.friction} at most."
            )

    @staticmethod
    def assisted() -> "PhysicsSettings":
        """Return a forgiving world: a very soft floor, and gravity that fades as feet touch it."""
        return PhysicsSettings(
            gravity=9.8,
            stiffness=0.5,
            damping=0.2,
            max_depth=0.03,
            contact_gravity=True,
            clamp_speed=True,
        )

    def spring(self, mass: float) -> tuple[float, float]:
        """Return the contact's stiffness and damping under a robot of this mass."""
        stiffness = self.stiffness or mass * GRAVITY / _SAG
        critical = 2 * math.sqrt(stiffness * mass)
        return stiffness, _DAMPING_RATIO * critical if self.damping is None else self.damping
