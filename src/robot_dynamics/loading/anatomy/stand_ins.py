"""Collision shapes for a trunk and knees that have none, so that a fallen robot meets the floor."""

from dataclasses import replace

import numpy as np

from robot_dynamics.loading.description import listing
from robot_dynamics.robot import Pose, Robot, Shape

_TRUNK_PADDING, _KNEE_RADIUS = 0.08, 0.04  # of a leg's length


def with_stand_ins(robot: Robot) -> Robot:
    """Return the robot with a box round a bare trunk's hips, and a ball on each bare knee."""
    bodies, poses = list(robot.bodies), robot.body_poses(robot.standing_joints)
    length = robot.leg_length
    hips = np.array([poses[leg.bodies[0]].position for leg in robot.legs])
    half = np.ptp(hips, axis=0) / 2 + _TRUNK_PADDING * length
    shapes = {0: Shape("box", tuple(half.tolist()), Pose((hips.max(0) + hips.min(0)) / 2))}
    for shank in (bodies[leg.knee + 1] for leg in robot.legs if leg.knee is not None):
        shapes[shank.parent] = Shape("sphere", (_KNEE_RADIUS * length,), Pose(shank.offset))
    if not (bare := [index for index in shapes if not bodies[index].shapes]):
        return robot
    for index in bare:
        bodies[index] = replace(bodies[index], shapes=(shapes[index],))
    repair = (
        f"Gave a plain collision shape to {listing(bodies[index].name for index in bare)}, which "
        "had none, so that a fall ends on the floor."
    )
    return replace(robot, bodies=tuple(bodies), repairs=(*robot.repairs, repair))
