"""The controller: a plan at the MPC's rate, and torques at whole-body control's."""

import math
from array import array
from time import perf_counter
from typing import Any

import numpy as np

from robot_dynamics.errors import ConfigError, check_types, suggest
from robot_dynamics.hardware import Goal, JointCommand, Measurement, Velocity
from robot_dynamics.mpc.gait import Gait, GaitScheduler
from robot_dynamics.mpc.model import JOINTS
from robot_dynamics.mpc.observer import Observer
from robot_dynamics.mpc.plan import Plan
from robot_dynamics.mpc.scaling import derive_settings
from robot_dynamics.mpc.settings import MpcSettings, WbcSettings
from robot_dynamics.mpc.sqp import Solver
from robot_dynamics.mpc.targets import Guide
from robot_dynamics.mpc.wbc import WholeBodyControl
from robot_dynamics.robot import Robot
from robot_dynamics.settings import to_table


class Mpc:
    """A `Controller` that walks a quadruped. Assign `gait` and `target` at any time.

    Settings that are not given come from `derive_settings`. Making one compiles it, which takes
    seconds the first time for a robot, and then comes from the cache.
    """

    _gait: str | Gait
    _cycle: Gait

    def __init__(
        self,
        robot: Robot,
        settings: MpcSettings | None = None,
        wbc: WbcSettings | None = None,
        *,
        gait: str | Gait = "trot",
        target: Velocity | Goal | None = None,
    ) -> None:
        check_types(
            robot=(robot, Robot),
            settings=(settings, MpcSettings | None),
            wbc=(wbc, WbcSettings | None),
        )
        if settings is None or wbc is None:
            derived = derive_settings(robot)
            settings, wbc = settings or derived[0], wbc or derived[1]
        self.settings, self.wbc_settings = settings, wbc
        self._scheduler: GaitScheduler | None = None
        self.gait, self.target = gait, target or Velocity()
        self._solver = Solver(robot, self.settings)
        self.model = self._solver.model
        self._observer, self._guide = Observer(self.model), Guide(self.model, self.settings)
        self._wbc = WholeBodyControl(self.model, self.settings, self.wbc_settings)

        self.robot = self.model.standing_at(self.settings.initial_state[JOINTS])
        self.reset()

    @property
    def period(self) -> float:
        """The time between calls of `step`, s."""
        return 1 / self.wbc_settings.rate

    @property
    def gait(self) -> str | Gait:
        """A name in `settings.gaits`, or a `Gait`. A new one begins after the current horizon."""
        return self._gait

    @gait.setter
    def gait(self, gait: str | Gait) -> None:
        gaits = self.settings.gaits
        if not isinstance(gait, Gait) and gait not in gaits:
            raise ConfigError(f"There is no gait named {gait!r}. {suggest(str(gait), gaits)}")
        cycle = gait if isinstance(gait, Gait) else gaits[gait]
        if self._scheduler is not None and cycle != self._cycle:
            self._scheduler.switch(cycle, self._solved_at + self.settings.horizon)
        self._gait, self._cycle = gait, cycle

    @property
    def target(self) -> Velocity | Goal:
        """Where to go. It is followed while the gait lifts every foot."""
        return self._target

    @target.setter
    def target(self, target: Velocity | Goal) -> None:
        if not isinstance(target, Velocity | Goal):
            raise ConfigError(f"The target is {target!r}; give a Velocity or a Goal.")
        self._target = target

    def reset(self) -> None:
        """Forget the plan, the schedule and the statistics. The gait and target stay."""
        self.plan: Plan | None = None  # the last good one
        self.failed_solves = 0
        self._guess: Plan | None = None
        self._scheduler = None
        self._solved_at: float = -math.inf
        self._next_solve = -math.inf
        self._solve_ms, self._wbc_ms = array("f"), array("f")
        for part in (self._observer, self._guide, self._wbc):
            part.reset()

    def solve(self, measurement: Measurement | None = None) -> Plan:
        """Plan from a measurement (by default, of the standing robot), and return the plan to use.

        After a failed solve that is the last good plan, if any, and the next solve starts cold.
        """
        start, robot, settings = perf_counter(), self.robot, self.settings
        measurement = measurement or Measurement(0.0, robot.standing_qpos, np.zeros(robot.nv))
        measurement.check(robot)
        time = measurement.time
        if time < self._solved_at:
            self.reset()
        if self._scheduler is None or time > self._solved_at + 10 * settings.horizon:
            self._scheduler = GaitScheduler(
                settings.opening, self._cycle, time, settings.transition_stance
            )
        schedule, observer = self._scheduler.around(time, settings.horizon), self._observer
        state = observer.update(measurement, schedule.footfalls[schedule.phase_at(time), 0])
        reference = self._guide.lead(
            time, state, observer.ground, self._target, self._scheduler.can_travel
        )
        plan = self._solver.solve(
            time, state, schedule, reference, guess=self._guess, ground=observer.foot_level
        )
        if plan.ok:
            self.plan, self._guess = plan, None if settings.cold_start else plan
        else:
            self.failed_solves += 1
            self._guess = None
            observer.doubt_ground()
        self._solved_at = time
        self._solve_ms.append(1e3 * (perf_counter() - start))
        return self.plan or plan

    def step(self, measurement: Measurement) -> JointCommand:
        """Return finite joint torques within the motors' limits, solving first if it is due."""
        time = measurement.time
        if not self._solved_at <= time < self._next_solve - self.period / 2:
            self.solve(measurement)
            interval = 1 / self.settings.rate
            is_on_time = self._next_solve > time - interval
            self._next_solve = (self._next_solve if is_on_time else time) + interval
        start = perf_counter()
        measurement.check(self.robot)
        torques = self._wbc.torques(measurement, self.plan, self._observer.ground)
        self._wbc_ms.append(1e3 * (perf_counter() - start))
        return JointCommand(torque=torques)

    def signals(self) -> dict[str, Any]:
        """Return what a run records at each step."""
        return {
            "reference_velocity": self._guide.velocity,
            "reference_height": self._observer.ground + self.settings.base_height,
            "planned_contacts": self._wbc.contacts,
            "planned_forces": self._wbc.forces,
            "mpc_ms": self._solve_ms[-1],
            "wbc_ms": self._wbc_ms[-1],
        }

    def summary(self) -> dict[str, Any]:
        """Return the settings, and the statistics since the last reset."""
        settings = {
            "gait": self._gait,
            "target": self._target,
            "mpc": self.settings,
            "wbc": self.wbc_settings,
        }
        metrics: dict[str, float] = {
            "solves": len(self._solve_ms),
            "failed_solves": self.failed_solves,
            "late_solves": sum(ms > 1e3 / self.settings.rate for ms in self._solve_ms),
            "wbc_fallbacks": self._wbc.fallbacks,
        }
        for name, samples in (("mpc", self._solve_ms), ("wbc", self._wbc_ms)):
            if samples:
                median, p99 = np.percentile(samples, (50, 99)).tolist()
                metrics |= {f"{name}_ms_median": median, f"{name}_ms_p99": p99}
        return {"settings": to_table(settings), "metrics": metrics}
