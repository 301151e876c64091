"""Which of a robot's shapes can meet each other, and the simple shapes that stand in for them."""

import itertools
from typing import TypeAlias

import numpy as np

from robot_dynamics.robot.geometry import Pose, Shape, reaches, spread_directions
from robot_dynamics.robot.model import Robot

ShapeIndex: TypeAlias = tuple[int, int]  # of a body in the robot, and of a shape in the body

_DIRECTIONS = spread_directions(2000)
_CLEARANCE = 0.002  # m


def primitive(shape: Shape) -> Shape:
    """Return the tightest box, cylinder or capsule round a hull or an ellipsoid, or the shape."""
    if shape.kind not in ("mesh", "ellipsoid"):
        return shape
    points, fits = shape.support(_DIRECTIONS), []
    principal = np.linalg.eigh(np.cov(points.T))[1]
    for axes, turn in itertools.product((shape.pose.rotation, principal), range(3)):
        rotation = np.roll(axes * np.sign(np.linalg.det(axes)), turn, axis=1)
        local = points @ rotation
        middle, half = (local.max(0) + local.min(0)) / 2, np.ptp(local, axis=0) / 2
        across, along = np.hypot(*(local - middle)[:, :2].T), np.abs(local - middle)[:, 2]
        pose, radius = Pose(rotation @ middle, rotation), float(across.max())
        shaft = max(float((along - np.sqrt(radius**2 - across**2 + 1e-18)).max()), 0.0)
        fits += [
            Shape("box", tuple(half), pose),
            Shape("cylinder", (radius, half[2]), pose),
            Shape("capsule", (radius, shaft), pose),
        ]
    return min(fits, key=lambda fit: round(reaches(fit, _DIRECTIONS).mean(), 9))


def colliding_shapes(robot: Robot) -> list[tuple[ShapeIndex, ShapeIndex]]:
    """Return the pairs of shapes that self-collision keeps apart, the earlier body first.

    They are on different branches, or on the base and a body that is not joined straight to it.
    Those that touch when the robot stands are drawn so on purpose, and are left out.
    """
    poses = robot.body_poses(robot.standing_joints)
    placed = {
        (index, number): primitive(shape).placed(poses[index])
        for index, body in enumerate(robot.bodies)
        for number, shape in enumerate(body.shapes)
    }
    axes = np.unique(np.vstack([np.eye(3), *(s.pose.rotation.T for s in placed.values())]), axis=0)
    directions = np.vstack([_DIRECTIONS, axes, -axes])
    ends = {key: (-reaches(s, -directions), reaches(s, directions)) for key, s in placed.items()}

    def can_meet(inner: int, outer: int) -> bool:
        if inner == 0:
            return robot.bodies[outer].parent > 0
        return inner - 1 not in robot.supporting_joints(outer)

    return [
        (first, second)
        for first, second in itertools.combinations(placed, 2)
        if can_meet(first[0], second[0]) and (ends[first][0] - ends[second][1]).max() > _CLEARANCE
    ]
