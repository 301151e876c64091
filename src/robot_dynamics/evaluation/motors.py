"""How hard a run was on the motors."""

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.hardware import Motors
from robot_dynamics.runs import Run

_STILL_SPEED = 0.1  # rad/s: a slower joint counts as still


def motor_figures(run: Run, first: int) -> dict[str, float]:
    """Return two figures of the worst joint, from a row on.

    `saturation` is the share of time in which it gave all the torque that it had at its speed.
    `reversals` is how often it changed direction, per second.
    """
    motors, torques = Motors(run.robot), run.trajectory["ctrl"][first:]
    speeds = run.trajectory["qvel"][first:, 6:]
    return {
        "saturation": float(motors.at_limit(torques, speeds).mean(axis=0).max()),
        "reversals": max(map(_reversals, speeds.T)) / (len(speeds) * run.settings["timestep"]),
    }


def _reversals(speeds: Array) -> int:
    return int(np.count_nonzero(np.diff(np.sign(speeds[np.abs(speeds) > _STILL_SPEED]))))
