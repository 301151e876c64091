"""The walking test: one pass mark for every controller, changed only as a body requires."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass, field, replace
from typing import Any

import numpy as np

from robot_dynamics._base.verdict import Verdict
from robot_dynamics.errors import ModelError
from robot_dynamics.evaluation.footwork import footwork
from robot_dynamics.evaluation.motors import motor_figures
from robot_dynamics.hardware import (
    Controller,
    Mapper,
    Sensors,
    Velocity,
    as_controller,
    beyond_the_body,
)
from robot_dynamics.orientation import heading_velocity, tilt_of
from robot_dynamics.policy import Policy
from robot_dynamics.robot import Robot, speed_factor, stature
from robot_dynamics.runs import MujocoPlant, Run, run, timestep_for, verdict_of, with_verdict

SECONDS = 8.0
_UNSCORED = 2.0  # s
_WINDOW = 0.5  # s
SHOWN = {  # by figure: its label, its format and its unit
    "speed_error": ("speed error", ".3f", " m/s"),
    "turn_error": ("turn error", ".3f", " rad/s"),
    "tilt": ("tilt", ".2f", " rad"),
    "height_error": ("height error", ".0%", ""),
    "slip": ("slip", ".3f", " m/s"),
    "clearance": ("foot lift", ".0%", ""),
    "drift": ("drift", ".3f", " m"),
    "saturation": ("at limit", ".1%", ""),
}
_COMMANDS = (
    (0.8, 0, 0),
    (0.4, 0, 0),
    (-0.5, 0, 0),
    (0, 0.3, 0),
    (0, -0.3, 0),
    (0.5, 0, 0.6),
    (0, 0, -0.8),
    (0, 0, 0),
)


@dataclass(frozen=True, eq=False)
class Trial:
    """One command of the test. A figure is None if the robot fell before it could be measured."""

    command: Velocity
    figures: dict[str, float | None]
    failures: list[str]  # one sentence for each mark that was missed
    run: Run = field(repr=False)
    feet: dict[str, dict[str, float | None]] = field(default_factory=dict, repr=False)  # by leg

    @property
    def passed(self) -> bool:
        """Whether every mark was met."""
        return not self.failures


def pace(robot: Robot) -> float:
    """Return the factor on linear speeds and their tolerances, below 1 for small robots."""
    if len(robot.legs) < 2 and not robot.balances:
        raise ModelError(
            f"The walking test is for robots on legs or on two wheels, not {robot.name}. "
            f"{robot.describe_legs()}"
        )
    return speed_factor(robot)


def _all_commands(robot: Robot) -> dict[Velocity, str | None]:
    """Return the eight commands, each with the reason why the robot cannot follow it, if any."""
    factor = pace(robot)
    commands = (Velocity(vx * factor, vy * factor, yaw_rate) for vx, vy, yaw_rate in _COMMANDS)
    return {command: beyond_the_body(robot, command) for command in commands}


def walking_commands(robot: Robot) -> list[Velocity]:
    """Return those of the test's eight commands that a robot's joints can produce."""
    return [command for command, reason in _all_commands(robot).items() if not reason]


def commands_left_out(robot: Robot) -> list[str]:
    """Return a sentence on each of the others."""
    pairs = _all_commands(robot).items()
    return [f"({command_label(command)}) is left out: {why}." for command, why in pairs if why]


def walking_test(
    robot: Robot, controller_for: Callable[[Velocity], Controller], **options: Any
) -> Iterator[Trial]:
    """Run each command for 8 s from standing, and yield its trial. All must pass.

    `controller_for` returns a controller that follows a command; it may reuse one. `options` are
    the plant's, such as `sensors`.
    """
    for command in walking_commands(robot):
        yield walking_trial(robot, controller_for(command), command, SECONDS, **options)


def with_map(sensors: Sensors | None, controller: Any) -> Sensors | None:
    """Return sensors that give a controller all that it reads, which is perfect if they are."""
    if isinstance(controller, Policy) and "accelerometer" in controller.definition.inputs:
        sensors = sensors or Sensors()
    if not as_controller(controller).is_perceptive or (sensors and sensors.height_map):
        return sensors
    sensors = sensors or Sensors()
    return replace(sensors, height_map=Mapper() if sensors == Sensors() else Mapper.typical())


def walking_trial(
    robot: Robot, controller: Controller, command: Velocity, seconds: float, **options: Any
) -> Trial:
    """Return the trial of a controller that is following one command."""
    options.setdefault("self_collision", len(robot.feet) == 2)
    options["sensors"] = with_map(options.get("sensors"), controller)
    plant = MujocoPlant(robot, timestep=timestep_for(controller.period), **options)
    return judge_walk(run(controller, plant, seconds=seconds), command)


def judge_walk(walk: Run, command: Velocity) -> Trial:
    """Judge a run by its states and torques alone. Its first 2 s count only towards falling."""
    robot, qpos, qvel = walk.robot, walk.trajectory["qpos"], walk.trajectory["qvel"]
    timestep, height = walk.settings["timestep"], robot.standing_height
    first, feet, is_moving = round(_UNSCORED / timestep), footwork(walk), command != Velocity()
    window = round(_WINDOW / timestep)
    if len(robot.feet) == 2:  # a biped sways from side to side once in two steps
        window = feet.cycle_rows(first, timestep) or window
    figures: dict[str, float | None] = dict.fromkeys([*_MARKS, "saturation", "reversals"])
    by_foot = {}
    figures["tilt"] = float(tilt_of(qpos[:, 3:7]).max())
    ground = walk.terrain.height(qpos[:, 0], qpos[:, 1]) if walk.terrain else 0.0
    figures["height_error"] = float(np.abs((qpos[:, 2] - ground) / height - 1).max())
    failures = [f"It fell after {len(qpos) * timestep:.2f} s."] * walk.fell
    if feet.strays:
        failures.append(f"More than its feet touched the ground: {', '.join(feet.strays)}.")

    if windows := max(len(qpos) - first, 0) // window:
        velocity = heading_velocity(qpos, qvel)[first : first + windows * window]
        error = velocity.reshape(windows, window, 3).mean(axis=1)
        error -= (command.vx, command.vy, command.yaw_rate)
        figures["speed_error"] = float(np.linalg.norm(error[:, :2], axis=1).mean())
        figures["turn_error"] = float(np.abs(error[:, 2]).mean())
        slips = feet.slip[first:][np.isfinite(feet.slip[first:])]
        figures["slip"] = float(slips.mean()) if slips.size else None
        figures |= motor_figures(walk, first)
        by_foot = {leg.name: feet.of_leg(i, first, timestep) for i, leg in enumerate(robot.legs)}
        if is_moving and robot.feet:
            lifts = (by_foot[leg.name]["lift"] or 0.0 for leg in robot.feet)
            figures["clearance"] = min(lifts) / stature(robot)
        elif not is_moving:
            figures["drift"] = float(np.linalg.norm(qpos[:, :2] - qpos[0, :2], axis=1).max())
    elif not walk.fell:
        failures.append(f"The run is too short to score; it needs {_UNSCORED + _WINDOW} s.")

    for name, limit in marks(robot).items():
        if misses(name, figures[name], limit):
            failures.append(_MARKS[name][1].format(figures[name], limit))
    return Trial(command, figures, failures, _with_failures(walk, command, failures), by_foot)


def misses(name: str, value: float | None, mark: float) -> bool:
    """Return whether a figure was measured, and is on the wrong side of its mark."""
    return value is not None and not (value > mark if name == "clearance" else value <= mark)


def _with_failures(walk: Run, command: Velocity, failures: list[str]) -> Run:
    """Return a run whose verdict says which marks it missed."""
    if not failures:
        return walk
    verdict, marks = verdict_of(walk), " ".join(failures[walk.fell :])
    if not verdict.is_done:
        return with_verdict(walk, replace(verdict, why=f"{verdict.why} {marks}".strip()))
    outcome = f"{walk.robot.name} fails the walking test at ({command_label(command)})."
    return with_verdict(walk, Verdict(False, outcome, marks, warnings=verdict.warnings))


def command_label(command: Velocity) -> str:
    """Return a command as its three numbers."""
    return ", ".join(f"{x:.2g}" for x in astuple(command))


def worst_figure(trials: Sequence[Trial], name: str) -> float | None:
    """Return a figure's worst value, or None if no trial measured it."""
    values = (x for trial in trials if (x := trial.figures[name]) is not None)
    return (min if name == "clearance" else max)(values, default=None)


def marks(robot: Robot) -> dict[str, float]:
    """Return each figure's mark for a robot."""
    scales = {"speed_error": pace(robot), "clearance": 0.5 if len(robot.legs) == 2 else 1}
    scales["drift"] = 1 if robot.abilities.stands_still else 3
    return {name: mark * scales.get(name, 1) for name, (mark, _) in _MARKS.items()}


_MARKS = {
    "tilt": (0.5, "It tilted by {:.2f} rad; the mark is {:g}."),
    "height_error": (0.2, "Its height was off by {:.0%}; the mark is {:.0%}."),
    "speed_error": (0.1, "Its speed was off by {:.3f} m/s; the mark is {:.3g}."),
    "turn_error": (0.15, "Its turning was off by {:.3f} rad/s; the mark is {:g}."),
    "slip": (0.1, "Its loaded feet skated at {:.3f} m/s; the mark is {:g}."),
    "clearance": (0.08, "A foot dragged: it rose {:.1%} of the height; the mark is {:.0%}."),
    "drift": (0.1, "It drifted {:.3f} m; the mark is {:g}."),
}
