"""A live run from end to end: the check, the loop, and the record."""

import gc
import math
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from robot_dynamics._base.files import user_path
from robot_dynamics._base.interrupts import handling
from robot_dynamics._base.settings import to_table
from robot_dynamics._base.user_code import call_factory
from robot_dynamics.errors import ConfigError, InputError, InputWarning, MeasurementError
from robot_dynamics.estimation import Estimated, EstimatorSettings
from robot_dynamics.hardware import Controller, Measurement, Plant, as_controller, as_plant
from robot_dynamics.live.loop import Loop, TiltError
from robot_dynamics.live.preflight import check_plant, checked
from robot_dynamics.live.routine import PHASES, Routine
from robot_dynamics.live.settings import LiveSettings
from robot_dynamics.robot import Robot
from robot_dynamics.runs import Recorder, Run, count_steps, finished_run, mean_speeds

_SIGNALS = "SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGTSTP", "SIGBREAK"
_SWITCH_INTERVAL = 1e-4  # s that the MPC's thread may keep the loop waiting; Python's own is 5 ms


class Fault(RuntimeError):
    """A live run was cut short, and damping was sent. `__cause__` is the reason.

    `run` is the record up to then, or None if there was no step to record.
    """

    run: Run | None = None


def load_plant(path: str | os.PathLike[str], robot: Robot) -> Plant:
    """Return a Python file's `make_plant(robot)`, or the plant of unitree:INTERFACE[:DOMAIN]."""
    if (name := os.fspath(path)).partition(":")[0] == "unitree":
        if not (found := re.fullmatch(r"unitree:([^:\0-\x1f]+)(?::([0-9]{1,9}))?", name)):
            raise ConfigError(f"The plant is {name!r}. Write unitree:eth0, or unitree:lo:DOMAIN.")
        from robot_dynamics.live.unitree import UnitreePlant

        return UnitreePlant(robot, found[1], int(found[2] or 0))
    return call_factory(user_path(path), "plant", ("robot", "timestep", "reset", "step"), robot)


def run_live(
    controller: Controller,
    plant: Plant,
    *,
    seconds: float,
    settings: LiveSettings | None = None,
    estimator: EstimatorSettings | None = None,
    on_step: Callable[[Measurement, str], object] | None = None,
    scratch: str | os.PathLike[str] | None = None,
) -> Run:
    """Check a plant, stand it up, run a controller for `seconds`, and lay it down again.

    On three feet or more, readings go through the estimator. `on_step` sees each measurement and
    the name of the phase, and must be quick. A failed check raises `MeasurementError` with nothing
    sent. Anything that goes wrong later raises `Fault`, once the joints are in damping.
    """
    robot, settings = plant.robot, settings or LiveSettings()
    if not (isinstance(plant.timestep, int | float) and 1e-4 <= plant.timestep <= 0.02):
        raise ConfigError(f"The plant's timestep is {plant.timestep!r}; use 0.0001 to 0.02 s.")
    count_steps(seconds, plant.timestep)
    if doubts := robot.doubtful_wiring:
        raise ConfigError(f"Nothing is sent while its wiring is in doubt. {doubts[0]}")
    if plant.timestep > 2 * controller.period:
        note = f"The plant's timestep is {plant.timestep} s, and the controller needs "
        note += f"{controller.period:.3g}. It will act too seldom, and the robot may fall."
        warnings.warn(note, InputWarning, stacklevel=2)
    controller, plant = as_controller(controller), as_plant(plant)
    controller.fit(robot)
    routine = Routine(controller, plant, seconds, settings)
    is_on_feet = len(robot.feet) > 1 and not controller.hangs
    estimated = Estimated(routine, robot, estimator) if is_on_feet else None
    if estimated and estimated.estimator:
        routine.on_landing = estimated.estimator.reset
    controller.reset()
    # The robot's clock may run at half the wall's.
    steps = math.ceil(2 * (routine.longest + settings.damping_seconds) / plant.timestep)
    loop = Loop(plant, routine, settings, Recorder(steps, scratch))

    with _real_time(loop), controller.in_background():
        first = _checked_start(plant, settings)
        if plant.take_over():
            first = _checked_start(plant, settings)
        outer = estimated if estimated and first.readings else routine
        controller.step(first)  # a first call is often slow, so it is made and thrown away
        controller.check_ready()
        outer.reset()
        loop.run(outer, checked(plant.read(), robot) if plant.can_read else first, on_step)
    routine.close()

    cause, result = loop.cause, None
    own: dict[str, Any] = {"fell": isinstance(cause, TiltError), "late_steps": loop.late_steps}
    own["dropouts"] = loop.dropouts
    own["fault"] = cause and f"While {loop.phase}: {_describe(cause)}"
    if not loop.is_damped:
        own["fault"] = (
            f"{own['fault'] or ''} THE PLANT DID NOT CONFIRM DAMPING: CUT THE POWER.".strip()
        )
    if loop.recorder.rows:
        given = {"seconds": seconds, "live": to_table(settings)}
        result = finished_run(outer, plant, rows := loop.recorder.finish(), given, own)
        start, end = rows["phase"].searchsorted(PHASES.index("running") + np.array([0, 1]))
        if end > start:
            result.metrics.update(mean_speeds(rows["qpos"][start:end], rows["qvel"][start:end]))
    if own["fault"] or not result:
        fault = Fault(own["fault"])
        fault.run = result
        raise fault from cause
    return result


def _checked_start(plant: Plant, settings: LiveSettings) -> Measurement:
    check = check_plant(plant, settings)
    if check.problems:
        raise MeasurementError("\n".join(["The check failed; nothing was sent.", *check.problems]))
    return check.last


def _describe(cause: BaseException) -> str:
    if isinstance(cause, KeyboardInterrupt):
        return "It was interrupted."
    is_ours = isinstance(cause, InputError | TimeoutError)
    return str(cause) if is_ours else f"{type(cause).__name__}: {str(cause).rstrip('.')}."


@contextmanager
def _real_time(loop: Loop) -> Iterator[None]:
    """Keep Python's own pauses short, and make every request to stop a `KeyboardInterrupt`."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_INTERVAL)
    gc.freeze()  # a full collection, over all that has been imported, takes tens of milliseconds
    try:
        with handling(_SIGNALS, loop.interrupt):
            yield
    finally:
        gc.unfreeze()
        sys.setswitchinterval(interval)
