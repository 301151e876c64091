"""Which way a two-wheeled robot's file points, and tyres that roll smoothly."""

import itertools
import math
from dataclasses import replace

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.loading.anatomy.axes import snapped
from robot_dynamics.loading.anatomy.hints import Hints, axis_vector
from robot_dynamics.loading.anatomy.wheels import TREAD, tread
from robot_dynamics.loading.description import listing
from robot_dynamics.robot import Pose, Robot, center_of_mass, rim_reach, tyre, unit

_UPRIGHT = math.cos(0.35)


def _hubs_and_com(robot: Robot) -> tuple[Array, Array]:
    poses = robot.body_poses(robot.standing_joints)
    return np.array([poses[wheel].position for wheel in robot.wheels]), center_of_mass(robot, poses)


def is_upright(robot: Robot) -> bool:
    """Return whether it is a balancer whose centre of mass is about straight over its axle."""
    if not robot.balances:
        return False
    hubs, com = _hubs_and_com(robot)
    return bool(unit(com - hubs.mean(axis=0))[2] > _UPRIGHT)


def rolling_frame(robot: Robot, seen_from: Pose, hints: Hints) -> Pose:
    """Return the frame in the file's base in which a balancer rolls along x.

    `seen_from` is the frame that the robot has now, whose z is up already.
    """
    hubs, com = _hubs_and_com(robot)
    up, across = seen_from.rotation[:, 2], seen_from.rotation @ (hubs[0] - hubs[1])
    forward = axis_vector(hints.forward) if hints.forward else snapped(unit(np.cross(across, up)))
    # A base's speed is judged at its origin, which many files put on the floor.
    middle, track = hubs.mean(axis=0), np.linalg.norm(across)
    is_inside = middle[2] < 1e-6 and np.linalg.norm(com) < np.linalg.norm(com - middle) + track / 2
    rotation = np.stack([forward, np.cross(up, forward), up], axis=1)
    return Pose(np.zeros(3) if is_inside else seen_from.apply(middle), rotation)


def with_treads(robot: Robot) -> Robot:
    """Return the robot with each wide or faceted tyre cut down to its tread.

    A mesh bumps on its flats. A wide cylinder stands on both its rims, which must slide in a turn,
    and in MuJoCo what slides also hops.
    """
    bodies, names = list(robot.bodies), []
    for index in (index for index in robot.wheels if robot.bodies[index].shapes):
        wheel, axis = bodies[index], robot.joints[index - 1].axis
        center, radius, half_width = tyre(wheel)
        is_outer = rim_reach(wheel.shapes, axis).max(axis=1) > 0.97 * radius
        kinds = {shape.kind for shape in itertools.compress(wheel.shapes, is_outer)}
        is_wide = half_width > 1.01 * TREAD * radius and not kinds <= {"sphere", "ellipsoid"}
        if is_wide or "mesh" in kinds:
            inner = itertools.compress(wheel.shapes, ~is_outer)
            bodies[index] = replace(wheel, shapes=(tread(axis, center, radius), *inner))
            names.append(wheel.name)
    repair = f"The tyres of {listing(names)} would scrub or bump; gave each a narrow, round tread."
    return replace(robot, bodies=tuple(bodies), repairs=(*robot.repairs, *[repair] * bool(names)))
