"""Swings that clear the ground between two footholds.

Going up, a foot rises before it moves on. Going down, it arrives over its foothold first.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from robot_dynamics._base.types import Array
from robot_dynamics.mpc.perception.layers import Layers
from robot_dynamics.mpc.problem.steps import Step

# In leg lengths: the room with which a foot may land where it will; a rise that counts in full; and
# the clearance over such a rise.
_FREE_ROOM, _FULL_RISE, _CLEARANCE = 0.3, 0.3, 0.11
_WAITING, _ARRIVED = 0.33, 0.85  # of a swing
_ALONG = np.linspace(0, 1, 15)  # shares of a swing's way, at which the ground is looked at
_NOISE = 0.01  # m


def shape_swings(
    layers: Layers,
    starts: NDArray[Any],
    lows: Array,
    ends: NDArray[Any],
    height: float,
    toe: float,
    leg: float,
) -> Step:
    """Return the steps from points at heights `lows` to other points, as a `Step` of arrays.

    On flat ground a foot rises by `height`. Going up it rises before it moves on, and going down it
    arrives over its foothold early. Its `toe` and heel are that far from its centre, m.
    """
    cells, slopes = layers.cell(ends), layers.slope(ends)
    plane = layers.height[cells] + layers.lift - (slopes.conjugate() * ends).real
    leading = np.sign(
        ((ends - starts) / layers.heading).real + toe / 2
    )  # the toe, or else the heel
    reach = (toe + layers.spacing) * layers.heading * leading[:, None, None] * np.array([0, 1])
    way = (starts[:, None] + np.outer(ends - starts, _ALONG))[..., None] + reach
    under = layers.height[layers.cell(way)] - (slopes.conjugate()[:, None, None] * way).real
    start = lows - plane - (slopes.conjugate() * starts).real
    highest = np.maximum(
        under.max(axis=(1, 2)) + layers.lift - plane - _NOISE, np.maximum(start, 0)
    )
    up, down = (np.minimum(x / (_FULL_RISE * leg), 1) for x in (highest - start, highest))
    relief = np.maximum(up, down)
    top = highest + height + (_CLEARANCE * leg - height) * np.minimum(2 * up + 0.5 * down, 1)
    is_guided = (layers.room[cells] < _FREE_ROOM * leg) | (relief > 0.15)
    return Step(
        *(plane, slopes.real, slopes.imag),
        *(start, top, ends.real, ends.imag),
        *(_WAITING * up, _ARRIVED - _WAITING * down),
        np.full(len(ends), np.angle(layers.heading)),
        *(is_guided, is_guided & ~layers.is_clear_aside[cells]),
    )
