"""Figures that describe a trajectory."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from robot_dynamics.orientation import Array, quat_to_rotmat, quat_to_yaw, unwrap_angles


def heading_velocity(qpos: Array, qvel: Array) -> Array:
    """Return the base's forward and leftward speed in m/s and its yaw rate in rad/s: (n, 3)."""
    yaw = quat_to_yaw(qpos[:, 3:7])
    level = (qvel[:, 0] + 1j * qvel[:, 1]) * np.exp(-1j * yaw)
    turning = np.sum(quat_to_rotmat(qpos[:, 3:7])[:, 2] * qvel[:, 3:6], axis=1)
    return np.stack([level.real, level.imag, turning], axis=1)


def tilt(qpos: Array) -> Array:
    """Return the angle between the base's z axis and the vertical: (n,), rad."""
    return np.arccos(np.clip(quat_to_rotmat(qpos[:, 3:7])[:, 2, 2], -1, 1))


def motion_metrics(trajectory: Mapping[str, Array]) -> dict[str, Any]:
    """Return where the robot went and what it took. Speeds are means over the second half."""
    qpos, qvel = trajectory["qpos"], trajectory["qvel"]
    yaw, half = unwrap_angles(quat_to_yaw(qpos[:, 3:7])), len(qpos) // 2
    speeds = heading_velocity(qpos[half:], qvel[half:]).mean(axis=0).tolist()
    return {
        **dict(zip(("mean_vx", "mean_vy", "mean_yaw_rate"), speeds, strict=True)),
        "distance": float(np.linalg.norm(qpos[-1, :2] - qpos[0, :2])),
        "final_position": qpos[-1, :3].tolist(),
        "turned": float(yaw[-1] - yaw[0]),
        "max_tilt": float(tilt(qpos).max()),
        "peak_torque": float(np.abs(trajectory["ctrl"]).max(initial=0)),
    }
