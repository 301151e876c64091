"""Feet that land early or late: where whole-body control departs from the schedule."""

from robot_dynamics.mpc.problem.settings import WbcSettings

_SWINGING, _EARLY, _DUE, _LANDED = range(4)


class TouchdownTracker:
    """Follows each foot through its step, given what is sensed."""

    def __init__(self, settings: WbcSettings, legs: int = 4) -> None:
        self._settings, self._legs = settings, legs
        self.reset()

    def reset(self) -> None:
        """Start with all feet on the ground."""
        self._stages, self._due = [_LANDED] * self._legs, [0.0] * self._legs

    def update(
        self, time: float, footfalls: list[list[float]], sensed: list[bool]
    ) -> tuple[list[bool], list[bool]]:
        """Return which feet to stand on, and which to reach for the ground with.

        `footfalls` are the schedule's. A foot that meets the ground late in its swing stays there.
        One that has not met it some time after it was due takes no load until it does.
        """
        settings, stages, reaching = self._settings, self._stages, [False] * self._legs
        for foot, (is_scheduled, lift_off, duration) in enumerate(zip(*footfalls, strict=True)):
            if not is_scheduled:
                is_ending = time - lift_off > settings.early_touchdown * duration
                has_landed = is_ending and (sensed[foot] or stages[foot] == _EARLY)
                stages[foot], self._due[foot] = _EARLY if has_landed else _SWINGING, time
            elif sensed[foot] or stages[foot] in (_EARLY, _LANDED):
                stages[foot] = _LANDED
            else:
                stages[foot] = _DUE
                reaching[foot] = time - self._due[foot] > settings.late_touchdown
        pairs = zip(stages, reaching, strict=True)
        return [stage != _SWINGING and not is_late for stage, is_late in pairs], reaching
