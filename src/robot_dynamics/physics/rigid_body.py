"""One rigid body and one contact, stepped by hand with the engine's own formulas."""

import math
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from robot_dynamics._base.settings import finite_array
from robot_dynamics._base.types import Array
from robot_dynamics.errors import InputError, check_types
from robot_dynamics.physics.formulas import (
    advance_body,
    gyroscopic_acceleration,
    soft_target,
    within_cone,
)
from robot_dynamics.physics.quaternion import Quaternion
from robot_dynamics.physics.settings import PhysicsSettings
from robot_dynamics.robot import unit

MAX_SUBSTEP = 0.005  # s
_BOX = np.array([0.5, 0.3, 0.2])  # m: a body with no inertia given is a solid box of this size


def substeps_in(dt: float) -> int:
    """Return how many substeps a step of `dt` seconds is made of."""
    if not 0 < dt <= 1000:
        raise InputError(f"dt is {dt}; use a positive time in seconds, up to 1000.")
    return math.ceil(dt / MAX_SUBSTEP - 1e-9) or 1


def _vector(name: str, value: ArrayLike) -> Array:
    if (vector := finite_array(name, value)).shape != (3,):
        raise InputError(f"{name} is {value!r}; give three numbers.")
    return vector.copy()


@cache
def _substep() -> Any:
    quat, inertia = ca.SX.sym("quat", 4), ca.SX.sym("inertia", 3, 3)
    velocity, spin, linear, angular = (ca.SX.sym(name, 3) for name in ("v", "w", "a", "b"))
    dt = ca.SX.sym("dt")
    kick = dt * ca.vertcat(linear, angular + gyroscopic_acceleration(inertia, spin))
    results = advance_body(quat, velocity, spin, kick, inertia, ca.SX.zeros(3), dt)
    return ca.Function("substep", [quat, velocity, spin, linear, angular, inertia, dt], results)


@dataclass(eq=False)
class RigidBody:
    """A free rigid body. Gravity is not applied; add it as a force.

    `pos` is its centre of mass. Velocities, forces and torques are in world axes. `inertia` (3, 3)
    is in body axes; the default is that of a solid box of 0.5 × 0.3 × 0.2 m.
    """

    mass: float = 1.0  # kg
    pos: Any = (0.0, 0.0, 0.0)  # m
    orientation: Quaternion = field(default_factory=Quaternion)
    inertia: Any = None  # kg·m²
    linear_vel: Any = (0.0, 0.0, 0.0)  # m/s
    angular_vel: Any = (0.0, 0.0, 0.0)  # rad/s
    force: Array = field(default_factory=lambda: np.zeros(3), init=False)  # N, for the next step
    torque: Array = field(default_factory=lambda: np.zeros(3), init=False)  # N·m

    def __post_init__(self) -> None:
        if not 0 < self.mass < math.inf:
            raise InputError(f"mass is {self.mass}; use a positive number of kilograms.")
        check_types(orientation=(self.orientation, Quaternion))
        for name in ("pos", "linear_vel", "angular_vel"):
            setattr(self, name, _vector(name, getattr(self, name)))
        solid = self.mass / 12 * (_BOX @ _BOX - _BOX**2)
        given = finite_array("inertia", solid if self.inertia is None else self.inertia)
        self.inertia = np.diag(given) if given.shape == (3,) else given.copy()
        if self.inertia.shape != (3, 3) or np.linalg.eigvalsh(self.inertia)[0] <= 0:
            raise InputError(f"inertia is {given}; give three positive moments, or their matrix.")

    def add_force(self, force: ArrayLike) -> None:
        """Add a force at the centre of mass, for the next step, N."""
        self.force = self.force + _vector("force", force)

    def add_torque(self, torque: ArrayLike) -> None:
        """Add a torque, for the next step, N·m."""
        self.torque = self.torque + _vector("torque", torque)

    def add_contact_force(self, force: ArrayLike, point: ArrayLike) -> None:
        """Add a force at `point`, an offset from the centre of mass in world axes, m."""
        self.add_torque(np.cross(_vector("point", point), _vector("force", force)))
        self.add_force(force)

    def integrate(self, dt: float) -> None:
        """Advance by `dt` seconds under the forces that were added, and then forget them."""
        count = substeps_in(dt)
        for _ in range(count):
            to_body = self.orientation.to_matrix().T
            angular = np.linalg.solve(self.inertia, to_body @ self.torque)
            state = np.asarray(self.orientation), self.linear_vel, to_body @ self.angular_vel
            results = _substep()(*state, self.force / self.mass, angular, self.inertia, dt / count)
            displacement, quat, self.linear_vel, spin = (value.full().ravel() for value in results)
            self.pos, self.orientation = self.pos + displacement, Quaternion(*quat)
            self.angular_vel = self.orientation.rotate_vector(spin)
        self.force, self.torque = np.zeros(3), np.zeros(3)

    def _response(self, offset: Array) -> Array:
        """Return the (6, 3) map from an impulse at an offset to the change of both velocities."""
        rotation = self.orientation.to_matrix()
        moment = np.cross(offset, np.eye(3)).T
        turning = np.linalg.solve(rotation @ self.inertia @ rotation.T, moment)
        return np.vstack([np.eye(3) / self.mass, turning])


