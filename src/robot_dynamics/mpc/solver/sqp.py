"""Multiple-shooting SQP, step for step as in OCS2."""

import math
from collections.abc import Iterable
from struct import Struct
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from robot_dynamics._base.types import Array
from robot_dynamics.compiler import Batch, compiled
from robot_dynamics.errors import ConfigError, MeasurementError, suggest
from robot_dynamics.mpc.problem.gait import ModeSchedule
from robot_dynamics.mpc.problem.ground import Ground
from robot_dynamics.mpc.problem.lagrangian import packed
from robot_dynamics.mpc.problem.limits import needed_terms
from robot_dynamics.mpc.problem.model import CentroidalModel, planned_feet
from robot_dynamics.mpc.problem.plan import Plan, Reference, time_grid
from robot_dynamics.mpc.problem.settings import MpcSettings, SqpSettings
from robot_dynamics.mpc.problem.steps import Step
from robot_dynamics.mpc.problem.terms import Term, by_name
from robot_dynamics.mpc.solver.results import Collector, Results
from robot_dynamics.mpc.solver.riccati import RiccatiSweep
from robot_dynamics.mpc.solver.transcription import trace_solver
from robot_dynamics.mpc.solver.warm_start import WarmStart
from robot_dynamics.robot import Arm, Robot

STAGES = "linearise", "riccati", "search"
_GROUND = Struct("4d")


class _Merit(NamedTuple):
    cost: float
    violation: float


def _is_better(new: _Merit, old: _Merit, slope: float, sqp: SqpSettings) -> bool:
    """Return whether the filter accepts a step, along which the cost should change by `slope`."""
    is_more_feasible = new.violation < (1 - sqp.filter_margin) * old.violation
    if not math.isfinite(new.cost + new.violation):
        return False
    if new.violation > sqp.high_violation:
        return is_more_feasible
    if max(new.violation, old.violation) < sqp.low_violation and slope < 0:
        return new.cost < old.cost + sqp.armijo_factor * slope
    return is_more_feasible or new.cost < old.cost - sqp.filter_margin * old.violation


