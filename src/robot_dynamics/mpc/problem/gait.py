"""Which feet are on the ground when: modes, gaits and schedules.

A mode names the feet in contact, as "LF_RH" does, or is "STANCE" or "FLY". Its number has a bit for
each leg, the first leg's being the highest: 8 LF + 4 RF + 2 LH + RH for a quadruped, as in OCS2.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from robot_dynamics._base.settings import finite_array
from robot_dynamics._base.types import Array
from robot_dynamics.errors import ConfigError, suggest
from robot_dynamics.robot import GaitPattern, leg_names

MAX_LEGS = 12
_LONGEST_STRIDE = 1.5  # leg lengths
_MIN_PHASE = 1e-3  # s
_TICKS = 120  # in a cycle, to which a pattern's events are rounded
TRAVEL_SWITCHES = 4  # how many upcoming starts and stops of travel the reference knows
_NEARLY_OVER = 0.6  # of a swing


def mode_contacts(modes: Sequence[int], legs: int = 4) -> Array:
    """Return (modes, legs): 1 for each foot that is down in each of some numbered modes."""
    return (np.array(modes, int)[:, None] >> np.arange(legs)[::-1] & 1).astype(float)


@cache
def mode_names(legs: int = 4) -> tuple[str, ...]:
    """Return the name of each mode, by number."""
    rows = mode_contacts(range(1, 2**legs - 1), legs)
    return "FLY", *("_".join(np.compress(row, leg_names(legs))) for row in rows), "STANCE"


def mode_number(mode: str | int, legs: int = 4) -> int:
    """Return the number of a mode given by number or by name."""
    names = mode_names(legs)
    if isinstance(mode, int | np.integer) and 0 <= mode < len(names):
        return int(mode)
    if mode not in names:
        raise ConfigError(f"{mode!r} is not a mode. {suggest(str(mode), names)}")
    return names.index(mode)


def _legs_named(modes: Sequence[Any]) -> int:
    """Return the number of legs whose names some modes use. Numbers are a quadruped's."""
    named = {leg for x in modes if isinstance(x, str) for leg in x.split("_")} - {"STANCE", "FLY"}
    counts = (4, *range(2, MAX_LEGS + 1))
    return max(counts, key=lambda count: len(named.intersection(leg_names(count))))


@dataclass(frozen=True)
class Gait:
    """One cycle: modes, by name or number, and how long each lasts in seconds."""

    modes: Sequence[Any]
    durations: Sequence[float]

    def __post_init__(self) -> None:
        durations = finite_array("durations", self.durations)
        if np.ndim(self.modes) != 1 or durations.shape != (len(self.modes),) or not durations.size:
            raise ConfigError("A gait needs a list of modes, and one duration for each.")
        if durations.min() < _MIN_PHASE:
            raise ConfigError(f"A gait has a phase of {durations.min():g} s; use 0.001 or more.")
        legs = _legs_named(self.modes)
        names = tuple(mode_names(legs)[mode_number(mode, legs)] for mode in self.modes)
        object.__setattr__(self, "modes", names)
        object.__setattr__(self, "durations", tuple(durations.tolist()))

    @staticmethod
    def of_pattern(pattern: GaitPattern, period: float) -> "Gait":
        """Return the cycle in which each leg lifts at its phase, and is down for its duty."""
        lifts, swings = np.array(pattern.phases), 1 - np.array(pattern.duties)
        events = np.unique(np.round(np.r_[0, lifts, lifts + swings] * _TICKS) % _TICKS) / _TICKS
        shares = np.diff(events, append=1)
        down = ((events + shares / 2)[:, None] - lifts) % 1 > swings
        numbers = down @ 2 ** np.arange(len(lifts))[::-1]
        return Gait(
            [mode_names(len(lifts))[x] for x in numbers], (shares * period).round(6).tolist()
        )

    @property
    def period(self) -> float:
        """The length of the cycle, s."""
        return sum(self.durations)

    @cached_property
    def _contacts(self) -> Array:
        legs = _legs_named(self.modes)
        return mode_contacts([mode_number(mode, legs) for mode in self.modes], legs)

    @cached_property
    def can_travel(self) -> bool:
        """Whether every foot leaves the ground at some point."""
        return not self._contacts.all(axis=0).any()

    def top_speed(self, leg_length: float) -> float:
        """Return the speed at which a foot in stance would need more stride than a leg has, m/s."""
        stance = np.array(self.durations) @ self._contacts
        return _LONGEST_STRIDE * leg_length / max(float(stance.max()), _MIN_PHASE)

    def for_legs(self, legs: int) -> "Gait":
        """Return the gait, once it is checked that a body with some legs has its modes."""
        for mode in self.modes:
            mode_number(mode, legs)
        return self

    def scaled(self, factor: float) -> "Gait":
        """Return the same gait, taking `factor` times as long."""
        return Gait(self.modes, [duration * factor for duration in self.durations])


