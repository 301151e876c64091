"""A batched physics engine: one world in each vector lane."""

from robot_dynamics.hardware import Actuators, JointCommand, Muscles, Noise, Sensors, contact_fade
from robot_dynamics.physics.arrays import Arrays as Arrays
from robot_dynamics.physics.collision.ground import Ground as Ground
from robot_dynamics.physics.collision.spatial_hash import SpatialHash as SpatialHash
from robot_dynamics.physics.engine import Engine as Engine
from robot_dynamics.physics.falling import (
    SETTLING as SETTLING,
    crouching as crouching,
    dropped as dropped,
)
from robot_dynamics.physics.formulas import gravity_factor, spring_damper_force
from robot_dynamics.physics.one_world import PhysicsEngine
from robot_dynamics.physics.quaternion import Quaternion
from robot_dynamics.physics.rigid_body import ContactManifold, RigidBody
from robot_dynamics.physics.settings import PhysicsSettings, Soil
from robot_dynamics.physics.simulator import DivergenceWarning, Simulator, Sizes as Sizes, Snapshot
from robot_dynamics.physics.stability import (
    FALLING as FALLING,
    MARGINAL as MARGINAL,
    stability_class,
    support_margin,
)
from robot_dynamics.physics.world import World as World, joint_figures as joint_figures

__all__ = [
    "Actuators",
    "ContactManifold",
    "DivergenceWarning",
    "JointCommand",
    "Muscles",
    "Noise",
    "PhysicsEngine",
    "PhysicsSettings",
    "Quaternion",
    "RigidBody",
    "Sensors",
    "Simulator",
    "Snapshot",
    "Soil",
    "contact_fade",
    "gravity_factor",
    "spring_damper_force",
    "stability_class",
    "support_margin",
]
