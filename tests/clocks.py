"""Time that passes only when it is slept through, so that a stall of the machine takes none."""

from robot_dynamics.live import loop, preflight


class Clock:
    """It stands in for the module `time`. `on_sleep` is given the length of each sleep."""

    def __init__(self, on_sleep=lambda _: None):
        self.now, self.on_sleep = 0.0, on_sleep

    def perf_counter(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds
        self.on_sleep(seconds)

    def pace_live_runs(self, monkeypatch):
        for module in (loop, preflight):
            monkeypatch.setattr(module, "time", self)
        return self