class Solver:
    """Solves the MPC's problem for any start, schedule and reference. It keeps no history.

    The constructor compiles the solver, or loads it from the cache. Use from one thread at a time.
    """

    def __init__(
        self,
        robot: Robot,
        settings: MpcSettings,
        terms: Iterable[Term] = (),
        *,
        arm: Arm | None = None,
    ) -> None:
        """`terms` are added to those that the body needs, or replace those of the same name."""
        sizes = len(robot.legs), sum(len(leg.joints) for leg in robot.legs)
        if sizes != (settings.legs, settings.joints):
            planned_feet(robot)  # a body that no settings would suit is told so first
            raise ConfigError(
                f"The settings are for {settings.legs} legs with {settings.joints} joints, and "
                f"{robot.name} has {sizes[0]} with {sizes[1]}. Start from derive_settings(robot)."
            )
        self.model = CentroidalModel(robot, settings.model, settings.default_joints, arm)
        self.settings, self.terms = (
            settings,
            needed_terms(self.model, settings.perceptive) | by_name(terms),
        )
        layout, kernels, self._multipliers = compiled(
            trace_solver, self.model, settings, list(self.terms.values())
        )
        self._linearise, self._recover, self._evaluate = kernels
        self._sweep, self._collect = RiccatiSweep(layout), Collector(layout)
        self._batch, self._warm_start = Batch(layout, 0), WarmStart(layout, robot.weight)
        self.stage_seconds = [0.0] * len(STAGES)  # of the last solve

    def tune(self, term: str, /, **parameters: Any) -> None:
        """Give some of a term's parameters new values, from the next solve on. Nothing compiles."""
        if term not in self.terms:
            hint = suggest(term, self.terms) if self.terms else "Give it to the MPC in `terms`."
            raise ConfigError(f"There is no term named {term!r}. {hint}")
        self.terms[term] = self.terms[term].tuned(**parameters)

    def solve(
        self,
        time: float,
        state: ArrayLike,
        schedule: ModeSchedule,
        reference: Reference,
        *,
        guess: Plan | None = None,
        ground: Ground | float = 0.0,
        steps: Array | None = None,
    ) -> Plan:
        """Return a plan for one horizon from a state. Check its `ok` before following it.

        `guess` is an earlier plan to start from. `ground` may be one number: the height of level
        ground, m. With `perceptive` settings, `steps` take its place: see `Plan.steps`.
        """
        start, sqp = np.asarray(state, dtype=float), self.settings.sqp
        states, inputs = self.model.state_size, self.model.input_size
        if start.shape != (states,) or not math.isfinite(time + sum(start.tolist())):
            raise MeasurementError(
                f"At {time} s the state is {start}; give {states} finite numbers."
            )
        if reference.states.shape[1] != states:
            raise ConfigError(
                f"The reference's states are {reference.states.shape}; give (n, {states})."
            )
        schedule = schedule.for_legs(self.settings.legs)
        times, phases = time_grid(time, time + self.settings.horizon, sqp.dt, schedule)
        batch = self._batch_for(len(phases))
        footfalls = schedule.footfalls
        if self.settings.perceptive:
            shape = len(footfalls), len(Step._fields), self.settings.legs
            if steps is None or steps.shape != shape:
                raise ConfigError(f"A perceptive solver needs `steps` of shape {shape}.")
            footfalls = np.concatenate([footfalls, steps], axis=1)
        self._warm_start(batch, (times, phases), footfalls, reference, start, guess)
        plane = ground if isinstance(ground, Ground) else Ground(ground)
        _GROUND.pack_into(self._ground, 0, *plane)
        multipliers, terms = self._initial_multipliers(times, guess), list(self.terms.values())

        status: Any = "iterating"
        iterations = updates = 0
        self.stage_seconds = [0.0] * len(STAGES)
        while status == "iterating" and iterations < sqp.iterations:
            if iterations:
                batch["iterate"] = batch["trial"]
            if terms:
                batch["terms"], batch["multipliers"] = packed(terms, updates), multipliers
            iterations += 1
            status, merit, fraction, gains, rows = self._iterate(batch, start)
            # After a step that was cut short, the forces are not yet those of a minimum.
            if terms and status != "failed" and not 0 < fraction < 1:
                earlier, multipliers, updates = multipliers, batch["next_multipliers"], updates + 1
                is_moving = np.abs(multipliers - earlier).max(initial=0) > sqp.step_tolerance
                status = "iterating" if is_moving and status == "converged" else status
            elif terms and status == "converged":
                status = "iterating"
        return Plan(
            times=times,
            states=rows[:, :states],
            inputs=rows[:-1, states : states + inputs],
            gains=gains,
            foot_velocities=rows[:-1, states + inputs :].reshape(len(phases), -1, 3),
            multipliers=multipliers,
            schedule=schedule,
            phases=phases,
            cost=merit.cost,
            violation=merit.violation,
            iterations=iterations,
            status=status,
            steps=steps,
        )

    def _batch_for(self, count: int) -> Batch:
        if count >= self._batch.capacity:
            self._batch = Batch(self._batch.layout, count + 8)
            slots = self._batch.layout.fields
            self._ground = self._batch.shared[slots["ground"].slots].data
            self._fraction = self._batch.shared[slots["fraction"].slots]
            self._first_step = self._batch.first("step")[-self.model.state_size :].data
        self._batch.count = count
        return self._batch

    def _initial_multipliers(self, times: Array, guess: Plan | None) -> Array:
        """Return the multipliers of an earlier plan at each time, or zeros."""
        count = self._multipliers
        if guess is None or not count or guess.multipliers.shape[1] != count:
            return np.zeros((len(times) - 1, count))
        middles = (guess.times[:-1] + guess.times[1:]) / 2
        return guess.multipliers.take(middles.searchsorted(times[:-1]), axis=0, mode="clip")

    def _try_step(self, batch: Batch, fraction: float) -> Results:
        """Evaluate a fraction of the step, and write the result to "trial"."""
        self._fraction[0] = fraction
        self._evaluate(batch)
        return self._collect(batch)

    def _iterate(self, batch: Batch, start: Array) -> tuple[str, _Merit, float, Array, Array]:
        """Take one step. Return the status, the merit, the step's share, the gains and results."""
        began = perf_counter()
        self._linearise(batch)
        linearised = perf_counter()
        gains = self._sweep(batch, start)
        self._recover(batch)
        swept = perf_counter()
        status, merit, fraction, rows = self._search(batch)
        for stage, time in enumerate(
            (linearised - began, swept - linearised, perf_counter() - swept)
        ):
            self.stage_seconds[stage] += time
        return status, merit, fraction, gains, rows

    def _search(self, batch: Batch) -> tuple[str, _Merit, float, Array]:
        """Shorten the step until the filter accepts it."""
        sqp, gap = self.settings.sqp, math.hypot(*self._first_step.tolist())
        gap *= gap
        (cost, squares, slope, state_squares, input_squares, *tried), rows = self._try_step(
            batch, 1.0
        )
        old, fraction = _Merit(cost, math.sqrt(squares + gap)), 1.0
        if not math.isfinite(cost + slope + state_squares + input_squares):
            batch["trial"] = batch["iterate"]
            return "failed", old, 0.0, self._collect(batch).nodes
        length = math.sqrt(max(state_squares + gap, input_squares))
        while not _is_better(
            new := _Merit(tried[0], math.sqrt(tried[1] + gap * (1 - fraction) ** 2)),
            old,
            fraction * slope,
            sqp,
        ):
            fraction *= sqp.step_decay
            if fraction < sqp.min_step or fraction * length < sqp.step_tolerance:
                status = "stalled" if old.violation > sqp.high_violation else "converged"
                return status, old, 0.0, self._try_step(batch, 0.0).nodes
            sums, rows = self._try_step(batch, fraction)
            tried = sums[-2:]
        is_settled = (
            abs(new.cost - old.cost) < sqp.cost_tolerance and new.violation < sqp.low_violation
        )
        is_done = is_settled or fraction * length < sqp.step_tolerance
        return "converged" if is_done else "iterating", new, fraction, rows
