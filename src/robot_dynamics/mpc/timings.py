"""Statistics of durations, in memory that does not grow with their number."""

import math
from collections import Counter

import numpy as np

_BINS = 500  # for each factor of e, so a bin is 0.2% wide


class Timings:
    """A histogram of durations in ms. `latest` is the last one."""

    def __init__(self) -> None:
        self._counts, self.latest = Counter[int](), 0.0

    def add(self, ms: float) -> None:
        """Count a duration."""
        self.latest = ms
        self._counts[round(_BINS * math.log(max(ms, 1e-6)))] += 1

    def count(self, over: float = 0.0) -> int:
        """Return how many were longer than a time, ms."""
        return sum(n for key, n in self._counts.items() if math.exp(key / _BINS) > over)

    def metrics(self, name: str) -> dict[str, float]:
        """Return NAME_ms_median and NAME_ms_p99, if anything was counted."""
        if not self._counts:
            return {}
        keys, counts = np.transpose(sorted(self._counts.items()))
        places = counts.cumsum().searchsorted(np.multiply((0.5, 0.99), counts.sum()))
        median, p99 = np.exp(keys[places] / _BINS).tolist()
        return {f"{name}_ms_median": median, f"{name}_ms_p99": p99}
