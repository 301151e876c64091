"""From a measurement to a plan: all that the MPC does at its own rate, and all it remembers."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from robot_dynamics.hardware import Goal, Measurement, Velocity
from robot_dynamics.mpc.gait import Gait, GaitScheduler
from robot_dynamics.mpc.ground import Ground
from robot_dynamics.mpc.model import HEIGHT
from robot_dynamics.mpc.observer import Observer
from robot_dynamics.mpc.plan import Plan
from robot_dynamics.mpc.settings import MpcSettings
from robot_dynamics.mpc.sqp import Solver
from robot_dynamics.mpc.targets import Guide
from robot_dynamics.mpc.terms import Term
from robot_dynamics.robot import Robot


class Outlook(NamedTuple):
    """A plan, and what it was made for. Nothing changes it later, so any thread may read it."""

    plan: Plan
    ground: Ground
    bumps: list[float]  # (4,) m: how far above the ground's plane each foot last stood
    velocity: tuple[float, float, float]  # being asked for: forwards, leftwards and turning
    height: float  # m, being asked for


class Planner:
    """Use it from one thread at a time."""

    def __init__(self, robot: Robot, settings: MpcSettings, terms: Iterable[Term]) -> None:
        self.solver, self._settings = Solver(robot, settings, terms), settings
        model = self.solver.model
        self.observer, self._guide = Observer(model), Guide(model, settings)
        self.reset()

    def reset(self) -> None:
        """Forget the plan and the schedule."""
        self._guess: Plan | None = None
        self._time: float = -math.inf
        self.observer.reset()
        self._guide.reset()

    def plan(self, measurement: Measurement, gait: Gait, target: Velocity | Goal) -> Outlook:
        """Solve once, from the last plan. After a plan that is not `ok`, the next starts cold."""
        time, settings, observer = measurement.time, self._settings, self.observer
        if time > self._time + 10 * settings.horizon:
            self._gait = gait
            self._scheduler = GaitScheduler(
                settings.opening, gait, time, settings.transition_stance
            )
        elif gait != self._gait:
            self._gait = gait
            moment = self._scheduler.calm_moment(self._time + settings.horizon, settings.horizon)
            self._scheduler.switch(gait, moment)
        schedule = self._scheduler.around(time, settings.horizon)
        state = observer.update(measurement, schedule.footfalls[schedule.phase_at(time), 0])
        ground, bumps = observer.ground, observer.bumps
        reference = self._guide.lead(time, state, ground, target, self._scheduler.can_travel)
        plan = self.solver.solve(time, state, schedule, reference, guess=self._guess, ground=ground)
        self._guess, self._time = plan if plan.ok and not settings.cold_start else None, time
        if not plan.ok:
            observer.doubt_ground()
        return Outlook(plan, ground, bumps, self._guide.velocity, reference.states[0, HEIGHT])
