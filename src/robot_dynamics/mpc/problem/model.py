"""OCS2's centroidal model: its state and input, and how one drives the other."""

from functools import cached_property
from typing import Literal

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.dynamics import FloatingTree, SpatialInertia, Tree, constant, inverse_3x3
from robot_dynamics.errors import ModelError
from robot_dynamics.mpc.problem.formulas import momentum_rate, numbers_or_symbols
from robot_dynamics.orientation import (
    angular_velocity_from_zyx_rates,
    quat_to_zyx,
    zyx_rates_from_angular_velocity,
    zyx_to_quat,
    zyx_to_rotmat,
)
from robot_dynamics.robot import Robot

STATES = INPUTS = 24
LINEAR, ANGULAR, POSITION, ZYX = (slice(start, start + 3) for start in (0, 3, 6, 9))
FORCES, JOINTS = slice(0, 12), slice(12, 24)
HEIGHT, YAW = 8, 9


def planned_joints(robot: Robot) -> list[int]:
    """Return the indices in `Robot.joints` of the state's joints.

    As in OCS2, legs are sorted by the name of their first joint, and run from hip to knee.
    """
    if [leg.contact.kind for leg in robot.legs] != ["ball"] * 4:
        raise ModelError(
            f"{robot.name} cannot walk: the MPC needs a quadruped, with four legs that end in "
            f"ball feet. {robot.describe_legs()}"
            + " It can be trained to walk: robodyn train ROBOT"
            * (len(robot.legs) > 1)
        )
    if count := next((len(leg.joints) for leg in robot.legs if len(leg.joints) != 3), None):
        fewer = "Hold the others with `fixed = true` in a robot TOML, or train"
        raise ModelError(
            f"{robot.name} has {count} joints in each leg, and the MPC needs three to place a "
            f"foot. {fewer if count > 3 else 'It can be trained to walk. Train'} a policy: "
            "robodyn train ROBOT"
        )
    legs = sorted(robot.legs, key=lambda leg: robot.joints[leg.joints[0]].name)
    return [joint for leg in legs for joint in leg.joints]