def _gait(modes: str, *durations: float) -> Gait:
    return Gait(modes.split(), durations)


# OCS2's timings, which suit a robot of ANYmal's size.
GAITS = {
    "stance": _gait("STANCE", 0.5),
    "trot": _gait("LF_RH RF_LH", 0.35, 0.35),
    "standing_trot": _gait("LF_RH STANCE RF_LH STANCE", 0.3, 0.05, 0.3, 0.05),
    "flying_trot": _gait("LF_RH FLY RF_LH FLY", 0.27, 0.03, 0.27, 0.03),
    "pace": _gait("LF_LH FLY RF_RH FLY", 0.28, 0.02, 0.28, 0.02),
    "standing_pace": _gait("LF_LH STANCE RF_RH STANCE", 0.3, 0.05, 0.3, 0.05),
    "dynamic_walk": _gait(
        "LF_RF_RH RF_RH RF_LH_RH LF_RF_LH LF_LH LF_LH_RH", 0.2, 0.1, 0.2, 0.2, 0.1, 0.2
    ),
    "static_walk": _gait("LF_RF_RH RF_LH_RH LF_RF_LH LF_LH_RH", 0.3, 0.3, 0.3, 0.3),
    "amble": _gait("RF_LH LF_LH LF_RH RF_RH", 0.15, 0.25, 0.15, 0.25),
}


@dataclass(frozen=True)
class ModeSchedule:
    """n event times in seconds, and the n + 1 modes before, between and after them.

    A new mode holds from the instant of its event. `legs` follows from the modes' names.
    """

    event_times: Sequence[float] = ()
    modes: Sequence[Any] = ("STANCE",)
    legs: int = 0

    def __post_init__(self) -> None:
        times = finite_array("event_times", self.event_times)
        if np.ndim(self.modes) != 1 or times.shape != (len(self.modes) - 1,):
            raise ConfigError("A schedule needs a list of event times, and one mode more.")
        if (np.diff(times) < 0).any():
            raise ConfigError(f"The event times {times.tolist()} go backwards. Sort them.")
        object.__setattr__(self, "event_times", tuple(times.tolist()))
        if (
            not isinstance(legs := self.legs or _legs_named(self.modes), int)
            or not 1 < legs <= MAX_LEGS
        ):
            raise ConfigError(f"legs is {legs!r}; use a whole number from 2 to {MAX_LEGS}.")
        object.__setattr__(self, "legs", legs)
        object.__setattr__(self, "modes", tuple(mode_number(mode, legs) for mode in self.modes))

    def for_legs(self, legs: int) -> "ModeSchedule":
        """Return the schedule with the same names of modes, for a body with some legs."""
        if legs == self.legs:
            return self
        return ModeSchedule(self.event_times, [mode_names(self.legs)[x] for x in self.modes], legs)

    def phase_at(self, time: float) -> int:
        """Return the index in `modes` of the mode that holds at a time."""
        return bisect_right(self.event_times, time)

    @cached_property
    def footfalls(self) -> Array:
        """By phase, (3, legs) values: each foot's contact, lift-off time and swing duration in s.

        A foot on the ground has a lift-off time of 0 and a duration of 1. A swing that the
        schedule does not both begin and end has an infinite duration.
        """
        contacts, bounds = (
            mode_contacts(self.modes, self.legs),
            np.array([-np.inf, *self.event_times, np.inf]),
        )
        starts = np.maximum.accumulate(np.where(contacts, bounds[1:, None], -np.inf))
        ends = np.minimum.accumulate(np.where(contacts, bounds[:-1, None], np.inf)[::-1])[::-1]
        starts, ends = np.where(contacts, 0, starts), np.where(contacts, 1, ends)
        return np.stack([contacts, starts, ends - starts], axis=1)

    @cached_property
    def unfinished(self) -> set[int]:
        """The phases with a swing that the schedule does not both begin and end."""
        return set(np.flatnonzero(~np.isfinite(self.footfalls).all(axis=(1, 2))).tolist())