@dataclass(eq=False)
class ContactManifold:
    """One point at which a body meets the ground (`body_b=None`) or another body.

    `pos` is in the world, and `normal` points into `body_a`. `stiffness` in N/m and `damping` in
    N·s/m default to the engine's for a body of that mass.
    """

    body_a: RigidBody
    body_b: RigidBody | None = None
    pos: Any = (0.0, 0.0, 0.0)  # m
    normal: Any = (0.0, 0.0, 1.0)
    penetration: float = 0.0  # m
    friction_coeff: float = 0.8
    stiffness: float | None = None
    damping: float | None = None

    def solve_impulse(self, dt: float) -> Array:
        """Give the bodies the contact's impulse over a step. Return it as a force on `body_a`, N.

        The impulse allows for the forces added for this step, so call this before `integrate`.
        """
        substeps_in(dt)
        settings = PhysicsSettings(
            friction=self.friction_coeff, stiffness=self.stiffness, damping=self.damping
        )
        normal = unit(_vector("normal", self.normal))
        if not (normal.any() and math.isfinite(self.penetration)):
            raise InputError("A contact needs a finite penetration, and a normal that is not zero.")
        sides, velocity, mobility = [], np.zeros(3), np.zeros((3, 3))
        for sign, body in ((1, self.body_a), (-1, self.body_b)):
            if body is not None:
                offset = _vector("pos", self.pos) - body.pos
                response = body._response(offset)
                at_point = np.hstack([np.eye(3), np.cross(np.eye(3), offset).T])
                pushed = dt * response.T @ np.r_[body.force, body.torque]
                velocity += sign * (at_point @ np.r_[body.linear_vel, body.angular_vel] + pushed)
                mobility += at_point @ response
                sides.append((body, sign * response))

        spring = settings.spring(self.body_a.mass)
        target, softness = map(float, soft_target(ca.DM(-self.penetration), *spring, dt))
        flat = np.eye(3) - np.outer(normal, normal)
        tangent_mass = 1 / np.linalg.eigvalsh(flat @ mobility @ flat)[-1]
        pressure, drag = 0.0, np.zeros(3)
        for _ in range(5 * settings.sweeps):
            unpressed = normal @ (velocity + mobility @ drag)
            pressure = max(float((target - unpressed) / (normal @ mobility @ normal + softness)), 0)
            slip = flat @ (velocity + mobility @ (pressure * normal + drag))
            wanted = ca.DM(drag - tangent_mass * slip)
            drag = within_cone(wanted, settings.friction * pressure).full().ravel()

        impulse = pressure * normal + drag
        for body, response in sides:
            body.linear_vel = body.linear_vel + response[:3] @ impulse
            body.angular_vel = body.angular_vel + response[3:] @ impulse
        return impulse / dt
