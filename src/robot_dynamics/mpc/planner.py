"""From a measurement to a plan: the work and the state of the MPC at its own rate."""

import math
from collections.abc import Iterable
from struct import Struct
from typing import TYPE_CHECKING, NamedTuple

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.compiler import Batch, Layout, Program, Traced, compiled
from robot_dynamics.hardware import Goal, Measurement, Velocity
from robot_dynamics.mpc.hand import HandGuide
from robot_dynamics.mpc.observer import Observer
from robot_dynamics.mpc.problem.gait import GAITS, TRAVEL_SWITCHES, Gait, GaitScheduler
from robot_dynamics.mpc.problem.ground import Ground
from robot_dynamics.mpc.problem.model import HEIGHT, CentroidalModel
from robot_dynamics.mpc.problem.plan import Plan, Reference
from robot_dynamics.mpc.problem.settings import MpcSettings
from robot_dynamics.mpc.problem.terms import Term
from robot_dynamics.mpc.solver.sqp import Solver
from robot_dynamics.mpc.targets import KNOTS, TARGET, ReferenceGenerator, packed_target
from robot_dynamics.robot import Arm, Robot

if TYPE_CHECKING:
    from robot_dynamics.mpc.perception import TerrainGuide


class PlanUpdate(NamedTuple):
    """A plan, with its ground and reference. Immutable, so any thread may read it."""

    plan: Plan
    ground: Ground
    foothold_heights: list[float]  # m: how far above the ground's plane each foot last stood
    velocity: list[float]  # the reference: forwards, leftwards and turning
    height: float  # m, the reference
    stage_seconds: list[float]  # the time of each of the solver's `STAGES`


def trace_planner(model: CentroidalModel, settings: MpcSettings) -> Traced:
    """Return the program that goes from a measurement to the solver's start and reference."""
    robot, program = model.robot, Program(layout := Layout(lanes=1))
    ends = np.cumsum(
        [0, 1, robot.nq, robot.nv, *[len(robot.legs)] * 2, TARGET, 1 + TRAVEL_SWITCHES]
    )
    time, *measured, target, travel = ca.vertsplit(layout.field("given", ends[-1]), ends)
    state, ground, foothold_heights = Observer(program, model).update(time, *measured)
    generator = ReferenceGenerator(program, model, settings, target, travel)
    times, states, velocity = generator.advance(time, state, ground)
    summary = ca.veccat(*ground, foothold_heights, velocity, states[HEIGHT, 0])
    found = {"few": summary, "start": state, "times": times, "states": states}
    program.stage(**{name: ca.densify(value) for name, value in found.items()})
    return Traced([program])


class Planner:
    """The observer, the reference generator and the solver. Use from one thread at a time."""

    def __init__(
        self, robot: Robot, settings: MpcSettings, terms: Iterable[Term], arm: Arm | None = None
    ) -> None:
        self.solver, self._settings = Solver(robot, settings, terms, arm=arm), settings
        layout, [self._kernel], _ = compiled(trace_planner, self.solver.model, settings)
        self._batch = Batch(layout, 1)
        self._given = self._batch.first("given").data
        self._packing = Struct(f"{len(self._given)}d")
        found = map(self._batch.first, ("few", "start", "times", "states"))
        self._summary, self._state, self._times, states = found
        self._states = states.reshape(KNOTS, -1)
        self._reference = Reference(self._times, self._states)  # refilled, to skip its checks
        self._soles = self._batch.first("footholds").reshape(-1, 3)
        self.terrain: TerrainGuide | None = None
        if settings.perceptive:
            from robot_dynamics.mpc import perception  # which imports SciPy

            self.terrain = perception.TerrainGuide(self.solver.model, settings)
        self.reset()

    def reset(self) -> None:
        """Forget the plan and the schedule."""
        self._guess: Plan | None = None
        self._time: float = -math.inf
        self._hand: HandGuide | None = None
        self._batch.state[:] = 0
        if self.terrain:
            self.terrain.reset()

    def plan(
        self,
        measurement: Measurement,
        gait: Gait,
        target: Velocity | Goal,
        hand: Array | None = None,
    ) -> PlanUpdate:
        """Solve, warm-started by the last plan. After a failure, the next solve starts cold."""
        time, settings, terrain = measurement.time, self._settings, self.terrain
        if hand is not None and not (self._hand and self._hand.target is hand):
            self._hand = HandGuide(self.solver.model, hand, time, measurement.qpos)
        guide = self._hand
        asked = target = guide.goal if guide and guide.goal and target == Velocity() else target
        if terrain and terrain.barred:
            target = Velocity()
            gait = GAITS["stance"] if self.solver.model.robot.abilities.stands_still else gait
        if time > self._time + 10 * settings.horizon:
            self._gait = gait
            self._scheduler = GaitScheduler(
                settings.opening, gait, time, settings.transition_stance
            )
        elif gait is not self._gait and gait != self._gait:
            self._gait = gait
            moment = self._scheduler.switch_time(self._time + settings.horizon, settings.horizon)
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
            *([-1] * len(down) if sensed is None else sensed),
            *packed_target(target),
            *self._scheduler.travel(self._time),
        )
        self._kernel(self._batch)
        summary, reference = self._summary.tolist(), self._reference
        reference.times[:], reference.states[:] = self._times, self._states
        ground = Ground(*summary[:4])
        steps = None
        if terrain:
            terrain.see(measurement, self._soles, down, asked)
            steps = terrain.lead(time, self._state, self._soles, schedule, reference, ground)
        if guide:
            point = guide.advance(time, reference.states, gait.can_travel and target is guide.goal)
            self.solver.tune("hand_position", point=point)
        plan = self.solver.solve(
            time, self._state, schedule, reference, guess=self._guess, ground=ground, steps=steps
        )
        self._guess, self._time = plan if plan.ok and not settings.cold_start else None, time
        if not plan.ok:
            self._batch["knows_ground"] = 0
        return PlanUpdate(
            plan,
            ground,
            summary[4:-4],
            summary[-4:-1],
            reference.states.item(0, HEIGHT),
            self.solver.stage_seconds,
        )
