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


def simulate_when_told(pipe, *arguments):
    """Be the rehearsal's far end, which runs for the seconds that a pipe brings, then answers."""
    import simulated_robot

    allowed = 0.0

    def keep_in_step(_):
        nonlocal allowed
        while clock.now > allowed:
            if allowed:
                pipe.send(None)
            allowed += pipe.recv()

    simulated_robot.time = clock = Clock(keep_in_step)
    simulated_robot.simulate(*arguments)
