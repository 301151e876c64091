"""Spatial algebra on CasADi symbols (Featherstone, Rigid Body Dynamics Algorithms, chapter 2).

A motion is (linear, angular) and a force is (force, torque): six entries, in one frame's axes and
about its origin. The linear part comes first, as in MuJoCo's `qvel`.
"""

from dataclasses import dataclass

import casadi as ca

from robot_dynamics.orientation import Expr


def constant(numbers: Expr) -> Expr:
    """Return numbers as a symbolic matrix, whose zeros and ones simplify away when traced."""
    return ca.SX(ca.DM(numbers))


def point_velocity(motion: Expr, point: Expr) -> Expr:
    """Return the velocity (3,) of the point of a moving body that is at `point`."""
    return motion[:3] + ca.cross(motion[3:], point)


def force_at(force: Expr, point: Expr) -> Expr:
    """Return the spatial force of a pure force (3,) that acts at `point`."""
    return ca.vertcat(force, ca.cross(point, force))


def cross_motion(twist: Expr, motion: Expr) -> Expr:
    """Return the rate of change of a motion that is fixed in a body which moves with `twist`."""
    linear = ca.cross(twist[3:], motion[:3]) + ca.cross(twist[:3], motion[3:])
    return ca.vertcat(linear, ca.cross(twist[3:], motion[3:]))


def cross_force(twist: Expr, force: Expr) -> Expr:
    """Return the rate of change of a force that is fixed in a body which moves with `twist`."""
    torque = ca.cross(twist[3:], force[3:]) + ca.cross(twist[:3], force[:3])
    return ca.vertcat(ca.cross(twist[3:], force[:3]), torque)


def symmetric(matrix: Expr) -> Expr:
    """Return the symmetric matrix with this one's lower triangle, so the upper is never traced."""
    return ca.tril2symm(ca.tril(matrix))


def inverse_3x3(matrix: Expr) -> Expr:
    """Return the inverse by cofactors, which needs no pivoting and one division."""
    a, b, c = ca.horzsplit(ca.densify(matrix))
    adjugate = ca.horzcat(ca.cross(b, c), ca.cross(c, a), ca.cross(a, b)).T
    return adjugate * (1 / (adjugate[0, :] @ a))


def solve_positive_definite(matrix: Expr, right: Expr) -> Expr:
    """Solve a symmetric system, eliminating from the last row up.

    In that order the factors of a tree's mass matrix are as sparse as the matrix.
    """
    size = matrix.size1()
    entries = zip(*matrix.sparsity().get_triplet(), matrix.nonzeros(), strict=True)
    lower: list[dict[int, Expr]] = [{} for _ in range(size)]
    for row, column, value in entries:
        if column <= row:
            lower[row][column] = value
    rows = ca.vertsplit(ca.SX(right))
    for k in reversed(range(size)):
        reciprocal, pivot_row = 1 / lower[k].pop(k), dict(lower[k])
        for i, value in pivot_row.items():
            lower[k][i] = factor = value * reciprocal
            rows[i] = rows[i] - factor * rows[k]
            for j in (j for j in pivot_row if j <= i):
                lower[i][j] = lower[i].get(j, 0) - factor * pivot_row[j]
        rows[k] = rows[k] * reciprocal
    for k in range(size):
        for i, factor in lower[k].items():
            rows[k] = rows[k] - factor * rows[i]
    return ca.vertcat(*rows)


def _parallel_axis(moment: Expr, com: Expr) -> Expr:
    """Return the inertia about the origin of a point mass at `com` with this first moment."""
    return -ca.skew(moment) @ ca.skew(com)


@dataclass(frozen=True, eq=False)
class SpatialInertia:
    """A body's inertia about the origin. Those of bodies in one frame add up."""

    mass: float  # kg
    moment: Expr  # kg·m: mass times the centre of mass
    rotational: Expr  # kg·m², (3, 3)

    @staticmethod
    def about_origin(mass: float, com: Expr, about_com: Expr) -> "SpatialInertia":
        """Return the inertia of a body whose centre of mass is at `com`."""
        moment = mass * com
        return SpatialInertia(mass, moment, symmetric(about_com + _parallel_axis(moment, com)))

    @property
    def com(self) -> Expr:
        """The centre of mass (3,), m."""
        return self.moment * (1 / self.mass)

    @property
    def about_com(self) -> Expr:
        """The rotational inertia (3, 3) about the centre of mass, kg·m²."""
        return symmetric(self.rotational - _parallel_axis(self.moment, self.com))

    @property
    def matrix(self) -> Expr:
        """The (6, 6) matrix from a motion to a momentum."""
        skew = ca.skew(self.moment)
        return ca.blockcat(self.mass * ca.SX.eye(3), -skew, skew, self.rotational)

    def __add__(self, other: "SpatialInertia") -> "SpatialInertia":
        rotational = symmetric(self.rotational + other.rotational)
        return SpatialInertia(self.mass + other.mass, self.moment + other.moment, rotational)

    def __matmul__(self, motion: Expr) -> Expr:
        linear, angular = motion[:3], motion[3:]
        return ca.vertcat(
            self.mass * linear + ca.cross(angular, self.moment),
            self.rotational @ angular + ca.cross(self.moment, linear),
        )
