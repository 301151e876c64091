"""The read-only check of a plant's signs and sensors. It sends no command."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.errors import ConfigError, MeasurementError
from robot_dynamics.hardware import Measurement, Plant, as_plant
from robot_dynamics.live.settings import LiveSettings
from robot_dynamics.orientation import quat_to_rotmat, tilt_of
from robot_dynamics.robot import Robot, contact_centers, foot_jacobian

_PERIOD = 0.01  # s between samples
_SLACK = 0.2  # rad beyond a joint's limit
_MOVED = 0.15  # rad: enough motion to compare a rate with
_DIRECTIONS = ("back", "forward"), ("right", "left"), ("down", "up")


@dataclass(frozen=True, eq=False)
class Check:
    """The result of the read-only check of a plant."""

    problems: list[str]  # one sentence each; with any, the robot must not be run
    moved: list[str]  # the joints and gyro's axes whose rates could be compared with their motion
    last: Measurement


def check_plant(
    plant: Plant,
    settings: LiveSettings | None = None,
    *,
    seconds: float | None = None,
    on_sample: Callable[[Measurement], object] | None = None,
) -> Check:
    """Reset a plant, and `read` it for a while; one without `read` is judged by `reset` alone.

    With `seconds`, the robot is being moved by hand, and only its last pose need be level.
    """
    plant, robot, settings = as_plant(plant), plant.robot, settings or LiveSettings()
    if seconds is not None and not 0 < seconds <= 3600:
        raise ConfigError(f"seconds is {seconds}; use more than 0, up to 3600.")
    if seconds and not plant.can_read:
        raise ConfigError(
            "The plant has no read(), so it cannot be watched without sending. Add one."
        )
    samples, began = [checked(plant.reset(), robot)], time.perf_counter()
    while plant.can_read and time.perf_counter() - began < (seconds or settings.check_seconds):
        time.sleep(_PERIOD)
        samples.append(checked(plant.read(), robot))
        if on_sample:
            on_sample(samples[-1])
    elapsed = time.perf_counter() - began
    times, qpos, qvel = (
        np.array([getattr(sample, name) for sample in samples]) for name in ("time", "qpos", "qvel")
    )
    problems = [*_clock(times, elapsed), *_imu(robot, samples), *_pose(robot, qpos[-1], settings)]
    ratios = {} if problems else _rate_ratios(robot, times, qpos, qvel)
    problems += [
        f"The rate from {name} is {ratio:.3g} times that at which it moved. Fix its sign, its "
        "axis or its unit, which is rad/s."
        for name, ratio in ratios.items()
        if not 0.5 < ratio < 2
    ]
    if seconds is None and np.abs(qvel[:, 3:].mean(axis=0)).max() > 0.5:
        problems.append("The gyro or a joint says that the robot is moving. Let it lie still.")
    return Check(problems, list(ratios), samples[-1])


def checked(measurement: object, robot: Robot) -> Measurement:
    """Return a plant's measurement. Raise if it is not a valid measurement of the robot."""
    if not isinstance(measurement, Measurement):
        raise MeasurementError(
            f"The plant's reset, read or step gave a {type(measurement).__name__}, not a "
            "Measurement. Return one, made with Measurement.of_readings."
        )
    measurement.check(robot)
    if measurement.readings:
        measurement.readings.check(robot, measurement.time)
    return measurement


def positive_directions(robot: Robot) -> dict[str, str]:
    """Return, by leg joint, where the standing robot's foot goes as the joint's angle grows."""
    poses, ways = robot.body_poses(robot.standing_joints), {}
    for leg in robot.feet:
        for joint, motion in zip(leg.joints, foot_jacobian(robot, leg, poses)[:3].T, strict=True):
            axes = np.flatnonzero(np.abs(motion) > 0.5 * np.abs(motion).max())
            words = " and ".join(_DIRECTIONS[axis][int(motion[axis] > 0)] for axis in axes)
            ways[robot.joint_names[joint]] = f"{leg.name} foot {words}"
    return ways


