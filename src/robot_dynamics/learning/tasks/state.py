"""What a task's functions are given: onboard readings and the true state, as CasADi symbols.

Vectors are columns. Anything about feet has one row for each leg, in the order of `Robot.legs`.
"""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import casadi as ca

from robot_dynamics._base.types import Expr
from robot_dynamics.dynamics import FloatingTree, constant
from robot_dynamics.errors import InputWarning
from robot_dynamics.hardware import LOADED
from robot_dynamics.orientation import quat_to_rotmat, tilt_of
from robot_dynamics.robot import Leg, Robot, unit

_KNEE_RADIUS = 0.08  # of the leg's length
_WALL = 1.5  # times the most that friction could push sideways


@dataclass(frozen=True, eq=False, kw_only=True)
class Onboard:
    """All that a policy can know on a real robot. In training, it has the sensors' errors."""

    orientation: Expr  # (4,) the base's quaternion
    gyro: Expr  # (3,) rad/s, in the base's axes
    joint_positions: Expr  # rad
    joint_velocities: Expr  # rad/s
    foot_contact: Expr  # (legs,) from 0 to 1
    command: Expr  # (3,) what `Task.command` gives
    memory: Mapping[str, Expr]  # what `Task.remember` gave
    ranges: Expr = field(default_factory=lambda: ca.SX(0, 1))  # (beams,) m, if there are obstacles
    # m: the ground's height over the base at each of the scan's points, if the task is perceptive
    heights: Expr = field(default_factory=lambda: ca.SX(0, 1))
    # (3,) m/s², in the base's axes, at the IMU; at rest it points up
    accelerometer: Expr = field(default_factory=lambda: ca.SX.zeros(3))

    @property
    def up(self) -> Expr:
        """(3,): the vertical, in the base's axes."""
        return quat_to_rotmat(self.orientation)[2, :].T

    def on(self, robot: Robot) -> "Onboard":
        """Return this with constants in place of what a robot's servos do not tell."""
        if not robot.drives.servo:
            return self
        unread = {"joint_velocities": ca.SX.zeros(len(robot.joints))}
        if not robot.drives.tells_positions:
            unread["joint_positions"] = constant(robot.standing_joints)
        return replace(self, **unread)


