"""Whether the ground ahead can be crossed."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from robot_dynamics.mpc.perception.layers import Layers

_LOOKING, _ASIDE, _UNSURE = 1.9, 0.2, 0.5  # leg lengths; the last is the least gap at the map's end


class Obstruction(NamedTuple):
    """What bars a foot's way."""

    distance: float  # m from the foot to the last place where it can stand
    why: str


def obstruction(
    layers: Layers, foot: complex, way: complex, limits: tuple[float, float], leg: float
) -> Obstruction | None:
    """Return what bars the way from a foot's place, along a unit vector.

    `limits` are the longest stride and the highest step that it takes, m.
    """
    (stride, rise), step = limits, layers.spacing
    along = np.arange(-0.3 * leg, _LOOKING * leg, step)
    points: NDArray[Any] = foot + way * (along[:, None] + 1j * _ASIDE * leg * np.linspace(-1, 1, 5))
    along, points = along[is_seen := layers.covers(points[:, 2])], points[is_seen]
    cells = layers.cell(points)
    heights = np.where(layers.fits[cells], layers.height[cells], -np.inf).max(
        axis=1, initial=-np.inf
    )
    places = [x for x in zip(along.tolist(), heights.tolist(), strict=True) if x[1] > -np.inf]
    if not places:
        return None
    (last, level), change = places[0], 0.0
    for place, height in places[1:]:
        if place - last > stride:
            break
        if abs(height - level) <= rise:
            last, level, change = place, height, 0.0
        else:
            change = change or height - level
    if along[-1] - last < min(stride, _UNSURE * leg):
        return None
    if change:
        kind = "step" if change > 0 else "drop"
        return Obstruction(
            last, f"a {kind} of {abs(change):.2f} m, and it takes {rise:.2f} m at most"
        )
    return Obstruction(last, f"a gap with no foothold within its stride of {stride:.2f} m")
