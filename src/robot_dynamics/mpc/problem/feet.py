"""Feet as the MPC sees them: the wrench that each can take, and the motions that its leg drives.

A foot has one row for each motion that the ground stops: three of velocity, then those of roll,
pitch and yaw about the sole's own axes. Each row has a force or a moment to match.
"""

from dataclasses import dataclass
from functools import cached_property

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.dynamics import FloatingTree, constant
from robot_dynamics.robot import Leg, Poses, Robot, foot_jacobian, unit

ROLL, PITCH, YAW = range(3)
# A motion is driven if the joints can make this much of it alone: in leg lengths per radian, and
# in radians per radian.
_LEAST_LEVER, _LEAST_TURN = 0.05, 0.3
_TIPPED = 0.03  # rad, over which the load passes to an edge
_TWIST_LEVER = 0.8  # of the corners' mean distance from the centre


def turned(vectors: Expr, yaw: Expr) -> Expr:
    """Return level vectors (2, n) in axes that are turned by a yaw."""
    (x, y), cos, sin = ca.vertsplit(vectors), ca.cos(yaw), ca.sin(yaw)
    return ca.vertcat(cos * x + sin * y, cos * y - sin * x)


@dataclass(frozen=True, eq=False)
class Foot:
    """A leg's end. A row that is not `driven` can only be held still by moving the trunk."""

    leg: Leg
    axes: Array  # (3, 3) the sole's in the foot's body, as columns: ahead, left and up
    turns: tuple[int, ...]  # which of ROLL, PITCH and YAW the ground stops
    driven: tuple[bool, ...]  # by row
    spare: Array  # (n, the leg's joints): orthogonal joint motions that leave the rows still
    # rad from the base's x, of the only direction along the ground that is driven; else None
    bearing: float | None
    levers: (
        Array  # (3,) m, by turn: the most moment that its ankle can give, over the robot's weight
    )

    @staticmethod
    def of(robot: Robot, leg: Leg, poses: Poses) -> "Foot":
        """Return a leg's foot, given the standing robot's body poses.

        A sole that its leg cannot roll tips onto an edge, so counts as a line there. One that it
        cannot pitch counts as a ball.
        """
        contact, rotation = leg.contact, poses[leg.contact.body].rotation
        ahead = contact.points[1] - contact.points[0] if contact.kind == "line" else rotation[0]
        left = unit(np.cross(contact.axis, ahead)) if contact.is_flat else rotation[1]
        up = contact.axis if contact.is_flat else rotation[2]
        axes = np.column_stack([np.cross(left, up), left, up])
        jacobian = foot_jacobian(robot, leg, poses)
        spins, velocities = (rotation @ axes).T @ jacobian[3:], jacobian[:3] / leg.length
        spare = np.eye(len(leg.joints))

        def drives(row: Array, least: float) -> bool:
            nonlocal spare
            if is_driven := bool(np.linalg.norm(spare @ row) > least):
                spare = np.linalg.svd([spare @ row])[2][1:] @ spare
            return is_driven

        lifts = drives(velocities[2], _LEAST_LEVER)
        ways = np.linalg.eigh((sweep := velocities[:2] @ spare.T) @ sweep.T)[1].T[::-1]
        along, across = (drives(way @ velocities[:2], _LEAST_LEVER) for way in ways)
        turns: dict[int, bool] = {}
        if contact.is_flat and drives(spins[PITCH], _LEAST_TURN):
            rolls = "roll" in contact.stops and drives(spins[ROLL], _LEAST_TURN)
            turns = {ROLL: True} if rolls else {}
            turns |= {PITCH: True, YAW: drives(spins[YAW], _LEAST_TURN)}
        bearing = None if across else float(np.arctan2(ways[0, 1], ways[0, 0]))
        driven = along, across, lifts, *turns.values()
        limits = robot.joint_values("torque_limit")[list(leg.joints)]
        levers = np.min(limits / np.maximum(np.abs(spins), 1e-6), axis=1) / robot.weight
        return Foot(leg, axes, tuple(turns), driven, spare, bearing, levers)

    @property
    def point(self) -> Array:
        """Where its force acts, in its body: a ball's frame, or the centre of a line or a sole."""
        return self.leg.contact.center if self.leg.contact.is_flat else self.leg.foot

    @cached_property
    def corners(self) -> Array:
        """The contact's points (n, 2) from its centre, ahead and to the left, m."""
        return self.leg.sole_corners @ self.axes[:, :2]

    def position(self, at: FloatingTree) -> Expr:
        """Return `point` (3,) in the base, m."""
        return at.tree.point(self.leg.contact.body, self.point)

    def edge_shift(self, at: FloatingTree) -> Expr:
        """Return the way (3,) in the base to the lower edge, of a sole that its leg cannot roll."""
        if not self.turns or ROLL in self.turns or self.leg.contact.kind != "sole":
            return ca.SX(3, 1)
        left = self.base_R_sole(at)[:, 1]
        rise = at.world_R_base[2, :] @ left
        return left * (-np.abs(self.corners[:, 1]).max() * ca.tanh(rise / _TIPPED))

    def base_R_sole(self, at: FloatingTree) -> Expr:
        """Return the sole's axes (3, 3) in the base."""
        return at.tree.rotations[self.leg.contact.body] @ constant(self.axes)

    def turn_axes(self, at: FloatingTree) -> Expr:
        """Return the axes (3, turns) of its moments, in the base."""
        return self.base_R_sole(at)[:, list(self.turns)] if self.turns else ca.SX(3, 0)

    def tilt(self, at: FloatingTree, normal: Expr) -> Expr:
        """Return the sole's angles (turns,) from flat on ground with a normal; 0 for yaw, rad."""
        x, y, _ = ca.vertsplit(self.base_R_sole(at).T @ (at.world_R_base.T @ normal))
        return ca.vertcat(ca.SX(0, 1), *((y, -x, 0)[turn] for turn in self.turns))

    def in_rows(self, vectors: Expr, yaw: Expr) -> Expr:
        """Return world vectors (3, n) in the axes of its first three rows, at the base's yaw."""
        if self.bearing is None:
            return vectors
        return ca.vertcat(turned(vectors[:2, :], yaw + self.bearing), vectors[2, :])

    def moment_margins(self, load: Expr, moments: Expr, share: Expr, friction: Expr) -> Expr:
        """Return margins in N, which are negative when the foot tips or twists.

        They keep the centre of pressure within a `share` of the way to each edge, and the yaw
        moment within what `friction` holds. With no moment, each equals the normal force `load`.
        A foot counts as no larger than its ankle can press on.
        """
        if not self.turns:
            return ca.SX(0, 1)
        given = dict(zip(self.turns, ca.vertsplit(moments), strict=True))
        pressure = ca.vertcat(-given[PITCH], given.get(ROLL, 0))  # its centre, times the load
        reach = np.maximum(np.abs(self.corners).max(axis=0), 1e-9)
        corners = self.corners * np.minimum(self.levers[[PITCH, ROLL]] / reach, 1)
        if ROLL in given:  # each edge is the line on which `edge @ point` is 1
            pairs = np.stack([corners, np.roll(corners, 1, axis=0)], axis=1)
            edges = np.linalg.solve(pairs, np.ones((len(pairs), 2, 1)))[..., 0]
        else:
            edges = np.array([(1 / corners[:, 0].min(), 0), (1 / corners[:, 0].max(), 0)])
        twist = given[YAW] / (friction * _TWIST_LEVER * np.linalg.norm(self.corners, axis=1).mean())
        return load - ca.vertcat(constant(edges) @ pressure / share, twist, -twist)
