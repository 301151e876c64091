"""From a measurement to a plan: all that the MPC does at its own rate, and all it remembers."""

import math
from collections.abc import Iterable
from struct import Struct
from typing import NamedTuple

import casadi as ca
import numpy as np

from robot_dynamics.compiler import Batch, Layout, Program
from robot_dynamics.hardware import Goal, Measurement, Velocity
from robot_dynamics.mpc.observer import Observer
from robot_dynamics.mpc.problem.gait import FLIPS, Gait, GaitScheduler
from robot_dynamics.mpc.problem.ground import Ground
from robot_dynamics.mpc.problem.model import HEIGHT, STATES
from robot_dynamics.mpc.problem.plan import Plan, Reference
from robot_dynamics.mpc.problem.settings import MpcSettings
from robot_dynamics.mpc.problem.terms import Term
from robot_dynamics.mpc.solver.sqp import Solver
from robot_dynamics.mpc.targets import KNOTS, TARGET, Guide, packed_target
from robot_dynamics.robot import Robot


class Outlook(NamedTuple):
    """A plan, and what it was made for. Nothing changes it later, so any thread may read it."""

    plan: Plan
    ground: Ground
    bumps: list[float]  # (4,) m: how far above the ground's plane each foot last stood
    velocity: list[float]  # being asked for: forwards, leftwards and turning
    height: float  # m, being asked for
    stage_seconds: list[float]  # that each of the solver's `STAGES` took


class Planner:
    """Use it from one thread at a time."""

    def __init__(self, robot: Robot, settings: MpcSettings, terms: Iterable[Term]) -> None:
        self.solver, self._settings = Solver(robot, settings, terms), settings
        model, layout = self.solver.model, Layout(lanes=1)
        ends = np.cumsum([0, 1, robot.nq, robot.nv, 4, 4, TARGET, 1 + FLIPS])
        time, *measured, target, travel = ca.vertsplit(layout.field("given", ends[-1]), ends)
        self.program = program = Program(layout)
        state, ground, bumps = Observer(program, model).update(time, *measured)
        guide = Guide(program, model, settings, target, travel)
        times, states, velocity = guide.lead(time, state, ground)
        few = ca.veccat(*ground, bumps, velocity, states[HEIGHT, 0])
        found = {"few": few, "start": state, "times": times, "states": states}
        program.stage(**{name: ca.densify(value) for name, value in found.items()})
        self._kernel, self._batch = program.compile(), Batch(layout, 1)
        guide.parameters.write(self._batch)
        self._given, self._packing = self._batch.first("given").data, Struct(f"{ends[-1]}d")
        self._few, self._state, self._times, states = map(self._batch.first, found)
        self._states = states.reshape(KNOTS, STATES)
        self._reference = Reference(self._times, self._states)  # refilled, to skip its checks
        self.reset()

    def reset(self) -> None:
        """Forget the plan and the schedule."""
        self._guess: Plan | None = None
        self._time: float = -math.inf
        self._batch.state[:] = 0

    def plan(self, measurement: Measurement, gait: Gait, target: Velocity | Goal) -> Outlook:
        """Solve once, from the last plan. After a plan that is not `ok`, the next starts cold."""
        time, settings = measurement.time, self._settings
        if time > self._time + 10 * settings.horizon:
            self._gait = gait
            self._scheduler = GaitScheduler(
                settings.opening, gait, time, settings.transition_stance
            )
        elif gait is not self._gait and gait != self._gait:
            self._gait = gait
            moment = self._scheduler.calm_moment(self._time + settings.horizon, settings.horizon)
            self._scheduler.switch(gait, moment)
        schedule = self._scheduler.around(time, settings.horizon)
        down, sensed = schedule.footfalls[schedule.phase_at(time), 0], measurement.contacts
        self._packing.pack_into(
            self._given,
            0,
            time,
            *measurement.qpos.tolist(),
            *measurement.qvel.tolist(),
            *down.tolist(),
            *([-1] * 4 if sensed is None else sensed),
            *packed_target(target),
            *self._scheduler.travel(self._time),
        )
        self._kernel(self._batch)
        few, reference = self._few.tolist(), self._reference
        reference.times[:], reference.states[:] = self._times, self._states
        ground = Ground(*few[:4])
        plan = self.solver.solve(
            time, self._state, schedule, reference, guess=self._guess, ground=ground
        )
        self._guess, self._time = plan if plan.ok and not settings.cold_start else None, time
        if not plan.ok:
            self._batch["knows_ground"] = 0
        return Outlook(plan, ground, few[4:8], few[8:11], few[11], self.solver.stage_seconds)