class CentroidalModel:
    """A quadruped's momentum and kinematics. Methods take one state, as numbers or as symbols.

    The state (24,) is the centre of mass's velocity, the angular momentum about it divided by the
    mass (both in world axes), the base's position, its (yaw, pitch, roll), and the leg joints.
    The input (24,) is the ground's force on the feet LF, RF, LH, RH, then the joint velocities.

    The "full" model has the true inertia at each pose. The single rigid body, "srbd", keeps that
    of `default_joints` (by default the standing pose). Joints outside the legs stay as they stand.
    """

    def __init__(
        self,
        robot: Robot,
        kind: Literal["srbd", "full"] = "srbd",
        default_joints: ArrayLike | None = None,
    ) -> None:
        self.robot, self.kind = robot, kind
        self.joints = planned_joints(robot)  # indices in Robot.joints
        standing = robot.standing_joints[self.joints]
        self.default_joints: Array = np.array(
            standing if default_joints is None else default_joints
        )

    @property
    def joint_names(self) -> list[str]:
        """The names of the state's joints, in order."""
        return [self.robot.joints[joint].name for joint in self.joints]

    @cached_property
    def _nominal_inertia(self) -> SpatialInertia:
        return Tree(self.robot, self._all_positions(constant(self.default_joints))).composites[0]

    @property
    def nominal_com(self) -> Array:
        """The centre of mass (3,) in the base at the default joints, m."""
        return ca.evalf(self._nominal_inertia.com).full().ravel()

    @property
    def nominal_inertia(self) -> Array:
        """The inertia (3, 3) about that centre, in the base's axes, kg·m²."""
        return ca.evalf(self._nominal_inertia.about_com).full()

    def standing_at(self, joints: ArrayLike) -> Robot:
        """Return the robot standing with its legs at positions (12,) in the state's order."""
        positions = self.robot.standing_joints.copy()
        positions[self.joints] = joints
        return self.robot.standing_at(positions)

    def _all_positions(self, planned: Expr) -> Expr:
        positions = constant(self.robot.standing_joints)
        positions[self.joints] = planned
        return positions

    def distribute(self, planned_rates: Expr) -> Expr:
        """Return the rates of all joints in `qvel` order, given those of the state's joints."""
        rates = ca.SX.zeros(len(self.robot.joints))
        rates[self.joints] = planned_rates
        return rates

    spread = distribute  # its name in release 0.1

    def posed(self, state: Expr) -> FloatingTree:
        """Return the whole robot at a symbolic state."""
        joints = self._all_positions(state[JOINTS])
        return FloatingTree(self.robot, state[POSITION], zyx_to_rotmat(state[ZYX]), joints)

    def _inertia_and_momentum(
        self, tree: Tree, joint_rates: Expr
    ) -> tuple[SpatialInertia, Expr, Expr]:
        """Return the inertia, and the linear and centroidal momentum of the legs' own motion."""
        if self.kind == "srbd":
            return self._nominal_inertia, ca.SX.zeros(3), ca.SX.zeros(3)
        whole, momentum = tree.composites[0], tree.joint_momenta @ joint_rates
        return whole, momentum[:3], momentum[3:] - ca.cross(whole.com, momentum[:3])

    def _motion(self, at: FloatingTree, state: Expr, inputs: Expr) -> tuple[Expr, Expr]:
        """Return `qvel`, and the centre of mass in the base."""
        rates, mass = self.distribute(inputs[JOINTS]), self.robot.mass
        whole, linear, angular = self._inertia_and_momentum(at.tree, rates)
        spin = inverse_3x3(whole.about_com) @ (
            mass * (at.world_R_base.T @ state[ANGULAR]) - angular
        )
        relative = ca.cross(spin, whole.com) + linear * (1 / mass)
        return ca.vertcat(state[LINEAR] - at.world_R_base @ relative, spin, rates), whole.com

    @numbers_or_symbols
    def flow(self, state: Expr, inputs: Expr) -> Expr:
        """Return the state's rate of change (24,)."""
        at, mass = self.posed(state), self.robot.mass
        qvel, com = self._motion(at, state, inputs)
        arms = ca.vertcat(*(at.world_R_base @ (foot - com) for foot in at.tree.feet))
        return ca.vertcat(
            momentum_rate(mass, ca.SX.zeros(3), arms, inputs[FORCES], self.robot.gravity)
            * (1 / mass),
            qvel[:3],
            zyx_rates_from_angular_velocity(state[ZYX], at.world_R_base @ qvel[3:6]),
            inputs[JOINTS],
        )

    @numbers_or_symbols
    def foot_positions(self, state: Expr) -> Expr:
        """Return the feet's positions (4, 3) in the world, m."""
        at = self.posed(state)
        return ca.horzcat(*map(at.in_world, at.tree.feet)).T

    @numbers_or_symbols
    def foot_velocities(self, state: Expr, flow: Expr) -> Expr:
        """Return the feet's velocities (4, 3) in the world, given the state's `flow`, m/s."""
        at = self.posed(state)
        spin = at.world_R_base.T @ angular_velocity_from_zyx_rates(state[ZYX], flow[ZYX])
        turning = ca.vertcat(spin, self.distribute(flow[JOINTS]))
        velocities = (
            flow[POSITION]
            + at.world_R_base @ (at.tree.jacobian(leg.bodies[-1], foot)[:, 3:] @ turning)
            for leg, foot in zip(self.robot.legs, at.tree.feet, strict=True)
        )
        return ca.horzcat(*velocities).T

    @numbers_or_symbols
    def joint_jacobian(self, state: Expr) -> Expr:
        """Return the (12, 12) map from the input's joint velocities to the feet's, world axes."""
        return self.posed(state).foot_jacobians()[:, [6 + joint for joint in self.joints]]

    @numbers_or_symbols
    def qpos(self, state: Expr) -> Expr:
        """Return the `qpos` of a state."""
        joints = self._all_positions(state[JOINTS])
        return ca.vertcat(state[POSITION], zyx_to_quat(state[ZYX]), joints)

    @numbers_or_symbols
    def qvel(self, state: Expr, inputs: Expr) -> Expr:
        """Return the `qvel` of a state and an input."""
        return self._motion(self.posed(state), state, inputs)[0]

    @numbers_or_symbols
    def state(self, qpos: Expr, qvel: Expr) -> Expr:
        """Return the state of a measured robot. Its yaw is in [-pi, pi]."""
        at, mass = FloatingTree.at(self.robot, qpos), self.robot.mass
        whole, linear, angular = self._inertia_and_momentum(at.tree, qvel[6:])
        relative = ca.cross(qvel[3:6], whole.com) + linear / mass
        return ca.vertcat(
            qvel[:3] + at.world_R_base @ relative,
            at.world_R_base @ (whole.about_com @ qvel[3:6] + angular) / mass,
            qpos[:3],
            quat_to_zyx(qpos[3:7]),
            qpos[[7 + joint for joint in self.joints]],
        )
