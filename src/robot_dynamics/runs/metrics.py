"""Metrics that describe a trajectory."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from robot_dynamics._base.blocks import blocks, peak_and_rms
from robot_dynamics._base.types import Array
from robot_dynamics.orientation import (
    heading_velocity,
    quat_to_yaw,
    tilt_of,
    unwrap_angles,
)


def mean_speeds(qpos: Array, qvel: Array) -> dict[str, float]:
    """Return the means of `heading_velocity` over the second half of some rows."""
    half = len(qpos) // 2
    pairs = zip(blocks(qpos, half), blocks(qvel, half), strict=True)
    total = np.sum([heading_velocity(*pair).sum(axis=0) for pair in pairs], axis=0)
    means = (total / (len(qpos) - half)).tolist()
    return dict(zip(("mean_vx", "mean_vy", "mean_yaw_rate"), means, strict=True))


def motion_metrics(trajectory: Mapping[str, Array]) -> dict[str, Any]:
    """Return the robot's speeds, distance, turn, largest tilt and peak torque."""
    qpos, qvel = trajectory["qpos"], trajectory["qvel"]
    yaw, max_tilt = quat_to_yaw(qpos[0, 3:7]), 0.0
    for piece in blocks(qpos):
        yaw = unwrap_angles(np.r_[yaw, quat_to_yaw(piece[:, 3:7])])[-1]
        max_tilt = max(max_tilt, tilt_of(piece[:, 3:7]).max())
    return {
        **mean_speeds(qpos, qvel),
        "distance": float(np.linalg.norm(qpos[-1, :2] - qpos[0, :2])),
        "final_position": qpos[-1, :3].tolist(),
        "turned": float(yaw - quat_to_yaw(qpos[0, 3:7])),
        "max_tilt": float(max_tilt),
        "peak_torque": float(peak_and_rms(trajectory["ctrl"])[0].max(initial=0)),
    }


# How a summary shows metrics: a label, and a format that names the metrics that it needs.
_LINES = (
    ("Travelled", "{distance:.2f} m, and turned {turned:z.2f} rad"),
    ("Goal", "{goal_distance:.3f} m away"),
    ("Second half", "{mean_vx:z.2f} m/s forward, {mean_vy:z.2f} left, {mean_yaw_rate:z.2f} rad/s"),
    ("Largest tilt", "{max_tilt:.3f} rad"),
    ("Peak torque", "{peak_torque:.3g} N·m"),
    ("MPC call", "{mpc_ms_median:.2f} ms median, {mpc_ms_p99:.2f} ms p99"),
    ("Solves", "{solves}: {failed_solves} failed, {late_solves} slower than their period"),
    ("Whole-body step", "{wbc_ms_median:.3f} ms median, {wbc_fallbacks} fallbacks"),
    ("Timing", "{late_steps} late steps; {dropouts} brief spells of damping for stale data"),
    ("Balances at", "a pitch of {balance_lean:z.3f} rad"),
    ("Recovers from", "a lean of {largest_lean:.2f} rad, in the model"),
    ("Gain margin", "{gain_margin[0]:.2f} to {gain_margin[1]:.1f} times"),
    ("Delay margin", "{delay_margin:.4f} s more"),
    ("Poles", "{pole_list} per second"),
    ("Sweep", "{sweep[verdict]} With every usual error at once, {sweep[survival]:.1%} stay up."),
    ("Simulation", "{realtime_factor:.1f} times real time"),
)


def summary_lines(metrics: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Return labels and texts for those metrics that a run has."""
    lines = []
    if "poles" in metrics:
        poles = (f"{x:.3g} ± {y:.3g}i" if y else f"{x:.3g}" for x, y in metrics["poles"] if y >= 0)
        metrics = {**metrics, "pole_list": ", ".join(poles)}
    for label, text in _LINES:
        with suppress(KeyError):
            lines.append((label, text.format_map(metrics)))
    return lines
