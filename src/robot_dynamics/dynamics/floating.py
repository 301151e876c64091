"""Floating-base dynamics on symbols, in MuJoCo's `qpos` and `qvel`."""

import casadi as ca

from robot_dynamics._base.types import Expr
from robot_dynamics.dynamics.spatial import constant, force_at, solve_positive_definite
from robot_dynamics.dynamics.tree import Tree
from robot_dynamics.orientation import quat_to_rotmat
from robot_dynamics.robot import Robot


class FloatingTree:
    """A robot at a pose in the world. Points are given relative to the base, in its axes."""

    def __init__(self, robot: Robot, position: Expr, world_R_base: Expr, joints: Expr) -> None:
        self.robot, self.position, self.world_R_base = robot, position, world_R_base
        self.tree = Tree(robot, joints)
        # `qvel` differs from the tree's velocity only in the axes of its first three entries.
        self._tree_from_qvel = ca.diagcat(world_R_base.T, ca.SX.eye(robot.nv - 3))

    @staticmethod
    def at(robot: Robot, qpos: Expr) -> "FloatingTree":
        """Return the robot at `qpos`."""
        return FloatingTree(robot, qpos[:3], quat_to_rotmat(qpos[3:7]), qpos[7:, 0])

    def in_world(self, point: Expr) -> Expr:
        """Return a point's position (3,) in the world, m."""
        return self.position + self.world_R_base @ point

    def jacobian(self, body: int, point: Expr) -> Expr:
        """Return the (3, nv) map from `qvel` to the world velocity of a body's point."""
        turning = self.tree.jacobian(body, point)[:, 3:]
        return ca.horzcat(ca.SX.eye(3), self.world_R_base @ turning)

    def foot_jacobians(self) -> Expr:
        """Return the feet's Jacobians, stacked: (3 legs, nv)."""
        feet = zip(self.robot.legs, self.tree.feet, strict=True)
        return ca.vertcat(*(self.jacobian(leg.bodies[-1], foot) for leg, foot in feet))

    def _comoving(self, qvel: Expr) -> Expr:
        """Return the tree's velocity in an inertial frame that moves with the base's origin.

        Forces are the same in that frame, and the base's spatial acceleration equals its classical
        acceleration.
        """
        return ca.vertcat(ca.SX.zeros(3), qvel[3:])

    def point_drift(self, body: int, point: Expr, qvel: Expr) -> Expr:
        """Return the world acceleration (3,) of a body's point when `qacc` is zero, m/s²."""
        still = ca.SX.zeros(self.robot.nv)
        drift = self.tree.point_acceleration(body, point, self._comoving(qvel), still)
        return self.world_R_base @ drift

    def spin_drift(self, body: int, qvel: Expr) -> Expr:
        """Return a body's angular acceleration (3,) in the base when `qacc` is zero, rad/s²."""
        return self.tree.accelerations(self._comoving(qvel), ca.SX.zeros(self.robot.nv))[body][3:]

    def inverse_dynamics(self, qvel: Expr, qacc: Expr, foot_forces: Expr | None = None) -> Expr:
        """Return the generalised force (nv,), given forces (3 legs,) on the feet in world axes."""
        upward = constant([0, 0, self.robot.gravity] + [0] * (self.robot.nv - 3))
        external = []
        if foot_forces is not None:
            for i, (leg, foot) in enumerate(zip(self.robot.legs, self.tree.feet, strict=True)):
                force = self.world_R_base.T @ foot_forces[3 * i : 3 * i + 3]
                external.append((leg.bodies[-1], force_at(force, foot)))
        acceleration = self._tree_from_qvel @ (qacc + upward)
        forces = self.tree.inverse_dynamics(self._comoving(qvel), acceleration, external)
        return self._tree_from_qvel.T @ forces

    def mass_matrix(self) -> Expr:
        """Return the (nv, nv) mass matrix."""
        matrix = self._tree_from_qvel.T @ self.tree.mass_matrix() @ self._tree_from_qvel
        matrix[:3, :3] = self.robot.mass * ca.SX.eye(3)
        return matrix

    def forward_dynamics(self, qvel: Expr, qfrc: Expr, foot_forces: Expr | None = None) -> Expr:
        """Return `qacc` (nv,) under a generalised force."""
        bias = self.inverse_dynamics(qvel, ca.SX.zeros(self.robot.nv), foot_forces)
        net = self._tree_from_qvel @ (qfrc - bias)
        return self._tree_from_qvel.T @ solve_positive_definite(self.tree.mass_matrix(), net)

    def centroidal_momentum_matrix(self) -> Expr:
        """Return the (6, nv) map from `qvel` to momentum about the centre of mass, world axes."""
        whole, rotation = self.tree.composites[0], self.world_R_base
        momenta = ca.horzcat(whole.matrix[:, 3:], self.tree.joint_momenta)
        angular = momenta[3:, :] - ca.skew(whole.com) @ momenta[:3, :]
        translation = ca.vertcat(whole.mass * ca.SX.eye(3), ca.SX(3, 3))
        return ca.horzcat(translation, ca.vertcat(rotation @ momenta[:3, :], rotation @ angular))