def _clock(times: Array, elapsed: float) -> Iterator[str]:
    if len(times) == 1:
        return
    if times[-1] == times[0]:
        yield "No new measurement came. Check the link, and that `time` is when each was taken."
    elif (np.diff(times) < 0).any() or not 0.5 < (times[-1] - times[0]) / elapsed < 2:
        yield (
            f"The measurements' time went on by {times[-1] - times[0]:.3g} in {elapsed:.3g} s, or "
            "went back. Give it in seconds, from a steady clock."
        )


def _imu(robot: Robot, samples: list[Measurement]) -> Iterator[str]:
    readings = [sample.readings for sample in samples if sample.readings]
    if not readings:
        return
    force = np.mean([quat_to_rotmat(x.orientation) @ x.accelerometer for x in readings], axis=0)
    if not 0.8 < (size := np.linalg.norm(force)) / robot.gravity < 1.2:
        yield (
            f"The accelerometer reads {size:.3g} at rest, not {robot.gravity:.3g}. Give it in "
            "m/s², with gravity left in."
        )
    elif force[2] < 0.95 * size:
        yield (
            f"By the orientation, the accelerometer points along {force.round(1)}, not up. Check "
            "its signs, and that the quaternion's order is (w, x, y, z)."
        )


def _pose(robot: Robot, qpos: Array, settings: LiveSettings) -> Iterator[str]:
    if (angle := tilt_of(qpos[3:7])) > settings.max_tilt:
        yield (
            f"The base is tilted by {angle:.2f} rad. Lay the robot on its belly; if it is, check "
            "the IMU's mounting in the robot TOML, and that the quaternion's order is (w, x, y, z)."
        )
        return
    pairs = zip(robot.joints, qpos[7:].tolist(), strict=True)
    outside = [(j, at) for j, at in pairs if not j.lower - _SLACK < at < j.upper + _SLACK]
    for joint, at in outside:
        cause = (
            "sign" if joint.lower - _SLACK < -at < joint.upper + _SLACK else "offset and unit, rad"
        )
        yield (
            f"{joint.name} is at {at:.3g}, outside its range of {joint.lower:.3g} to "
            f"{joint.upper:.3g}. Check its {cause}, and the order of the joints."
        )
    if robot.is_statically_stable and not outside:
        heights = contact_centers(robot, robot.body_poses(qpos[7:])) @ quat_to_rotmat(qpos[3:7])[2]
        for leg, height in zip(robot.legs, heights, strict=True):
            if max(abs(height - np.median(heights)), height) > 0.25 * leg.length:
                names = ", ".join(robot.joint_names[joint] for joint in leg.joints)
                yield (
                    f"The {leg.name} foot is not on the floor with the others, by its encoders. "
                    f"Put it there; if it is, check the signs and offsets of {names}."
                )


def _rate_ratios(robot: Robot, times: Array, qpos: Array, qvel: Array) -> dict[str, float]:
    """Return reported rate / observed rate, for each joint and gyro axis that moved enough."""
    rotations = quat_to_rotmat(qpos[:, 3:7])
    turns = rotations[:-1].transpose(0, 2, 1) @ rotations[1:]
    turns = (turns - turns.transpose(0, 2, 1))[:, (2, 0, 1), (1, 2, 0)] / 2
    seen = np.c_[turns, np.diff(qpos[:, 7:], axis=0)].cumsum(axis=0)
    reported = ((qvel[1:, 3:] + qvel[:-1, 3:]) / 2 * np.diff(times)[:, None]).cumsum(axis=0)
    # Over windows of about 0.3 s, which drown the noise and give a bias no time to add up.
    lag = min(30, max(len(seen) // 2, 1))
    moves, reports = seen[lag:] - seen[:-lag], reported[lag:] - reported[:-lag]
    names = [f"the gyro's {axis} axis" for axis in "xyz"] + robot.joint_names
    return {
        name: float(report @ move / (move @ move))
        for name, path, move, report in zip(names, seen.T, moves.T, reports.T, strict=True)
        if move.any() and np.ptp(path) > _MOVED
    }
