"""The one loop that joins a controller to a plant."""

import math
import os
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.errors import ConfigError
from robot_dynamics.hardware import Controller, JointCommand, Measurement, Plant, summary_of
from robot_dynamics.robot import Robot
from robot_dynamics.runs.metrics import motion_metrics
from robot_dynamics.runs.record import Run
from robot_dynamics.runs.recorder import Recorder
from robot_dynamics.terrain import Terrain

MAX_STEPS = 2_000_000
_FALLEN_TILT = 1.0  # rad
_FALLEN_HEIGHT = 0.5  # as a share of the standing height


class EndRun(Exception):
    """Raise this in `on_step` to end a run early. It is returned as usual."""


def count_steps(seconds: float, timestep: float) -> int:
    """Return how many steps a run takes, if that is a number that can be recorded."""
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

    The plant waits for the controller, so the result does not depend on the machine's load.
    `on_step` sees each measurement before the controller does: use it to steer or to show progress.
    A long run is recorded on disk: in the folder `scratch`, or else in the temporary one.
    """
    steps, robot = count_steps(seconds, plant.timestep), plant.robot
    sources = [part.signals for part in (controller, plant) if hasattr(part, "signals")]
    recorder = Recorder(steps, scratch)
    if hasattr(controller, "fit"):
        controller.fit(robot)
    if hasattr(controller, "survey") and hasattr(plant, "obstacles"):
        controller.survey(plant.obstacles)
    controller.reset()
    measurement = plant.reset()
    terrain = getattr(plant, "terrain", None)
    # It may start in the air.
    first = min(_height(measurement.qpos, terrain), robot.standing_height)
    lowest = first - (1 - _FALLEN_HEIGHT) * robot.standing_height
    if not robot.feet:  # its base may be anywhere, even on the floor, so only tilt can tell
        lowest = -math.inf
    start, due, fell = perf_counter(), 0.0, False
    while recorder.rows < steps and not fell:
        try:
            if on_step:
                on_step(measurement)
        except EndRun:
            steps = 0  # this step is the last
        if recorder.rows >= due - 0.5:
            command = controller.step(measurement)
            if not recorder.rows:
                _check_form(command, robot)
            due += controller.period / plant.timestep
        row: dict[str, Any] = {"time": measurement.time, "qpos": measurement.qpos}
        row["qvel"], fell = measurement.qvel, _has_fallen(measurement.qpos, terrain, lowest)
        measurement, row["ctrl"] = plant.step(command)
        for signals in sources:
            row = signals() | row
        recorder.add(row)
    speed = recorder.rows * plant.timestep / (perf_counter() - start)
    metrics = {"fell": fell, "seconds": recorder.rows * plant.timestep, "realtime_factor": speed}
    return finished_run(controller, plant, recorder.finish(), {"seconds": seconds}, metrics)


def finished_run(
    controller: Controller,
    plant: Plant,
    trajectory: dict[str, Array],
    settings: dict[str, Any],
    metrics: dict[str, Any],
) -> Run:
    """Return a run, with what its trajectory, controller and plant have to add."""
    robot = plant.robot
    settings = {"robot": robot.name, **settings, "timestep": plant.timestep}
    metrics = metrics | motion_metrics(trajectory)
    metrics.setdefault("seconds", float(trajectory["time"][-1] + plant.timestep))
    for summary in map(summary_of, (controller, plant)):
        settings |= summary["settings"]
        metrics |= summary["metrics"]
    return Run(
        robot=robot,
        mjcf=plant.to_mjcf() if hasattr(plant, "to_mjcf") else robot.to_mjcf(plant.timestep),
        trajectory=trajectory,
        settings=settings,
        metrics=metrics,
        terrain=getattr(plant, "terrain", None),
        obstacles=getattr(plant, "obstacles", None),
    )


def _check_form(command: object, robot: Robot) -> None:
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


def _height(qpos: Array, terrain: Terrain | None) -> float:
    """Return the base's height over the ground, m. An obstacle under it may be one it straddles."""
    return float(qpos[2] - terrain.height(qpos[0], qpos[1]) if terrain else qpos[2])


def _has_fallen(qpos: Array, terrain: Terrain | None, lowest: float) -> bool:
    x, y = qpos[4:6].tolist()
    return not (
        _height(qpos, terrain) >= lowest and 1 - 2 * (x * x + y * y) > math.cos(_FALLEN_TILT)
    )
