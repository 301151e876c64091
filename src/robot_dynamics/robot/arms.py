"""Arms: a hand, and the joints that move it."""

from dataclasses import dataclass

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.errors import ModelError
from robot_dynamics.robot.geometry import Pose
from robot_dynamics.robot.model import Robot
from robot_dynamics.robot.posture import world_poses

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

    def hand_at(self, poses: list[Pose]) -> Array:
        """Return the hand's position (3,), in the frame that places the bodies, m."""
        return poses[self.body].apply(self.hand)


def arms_of(robot: Robot) -> list[Arm]:
    """Return a robot's arms."""
    bodies = {index + 1 for index, joint in enumerate(robot.joints) if joint.role == "arm"}
    return [_arm(robot, end) for end in sorted(bodies - {robot.bodies[x].parent for x in bodies})]


def nearest_arm(robot: Robot, point: Array) -> Arm:
    """Return the arm whose hand, on the standing robot, is nearest to a point in the world."""
    if not (arms := arms_of(robot)):
        raise ModelError(
            f"{robot.name} has no arm, so no hand to place. If it has one, give each of its joints "
            '`role = "arm"` in a robot TOML.'
        )
    poses = world_poses(robot, robot.standing_qpos)
    return min(arms, key=lambda arm: float(np.linalg.norm(arm.hand_at(poses) - point)))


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
