"""How near a robot is to falling over."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from robot_dynamics._base.types import Array
from robot_dynamics.robot import unit

MARGINAL, FALLING = 0.3, 0.5  # rad


def stability_class(tilt: ArrayLike) -> NDArray[Any]:
    """Return "stable" under 0.3 rad of tilt, "marginal" up to 0.5, and "falling" beyond."""
    size = np.abs(np.asarray(tilt, dtype=float))
    return np.select([size < MARGINAL, size <= FALLING], ["stable", "marginal"], "falling")[()]


def support_margin(com: ArrayLike, feet: ArrayLike, contact: ArrayLike = True) -> Array:
    """Return how far the centre of mass is inside the polygon of the supporting feet, m.

    It is negative outside, so never positive on two feet, and -inf on none. Only x and y of `com`
    (..., 2 or 3) and `feet` (..., n, 2 or 3) count. `contact` (..., n) says which feet support.
    """
    points = np.asarray(feet, dtype=float)[..., :2] - np.asarray(com, dtype=float)[..., None, :2]
    down = np.broadcast_to(np.asarray(contact, dtype=bool), points.shape[:-1])
    # The margin is the least, over all directions, of how far the feet reach that way. The least
    # is at right angles to a line through two feet, or straight away from one.
    sides = points[..., :, None, :] - points[..., None, :, :]
    sides = sides.reshape(*points.shape[:-2], -1, 2)[..., ::-1] * (1, -1)
    axes = np.broadcast_to(np.vstack([np.eye(2), -np.eye(2)]), (*points.shape[:-2], 4, 2))
    directions = unit(np.concatenate([sides, -points, axes], axis=-2))
    reaches = np.where(down[..., None, :], directions @ np.swapaxes(points, -1, -2), -np.inf)
    return np.where(directions.any(axis=-1), reaches.max(axis=-1), np.inf).min(axis=-1)