class GaitScheduler:
    """Keeps a schedule filled with cycles of the current gait, by OCS2's rules."""

    def __init__(self, opening: ModeSchedule, gait: Gait, start: float, transition: float) -> None:
        """Begin with `opening`, whose times count from `start`; `gait` follows its last event.

        `transition` is the time spent on all feet between two gaits, s.
        """
        self._legs, self._stance = opening.legs, mode_number("STANCE", opening.legs)
        # Each mode ends at the event of the same index. All feet are down after the last.
        self._events = [start, *(start + time for time in opening.event_times if time > 0)]
        self._modes = [self._stance, *opening.modes[opening.phase_at(0) : -1]]
        self._gait, self._transition = gait, transition
        self._schedule: ModeSchedule | None = None
        self._travel_switches = [
            self._events[-1]
        ] * gait.can_travel  # when travel starts and stops, in turn

    def switch(self, gait: Gait, time: float) -> None:
        """Drop what was scheduled from `time` on, and begin another gait there."""
        self._fill(time)
        kept = bisect_left(self._events, time)
        self._events[kept:], self._modes[kept + 1 :] = [time], []
        if self._modes[-1] != self._stance and self._transition > 0:
            self._events.append(time + self._transition)
            self._modes.append(self._stance)
        del self._travel_switches[bisect_left(self._travel_switches, time) :]
        if len(self._travel_switches) % 2 != gait.can_travel:
            self._travel_switches.append(self._events[-1] if gait.can_travel else time)
        self._gait, self._schedule = gait, None

    def switch_time(self, time: float, max_wait: float) -> float:
        """Return when to switch: `time`, or an event soon after, when each swing is nearly over.

        A swing that is cut short would have to be made in a few milliseconds.
        """
        self._fill(time + 2 * max_wait)
        schedule = ModeSchedule(self._events, [*self._modes, self._stance], self._legs)
        for moment in (time, *(x for x in self._events if time < x <= time + max_wait)):
            down, lift_offs, durations = schedule.footfalls[bisect_left(self._events, moment)]
            if ((down > 0) | (moment - lift_offs > _NEARLY_OVER * durations)).all():
                return moment
        return time

    def travel(self, time: float) -> list[float]:
        """Return whether the gait at a time lifts every foot, and when that next changes.

        There are always `TRAVEL_SWITCHES` such times; unused ones are 1e300.
        """
        past = bisect_right(self._travel_switches, time)
        return [past % 2, *self._travel_switches[past:], *[1e300] * TRAVEL_SWITCHES][
            : 1 + TRAVEL_SWITCHES
        ]

    def around(self, time: float, horizon: float) -> ModeSchedule:
        """Return a schedule that covers from one horizon before `time` to two after it."""
        if self._schedule is None or self._events[-1] < time + 2 * horizon:
            self._fill(time + 2 * horizon)
            if past := bisect_left(self._events, time - horizon):
                del self._events[: past - 1], self._modes[: past - 1]
                self._modes[0] = self._stance
            self._schedule = ModeSchedule(self._events, [*self._modes, self._stance], self._legs)
        return self._schedule

    def _fill(self, until: float) -> None:
        while self._events[-1] < until:
            for mode, duration in zip(self._gait.modes, self._gait.durations, strict=True):
                self._events.append(self._events[-1] + duration)
                self._modes.append(mode_number(mode, self._legs))
