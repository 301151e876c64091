"""The one loop that joins a controller to a plant."""

import math
import os
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.errors import ConfigError
from robot_dynamics.hardware import (
    BaseController,
    BasePlant,
    Cadence,
    Controller,
    JointCommand,
    Measurement,
    Plant,
    as_controller,
    as_plant,
)
from robot_dynamics.robot import Robot
from robot_dynamics.runs.falls import FallWatch
from robot_dynamics.runs.following import TargetLog
from robot_dynamics.runs.judging import judged
from robot_dynamics.runs.metrics import motion_metrics
from robot_dynamics.runs.record import Run
from robot_dynamics.runs.recorder import Recorder

MAX_STEPS = 2_000_000


class EndRun(Exception):
    """Raise this in `on_step` to end a run early. The run is returned as usual."""


def count_steps(seconds: float, timestep: float) -> int:
    """Return how many steps a run takes. Raise if they are too many to record."""
    if not 0 < seconds <= MAX_STEPS * timestep:
        raise ConfigError(
            f"seconds is {seconds}; use more than 0, up to {MAX_STEPS * timestep:.0f}."
        )
    return max(math.ceil(seconds / timestep - 1e-6), 1)


def run(
    controller: Controller,
    plant: Plant,
    *,
    seconds: float,
    on_step: Callable[[Measurement], object] | None = None,
    scratch: str | os.PathLike[str] | None = None,
) -> Run:
    """Reset both, then run them in lock step until the time is up or the robot has fallen.

    The controller says what counts as a fall. A robot that starts fallen has time to get up.
    The plant waits for the controller, so the result does not depend on the machine's load.
    `on_step` sees each measurement before the controller does: use it to steer or to show progress.
    A long run is recorded on disk: in the folder `scratch`, or else in the temporary one.
    """
    steps, robot = count_steps(seconds, plant.timestep), plant.robot
    controller, plant = as_controller(controller), as_plant(plant)
    recorder, cadence, targets = Recorder(steps, scratch), Cadence(), TargetLog()
    controller.fit(robot)
    if plant.is_simulated:
        controller.survey(plant.obstacles)
    controller.reset()
    measurement = plant.reset()
    start, falls = perf_counter(), FallWatch(controller, plant, measurement)
    while recorder.rows < steps and not falls.is_over:
        try:
            if on_step:
                on_step(measurement)
        except EndRun:
            steps = 0  # this step is the last
        if cadence.is_due(recorder.rows * plant.timestep, controller.period):
            command = controller.step(measurement)
            if not recorder.rows:
                _check_command(command, robot)
        row: dict[str, Any] = {"time": measurement.time, "qpos": measurement.qpos}
        row |= {"qvel": measurement.qvel, **exchanged(measurement, command)}
        row |= targets.signals(controller, measurement.time)
        falls.see(measurement)
        measurement, row["ctrl"] = plant.step(command)
        recorder.add(plant.signals() | controller.signals() | row)
    elapsed = recorder.rows * plant.timestep
    metrics = {"seconds": elapsed, "realtime_factor": elapsed / (perf_counter() - start)}
    metrics = falls.metrics() | metrics | targets.metrics(controller)
    return finished_run(controller, plant, recorder.finish(), {"seconds": seconds}, metrics)


def exchanged(measurement: Measurement, command: JointCommand) -> dict[str, Array]:
    """Return the columns that keep a step's command and its raw readings."""
    readings = measurement.readings.arrays() if measurement.readings else {}
    columns = {f"reading_{name}": values for name, values in readings.items()}
    return columns | {"command": command.table(len(measurement.qvel) - 6)}


def finished_run(
    controller: BaseController,
    plant: BasePlant,
    trajectory: dict[str, Array],
    settings: dict[str, Any],
    metrics: dict[str, Any],
) -> Run:
    """Return a judged run, with what its trajectory, controller and plant have to add."""
    robot = plant.robot
    settings = {"robot": robot.name, **settings, "timestep": plant.timestep}
    metrics = metrics | motion_metrics(trajectory)
    metrics.setdefault("seconds", float(trajectory["time"][-1] + plant.timestep))
    for summary in (controller.summary(), plant.summary()):
        settings |= summary.get("settings", {})
        metrics |= summary.get("metrics", {})
    record = Run(
        robot=robot,
        mjcf=plant.to_mjcf(),
        trajectory=trajectory,
        settings=settings,
        metrics=metrics,
        terrain=plant.terrain,
        obstacles=plant.obstacles,
    )
    return judged(record)


def _check_command(command: object, robot: Robot) -> None:
    if not isinstance(command, JointCommand):
        raise ConfigError(
            f"The controller's step gave a {type(command).__name__}. Return a JointCommand."
        )
    for name, value in vars(command).items():
        if np.size(value) not in (1, len(robot.joints)):
            raise ConfigError(
                f"The controller's command has {np.size(value)} numbers in {name}. Give one, or "
                f"{len(robot.joints)}: one for each joint of {robot.name}."
            )
