"""The symbols of one world: its state, its own parameters, and those that all worlds share."""

from dataclasses import dataclass

import casadi as ca

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.compiler import Layout, Parameters
from robot_dynamics.hardware import COMMAND_FIELDS, JointCommand
from robot_dynamics.physics.settings import PhysicsSettings
from robot_dynamics.robot import Robot

# The base's position is a multiple of this, in m, plus a small remainder in `qpos`. In one float32
# a robot 30 m from the origin could not move slower than 0.2 mm/s.
CELL = 1 / 64
# A world's solver stops once a sweep changes its velocity by less energy than the whole robot has
# at this speed, in m/s. Asking for more than the usual sweeps also lowers it.
_SETTLED = 4e-3
JOINT_FIGURES = "joint_armature", "joint_damping", "joint_friction"


def joint_figures(robot: Robot) -> dict[str, Array]:
    """Return a robot's own values of the fields in `JOINT_FIGURES`."""
    return {name: robot.joint_values(name.removeprefix("joint_")) for name in JOINT_FIGURES}


@dataclass(frozen=True)
class _Constants:
    gravity: float
    stiffness: float
    damping: float
    firm_stiffness: float
    firm_damping: float
    max_depth: float | None
    kinetic_share: float
    restitution: float
    contact_fade: float
    sweeps: float
    settled: float  # J


class World:
    """The fields of a world that are kept from step to step."""

    def __init__(self, layout: Layout, robot: Robot, settings: PhysicsSettings) -> None:
        self.layout, self.robot, self.settings = layout, robot, settings
        joints, field = len(robot.joints), layout.field
        self.cell, self.qpos, self.qvel = (
            field("cell", 3),
            field("qpos", robot.nq),
            field("qvel", robot.nv),
        )
        self.command = JointCommand(**{name: field(name, joints) for name in COMMAND_FIELDS})
        self.masses, self.com = field("masses", len(robot.bodies)), field("com", 3)
        self.friction, self.strength = field("friction"), field("strength", joints)
        self.armature, self.damping, self.dry_friction = (field(x, joints) for x in JOINT_FIGURES)
        self.push_force, self.push_torque = field("push_force", 3), field("push_torque", 3)
        self.inertia_scale: Expr = None  # a factor on each body's inertia, if that varies by world
        self.substeps = field("substeps", 1, "shared")

        kinetic = settings.kinetic_friction
        constants = _Constants(
            float(robot.gravity if settings.gravity is None else settings.gravity),
            *settings.spring(robot.mass),
            *PhysicsSettings().spring(robot.mass),
            settings.max_depth,
            1.0 if kinetic is None or not settings.friction else kinetic / settings.friction,
            settings.restitution,
            settings.contact_fade,
            float(settings.sweeps),
            robot.mass
            / 2
            * (_SETTLED * min(PhysicsSettings.sweeps / settings.sweeps, 1) ** 4) ** 2,
        )
        parameters = Parameters(layout)
        self.constants = parameters.settings("constants", constants)
        self.constants.dt = field("dt", 1, "shared")
        self.soil: Expr = settings.soil and parameters.settings("soil", settings.soil)

    @property
    def position(self) -> Expr:
        """The base's position (3,), m."""
        return self.cell + self.qpos[:3]

    def moved(self, displacement: Expr) -> tuple[Expr, Expr]:
        """Return the cell and the remainder after the base has moved."""
        remainder = self.qpos[:3] + displacement
        carry = ca.floor(remainder * (1 / CELL) + 0.5) * CELL
        # Far out, a float cannot hold every cell, so the remainder keeps what the sum rounds off.
        # `fmax` only stops the algebra from simplifying that away.
        cell = ca.fmax(self.cell + carry, -1e30)
        return cell, remainder - (cell - self.cell)
