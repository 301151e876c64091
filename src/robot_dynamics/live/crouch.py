"""The poses between standing and lying, with each foot staying where it stands."""

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.robot import Robot, contact_centers, foot_jacobian

_POSES = 16
_DEEPEST = 0.7  # of the standing height, by which the base is lowered
_MARGIN = 0.02  # rad, inside the joints' limits


def _feet(robot: Robot, joints: Array) -> tuple[Array, Array]:
    """Return the contacts' centres (legs, 3) in the base, and their Jacobians (legs, 3, joints)."""
    poses, jacobians = robot.body_poses(joints), np.zeros((len(robot.legs), 3, len(joints)))
    for leg, jacobian in zip(robot.legs, jacobians, strict=True):
        jacobian[:, list(leg.joints)] = foot_jacobian(robot, leg, poses)[:3]
    return contact_centers(robot, poses), jacobians


class Crouch:
    """Poses by `depth`: from 0, standing, to 1, as low as the joints and the floor allow."""

    def __init__(self, robot: Robot) -> None:
        lower, upper = robot.joint_values("lower") + _MARGIN, robot.joint_values("upper") - _MARGIN
        poses, torques = [robot.standing_joints], []
        start, jacobians = _feet(robot, poses[0])
        for drop in np.linspace(0, _DEEPEST * robot.standing_height, _POSES)[1:]:
            torques.append(-robot.weight / len(robot.legs) * jacobians[:, 2].sum(axis=0))
            joints, wanted = poses[-1], np.add(start, (0, 0, drop))
            for _ in range(4):
                centers, jacobians = _feet(robot, joints)
                miss = (wanted - centers).ravel()
                joints = (
                    joints + np.linalg.lstsq(jacobians.reshape(len(miss), -1), miss, rcond=0.01)[0]
                )
            is_inside = ((joints > lower) & (joints < upper)) | (joints == poses[0])
            lifted = robot.standing_at(joints).standing_height - (robot.standing_height - drop)
            if not is_inside.all() or lifted > 0.05 * robot.standing_height:
                torques.pop()
                break
            poses.append(joints)
        # At the bottom the floor takes over, so the legs let go of the weight.
        self._poses, self._torques = np.array(poses), np.array([*torques, 0 * poses[0]])

    def nearest(self, joints: Array) -> float:
        """Return the depth whose pose is most like some joint positions."""
        best = np.linalg.norm(self._poses - joints, axis=1).argmin()
        return float(best / max(len(self._poses) - 1, 1))

    def at(self, depth: float) -> tuple[Array, Array]:
        """Return the joints' positions at a depth, and the torques that carry the weight there."""
        knots = np.arange(len(self._poses))
        shares = np.maximum(1 - np.abs(knots - depth * knots[-1]), 0)
        return shares @ self._poses, shares @ self._torques
