"""Running means and standard deviations."""

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.robot import Mirror

_WINDOW = 500  # batches
_MIN_STD = 0.02  # so that an input which has hardly moved yet is not magnified


class Normaliser:
    """`affine` holds a mean and a scale, with which `(values - mean) * scale` is standardised.

    With a `mirror` of the leading values, the statistics include their mirror images.
    """

    def __init__(self, size: int, mirror: Mirror | None = None) -> None:
        self._mirror = mirror
        self.restore(np.r_[0, np.zeros(size), np.ones(size)])

    def add(self, mean: Array, variance: Array) -> None:
        """Add a batch's moments, unless they are not finite."""
        if not np.isfinite(mean + variance).all():
            return
        count = min(self.state[0] + 1, _WINDOW)
        mean, variance = _pooled(
            self.state[1:].reshape(2, -1), np.array([mean, variance]), 1 / count
        )
        if self._mirror:
            part, partners = slice(len(self._mirror.partners)), self._mirror.partners
            ours = np.array([mean[part], variance[part]])
            images = np.array([self._mirror(mean), variance[partners]])
            mean[part], variance[part] = _pooled(ours, images, 0.5)
        self.restore(np.r_[count, mean, variance])

    def restore(self, state: Array) -> None:
        """Restore an earlier `state`: the count of batches, the means and the variances."""
        mean, variance = state[1:].reshape(2, -1)
        self.state, self.affine = (
            state,
            np.array([mean, (variance + _MIN_STD**2) ** -0.5], np.float32),
        )


def _pooled(first: Array, second: Array, share: float) -> Array:
    """Return the mean and variance of a mixture in which `second` has the weight `share`."""
    pooled = (1 - share) * first + share * second
    pooled[1] += share * (1 - share) * (first[0] - second[0]) ** 2
    return pooled
