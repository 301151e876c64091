"""Left-right symmetry, found from the robot's geometry and from what its task observes."""

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.learning.tasks.task import Task
from robot_dynamics.learning.tracing import TracedPolicy
from robot_dynamics.orientation import zyx_to_quat
from robot_dynamics.robot import ROTATION_FLIP, VECTOR_FLIP, Mirror

_MAX_ASYMMETRY = 0.05  # rad, by which the standing pose may differ from its mirror image
_MAX_MISFIT = 0.03  # of an observation's range; a real robot's two sides are not quite alike
_TRIALS = 16
_INPUTS = (
    *("orientation", "gyro", "joint_positions", "joint_velocities", "foot_contact", "command"),
    *("action", "ranges", "heights", "accelerometer", "memory"),
)


def task_mirrors(task: Task, traced: TracedPolicy) -> tuple[Mirror, Mirror] | None:
    """Return the mirrors of a task's observations and actions, if it has them.

    The task is run on random readings and on their mirror images, and the observations are paired.
    """
    robot, standing = task.robot, task.robot.standing_joints
    is_wanted = len(robot.feet) == 4 if task.is_symmetric is None else task.is_symmetric
    if (
        not (is_wanted and robot.mirror)
        or np.abs(robot.mirror(standing) - standing).max() > _MAX_ASYMMETRY
    ):
        return None
    joints, driven = robot.mirror._replace(offsets=0 * standing), task.driven_joints()
    if not {*joints.partners[driven]} <= {*driven}:
        return None
    partners = np.array([driven.index(joint) for joint in joints.partners[driven]])
    actions = Mirror(partners, joints.signs[driven], np.zeros(len(driven)))
    other_legs, rng, seen = [leg.partner or 0 for leg in robot.legs], np.random.default_rng(0), []
    memories = [traced.memory(mirrored) for mirrored in (False, True)]
    scan = np.zeros((0, 2)) if traced.scan is None else traced.scan
    opposite = [np.abs(scan - point * (1, -1)).sum(axis=1).argmin() for point in scan]
    for _ in range(_TRIALS):
        turn, gyro, command = rng.uniform(-0.3, 0.3, (3, 3))
        offsets, speeds, action = rng.uniform(-0.5, 0.5, (3, len(standing)))
        action = action[driven]
        contact, flip = (
            rng.random(len(other_legs)),
            (1, -1, -1) if task.follows == "velocity" else VECTOR_FLIP,
        )
        ranges = (
            rng.uniform(0, beams.reach, beams.count) if (beams := traced.beams) else np.zeros(0)
        )
        angles, heights = standing + offsets, rng.uniform(0, robot.leg_length / 5, len(scan))
        force = rng.uniform(-10, 10, 3)
        readings = (
            zyx_to_quat(turn),
            gyro,
            angles,
            speeds,
            contact,
            command,
            action,
            ranges,
            heights,
            force,
        )
        images = (
            zyx_to_quat(turn * ROTATION_FLIP),
            gyro * ROTATION_FLIP,
            standing + joints(offsets),
            joints(speeds),
            contact[other_legs],
            command * flip,
            actions(action),
            ranges[-np.arange(len(ranges))],
            heights[opposite],
            force * VECTOR_FLIP,
        )
        sides = zip((readings, images), memories, strict=True)
        inputs = [dict(zip(_INPUTS, (*side, memory), strict=True)) for side, memory in sides]
        seen.append([traced.observe(given)["observation"] for given in inputs])
        memories = [traced.act(given)["memory"] for given in inputs]
    observations = _paired(*np.swapaxes(seen, 0, 1))
    return (observations, actions) if observations else None


def _paired(plain: Array, images: Array) -> Mirror | None:
    size, found = plain.shape[1], []
    centered, centered_images = plain - plain.mean(axis=0), images - images.mean(axis=0)
    for i in range(size):
        errors = np.abs(centered_images[:, i, None, None] - centered[..., None] * (1, -1)).max(
            axis=0
        )
        shares = (errors - 1e-9).clip(0) / (np.ptp(centered, axis=0)[:, None] + 1e-9)
        shares[i] -= 1e-6  # of several that fit, itself
        j, is_flipped = np.unravel_index(shares.argmin(), shares.shape)
        if shares.min() > _MAX_MISFIT:
            return None
        found.append((j, -1.0 if is_flipped else 1.0))
    partners, signs = (np.array(part) for part in zip(*found, strict=True))
    if (partners[partners] != np.arange(size)).any():
        return None
    return Mirror(partners, signs, (images - signs * plain[:, partners]).mean(axis=0))
