"""Checking inertias, and repairing those that no real body could have."""

import numpy as np

from robot_dynamics.robot import Inertia, Shape

_MARGIN = 1e-6  # relative; keeps a repaired inertia valid through any rounding


def inertia_fault(inertia: Inertia) -> str | None:
    """Return why no real body has this inertia, to follow "has", or None if one could."""
    smallest, middle, largest = np.linalg.eigvalsh(inertia.matrix)
    if not inertia.matrix.any():
        return "no rotational inertia"
    if smallest <= 1e-12 * abs(largest) or smallest < 1e-14:
        return "an inertia that is not positive definite"
    if smallest + middle < largest * (1 + 1e-12):
        return "an inertia that breaks the triangle inequality"
    return None


def repaired(inertia: Inertia, length: float) -> Inertia:
    """Return a valid inertia near the given one, with the same mass, centre and principal axes.

    `length` (m) is the size assumed for a body whose inertia says nothing.
    """
    moments, axes = np.linalg.eigh(inertia.matrix)
    if moments[2] < 1e-12:
        ball = max(0.4 * inertia.mass * length**2, 1e-12)
        return Inertia(inertia.mass, inertia.com, ball * np.eye(3))
    # A moment is the sum of the second moments of mass along the other two axes, and an inertia
    # is physical exactly when none of those is negative.
    second_moments = np.maximum(moments.sum() / 2 - moments, max(_MARGIN * moments[2], 1e-13))
    return Inertia(
        inertia.mass, inertia.com, axes * (second_moments.sum() - second_moments) @ axes.T
    )


def solid_inertia(shape: Shape, mass: float) -> Inertia:
    """Return the inertia of a uniform box or cylinder."""
    if shape.kind == "box":
        second_moments = np.square(shape.size) / 3
    else:
        radius, half_length = shape.size
        second_moments = np.array([radius**2 / 4, radius**2 / 4, half_length**2 / 3])
    return Inertia(mass, matrix=mass * np.diag(second_moments.sum() - second_moments)).placed(
        shape.pose
    )
