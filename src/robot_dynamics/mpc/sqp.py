"""Multiple-shooting SQP, step for step as in OCS2."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robot_dynamics.compiler import Batch
from robot_dynamics.errors import ConfigError, MeasurementError, suggest
from robot_dynamics.mpc.formulas import weight_compensating_input
from robot_dynamics.mpc.gait import CONTACTS, ModeSchedule
from robot_dynamics.mpc.ground import Ground
from robot_dynamics.mpc.lagrangian import packed
from robot_dynamics.mpc.model import INPUTS, STATES, CentroidalModel
from robot_dynamics.mpc.plan import Plan, Reference, time_grid
from robot_dynamics.mpc.riccati import RiccatiSweep
from robot_dynamics.mpc.settings import MpcSettings, SqpSettings
from robot_dynamics.mpc.terms import Term, by_name
from robot_dynamics.mpc.transcription import Transcription
from robot_dynamics.orientation import Array
from robot_dynamics.robot import Robot


@dataclass(frozen=True)
class _Merit:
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

    Making one compiles it, or loads it from the cache. Use it from one thread at a time.
    """

    def __init__(self, robot: Robot, settings: MpcSettings, terms: Iterable[Term] = ()) -> None:
        self.settings, self.terms = settings, by_name(terms)
        self.model = CentroidalModel(robot, settings.model, settings.default_joints)
        self._programs = programs = Transcription(self.model, settings, list(self.terms.values()))
        self._linearise, self._recover, self._evaluate = (
            program.compile()
            for program in (programs.linearise, programs.recover, programs.evaluate)
        )
        self._sweep = RiccatiSweep(programs.layout)
        self._batch = Batch(programs.layout, 0)
        self._nominal_inputs = np.array(
            [weight_compensating_input(robot.mass, c, robot.gravity) for c in CONTACTS]
        )

    def tune(self, term: str, /, **parameters: Any) -> None:
        """Give some of a term's parameters new values, from the next solve on. Nothing compiles."""
        if term not in self.terms:
            hint = suggest(term, self.terms) if self.terms else "Give it to the MPC in `terms`."
            raise ConfigError(f"There is no term named {term!r}. {hint}")
        self.terms[term] = self.terms[term].tuned(**parameters)

    @np.errstate(over="ignore", invalid="ignore")  # these end in the status "failed"
    def solve(
        self,
        time: float,
        state: ArrayLike,
        schedule: ModeSchedule,
        reference: Reference,
        *,
        guess: Plan | None = None,
        ground: Ground | float = 0.0,
    ) -> Plan:
        """Return a plan for one horizon from a state (24,). Check its `ok` before following it.

        `guess` is an earlier plan to start from. `ground` may be one number: the height of a
        level one, m.
        """
        start, sqp = np.asarray(state, dtype=float), self.settings.sqp
        if start.shape != (STATES,) or not math.isfinite(time + start.sum()):
            raise MeasurementError(f"At {time} s the state is {start}; give 24 finite numbers.")
        times, phases = time_grid(time, time + self.settings.horizon, sqp.dt, schedule)
        footfalls = schedule.footfalls[phases].reshape(len(phases), 12)
        if not np.isfinite(footfalls).all():
            raise ConfigError(
                "A swing in the horizon has no beginning or no end. "
                "Begin and end the schedule with STANCE."
            )
        states, inputs = self._first_guess(times, phases, start, schedule, guess)
        starts = times[:-1, None]
        data = reference.at(times[:-1]), starts, times[1:, None] - starts, footfalls
        batch = self._batch_for(len(phases))
        batch["ground"] = ground if isinstance(ground, Ground) else Ground(ground)
        multipliers = self._first_multipliers(times[:-1], guess)
        terms = list(self.terms.values())

        status: Any = "iterating"
        iterations = updates = 0
        while status == "iterating" and iterations < sqp.iterations:
            iterations += 1
            batch["node"] = np.concatenate([states[:-1], states[1:], inputs, *data], axis=1)
            if self.terms:
                batch["terms"], batch["multipliers"] = packed(terms, updates), multipliers
            first_step = start - states[0]
            status, merit, fraction = self._iterate(batch, first_step)
            trial = batch["trial"]
            if status != "failed":
                states = np.concatenate([[states[0] + fraction * first_step], trial[:, INPUTS:-12]])
                inputs = trial[:, :INPUTS]
            # After a step that was cut short, the forces are not yet those of a minimum.
            if terms and status != "failed" and not 0 < fraction < 1:
                earlier, multipliers, updates = multipliers, batch["next_multipliers"], updates + 1
                is_moving = np.abs(multipliers - earlier).max(initial=0) > sqp.step_tolerance
                status = "iterating" if is_moving and status == "converged" else status
            elif terms and status == "converged":
                status = "iterating"
        return Plan(
            times=times,
            states=states,
            inputs=inputs,
            gains=batch["gains"].reshape(-1, INPUTS, STATES),
            foot_velocities=trial[:, -12:].reshape(-1, 4, 3),
            multipliers=multipliers,
            schedule=schedule,
            phases=phases,
            cost=merit.cost,
            violation=merit.violation,
            iterations=iterations,
            status=status,
        )

    def _batch_for(self, count: int) -> Batch:
        if count > self._batch.capacity:
            self._batch = Batch(self._programs.layout, count + 8)
            self._programs.node.parameters.write(self._batch)
        self._batch.count = count
        return self._batch

    def _first_guess(
        self, times: Array, phases: Any, start: Array, schedule: ModeSchedule, guess: Plan | None
    ) -> tuple[Array, Array]:
        """Follow an earlier plan while it lasts; then hold the state, and carry the weight."""
        if guess is None or guess.times[-1] <= times[0]:
            states, inputs, known = np.tile(start, (len(times), 1)), np.empty((len(times), 24)), 0
        else:
            states, inputs = guess.at(times)
            known = max(int(times.searchsorted(guess.times[-1], "right")) - 1, 0)
            states[known + 1 :] = states[known]
        inputs[known:-1] = self._nominal_inputs[np.array(schedule.modes)[phases[known:]]]
        return states, inputs[:-1]

    def _first_multipliers(self, times: Array, guess: Plan | None) -> Array:
        """Take those of an earlier plan's interval at each time."""
        count = self._programs.node.terms.count
        if guess is None or not count or guess.multipliers.shape[1] != count:
            return np.zeros((len(times), count))
        middles = (guess.times[:-1] + guess.times[1:]) / 2
        return guess.multipliers.take(middles.searchsorted(times), axis=0, mode="clip")

    def _merit(self, batch: Batch, squared_gap: float) -> _Merit:
        cost, squared_violation = batch["merit"].sum(axis=0).tolist()
        return _Merit(cost, math.sqrt(squared_violation + squared_gap))

    def _iterate(self, batch: Batch, first_step: Array) -> tuple[str, _Merit, float]:
        """Take one step, into the field "trial". Return the status, the merit and its fraction."""
        sqp, gap = self.settings.sqp, float(first_step @ first_step)
        self._linearise(batch)
        old = self._merit(batch, gap)
        self._sweep(batch, first_step)
        self._recover(batch)
        slope, state_squares, input_squares = batch["progress"].sum(axis=0).tolist()
        if not math.isfinite(old.cost + slope + state_squares + input_squares):
            return "failed", old, 0.0
        length = math.sqrt(max(state_squares + gap, input_squares))

        fraction = 1.0
        while True:
            batch["fraction"] = fraction
            self._evaluate(batch)
            new = self._merit(batch, gap * (1 - fraction) ** 2)
            if not fraction:
                return "stalled" if old.violation > sqp.high_violation else "converged", old, 0.0
            if _is_better(new, old, fraction * slope, sqp):
                break
            fraction *= sqp.step_decay
            if fraction < sqp.min_step or fraction * length < sqp.step_tolerance:
                fraction = 0.0
        is_settled = (
            abs(new.cost - old.cost) < sqp.cost_tolerance and new.violation < sqp.low_violation
        )
        is_done = is_settled or fraction * length < sqp.step_tolerance
        return "converged" if is_done else "iterating", new, fraction
