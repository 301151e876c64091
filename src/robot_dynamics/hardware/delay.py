"""Timing: delay lines, and periodic scheduling."""

import math
from collections import deque
from typing import Generic, TypeVar

T = TypeVar("T")


class DelayLine(Generic[T]):
    """Delays each value by a whole number of steps, and then holds it until the next arrives."""

    def __init__(self, delay: float, timestep: float, first: T, rate: float = math.inf) -> None:
        """With a `rate`, Hz, a value sets out only at the next tick of that."""
        self._delay, self._every = round(delay / timestep), max(round(1 / rate / timestep), 1)
        self.steps, self.current = self._delay + self._every - 1, first  # the longest wait
        self.waiting: deque[tuple[int, T]] = deque()

    def send(self, step: int, value: T) -> None:
        """Send a value at a step."""
        self.waiting.append((step + -step % self._every + self._delay, value))

    def at(self, step: int) -> T:
        """Return the latest value that has arrived by a step. Steps must not go back."""
        while self.waiting and self.waiting[0][0] <= step:
            self.current = self.waiting.popleft()[1]
        return self.current

    @property
    def next_arrival(self) -> float:
        """The step at which the next value arrives; infinite if none is on its way."""
        return self.waiting[0][0] if self.waiting else math.inf


class Cadence:
    """Schedules a periodic job on uneven clock ticks, by picking the nearest tick each period."""

    def __init__(self) -> None:
        self._time = self._due = -math.inf

    def is_due(self, time: float, period: float) -> bool:
        """Return whether the job is due at this time. Periods missed in a long gap are skipped."""
        slack, self._time = min(time - self._time, period) / 2, time
        if time < self._due - slack - 1e-9:
            return False
        self._due = (self._due if self._due > time - period else time) + period
        return True
