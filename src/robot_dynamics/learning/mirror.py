"""Left-right symmetry, found from the robot's geometry and from what its task observes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from robot_dynamics._base.types import Array
from robot_dynamics.learning.tasks.task import Task
from robot_dynamics.learning.tracing import Traced
from robot_dynamics.orientation import zyx_to_quat
from robot_dynamics.robot import Robot

_OTHER_LEG = [1, 0, 3, 2]
_VECTOR, _ROTATION = np.array([1, -1, 1]), np.array([-1, 1, -1])
_TOLERANCE = 0.02  # of a leg's length, and of an axis's
_TRIALS = 16
_INPUTS = (
    *("orientation", "gyro", "joint_positions", "joint_velocities", "foot_contact", "command"),
    *("action", "ranges", "memory"),
)


class Mirror(NamedTuple):
    """The map from values to their mirror image: `signs * values[partners] + offsets`."""

    partners: NDArray[np.intp]
    signs: Array
    offsets: Array

    def __call__(self, values: Array) -> Array:
        """Return the image of values that lie along the last axis."""
        return self.signs * values[..., self.partners] + self.offsets


def joint_mirror(robot: Robot) -> Mirror | None:
    """Return the mirror of joint velocities and torques, if the standing robot is symmetric."""
    if not robot.legs or len({len(leg.joints) for leg in robot.legs}) > 1:
        return None
    partners = np.arange(len(robot.joints))
    for leg, other in zip(robot.legs, _OTHER_LEG, strict=True):
        partners[list(leg.joints)] = robot.legs[other].joints
    poses = robot.body_poses(robot.standing_joints)[1:]
    axes = np.array([p.rotation @ j.axis for p, j in zip(poses, robot.joints, strict=True)])
    flips = [_ROTATION if joint.kind == "hinge" else _VECTOR for joint in robot.joints]
    signs = np.sum(axes * flips * axes[partners], axis=1)
    # A joint's origin may lie anywhere along its axis.
    origins = np.array([pose.position for pose in poses])
    apart = np.cross(origins - origins[partners] * _VECTOR, axes) / robot.legs[0].length
    if np.abs(signs).min() < 1 - _TOLERANCE or np.abs(apart).max() > _TOLERANCE:
        return None
    return Mirror(partners, np.sign(signs), np.zeros(len(signs)))


def task_mirrors(task: Task, traced: Traced) -> tuple[Mirror, Mirror] | None:
    """Return the mirrors of a task's observations and actions, if it has them.

    The task is run on random senses and on their mirror image, and the observations are paired.
    """
    if not (joints := joint_mirror(task.robot)):
        return None
    standing, rng, seen = task.robot.standing_joints, np.random.default_rng(0), []
    memories = [traced.memory(mirrored) for mirrored in (False, True)]
    for _ in range(_TRIALS):
        turn, gyro, command = rng.uniform(-0.3, 0.3, (3, 3))
        offsets, speeds, action = rng.uniform(-0.5, 0.5, (3, len(standing)))
        contact, flip = rng.random(4), (1, -1, -1) if task.follows == "velocity" else _VECTOR
        ranges = (
            rng.uniform(0, beams.reach, beams.count) if (beams := traced.beams) else np.zeros(0)
        )
        angles = standing + offsets
        senses = zyx_to_quat(turn), gyro, angles, speeds, contact, command, action, ranges
        images = (
            zyx_to_quat(turn * _ROTATION),
            gyro * _ROTATION,
            standing + joints(offsets),
            joints(speeds),
            contact[_OTHER_LEG],
            command * flip,
            joints(action),
            ranges[-np.arange(len(ranges))],
        )
        sides = zip((senses, images), memories, strict=True)
        inputs = [dict(zip(_INPUTS, (*side, memory), strict=True)) for side, memory in sides]
        seen.append([traced.observe(given)["observation"] for given in inputs])
        memories = [traced.act(given)["memory"] for given in inputs]
    observations = _paired(*np.swapaxes(seen, 0, 1))
    return (observations, joints) if observations else None


def _paired(plain: Array, images: Array) -> Mirror | None:
    size, found = plain.shape[1], []
    ours, theirs = plain - plain.mean(axis=0), images - images.mean(axis=0)
    for i in range(size):
        fits = (
            (j, sign)
            for j in (i, *range(size))
            for sign in (1.0, -1.0)
            if np.abs(theirs[:, i] - sign * ours[:, j]).max() <= 1e-3 * np.ptp(ours[:, j]) + 1e-9
        )
        if not (fit := next(fits, None)):
            return None
        found.append(fit)
    partners, signs = (np.array(part) for part in zip(*found, strict=True))
    if (partners[partners] != np.arange(size)).any():
        return None
    return Mirror(partners, signs, (images - signs * plain[:, partners]).mean(axis=0))
