"""The tree's algorithms, on symbols, with everything expressed in the base's frame.

No transform is then needed between bodies, composite inertias are plain sums, and nothing depends
on where the robot is. A generalised velocity here is the base's twist in its own frame, followed
by the joint velocities.
"""

from collections.abc import Iterable
from functools import cached_property

import casadi as ca

from robot_dynamics._base.types import Expr
from robot_dynamics.dynamics.spatial import (
    SpatialInertia,
    constant,
    cross_force,
    cross_motion,
    point_velocity,
)
from robot_dynamics.robot import Contact, Robot, axis_rotation_terms


class Tree:
    """A robot at given joint positions.

    `masses` (bodies,) and `base_com` (3,) replace the robot's own; inertias scale with the masses,
    and with `inertia_scale` (bodies,).
    """

    def __init__(
        self,
        robot: Robot,
        joint_positions: Expr,
        masses: Expr = None,
        base_com: Expr = None,
        inertia_scale: Expr = None,
    ) -> None:
        self.robot, self._masses, self._base_com = robot, masses, base_com
        self._inertia_scale = inertia_scale
        self.rotations = [ca.densify(ca.SX.eye(3))]  # by body
        self.origins = [ca.SX.zeros(3)]
        self.axes: list[Expr] = []  # by joint: the motion that a unit joint velocity gives
        for index, (body, joint) in enumerate(zip(robot.bodies[1:], robot.joints, strict=True)):
            position, rotation = joint_positions[index], self.rotations[body.parent]
            origin = self.point(body.parent, body.offset)
            direction = rotation @ constant(joint.axis)
            if joint.kind == "slide":
                origin = origin + direction * position
                self.axes.append(ca.vertcat(direction, ca.SX.zeros(3)))
            else:
                along, cosine, sine = map(constant, axis_rotation_terms(joint.axis))
                rotation = rotation @ (along + cosine * ca.cos(position) + sine * ca.sin(position))
                self.axes.append(ca.vertcat(ca.cross(origin, direction), direction))
            self.rotations.append(rotation)
            self.origins.append(origin)

    def point(self, body: int, point_in_body: Expr) -> Expr:
        """Return the position (3,) of a point that is fixed in a body, m."""
        return self.origins[body] + self.rotations[body] @ constant(point_in_body)

    def lowest_ball(self, contact: Contact, up: Expr) -> Expr:
        """Return `Contact.lowest_ball` (3,), given the vertical in the base's axes, m."""
        return contact.lowest_ball(self.origins[contact.body], self.rotations[contact.body], up)

    def lowest_point(self, contact: Contact, up: Expr) -> Expr:
        """Return the point (3,) of a contact that touches level ground first, m."""
        return self.lowest_ball(contact, up) - contact.radius * up

    @cached_property
    def feet(self) -> list[Expr]:
        """The position (3,) of each leg's foot frame, m."""
        return [self.point(leg.bodies[-1], leg.foot) for leg in self.robot.legs]

    def jacobian(self, body: int, point: Expr) -> Expr:
        """Return the (3, nv) map from a generalised velocity to that of a body's point."""
        matrix = ca.horzcat(ca.SX.eye(3), -ca.skew(point), ca.SX(3, len(self.axes)))
        for joint in self.robot.supporting_joints(body):
            axis = self.axes[joint]
            is_hinge = self.robot.joints[joint].kind == "hinge"
            arm = point - self.origins[joint + 1]
            matrix[:, 6 + joint] = ca.cross(axis[3:], arm) if is_hinge else axis[:3]
        return matrix

    def spin_jacobian(self, body: int) -> Expr:
        """Return the (3, nv) map from a generalised velocity to a body's angular velocity."""
        matrix = ca.horzcat(ca.SX(3, 3), ca.SX.eye(3), ca.SX(3, len(self.axes)))
        for joint in self.robot.supporting_joints(body):
            matrix[:, 6 + joint] = self.axes[joint][3:]
        return matrix

    @cached_property
    def inertias(self) -> list[SpatialInertia]:
        """Each body's own inertia."""
        inertias = []
        for index, (body, rotation) in enumerate(
            zip(self.robot.bodies, self.rotations, strict=True)
        ):
            mass, com, matrix = (
                body.inertia.mass,
                self.point(index, body.inertia.com),
                constant(body.inertia.matrix),
            )
            if self._masses is not None:
                mass, matrix = self._masses[index], matrix * (self._masses[index] * (1 / mass))
            if self._inertia_scale is not None:
                matrix = matrix * self._inertia_scale[index]
            if self._base_com is not None and index == 0:
                com = self._base_com
            inertias.append(SpatialInertia.about_origin(mass, com, rotation @ matrix @ rotation.T))
        return inertias

    @cached_property
    def composites(self) -> list[SpatialInertia]:
        """The inertia of each body with all that it carries. The first is the whole robot's."""
        return self._summed_inwards(self.inertias)

    def _summed_inwards(self, by_body: list[Expr]) -> list[Expr]:
        totals = list(by_body)
        for index in reversed(range(1, len(totals))):
            parent = self.robot.bodies[index].parent
            totals[parent] = totals[parent] + totals[index]
        return totals

    @cached_property
    def joint_momenta(self) -> Expr:
        """The (6, joints) map from joint velocities to momentum, with the base held still."""
        pairs = zip(self.composites[1:], self.axes, strict=True)
        return ca.horzcat(ca.SX(6, 0), *(inertia @ axis for inertia, axis in pairs))

    def mass_matrix(self) -> Expr:
        """Return the (nv, nv) mass matrix, with armature: the composite rigid body algorithm."""
        joints = ca.SX(len(self.axes), len(self.axes))
        for i, joint in enumerate(self.robot.joints):
            for j in self.robot.supporting_joints(i + 1):
                joints[i, j] = joints[j, i] = ca.dot(self.axes[j], self.joint_momenta[:, i])
            joints[i, i] += joint.armature
        momenta = self.joint_momenta
        return ca.blockcat(self.composites[0].matrix, momenta, momenta.T, joints)

    def twists(self, velocity: Expr) -> list[Expr]:
        """Return each body's twist."""
        twists = [velocity[:6]]
        for joint, body in enumerate(self.robot.bodies[1:]):
            twists.append(twists[body.parent] + self.axes[joint] * velocity[6 + joint])
        return twists

    def accelerations(self, velocity: Expr, acceleration: Expr) -> list[Expr]:
        """Return each body's spatial acceleration, given the base's and the joints'."""
        twists, accelerations = self.twists(velocity), [acceleration[:6]]
        for joint, body in enumerate(self.robot.bodies[1:]):
            axis = self.axes[joint]
            velocity_product = cross_motion(twists[body.parent], axis * velocity[6 + joint])
            accelerations.append(
                accelerations[body.parent] + velocity_product + axis * acceleration[6 + joint]
            )
        return accelerations

    def point_acceleration(
        self, body: int, point: Expr, velocity: Expr, acceleration: Expr
    ) -> Expr:
        """Return the classical acceleration (3,) of a body's point, m/s²."""
        twist = self.twists(velocity)[body]
        spatial = self.accelerations(velocity, acceleration)[body]
        return point_velocity(spatial, point) + ca.cross(twist[3:], point_velocity(twist, point))

    def inverse_dynamics(
        self, velocity: Expr, acceleration: Expr, external: Iterable[tuple[int, Expr]] = ()
    ) -> Expr:
        """Return the generalised force (nv,) that gives an acceleration: recursive Newton-Euler.

        Gravity enters as an upward acceleration of the base. `external` pairs bodies with the
        spatial forces on them.
        """
        motions = zip(
            self.twists(velocity), self.accelerations(velocity, acceleration), strict=True
        )
        forces = [
            inertia @ spatial + cross_force(twist, inertia @ twist)
            for inertia, (twist, spatial) in zip(self.inertias, motions, strict=True)
        ]
        for body, force in external:
            forces[body] = forces[body] - force
        carried = self._summed_inwards(forces)
        torques = (
            ca.dot(self.axes[i], carried[i + 1]) + joint.armature * acceleration[6 + i]
            for i, joint in enumerate(self.robot.joints)
        )
        return ca.vertcat(carried[0], *torques)
