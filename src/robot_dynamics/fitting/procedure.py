"""A fit from end to end: its logs, what is held out, and its result."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from robot_dynamics._base.settings import finite_array
from robot_dynamics.errors import ConfigError, InputError, check_types
from robot_dynamics.fitting.belief import believed, with_strengths
from robot_dynamics.fitting.bench import on_servos, pendulum
from robot_dynamics.fitting.log import MAX_SECONDS, Log
from robot_dynamics.fitting.readers import read_log
from robot_dynamics.fitting.result import Fit, Number, Trace
from robot_dynamics.fitting.solver import BLOCK, Solver
from robot_dynamics.fitting.timeline import STEP, STRIDE, Piece, Timeline, piece_of
from robot_dynamics.fitting.unknowns import changed, unknowns_of
from robot_dynamics.robot import Robot

_Paths: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
_STILL = 0.01  # rad rms


def fit(
    robot: Robot,
    logs: _Paths,
    *,
    validate: _Paths = (),
    hanging: bool = False,
    kp: ArrayLike | None = None,
    kd: ArrayLike | None = None,
) -> Fit:
    """Fit a robot's motors and joints to logs.

    The logs to `validate` on are held out; with none, a quarter of each log is. `hanging` says that
    the base was held still and level. `kp` and `kd` are for logs that lack them.
    """
    check_types(robot=(robot, Robot))
    gains = {name: _gain(name, x, robot) for name, x in (("kp", kp), ("kd", kd)) if x is not None}
    fitted, held = (
        [read_log(path, robot, hanging, gains) for path in _listed(paths)]
        for paths in (logs, validate)
    )
    robot, model = _models(robot, fitted, held)
    timeline = Timeline([_piece(log, model) for log in (*fitted, *held)])
    samples = np.arange(len(timeline.piece))
    is_held = timeline.piece >= len(fitted) if held else samples // BLOCK % 4 == 1
    used, unseen = (timeline.is_compared & x[:, None] for x in (~is_held, is_held))
    motion = _motion(timeline, unseen)
    if min(motion, _motion(timeline, used)) < _STILL:
        raise fitted[0].error(
            "its joints hardly move while they are in the air. Record a chirp, as "
            "`robodyn walk --plant ... --chirp` does."
        )

    solver, unknowns = Solver(model, timeline, used), unknowns_of(model, timeline)
    # A servo sticks and saturates, so its error has many local minima.
    fits = with_strengths(solver, model, solver.search(unknowns, 8 if model.drives.servo else 1))
    judged = believed(solver, fits)
    values = {x: value for x, (value, _) in judged.items()}
    before, after = solver.paths([{x: x.prior for x in unknowns}, values])
    names = model.joint_names if model is robot else [None]
    numbers = [
        Number(
            x.name,
            None if x.joint is None else names[x.joint],
            float(x.prior),
            value,
            fits[0].margins[x],
            status,
        )
        for x, (value, status) in judged.items()
    ]
    if not (robot.drives.servo or any(x.name == "strength" for x in values)):
        own = float(robot.joint_values("strength").mean())
        numbers.append(Number("strength", None, own, own, None, "undetermined"))
    if model is not robot:
        values = {
            replace(x, joint=i): value
            for x, value in values.items()
            for i in ([None] if x.joint is None else range(len(robot.joints)))
        }
    logged = np.where(timeline.is_compared, timeline.positions, np.nan)
    traces = (
        Trace(
            piece.name,
            STEP * STRIDE * np.cumsum(rows)[rows],
            logged[rows],
            before[rows],
            after[rows],
        )
        for i, piece in enumerate(timeline.pieces)
        for rows in [timeline.piece == i]
    )
    return Fit(
        robot=changed(robot, values),
        numbers=tuple(numbers),
        rms_before=_rms((before - logged)[unseen]),
        rms_after=_rms((after - logged)[unseen]),
        rms_fitted=_rms((after - logged)[used]),
        motion=motion,
        held_out="logs that were held out" if held else "a quarter that was held out",
        joint_names=model.joint_names,
        traces=tuple(traces),
    )


def _listed(paths: _Paths) -> list[str | os.PathLike[str]]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def _gain(name: str, given: ArrayLike, robot: Robot) -> ArrayLike:
    """Return a gain for each joint, from one, from one for each joint of a leg, or from all."""
    values, joints = finite_array(name, given).ravel(), len(robot.joints)
    in_legs = [joint for leg in robot.legs for joint in leg.joints]
    if len(values) in (1, joints):
        return values
    if len(values) * len(robot.legs) == len(set(in_legs)) == joints:
        return np.tile(values, len(robot.legs))[np.argsort(in_legs)]
    raise ConfigError(
        f"{name} has {len(values)} numbers. Give one, one for each joint of a leg, or {joints}."
    )


def _models(robot: Robot, fitted: Sequence[Log], held: Sequence[Log]) -> tuple[Robot, Robot]:
    """Return the robot to start from, and what is replayed: that robot, or a test bench."""
    if not fitted:
        raise InputError("There is no log to fit to. Give one.")
    logs = [*fitted, *held]
    if (seconds := sum(log.time[-1] for log in logs)) > MAX_SECONDS:
        raise InputError(f"The logs last {seconds:.0f} s. Give at most {MAX_SECONDS:.0f} s in all.")
    if other := next((log for log in logs if bool(log.bench) != bool(logs[0].bench)), None):
        raise other.error("a test bench's logs and a robot's do not mix. Fit each kind by itself.")
    if not logs[0].bench:
        return robot, robot
    robot = on_servos(robot, logs)
    return robot, pendulum(robot)


def _piece(log: Log, robot: Robot) -> Piece:
    if not (servo := robot.drives.servo):
        return piece_of(log, robot, 1.0)
    gains = log.columns.get("kp", np.ones_like(log.columns["target"]) * (servo.firmware_gain or 1))
    columns: Any = log.columns | {"kp": gains if servo.firmware_gain else 1.0 * (gains > 0)}
    supply = log.voltage / servo.voltage if log.voltage and servo.voltage else 1.0
    return piece_of(replace(log, columns=columns), robot, supply)


def _rms(values: ArrayLike) -> float:
    return float(np.sqrt(np.mean(np.square(np.nan_to_num(values, nan=1)))))


def _motion(timeline: Timeline, samples: NDArray[np.bool_]) -> float:
    means = (timeline.positions * samples).sum(axis=0) / samples.sum(axis=0).clip(1)
    return _rms((timeline.positions - means)[samples]) if samples.any() else 0.0
