"""Trajectories: the reference that the MPC is given, and the plan that it returns."""

import math
import operator
from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from struct import pack
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from robot_dynamics._base.types import Array
from robot_dynamics.errors import ConfigError
from robot_dynamics.mpc.problem.gait import ModeSchedule
from robot_dynamics.mpc.problem.model import BASE

_SHORTEST_INTERVAL = 1e-5  # s; a node nearer than this to the one before replaces it


@lru_cache(maxsize=256)
def _nodes(begin: float, dt: float, count: int) -> bytes:
    """Return evenly spaced times, packed. Cached, since the times after an event recur."""
    return pack(f"{count}d", *[begin + dt * step for step in range(count)])


def time_grid(
    start: float, end: float, dt: float, schedule: ModeSchedule
) -> tuple[Array, NDArray[Any]]:
    """Return the node times (n + 1,), and the schedule's phase in each interval (n,).

    Nodes are `dt` apart. A step that would pass an event lands on it, and stepping restarts there.
    """
    events = schedule.event_times
    first, last = bisect_left(events, start), bisect_left(events, end)
    times, phases, is_unfinished = bytearray(), bytearray(), False
    for phase, (begin, finish) in enumerate(pairwise((start, *events[first:last], end)), first):
        count = max(math.ceil((finish - begin - _SHORTEST_INTERVAL) / dt), 0)
        times += _nodes(begin, dt, count)
        phases += pack("q", phase) * count
        is_unfinished |= count > 0 and phase in schedule.unfinished
    if is_unfinished:
        raise ConfigError(
            "A swing in the horizon has no beginning or no end. "
            "Begin and end the schedule with STANCE."
        )
    return np.frombuffer(times + pack("d", end)), np.frombuffer(phases, np.int64)


def _locate(knots: Array, times: Array) -> tuple[NDArray[Any], Array]:
    """Return the interval that holds each time, and how far through it that is, from 0 to 1."""
    position = np.interp(times, knots, np.arange(len(knots)))
    index = np.minimum(position.astype(int), len(knots) - 2)
    return index, (position - index)[..., None]


def _blend(rows: Array, first: Any, second: Any, fraction: Array) -> Array:
    start = rows.take(first, axis=0)
    return start + fraction * (rows.take(second, axis=0) - start)


@dataclass(frozen=True, eq=False)
class Reference:
    """States (n, states) to track at times (n,): linear between them, and constant outside."""

    times: Array
    states: Array

    def __post_init__(self) -> None:
        times, states = np.array(self.times, float, ndmin=1), np.array(self.states, float, ndmin=2)
        if times.ndim != 1 or states.shape[:-1] != times.shape or not len(times):
            raise ConfigError(
                f"A reference needs times (n,) and states (n, states), not {states.shape}."
            )
        knots = times.tolist()
        is_in_order = all(map(operator.le, knots, knots[1:])) and knots[0] < math.inf
        if not (is_in_order and np.isfinite(states).all()):
            raise ConfigError("A reference needs finite states, and times that never go backwards.")
        object.__setattr__(self, "times", times)
        object.__setattr__(self, "states", states)

    def at(self, times: ArrayLike) -> Array:
        """Return the states (..., states) at some times (...)."""
        index, fraction = _locate(self.times, np.asarray(times))
        return _blend(self.states, index, index + 1, fraction)


@dataclass(frozen=True, eq=False, kw_only=True)
class Plan:
    """A solution over n intervals. `CentroidalModel` describes its states and inputs."""

    times: Array  # (n + 1,) s; every event of the schedule is a node
    states: Array  # (n + 1, states)
    inputs: Array  # (n, inputs)
    gains: Array  # (n, inputs, states): the best change of input per unit change of state
    foot_velocities: Array  # (n, legs, 3) m/s, in world axes
    multipliers: Array  # (n, values of added terms): how hard each constraint pushes
    schedule: ModeSchedule
    phases: NDArray[Any]  # (n,) indices in the schedule's modes
    cost: float
    violation: float  # the norm of all constraint errors, each weighted by √dt
    iterations: int
    # "iterating": it used up its iterations, as a real-time iteration always does. "stalled": no
    # step was an improvement, though it is far from feasible. "failed": no step could be computed.
    status: Literal["converged", "iterating", "stalled", "failed"]
    steps: Array | None = None  # a perceptive one's: (phases, fields of `Step`, legs)

    @property
    def ok(self) -> bool:
        """Whether the plan is fit to follow."""
        return self.status in ("converged", "iterating")

    @property
    def modes(self) -> NDArray[Any]:
        """The mode of each interval (n,)."""
        return np.array(self.schedule.modes)[self.phases]

    @property
    def contacts(self) -> Array:
        """1 for each foot that is down in each interval (n, legs)."""
        return self.schedule.footfalls[self.phases, 0]

    @property
    def forces(self) -> Array:
        """The ground's forces on the feet (n, legs, 3), N."""
        shape = self.foot_velocities.shape
        return self.inputs[:, : 3 * shape[1]].reshape(shape)

    @property
    def joint_velocities(self) -> Array:
        """The planned joints' velocities (n, joints), rad/s."""
        return self.inputs[:, BASE - self.states.shape[1] :]

    def at(self, times: ArrayLike) -> tuple[Array, Array]:
        """Return the states and inputs at some times (...); constant outside the plan.

        Both are interpolated linearly, except that an input is held up to an event.
        """
        index, fraction = _locate(self.times, np.asarray(times))
        following = np.minimum(index + 1, len(self.inputs) - 1)
        following = np.where(self.phases[following] == self.phases[index], following, index)
        return (
            _blend(self.states, index, index + 1, fraction),
            _blend(self.inputs, index, following, fraction),
        )

    def interval(self, time: float) -> tuple[int, int, float]:
        """Return, for one time, the two inputs that `at` blends and the share of the second."""
        last = len(self.inputs) - 1
        index = min(max(int(self.times.searchsorted(time, "right")) - 1, 0), last)
        start, end = self.times[index : index + 2].tolist()
        continues = index < last and self.phases[index + 1] == self.phases[index]
        return index, index + int(continues), min(max((time - start) / (end - start), 0.0), 1.0)
