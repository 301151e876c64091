"""The controller: a plan at the MPC's rate, and torques at whole-body control's."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from dataclasses import astuple
from time import perf_counter
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from robot_dynamics._base.settings import to_table
from robot_dynamics._base.types import Array
from robot_dynamics.compiler import compiling_in_background
from robot_dynamics.errors import ConfigError, InputError, MeasurementError, ModelError, check_types
from robot_dynamics.hardware import (
    BaseController,
    Cadence,
    Goal,
    JointCommand,
    Measurement,
    Velocity,
    assigned,
)
from robot_dynamics.mpc.hand import checked_point
from robot_dynamics.mpc.planner import Planner, PlanUpdate
from robot_dynamics.mpc.problem.gait import GAITS, Gait
from robot_dynamics.mpc.problem.model import JOINTS
from robot_dynamics.mpc.problem.plan import Plan
from robot_dynamics.mpc.problem.scaling import derive_settings, usual_gait
from robot_dynamics.mpc.problem.settings import MpcSettings, WbcSettings
from robot_dynamics.mpc.problem.terms import Term
from robot_dynamics.mpc.solver.sqp import STAGES
from robot_dynamics.mpc.timings import Timings
from robot_dynamics.mpc.wbc import WholeBodyControl
from robot_dynamics.robot import Robot, nearest_arm, speed_share

_MOST_SPEED_SHARE = 3.0  # with short, low steps it keeps up well past a usual step's need
_LONGEST_GAP = 1e4  # s between two steps, past which the clock must be in another unit


class Mpc(BaseController):
    """A `Controller` that walks a legged robot. Assign `gait` and `target` at any time.

    The gait is by default the body's own: trot, walk or tripod. With `hand`, a point in the world,
    the nearest arm is planned with the body.

    Settings that are not given come from `derive_settings`. The constructor compiles the
    controller, which takes seconds the first time for a robot. After that the code is cached.
    """

    standing_gait = GAITS["stance"]
    can_get_up = False
    robot: Robot
    _gait: str | Gait
    _cycle: Gait
    _thread: ThreadPoolExecutor | None = None
    _job: Future[tuple[PlanUpdate, float]] | None = None

    def __init__(
        self,
        robot: Robot,
        settings: MpcSettings | None = None,
        wbc: WbcSettings | None = None,
        *,
        gait: str | Gait | None = None,
        target: Velocity | Goal | None = None,
        terms: Iterable[Term] = (),
        hand: ArrayLike | None = None,
    ) -> None:
        check_types(
            robot=(robot, Robot),
            settings=(settings, MpcSettings | None),
            wbc=(wbc, WbcSettings | None),
        )
        if robot.drives.servo:
            raise ModelError(
                f"The MPC sends torques, and the servos of {robot.name} take only positions. Train "
                "a policy with `robodyn train`, and give it with --policy."
            )
        if settings is None or wbc is None:
            derived = derive_settings(robot)
            settings, wbc = settings or derived[0], wbc or derived[1]
        self.settings, self.wbc_settings = settings, wbc
        self.gait = usual_gait(robot, settings) if gait is None else gait
        self.target, self._hand = (
            target or Velocity(),
            None if hand is None else checked_point(hand),
        )
        arm = None if self._hand is None else nearest_arm(robot, self._hand)
        if not robot.abilities.stands_still:
            self.standing_gait = self._cycle
        with compiling_in_background():
            self._planner = Planner(robot, self.settings, terms, arm)
            self.model = self._planner.solver.model
            self._wbc = WholeBodyControl(self.model, self.settings, self.wbc_settings)

        self.robot = self.model.standing_at(self.settings.initial_state[JOINTS])
        self.reset()

    def __getstate__(self) -> NoReturn:
        raise InputError(
            "An Mpc holds machine code, so it cannot be copied or pickled. Pass on its robot and "
            "settings, and make another: its code is then read from the cache."
        )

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
        cycle = gait if isinstance(gait, Gait) else self.settings.gait_named(gait)
        self._gait, self._cycle = gait, cycle.for_legs(self.settings.legs)

    @property
    def target(self) -> Velocity | Goal:
        """Where to go. The target is followed only if the gait lifts every foot."""
        return self._target

    @target.setter
    def target(self, target: Velocity | Goal) -> None:
        if not isinstance(target, Velocity | Goal):
            raise ConfigError(f"The target is {target!r}; give a Velocity or a Goal.")
        self._target = target

    @property
    def hand(self) -> Array | None:
        """The hand's target (3,) in the world, m. With no other `target`, the robot walks there."""
        return self._hand

    @hand.setter
    def hand(self, point: ArrayLike) -> None:
        if self._hand is None:
            raise ConfigError("This Mpc plans no arm. Make one with Mpc(robot, hand=(x, y, z)).")
        self._hand = checked_point(point)

    @property
    def is_perceptive(self) -> bool:
        """Whether it takes the readings' height map."""
        return self.settings.perceptive

    @property
    def stance(self) -> Array:
        """(legs,): 1 for each foot that the last command stands on."""
        return self._wbc.contacts

    def seen_footholds(self) -> Array:
        """Return segments (n, 2, 3) that mark where a foot may stand on the present height map."""
        layers = self._planner.terrain and self._planner.terrain.layers
        return layers.flat_ground(3) if layers else np.zeros((0, 2, 3))

    def limitation(self) -> str | None:
        """Return a note if the gait, the ground or the legs keep it from its target."""
        gait, name = self._cycle, f"gait {self._gait}" if isinstance(self._gait, str) else "gait"
        if not gait.can_travel and not (
            self.robot.abilities.stands_still and self._target == Velocity()
        ):
            fate = "stays put" if self.robot.abilities.stands_still else "cannot keep its balance"
            return (
                f"The {name} does not lift every foot, so the robot {fate}. "
                f"Choose one that does, such as {usual_gait(self.robot, self.settings)}."
            )
        if (terrain := self._planner.terrain) and terrain.barred:
            return f"It stopped before {terrain.barred}. Steer it round."
        if terrain and terrain.blind_solves:
            return (
                "For a time it had no height map, or a stale one, and walked blind. Give the "
                "readings a fresh `height_map`."
            )
        if not isinstance(target := self._target, Velocity):
            return None
        if target.vy and not self.robot.abilities.goes_sideways:
            return f"No joint of {self.robot.name} moves its feet sideways. Ask for no vy."
        twists = (foot.driven[-1] for foot in self.model.feet if foot.turns)
        if target.yaw_rate and not all(twists):
            return f"No joint of {self.robot.name} turns its feet, so it will turn slowly at best."
        if speed_share(self.robot, np.array(astuple(target))) > _MOST_SPEED_SHARE:
            return f"The motors of {self.robot.name} are too slow for that command. Ask for less."
        speed, top = math.hypot(target.vx, target.vy), gait.top_speed(self.robot.leg_length)
        if speed > top:
            return (
                f"At {speed:.3g} m/s the {name} needs longer strides than these legs "
                f"have. Stay well under {top:.2g} m/s, or choose a quicker gait."
            )
        return None

    @property
    def terms(self) -> Mapping[str, Term]:
        """The added costs and constraints by name, with their parameters as they are now."""
        return dict(self._planner.solver.terms)

    def tune(self, term: str, /, **parameters: Any) -> None:
        """Give some of a term's parameters new values, from the next solve on. Nothing compiles."""
        self._planner.solver.tune(term, **parameters)

    def reset(self) -> None:
        """Forget the plan, the schedule and the statistics. The gait, target and terms stay."""
        if self._job:
            wait([self._job])
        self.plan: Plan | None = None  # the last good plan
        self.failed_solves, self._job = 0, None
        self._active: PlanUpdate | None = None
        self._delayed: deque[PlanUpdate] = deque()  # until their delay is over
        self._solved_at: float = -math.inf
        self._solves = Cadence()
        self._solve_ms, self._wbc_ms = Timings(), Timings()
        self._stage_ms = {stage: Timings() for stage in STAGES}
        self._planner.reset()
        self._wbc.reset()

    @contextmanager
    def in_background(self) -> Iterator[None]:
        """Inside this, `step` hands its solves to a thread, and follows the newest plan.

        That is for a plant that does not wait. If plans stop coming, `step` raises `TimeoutError`.
        """
        self._thread = ThreadPoolExecutor(1, "mpc")
        try:
            yield
        finally:
            self._thread.shutdown()
            self._thread = self._job = None

    def halting(self) -> AbstractContextManager[None]:
        """Return a context in which the robot stops, and puts all its feet down."""
        return assigned(self, target=Velocity(), gait=self.standing_gait)

    def check_ready(self) -> None:
        """Raise a `ConfigError` if a solve has failed."""
        if self.failed_solves:
            raise ConfigError(
                "The MPC found no plan; nothing was sent. Try it in simulation first."
            )

    def solve(self, measurement: Measurement | None = None) -> Plan:
        """Plan from a measurement (by default, of the standing robot), and return the plan to use.

        After a failed solve that is the last good plan, if any, and the next solve starts cold.
        """
        robot = self.robot
        measurement = measurement or Measurement(0.0, robot.standing_qpos, np.zeros(robot.nv))
        measurement.check(robot)
        if measurement.time < self._solved_at:
            self.reset()
        self._solved_at = measurement.time
        update = self._accept(*self._timed_plan(measurement))
        return self.plan or update.plan

    def _timed_plan(self, measurement: Measurement) -> tuple[PlanUpdate, float]:
        start = perf_counter()
        update = self._planner.plan(measurement, self._cycle, self._target, self._hand)
        return update, 1e3 * (perf_counter() - start)

    def _accept(self, update: PlanUpdate, ms: float) -> PlanUpdate:
        self._solve_ms.add(ms)
        for timings, seconds in zip(self._stage_ms.values(), update.stage_seconds, strict=True):
            timings.add(1e3 * seconds)
        if update.plan.ok:
            self.plan = update.plan
            self._delayed.append(update)
            self._release(update.plan.times[0])
        else:
            self.failed_solves += 1
        return update

    def _release(self, time: float) -> None:
        """Follow the newest plan whose delay is over. The first has none."""
        ready = time - self.settings.delay + self.period / 2
        while self._delayed and (not self._active or self._delayed[0].plan.times[0] <= ready):
            self._active = self._delayed.popleft()

    def step(self, measurement: Measurement) -> JointCommand:
        """Return finite torques within the motors' limits, and gains. Solve first if due."""
        time = measurement.time
        measurement.check(self.robot)
        if self.plan and time - self._solved_at > _LONGEST_GAP:
            raise MeasurementError(
                f"The time jumped from {self._solved_at:g} to {time:g}. Give it in seconds, and "
                "call reset() after a long pause."
            )
        if time < self._solved_at:
            self.reset()
        if self._job and self._job.done():
            job, self._job = self._job, None
            self._accept(*job.result())
        if not self._job and self._solves.is_due(time, 1 / self.settings.rate):
            if self._thread and self.plan:
                self._solved_at = time
                self._job = self._thread.submit(self._timed_plan, measurement)
            else:
                self.solve(measurement)
        age = time - self.plan.times[0] if self.plan else self.failed_solves / self.settings.rate
        if self._thread and age > self.settings.horizon / 4:
            raise TimeoutError(f"The MPC has had no new plan for {age:.2f} s.")
        start = perf_counter()
        self._release(time)
        command = self._wbc.command(measurement, self._active)
        self._wbc_ms.add(1e3 * (perf_counter() - start))
        return command

    def signals(self) -> dict[str, Any]:
        """Return what a run records at each step."""
        update = self._active
        return {
            "reference_velocity": update.velocity if update else (0, 0, 0),
            "reference_height": update.height if update else self.settings.base_height,
            "planned_contacts": self._wbc.contacts,
            "planned_forces": self._wbc.forces,
            "mpc_ms": self._solve_ms.latest,
            "wbc_ms": self._wbc_ms.latest,
        } | ({} if self._hand is None else {"target_hand": self._hand})

    def summary(self) -> dict[str, Any]:
        """Return the settings, and the statistics since the last reset."""
        settings: dict[str, Any] = {
            "gait": self._gait,
            "target": self._target,
            "mpc": self.settings,
            "wbc": self.wbc_settings,
        }
        if self._hand is not None:
            settings["hand"] = self._hand
        if self.terms:
            settings["terms"] = {name: term.parameters for name, term in self.terms.items()}
        metrics: dict[str, float] = {
            "solves": self._solve_ms.count(),
            "failed_solves": self.failed_solves,
            "late_solves": self._solve_ms.count(over=1e3 / self.settings.rate),
            "wbc_fallbacks": self._wbc.fallbacks,
        }
        if terrain := self._planner.terrain:
            metrics["blind_solves"] = terrain.blind_solves
        metrics |= self._solve_ms.metrics("mpc") | self._wbc_ms.metrics("wbc")
        for stage, timings in self._stage_ms.items():
            metrics |= timings.metrics(stage)
        return {"settings": to_table(settings), "metrics": metrics}
