"""The trunk's reference over ground that is seen.

It follows a smoothed floor that bridges gaps. On two legs it stays upright, and low enough to reach
the lower foothold.
"""

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.mpc.perception.layers import Layers, on_the_map
from robot_dynamics.mpc.problem.model import HEIGHT, JOINTS, YAW, CentroidalModel
from robot_dynamics.mpc.problem.settings import MpcSettings

_STEEPEST = 0.6  # a slope, past which it crouches no lower
_BETWEEN = 0.2  # of the way from a biped's lower foothold to its higher


class Trunk:
    """Changes the states (knots, states) of a reference in place."""

    def __init__(self, model: CentroidalModel, settings: MpcSettings) -> None:
        robot, standing = model.robot, np.r_[np.zeros(12), model.default_joints]
        self._settings, self._leg = settings, robot.leg_length
        self._pitching = settings.steps.pitching * robot.is_statically_stable
        feet = model.foot_positions(standing)
        self._ahead, self._below = feet[:, 0], feet[:, 2]
        self._lever = max(np.abs(self._ahead).max(), 0.3 * self._leg)
        # From each foot's move along x, and along z, to the joints'.
        inverse = np.linalg.pinv(model.joint_jacobian(standing), 0.02).T
        self._by_x, self._by_z = inverse[::3], inverse[2::3]

    def follow_floor(self, states: Array, layers: Layers) -> None:
        """Put the trunk over the smooth floor, and its feet on that floor under its hips."""
        settings, headings = self._settings, np.exp(1j * states[:, YAW])
        points = on_the_map(states[:, 6:8]) + np.multiply.outer(
            (self._lever, -self._lever), headings
        )
        ahead, behind = layers.floor[layers.cell(points)]
        slope = (ahead - behind) / (2 * self._lever)
        crouch = settings.steps.crouch * self._leg * np.minimum(abs(slope), _STEEPEST)
        states[:, HEIGHT] = (ahead + behind) / 2 + (layers.lift + settings.base_height) - crouch
        states[:, 2] = slope * (on_the_map(states) / headings).real
        states[:, YAW + 1], states[:, YAW + 2] = (pitch := -self._pitching * np.arctan(slope)), 0
        # Each foot's place in the base, as x + iz.
        level = np.multiply.outer(np.cos(pitch) * (1 + 1j * slope), self._ahead)
        places = (level + 1j * (self._below + crouch[:, None])) * np.exp(1j * pitch)[:, None]
        states[:, JOINTS] += (places.real - self._ahead) @ self._by_x
        states[:, JOINTS] += (places.imag - self._below) @ self._by_z

    def stay_in_reach(self, states: Array, planes: Array) -> None:
        """Keep a biped low enough to reach its lower foothold, of `planes` (knots, 3, legs)."""
        heights = planes[:, 0] + planes[:, 1] * states[:, 6:7] + planes[:, 2] * states[:, 7:8]
        level = heights.min(axis=1) + _BETWEEN * np.ptp(heights, axis=1)
        states[:, HEIGHT] = np.minimum(states[:, HEIGHT], level + self._settings.base_height)
