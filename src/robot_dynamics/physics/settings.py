"""The settings of the physics engine."""

import math
from dataclasses import dataclass

from robot_dynamics._base.settings import Settings, bounded, positive
from robot_dynamics._base.types import Expr
from robot_dynamics.errors import ConfigError
from robot_dynamics.hardware import CONTACT_FADE
from robot_dynamics.robot import FLOOR_FRICTION, GRAVITY

_SAG = 0.0005  # m: how far the default contact gives under the robot's whole weight
_DAMPING_RATIO = 2.0


@dataclass(frozen=True, kw_only=True)
class Soil(Settings):
    """Ground that deforms permanently, by Bekker's law. The defaults are dry sand.

    A round patch of radius b that is z deep bears a pressure of (k_c / b + k_phi) z^n. The figures
    for sand are from Wong, Theory of Ground Vehicles, chapter 2.
    """

    k_c: float = bounded(990.0, 0)  # N/m^(n+1), from cohesion
    k_phi: float = positive(1.528e6, 1e12)  # N/m^(n+2), from friction between grains
    n: float = bounded(1.1, 0.1, 3)
    damping: float = positive(2e5)  # Pa·s/m, against sinking, on the patch
    drag: float = bounded(2e4, 0)  # Pa·s/m, against ploughing, on the buried side
    patch: float | None = bounded(None, 0.001, 1)  # m, the least b; by default that of a sole
    cells: int = bounded(8192, 64, 2**18)  # of dented ground that a world remembers

    @staticmethod
    def sand() -> "Soil":
        """Return dry sand."""
        return Soil()

    @staticmethod
    def mud() -> "Soil":
        """Return a soft, clinging mud. Its figures are plausible, not measured."""
        return Soil(k_c=2e3, k_phi=2.5e5, n=0.8, drag=6e4)

    def pressure(self, depth: Expr, radius: Expr) -> Expr:
        """Return the pressure, Pa, that a patch of `radius` bears at `depth`, both in m."""
        return (self.k_c / radius + self.k_phi) * depth**self.n


@dataclass(frozen=True, kw_only=True)
class PhysicsSettings(Settings):
    """Gravity and contact. Stiffness and damping are each point's, and any value is stable.

    A world stops its sweeps once one changes its motion by less energy than the robot has at
    4 mm/s. With n `sweeps` over 10, that speed is divided by (n / 10)⁴. Kinetic friction takes
    over between 2 and 10 mm/s of slip.
    """

    gravity: float | None = bounded(None, 0, 1000)  # m/s²; by default the robot's
    sweeps: int = bounded(10, 1, 1000)  # of the contact solver in each step, at most
    friction: float = bounded(FLOOR_FRICTION, 0, 100)  # static
    kinetic_friction: float | None = bounded(None, 0)  # while sliding; by default the static one
    restitution: float = bounded(0.0, 0, 1)  # of impacts over 0.2 m/s, which are then rigid
    stiffness: float | None = positive(None)  # N/m; by default the weight per half millimetre
    damping: float | None = bounded(None, 0)  # N·s/m; by default twice the critical
    max_depth: float | None = positive(None)  # m, at which a weak spring meets firm ground
    contact_fade: float = positive(CONTACT_FADE)  # m, the clearance at which foot contact is zero
    contact_gravity: bool = False  # scale gravity by `gravity_factor`, which is not physical
    clamp_speed: bool = False  # clamp joints to their speed limits, with no fade of torque
    soil: Soil | None = None  # soft ground
    self_collision: bool = False  # keep the legs apart, and off the trunk

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.kinetic_friction or 0) > self.friction:
            raise ConfigError(
                f"kinetic_friction is {self.kinetic_friction}; use {self.friction} at most."
            )
        if self.soil and (self.max_depth or self.restitution):
            raise ConfigError("soil has its own law. Leave out max_depth and restitution.")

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
