"""Logs, one after another, on the even steps of a replay."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from robot_dynamics._base.types import Array
from robot_dynamics.fitting.log import Log
from robot_dynamics.robot import Robot

STEP, STRIDE = 0.0025, 8  # s, as in MuJoCo's runs; the steps from one compared sample to the next
_COMMANDS = "target", "target_velocity", "kp", "kd", "feedforward"  # as `JointCommand` has them
_LOST_ROW, _GAP = 1.75, 4.5  # times the usual time between rows
_AFTER_GAP = 0.1  # s, in which commands that were not logged may still arrive


@dataclass(frozen=True, eq=False)
class Piece:
    """One log. Where a joint is not `free`, a replay puts it where the log has it."""

    name: str
    edges: Array  # (rows + 1,) s: when each command began and ended
    commands: Array  # (rows, 5 joints)
    state: Array  # (steps, 2 joints): positions and velocities at the end of each step
    free: NDArray[np.bool_]  # (steps, joints)
    # (steps, 11): the base's spin, its change and its specific force; the supply; a bench's inertia
    surroundings: Array

    def delayed(self, delay: float) -> Array:
        """Return the mean command (steps, 5 joints) in each step, which is smooth in the delay."""
        spans = np.diff(self.edges)[:, None]
        sums = np.cumsum(self.commands * spans, axis=0) - self.commands * spans
        times = STEP * np.arange(len(self.free) + 1) - delay
        rows = (self.edges.searchsorted(times, "right") - 1).clip(0, len(spans) - 1)
        passed = (times - self.edges[rows])[:, None]
        return np.diff(sums[rows] + passed * self.commands[rows], axis=0) / STEP


def _sampled(times: NDArray[Any], known: Array, values: NDArray[Any]) -> Array:
    return np.transpose([np.interp(times, known, column) for column in values.T])


def piece_of(log: Log, robot: Robot, supply: float) -> Piece:
    """Return a log's piece. `supply` is its voltage, as a share of a servo's rated one."""
    time, joints = log.time, list(log.joints)
    spans = np.diff(time)
    usual = max(float(np.percentile(spans, 60)), STEP)
    ends = STEP * np.arange(1, int(time[-1] / STEP) // STRIDE * STRIDE + 1)

    def of_all(values: NDArray[Any], others: Array | float = 0.0) -> Array:
        table = np.zeros((len(values), len(robot.joints))) + others
        table[:, joints] = values
        return table

    # A row that was lost most likely lay between its neighbours.
    counts = np.where(spans > _LOST_ROW * usual, np.round(spans / usual), 1).clip(max=8).astype(int)
    ticks = np.interp(np.arange(counts.sum() + 1), np.r_[0, counts.cumsum()], time)
    blank = 0 * log.columns["target"]
    commands = np.hstack([of_all(log.columns.get(name, blank)) for name in _COMMANDS])

    positions = _sampled(ends, time, log.columns["position"])
    if "velocity" in log.columns:
        velocities = _sampled(ends, time, log.columns["velocity"])
    else:
        velocities = np.gradient(gaussian_filter1d(positions, 2 * usual / STEP, 0), STEP, axis=0)
    state = np.c_[of_all(positions, robot.standing_joints), of_all(velocities)]

    lower, upper = (robot.joint_values(name)[joints] for name in ("lower", "upper"))
    free = (positions > lower) & (positions < upper)
    if log.is_free is not None:
        free &= _sampled(ends, time, log.is_free) == 1
    free[0] = False
    for row in np.flatnonzero(spans > _GAP * usual):
        free[slice(*ends.searchsorted([time[row], time[row + 1] + _AFTER_GAP]))] = False

    moment, load = log.bench[1:] if log.bench else (1, 0)
    surroundings = np.tile([*np.zeros(8), moment * robot.gravity, supply, load], (len(ends), 1))
    if log.base is not None:
        spin, force = np.hsplit(_sampled(ends - STEP / 2, time, log.base), 2)
        surroundings[:, :9] = np.c_[spin, np.gradient(spin, STEP, axis=0), force]
    edges, sent = np.r_[ticks, ticks[-1] + usual], _sampled(ticks, time, commands)
    return Piece(log.path.name, edges, sent, state, of_all(free) > 0, surroundings)


class Timeline:
    """Pieces end to end. `positions`, `is_compared` and `piece` are by sample, every `STRIDE`."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        self.pieces, last = pieces, slice(STRIDE - 1, None, STRIDE)
        self.given = np.vstack([np.c_[x.state, x.free, x.surroundings] for x in pieces])
        self.is_compared = np.vstack([x.free[last] for x in pieces])
        self.positions = self.given[last, : self.is_compared.shape[1]]
        self.piece = np.repeat(range(len(pieces)), [len(x.free) // STRIDE for x in pieces])

    def commands(self, delay: float) -> Array:
        """Return the commands (steps, 5 joints) as they reach the motors."""
        return np.vstack([piece.delayed(delay) for piece in self.pieces])
