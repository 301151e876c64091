"""A batched physics engine: one world in each vector lane."""

from robot_dynamics.hardware import Actuators, JointCommand, Muscles, Noise, Sensors, contact_fade
from robot_dynamics.physics.formulas import gravity_factor, spring_damper_force
from robot_dynamics.physics.one_world import PhysicsEngine
from robot_dynamics.physics.quaternion import Quaternion
from robot_dynamics.physics.rigid_body import ContactManifold, RigidBody
from robot_dynamics.physics.settings import PhysicsSettings, Soil
from robot_dynamics.physics.simulator import DivergenceWarning, Simulator, Snapshot
from robot_dynamics.physics.stability import stability_class, support_margin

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