@dataclass(frozen=True, eq=False, kw_only=True)
class State:
    """A world's true state, at the end of a step."""

    robot: Robot
    qpos: Expr
    qvel: Expr
    torques: Expr  # N·m, in the last substep
    effort: Expr  # (joints,) the mean over the step of (torque / its limit)²
    action: Expr
    last_action: Expr  # the previous action
    contact_forces: Expr  # (bodies, 3) N, world axes
    ground: Expr  # m: the ground's height under the base
    foot_ground: Expr  # (legs,) m: the ground's height under each foot
    friction: Expr
    memory: Mapping[str, Expr]  # the policy's
    variables: Mapping[str, Expr]  # the task's own, which `Task.reset` names
    progress: Expr  # from 0 at the start of training to 1 at its end
    # m: the ground's height in the world at each of the scan's points, if the task scans
    heights: Expr = field(default_factory=lambda: ca.SX(0, 1))

    @cached_property
    def _tree(self) -> FloatingTree:
        return FloatingTree.at(self.robot, self.qpos)

    @property
    def position(self) -> Expr:
        """(3,), m: of the base, in the world."""
        return self.qpos[:3]

    @property
    def joint_positions(self) -> Expr:
        """(joints,), rad."""
        return self.qpos[7:]

    @property
    def joint_velocities(self) -> Expr:
        """(joints,), rad/s."""
        return self.qvel[6:]

    @property
    def spin(self) -> Expr:
        """(3,), rad/s: the base's angular velocity, in its own axes."""
        return self.qvel[3:6]

    @property
    def up(self) -> Expr:
        """(3,): the vertical, in the base's axes."""
        return self._tree.world_R_base[2, :].T

    @property
    def tilt(self) -> Expr:
        """The angle between the base's z axis and the vertical, rad."""
        return tilt_of(self.qpos[3:7])

    @property
    def height(self) -> Expr:
        """The base's height over the mean of the ground under it and under its feet, m."""
        return self.qpos[2] - ca.sum1(ca.vertcat(self.ground, self.foot_ground)) / (
            1 + len(self.robot.legs)
        )

    def in_heading(self, vector: Expr) -> Expr:
        """Return a vector of the world in the heading's axes: forward, left and up."""
        forward = self._tree.world_R_base[:2, 0]
        cosine, sine = ca.vertsplit(forward * (1 / ca.sqrt(ca.sumsqr(forward) + 1e-12)))
        x, y, z = ca.vertsplit(vector)
        return ca.vertcat(cosine * x + sine * y, cosine * y - sine * x, z)

    def specific_force(self, acceleration: Expr) -> Expr:
        """Return what the accelerometer feels (3,), m/s², given the rate of `qvel[:6]`."""
        arm, upward = constant(self.robot.imu.position), constant([0, 0, self.robot.gravity])
        turning = ca.cross(acceleration[3:], arm) + ca.cross(self.spin, ca.cross(self.spin, arm))
        return self._tree.world_R_base.T @ (acceleration[:3] + upward) + turning

    @property
    def velocity(self) -> Expr:
        """(3,), m/s: of the base, in the heading's axes."""
        return self.in_heading(self.qvel[:3])

    @property
    def yaw_rate(self) -> Expr:
        """The base's rate of turning about the vertical, rad/s."""
        return ca.dot(self.up, self.spin)

    @property
    def _legs(self) -> tuple[Leg, ...]:
        if not self.robot.legs:
            warnings.warn(
                f"The task reads feet, but {self.robot.name} has none, so those arrays are empty. "
                + self.robot.describe_legs(),
                InputWarning,
                stacklevel=3,
            )
        return self.robot.legs

    @cached_property
    def _soles(self) -> list[Expr]:
        """The lowest point of each foot, in the base."""
        return [self._tree.tree.lowest_point(leg.contact, self.up) for leg in self._legs]

    @property
    def foot_positions(self) -> Expr:
        """(legs, 3), m: of each foot's lowest point, in the world."""
        return ca.horzcat(ca.SX(3, 0), *map(self._tree.in_world, self._soles)).T

    @property
    def foot_velocities(self) -> Expr:
        """(legs, 3), m/s: of those points, in world axes. Zero for a rolling foot."""
        pairs = zip(self.robot.legs, self._soles, strict=True)
        columns = (self._tree.jacobian(leg.bodies[-1], sole) @ self.qvel for leg, sole in pairs)
        return ca.horzcat(ca.SX(3, 0), *columns).T

    @property
    def foot_clearance(self) -> Expr:
        """(legs,), m: over the ground straight below."""
        return self.foot_positions[:, 2] - self.foot_ground

    @property
    def foot_centers(self) -> Expr:
        """(legs, 3), m: of each contact, from the base and in its axes."""
        tree, contacts = self._tree.tree, (leg.contact for leg in self._legs)
        return ca.horzcat(ca.SX(3, 0), *(tree.point(x.body, x.center) for x in contacts)).T

    @property
    def sole_tilts(self) -> Expr:
        """(legs,): the squared sine of each sole's tilt, or of a line's slope; 0 for the rest."""
        tilts = [ca.SX(0, 1)]
        for contact in (leg.contact for leg in self._legs):
            up = self._tree.tree.rotations[contact.body].T @ self.up
            if contact.kind == "line":
                tilts.append(ca.dot(constant(unit(contact.points[0] - contact.center)), up) ** 2)
            else:
                tilts.append(1 - ca.dot(constant(contact.axis), up) ** 2 if contact.is_flat else 0)
        return ca.vertcat(*tilts)

    @property
    def foot_forces(self) -> Expr:
        """(legs, 3), N: the ground's force on each lower leg, in world axes."""
        return self.contact_forces[[leg.bodies[-1] for leg in self._legs], :]

    @property
    def loaded(self) -> Expr:
        """(legs,): 1 for a foot that carries over 2% of the weight, else 0."""
        return self.foot_forces[:, 2] > LOADED * self.robot.weight

    @property
    def slip(self) -> Expr:
        """(legs,), m/s: how fast each foot slides, if it is loaded."""
        return self.loaded * ca.sqrt(ca.sum2(self.foot_velocities[:, :2] ** 2))

    @property
    def collisions(self) -> Expr:
        """How many bodies are pushed sideways by more than friction on level ground can explain."""
        forces = self.contact_forces
        sideways = ca.sqrt(ca.sum2(forces[:, :2] ** 2))
        grip = _WALL * self.friction * ca.fmax(forces[:, 2], 0)
        return ca.sum1(sideways > grip + LOADED * self.robot.weight)

    @property
    def stray_contacts(self) -> Expr:
        """How many knees, and bodies other than lower legs, are on the ground."""
        robot, at = self.robot, self._tree
        ends = [leg.bodies[-1] for leg in robot.legs]
        others = [body for body in range(len(robot.bodies)) if body not in ends]
        knees = (
            at.in_world(at.tree.origins[leg.knee + 1])[2] - ground < _KNEE_RADIUS * leg.length
            for leg, ground in zip(robot.legs, ca.vertsplit(self.foot_ground), strict=True)
            if leg.knee is not None
        )
        return sum(knees, ca.sum1(self.contact_forces[others, 2] > 0))
