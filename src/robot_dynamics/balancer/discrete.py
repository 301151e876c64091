"""Linear systems whose input is held for a period, and arrives late."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.linalg import expm, solve_discrete_are, svd

from robot_dynamics._base.types import Array
from robot_dynamics.errors import ModelError


def discretise(A: Array, B: Array, period: float) -> tuple[Array, Array]:
    """Return the exact discrete A and B, for an input that is held for `period`, s."""
    states, inputs = B.shape
    whole = expm(period * np.block([[A, B], [np.zeros((inputs, states + inputs))]]))
    return whole[:states, :states], whole[:states, states:]


def evolution(
    A: Array, B: Array, period: float, delay: float, start: float, end: float
) -> tuple[Array, Array]:
    """Return the maps to the state at `end`: from that at `start`, and from each earlier input.

    Times are in s from now. Input i was sent i + 1 periods ago, and acts from `delay` after that.
    Shapes: (states, states) and (remembered inputs, states, inputs).
    """
    arrivals = delay - period * np.arange(input_history_length(period, delay) + 1)
    left = end - np.clip(arrivals, start, end)
    steps = {time: discretise(A, B, time)[1] for time in set(left)}
    return expm(A * (end - start)), np.diff([steps[time] for time in left], axis=0)


def input_history_length(period: float, delay: float) -> int:
    """Return how many earlier inputs can have acted in the last period, or have yet to."""
    return math.ceil(delay / period - 1e-9) + 1


def lqr_gain(A: Array, B: Array, Q: Array, R: Array, names: Sequence[str] = ()) -> Array:
    """Return the K of u = -K x that minimises the sum of xᵀ Q x + uᵀ R u, for x⁺ = A x + B u.

    If no gain can stabilise the system, the `ModelError` says which of the named states is why.
    """
    if (state := _uncontrollable_state(A, B, Q, R)) is not None:
        name = names[state] if names else f"state {state}"
        raise ModelError(
            f"No gain can stabilise this robot: the motors have no hold on its {name}. Check the "
            "track, the wheels' axes and the height of the centre of mass."
        )
    try:
        cost = solve_discrete_are(A, B, Q, R)
    except (np.linalg.LinAlgError, ValueError) as error:
        raise ModelError(
            "The Riccati equation has no solution in floating point. Check the sizes of "
            "the tolerances, of the loop's rate and of the robot's inertias."
        ) from error
    return np.linalg.solve(R + B.T @ cost @ B, B.T @ cost @ A)


def _uncontrollable_state(A: Array, B: Array, Q: Array, R: Array) -> int | None:
    """Return the dominant state of an uncontrollable mode that does not decay (Hautus test)."""
    weights = np.sqrt(np.where(np.diag(Q) > 0, np.diag(Q), 1))[:, None]
    A, B = weights * A / weights.T, weights * B / np.sqrt(np.diag(R))
    for value in (1.0, *np.linalg.eigvals(A)):
        if abs(value) >= 1:
            left, sizes, _ = svd(np.hstack([A - value * np.eye(len(A)), B]))
            if sizes[-1] <= 1e-11 * sizes[0]:
                return int(np.abs(left[:, -1]).argmax())
    return None
