"""A log of joints that follow commands, in one form whatever file it came from."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from robot_dynamics._base.types import Array
from robot_dynamics.errors import InputError, InputWarning, suggest
from robot_dynamics.robot import WHOLE_TURN, Robot

MAX_SECONDS = 300.0  # of all the logs of one fit
MAX_BYTES = 128 * 2**20  # of one log
MAX_ROWS = 10**6  # of one log: its lines, or its messages
_SHORTEST, _SLOWEST = 1.0, 0.1  # s, of a log and between its rows
_BEYOND_LIMITS = 0.5  # rad, which only a wrong sign, offset or unit explains


class Bench(NamedTuple):
    """A servo that swings a load, which hangs straight down at an angle of 0."""

    servo: str
    moment: float  # kg·m
    inertia: float  # kg·m²


@dataclass(frozen=True, eq=False, kw_only=True)
class Log:
    """A row's command holds until the next row's. Each column of `columns` is one of `joints`.

    `columns` has "position" and "target", and may have "velocity", "kp", "kd", "target_velocity"
    and "feedforward". A servo's "kp" is its firmware's gain, and 0 while it is off.
    """

    path: Path
    time: Array  # (rows,) s
    joints: Sequence[int]  # indices in the robot's
    columns: dict[str, Array]  # (rows, joints) each
    is_hanging: bool = False  # the file itself says that the base was held
    # Where the base was not held: its angular velocity and specific force in its own axes, and
    # which joints touched nothing.
    base: Array | None = None  # (rows, 6)
    is_free: NDArray[np.bool_] | None = None  # (rows, joints)
    bench: Bench | None = None  # which takes the robot's place
    voltage: float | None = None  # V
    lines: Sequence[int] = field(default=(), repr=False)  # of the rows, in a text file

    def error(self, message: str, row: int | None = None) -> InputError:
        """Return an error that names the file, and a row's line."""
        line = f":{self.lines[row]}" if row is not None and len(self.lines) else ""
        return InputError(f"{self.path}{line}: {message}")

    def rows(self, kept: NDArray[np.bool_]) -> "Log":
        """Return the log with some of its rows."""
        return replace(
            self,
            time=self.time[kept],
            columns={name: values[kept] for name, values in self.columns.items()},
            base=None if self.base is None else self.base[kept],
            is_free=None if self.is_free is None else self.is_free[kept],
            lines=np.asarray(self.lines)[kept].tolist() if len(self.lines) else (),
        )


def joint_indices(path: Path, names: Sequence[str], robot: Robot) -> list[int]:
    """Return where named joints are in a robot. Letter case counts only if it must."""
    own = robot.joint_names
    places = {name.casefold(): i for i, name in enumerate(own)} | {x: i for i, x in enumerate(own)}
    indices = [places.get(name, places.get(name.casefold(), -1)) for name in names]
    if -1 in indices:
        name = names[indices.index(-1)]
        raise InputError(f"{path}: {robot.name} has no joint {name!r}. {suggest(name, own)}")
    return indices


def are_whole(rows: Array) -> NDArray[np.bool_]:
    """Return which rows (..., values) have a usable number in every place."""
    return np.asarray((np.abs(rows) < 1e30).all(axis=-1))


def in_order(log: Log) -> Log:
    """Return a log without its incomplete and repeated rows, or refuse its clock."""
    parts = [log.time[:, None], *log.columns.values(), *([] if log.base is None else [log.base])]
    is_whole = are_whole(np.hstack(parts))
    if not is_whole.all():
        note = f"{log.path}: left out {np.sum(~is_whole)} rows that lack a number."
        warnings.warn(note, InputWarning, stacklevel=2)
        log = log.rows(is_whole)
    whole_rows = np.c_[log.time, log.columns["position"]]
    is_first = np.isin(range(len(log.time)), np.unique(whole_rows, axis=0, return_index=True)[1])
    log = log.rows(is_first)
    log = log.rows(np.diff(log.time, prepend=-np.inf) != 0)
    steps = np.diff(log.time)
    if (steps < 0).any():
        row = int(np.argmax(steps < 0)) + 1
        raise log.error(
            f"the time goes back from {log.time[row - 1]:g} to {log.time[row]:g}. Put each "
            "recording in a file of its own.",
            row,
        )
    if len(steps) and (step := np.median(steps)) > _SLOWEST:
        unit = "milliseconds" if step < 100 else "microseconds or nanoseconds"
        raise log.error(
            f"the time grows by {step:g} a row, which looks like {unit}. Give it in seconds, with "
            f"at least {1 / _SLOWEST:g} rows a second."
        )
    if steps.sum() < _SHORTEST:
        raise log.error(f"it holds {steps.sum():.2g} s. Record at least {_SHORTEST:g} s.")
    time = log.time - log.time[0]
    if time[-1] > MAX_SECONDS:
        row = int(np.argmax(time > MAX_SECONDS))
        raise log.error(f"it lasts over {MAX_SECONDS:.0f} s. Cut it shorter.", row)
    return replace(log, time=time)


def check_angles(log: Log, robot: Robot) -> None:
    """Refuse angles that the joints cannot have, and limbs that are logged in part."""
    for column, index in enumerate(log.joints):
        joint = robot.joints[index]
        for name, slack in (("position", _BEYOND_LIMITS), ("target", np.pi)):
            values = log.columns[name][:, column]
            beyond = np.maximum(joint.lower - values, values - joint.upper)
            if beyond[row := int(beyond.argmax())] <= slack:
                continue
            advice = (
                "That looks like degrees. Give radians."
                if np.abs(log.columns[name]).max() > WHOLE_TURN
                else "Check the order of the joints, and its sign and offset in the robot TOML."
            )
            raise log.error(
                f"the {name} of {joint.name} reaches {values[row]:.4g}, and its range is "
                f"{joint.lower:.3g} to {joint.upper:.3g} rad. {advice}",
                row,
            )
    for body in range(1, len(robot.bodies)):
        chain = robot.supporting_joints(body)
        if (missing := set(chain) - set(log.joints)) and len(missing) < len(chain):
            lacking, held = (robot.joint_names[min(x)] for x in (missing, set(chain) - missing))
            raise log.error(
                f"it has {held} but not {lacking}, which is in the same limb. Log that too, or "
                "give it `fixed = true` in the robot TOML."
            )
