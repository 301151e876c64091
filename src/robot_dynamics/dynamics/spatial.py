"""Spatial algebra on CasADi symbols (Featherstone, Rigid Body Dynamics Algorithms, chapter 2).

A motion is (linear, angular) and a force is (force, torque): six entries, in one frame's axes and
about its origin. The linear part comes first, as in MuJoCo's `qvel`.
"""

from dataclasses import dataclass
from functools import cached_property

import casadi as ca

from robot_dynamics._base.types import Expr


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


def inverse(matrix: Expr) -> Expr:
    """Return the inverse of a small square matrix, by a method that needs no pivoting."""
    if matrix.shape == (3, 3):
        return inverse_3x3(matrix)
    orthogonal, upper = ca.qr(matrix)
    rows = ca.vertsplit(orthogonal.T)
    for k in reversed(range(len(rows))):
        later = (upper[k, j] * rows[j] for j in range(k + 1, len(rows)))
        rows[k] = (rows[k] - sum(later, ca.SX(1, len(rows)))) * (1 / upper[k, k])
    return ca.vertcat(*rows)


@dataclass(frozen=True, eq=False)
class Factor:
    """A symmetric positive definite matrix as Lᵀ D L, with ones on the diagonal of L.

    Eliminating from the last row up keeps L as sparse as a tree's mass matrix.
    """

    lower: Expr  # L, strictly below the diagonal
    reciprocals: Expr  # of D

    @staticmethod
    def of(matrix: Expr) -> "Factor":
        """Return the factors of a matrix, of which only the lower triangle is read."""
        size, rows = matrix.size1(), _lower_rows(matrix)
        lower, reciprocals = ca.SX(size, size), ca.SX.zeros(size)
        for k in reversed(range(size)):
            reciprocals[k] = reciprocal = 1 / rows[k].pop(k)
            for i, value in rows[k].items():
                lower[k, i] = multiplier = value * reciprocal
                for j in (j for j in rows[k] if j <= i):
                    rows[i][j] = rows[i].get(j, 0) - multiplier * rows[k][j]
        return Factor(lower, reciprocals)

    @cached_property
    def _rows(self) -> list[dict[int, Expr]]:
        return _lower_rows(self.lower)

    def inwards(self, right: Expr) -> Expr:
        """Return L⁻ᵀ times a matrix. For a tree, that passes forces towards the base."""
        rows = ca.vertsplit(ca.SX(right))
        for k in reversed(range(len(rows))):
            if rows[k].nnz():
                for i, multiplier in self._rows[k].items():
                    rows[i] = rows[i] - multiplier * rows[k]
        return ca.vertcat(*rows)

    def outwards(self, right: Expr) -> Expr:
        """Return L⁻¹ times a matrix. For a tree, that passes motion towards the leaves."""
        rows = ca.vertsplit(right)
        for k, multipliers in enumerate(self._rows):
            for i, multiplier in multipliers.items():
                rows[k] = rows[k] - multiplier * rows[i]
        return ca.vertcat(*rows)


def _lower_rows(matrix: Expr) -> list[dict[int, Expr]]:
    rows: list[dict[int, Expr]] = [{} for _ in range(matrix.size1())]
    for row, column, value in zip(*matrix.sparsity().get_triplet(), matrix.nonzeros(), strict=True):
        if column <= row:
            rows[row][column] = value
    return rows


def solve_positive_definite(matrix: Expr, right: Expr) -> Expr:
    """Solve a symmetric system."""
    factor = Factor.of(matrix)
    return factor.outwards(ca.diag(factor.reciprocals) @ factor.inwards(right))


def _parallel_axis(moment: Expr, com: Expr) -> Expr:
    """Return the inertia about the origin of a point mass at `com` with this first moment."""
    return -ca.skew(moment) @ ca.skew(com)


@dataclass(frozen=True, eq=False)
class SpatialInertia:
    """A body's inertia about the origin. Those of bodies in one frame add up."""

    mass: Expr  # kg
    moment: Expr  # kg·m: mass times the centre of mass
    rotational: Expr  # kg·m², (3, 3)

    @staticmethod
    def about_origin(mass: Expr, com: Expr, about_com: Expr) -> "SpatialInertia":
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
