"""The loop against the wall clock. However it ends, the joints end in damping."""

import math
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from robot_dynamics.errors import ConfigError, MeasurementError
from robot_dynamics.hardware import (
    BaseController,
    BasePlant,
    JointCommand,
    Measurement,
    Motors,
    within_limits,
)
from robot_dynamics.live.preflight import checked
from robot_dynamics.live.routine import PHASES, Routine
from robot_dynamics.live.settings import LiveSettings
from robot_dynamics.orientation import tilt_of
from robot_dynamics.runs import Recorder, exchanged

_OVERTRAVEL = 0.5  # rad beyond a joint's limit, which only a faulty encoder reads
_MAX_CLOCK_JUMP = 0.5  # s by which the robot's clock may gain on ours between two measurements


class TiltError(MeasurementError):
    """The base tilted too far."""


class Loop:
    """The real-time loop. After `run`, `cause` is any error that ended it, in `phase`.

    `is_damped` says whether the plant took the last command of damping without an error.
    """

    def __init__(
        self, plant: BasePlant, routine: Routine, settings: LiveSettings, recorder: Recorder
    ) -> None:
        self._plant, self._routine, self._settings = plant, routine, settings
        self._limits = Motors(plant.robot).torque_limits
        self._damping = plant.damping_command = routine.damping.per_joint(plant.robot)
        self._stale = max(settings.stale, 2 * plant.timestep, plant.longest_gap)
        self._using_plant, self._is_over = plant.call_lock, threading.Event()
        self.recorder, self.phase = recorder, PHASES[0]
        self.cause: BaseException | None = None
        self.late_steps = self.dropouts = 0
        self.is_damped, self._damping_since = False, math.inf
        lower, upper = (plant.robot.joint_values(name) for name in ("lower", "upper"))
        self._lower, self._upper = lower - _OVERTRAVEL, upper + _OVERTRAVEL

    def interrupt(self, *_: object) -> None:
        """Handle a signal. Damping is not interrupted, unless it is stuck."""
        elapsed = time.perf_counter() - self._damping_since
        if not 0 <= elapsed <= 2 * self._settings.damping_seconds:
            self._damping_since = time.perf_counter()
            raise KeyboardInterrupt

    def run(
        self, controller: BaseController, first: Measurement, on_step: Callable[..., object] | None
    ) -> None:
        """Run `controller`, the routine or its estimator, to the end. Then send damping."""
        self._start = first.time
        self._tick = self._received_at = self._sent_at = time.perf_counter()
        try:
            try:
                threading.Thread(target=self._watchdog, name="watchdog", daemon=True).start()
                self._control(controller, first, on_step)
            finally:
                self._damping_since = time.perf_counter()
        except BaseException as error:
            self.cause = error
        self._is_over.set()
        with suppress(KeyboardInterrupt):  # only if the plant is stuck
            for _ in range(math.ceil(self._settings.damping_seconds / self._plant.timestep)):
                try:
                    self._send(self._damping)
                    self.is_damped = True
                except (Exception, SystemExit) as error:  # the next try may get through
                    self.cause, self.is_damped = self.cause or error, False
                    self._damp()
                self._wait()

    def _control(
        self, controller: BaseController, now: Measurement, on_step: Callable[..., object] | None
    ) -> None:
        plant, routine, newest, was_stale = self._plant, self._routine, now.time - 1e-6, False
        while routine.phase != "damping":
            arrived = time.perf_counter()
            if (
                not 0
                <= now.time - newest
                <= (silence := arrived - self._received_at) + _MAX_CLOCK_JUMP
            ):
                raise MeasurementError(f"The time jumped from {newest} to {now.time} s.")
            if silence > self._stale + self._settings.grace:
                raise MeasurementError(f"No new measurement came for {1e3 * silence:.0f} ms.")
            if is_new := now.time > newest:
                newest, self._received_at = now.time, arrived
                command = self._command(controller, now, on_step)
            if (
                age := time.perf_counter() - self._received_at
            ) > self._stale + self._settings.grace:
                raise TimeoutError(f"The controller held up the loop for {1e3 * age:.0f} ms.")
            is_stale = age > self._stale
            self.dropouts, was_stale = self.dropouts + (is_stale and not was_stale), is_stale
            sent = self._damping if is_stale else command
            later, torques = self._unpacked(self._send(sent))
            if is_new:
                signals = controller.signals() | exchanged(now, sent)
                self._record(controller.estimate or now, torques, signals)
            self.late_steps += not self._wait()
            with self._using_plant:
                now = checked(plant.read() if plant.can_read else later, plant.robot)

    def _command(
        self, controller: BaseController, now: Measurement, on_step: Callable[..., object] | None
    ) -> JointCommand:
        """Return a command that is finite and within the motors' limits."""
        if (tilt := tilt_of(now.qpos[3:7])) > self._settings.max_tilt:
            raise TiltError(f"The base tilted by {tilt:.2f} rad.")
        if (is_out_of_range := (now.qpos[7:] < self._lower) | (now.qpos[7:] > self._upper)).any():
            name, at = (
                self._plant.robot.joint_names[is_out_of_range.argmax()],
                now.qpos[7:][is_out_of_range][0],
            )
            raise MeasurementError(f"{name} reads {at:.3g}, far out of range. Check its encoder.")
        if on_step:
            on_step(controller.estimate or now, self.phase)
        try:
            command = controller.step(now).per_joint(self._plant.robot)
        finally:
            self.phase = self._routine.phase
        state = now.qpos[7:], now.qvel[6:]
        if not np.isfinite(demand := command.demand(*state)).all():
            raise ConfigError(f"The command gives torques {demand}. Fix the controller.")
        return within_limits(command, *state, self._limits)

    def _unpacked(self, answer: Any) -> tuple[Measurement, Any]:
        is_pair = isinstance(answer, tuple | list) and len(answer) == 2
        if not (is_pair and np.shape(answer[1]) == self._limits.shape):
            raise MeasurementError(
                f"The plant's step must return a Measurement and {len(self._limits)} torques. If "
                "the motors report none, give command.demand(positions, velocities)."
            )
        return answer[0], answer[1]

    def _send(self, command: JointCommand) -> Any:
        with self._using_plant:
            self._sent_at = time.perf_counter()
            return self._plant.step(command)

    def _record(self, now: Measurement, torques: Any, signals: dict[str, Any]) -> None:
        row = {"time": now.time - self._start, "qpos": now.qpos, "qvel": now.qvel, "ctrl": torques}
        self.recorder.add(signals | row | {"phase": PHASES.index(self.phase)})

    def _wait(self) -> bool:
        """Sleep until the next step, and return whether the loop is less than a step late."""
        self._tick += self._plant.timestep
        if (spare := self._tick - time.perf_counter()) > 0:
            time.sleep(spare)
        elif spare < -self._plant.timestep:
            self._tick -= spare  # too late to catch up
            return False
        return True

    def _watchdog(self) -> None:
        """Send damping from another thread while the loop is stuck, in the controller or plant."""
        step, warned_at = self._plant.timestep, 0.0
        while not self._is_over.wait(
            max(self._sent_at + self._stale - time.perf_counter(), step / 2)
        ):
            if (silence := time.perf_counter() - (sent := self._sent_at)) < self._stale:
                continue
            self._damp()
            if sent != warned_at and silence > self._stale + self._settings.grace:
                warned_at = sent
                with suppress(OSError):
                    print("The controller or the plant is stuck; sending damping.", file=sys.stderr)

    def _damp(self) -> None:
        with suppress(Exception, SystemExit):
            self._plant.damp()
