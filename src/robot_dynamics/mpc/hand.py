"""Leading a hand to its target: the point that the plan tracks, and where the trunk must go."""

import math

import numpy as np
from numpy.typing import ArrayLike

from robot_dynamics._base.settings import finite_array
from robot_dynamics._base.types import Array
from robot_dynamics.errors import ConfigError
from robot_dynamics.hardware import Goal
from robot_dynamics.mpc.problem.model import POSITION, YAW, ZYX, CentroidalModel
from robot_dynamics.orientation import quat_to_yaw, zyx_to_rotmat
from robot_dynamics.robot import world_poses

# In reaches of the arm: the distances from the shoulder that are easy, that are the least worth
# walking up to, and that are the most; how far the hand goes out to meet its target; and its speed.
_EASY, _NEAREST, _STRETCHED, _MEETING, _SPEED = 0.7, 0.4, 0.92, 0.15, 0.6
_LEAN, _RISE = 0.3, 0.07  # of a leg's length: how far the trunk may be moved, and upwards


def checked_point(point: ArrayLike) -> Array:
    """Return a hand's target (3,), m."""
    if (array := finite_array("hand", point)).shape != (3,):
        raise ConfigError(f"hand is {point!r}; give a point in the world as x, y and z.")
    return array


class HandGuide:
    """A point that moves from the hand to a target, and a trunk that helps it to get there.

    `goal` is where the trunk should walk to have the target in easy reach; None if it has.
    """

    def __init__(self, model: CentroidalModel, target: Array, time: float, qpos: Array) -> None:
        assert model.arm
        robot, arm, poses = model.robot, model.arm, world_poses(model.robot, qpos)
        self.target, self._time, self._arm = target, time, arm
        self._point, self._lean = arm.hand_at(poses), np.zeros(3)
        level = _LEAN * robot.is_statically_stable  # on two feet it can only crouch
        self._bounds = robot.leg_length * np.array(
            [(-level, -level, -_LEAN), (level, level, _RISE)]
        )
        x, y, rise = target - poses[0].apply(arm.shoulder)
        away = arm.reach * math.sqrt(max(_EASY**2 - (rise / arm.reach) ** 2, _NEAREST**2))
        self.goal: Goal | None = None
        if (distance := math.hypot(x, y)) > away:
            yaw = float(quat_to_yaw(qpos[3:7]))
            if x * math.cos(yaw) + y * math.sin(yaw) < distance / 2:  # it is not ahead
                yaw = math.atan2(y, x)
            # The target from the base, as it will be at the goal.
            way = np.array([x, y, 0]) * (away / distance) + _turned(arm.shoulder, yaw)
            self.goal = Goal(target[0] - way[0], target[1] - way[1], yaw)
            self._ahead = _turned(way, -yaw)

    def advance(self, time: float, states: Array, is_walking: bool) -> Array:
        """Return the point (3,), and lean the reference's `states` towards it, in place.

        While the trunk `is_walking` to `goal`, the arm takes the pose that it will have there.
        """
        arm, aim, base, yaw = self._arm, self.target, states[0, POSITION].copy(), states[0, YAW]
        if is_walking:
            carried = np.r_[(base + _turned(self._ahead, yaw))[:2], aim[2]]
            aim = carried + _clipped(aim - carried, _MEETING * arm.reach)
        step, self._time = _SPEED * arm.reach * (time - self._time), time
        shoulder = base + zyx_to_rotmat(states[0, ZYX]) @ arm.shoulder
        way = self._point - shoulder
        lean = np.clip(way - _clipped(way, _EASY * arm.reach), *self._bounds)
        self._lean += _clipped(lean - self._lean, step / 2)
        states[:, POSITION] += self._lean
        way = _clipped(aim - shoulder - self._lean, _STRETCHED * arm.reach)
        self._point += _clipped(shoulder + self._lean + way - self._point, step)
        return self._point


def _turned(vector: Array, yaw: float) -> Array:
    return zyx_to_rotmat(np.array([yaw, 0, 0])) @ vector


def _clipped(vector: Array, length: float) -> Array:
    return vector * min(1, length / max(math.hypot(*vector), 1e-12))
