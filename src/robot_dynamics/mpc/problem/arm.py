"""Arms as the MPC sees them: a hand, and the joints that move it."""

from dataclasses import dataclass

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.errors import ModelError
from robot_dynamics.robot import Robot, world_poses

_SHORT = 0.1  # of an arm's length: a last link that is shorter is a wrist or a finger
_LEAST_LEVER = 0.03  # of that length


@dataclass(frozen=True, eq=False)
class Arm:
    """A chain of joints with the role "arm"."""

    joints: tuple[int, ...]  # indices in Robot.joints, of those that move the hand
    body: int  # index in Robot.bodies of its last link
    hand: Array  # m, in that body: its far end, or its joint if the link is short
    shoulder: Array  # m, in the base
    reach: float  # m, from the shoulder to the hand with the arm straight


def nearest_arm(robot: Robot, point: Array) -> Arm:
    """Return the arm whose hand, on the standing robot, is nearest to a point in the world."""
    bodies = {index + 1 for index, joint in enumerate(robot.joints) if joint.role == "arm"}
    ends = sorted(bodies - {robot.bodies[body].parent for body in bodies})
    if not ends:
        raise ModelError(
            f"{robot.name} has no arm, so no hand to place. If it has one, give each of its joints "
            '`role = "arm"` in a robot TOML.'
        )
    poses, arms = world_poses(robot, robot.standing_qpos), [_arm(robot, end) for end in ends]
    return min(arms, key=lambda x: float(np.linalg.norm(poses[x.body].apply(x.hand) - point)))


def _arm(robot: Robot, end: int) -> Arm:
    chain = [j for j in reversed(robot.supporting_joints(end)) if robot.joints[j].role == "arm"]
    poses, hand = robot.body_poses(robot.standing_joints), 2 * robot.bodies[end].inertia.com
    # The first link often only turns the rest, so the shoulder is the second joint.
    points = np.array([poses[joint + 1].position for joint in chain[len(chain) > 2 :]])
    length = float(np.linalg.norm(np.diff(points, axis=0), axis=1).sum())
    hand = hand * (np.linalg.norm(hand) > _SHORT * length)
    reach = length + float(np.linalg.norm(hand))

    def moves_hand(joint: int) -> bool:
        pose, axis = poses[joint + 1], robot.joints[joint].axis
        lever = np.cross(pose.rotation @ axis, poses[end].apply(hand) - pose.position)
        is_slide = robot.joints[joint].kind == "slide"
        return bool(joint in chain[:3] or is_slide or np.linalg.norm(lever) > _LEAST_LEVER * reach)

    return Arm(tuple(filter(moves_hand, chain)), end, hand, points[0], reach)
