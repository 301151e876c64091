"""One of our own runs. If the robot walked, only its swinging legs are of use."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from robot_dynamics._base.types import Array
from robot_dynamics.errors import InputError
from robot_dynamics.fitting.log import Log, joint_indices
from robot_dynamics.orientation import quat_to_rotmat
from robot_dynamics.robot import Robot
from robot_dynamics.runs import load_run

_COMMANDS = "target", "target_velocity", "kp", "kd", "feedforward"  # as `JointCommand` has them
_MARGIN = 0.025  # s, before and after a foot touches


def read(path: Path, robot: Robot) -> Log:
    """Read the commands, with the raw readings if the run has them, and else its states."""
    run = load_run(path)
    rows, joints = run.trajectory, joint_indices(path, run.robot.joint_names, robot)
    if "command" not in rows:
        raise InputError(f"{path} is a run of a release that kept no commands. Record it again.")
    columns = dict(zip(_COMMANDS, rows["command"].swapaxes(0, 1), strict=True))
    columns["position"] = rows.get("reading_joint_positions", rows["qpos"][:, 7:])
    columns["velocity"] = rows.get("reading_joint_velocities", rows["qvel"][:, 6:])
    if servo := robot.drives.servo:
        columns["kp"] = (columns["kp"] > 0) * (servo.firmware_gain or 1.0)
    touches = _touches(rows)
    if run.settings.get("hanging") or touches is None or len(rows["time"]) < 2:
        is_hanging = bool(run.settings.get("hanging"))
        return Log(
            path=path, time=rows["time"], joints=joints, columns=columns, is_hanging=is_hanging
        )
    near = maximum_filter1d(touches, 2 * round(_MARGIN / run.settings["timestep"]) + 1, axis=0)
    is_free = np.ones(columns["position"].shape, bool)
    for leg, is_near in zip(run.robot.feet, near.T, strict=False):
        is_free[:, run.robot.supporting_joints(leg.contact.body)] &= ~is_near[:, None]
    base = _base_motion(rows, robot)
    return Log(
        path=path, time=rows["time"], joints=joints, columns=columns, base=base, is_free=is_free
    )


def _touches(rows: Mapping[str, Array]) -> NDArray[np.bool_] | None:
    """Return (rows, feet): which feet are down, if the run can tell."""
    if "foot_forces" in rows:
        return np.abs(rows["foot_forces"]).max(axis=2) > 0
    return rows["estimated_contacts"] > 0 if "estimated_contacts" in rows else None


def _base_motion(rows: Mapping[str, Array], robot: Robot) -> Array:
    time = rows["time"]
    if "reading_gyro" not in rows:
        force = np.gradient(rows["qvel"][:, :3], time, axis=0) + np.array([0, 0, robot.gravity])
        rotations = quat_to_rotmat(rows["qpos"][:, 3:7])
        return np.c_[rows["qvel"][:, 3:6], np.einsum("nij,ni->nj", rotations, force)]
    spin, force = (rows[f"reading_{x}"] @ robot.imu.rotation.T for x in ("gyro", "accelerometer"))
    arm, change = robot.imu.position, np.gradient(gaussian_filter1d(spin, 1, 0), time, axis=0)
    return np.c_[spin, force - np.cross(change, arm) - np.cross(spin, np.cross(spin, arm))]
