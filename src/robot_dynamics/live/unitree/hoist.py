"""The person beside a simulated humanoid, who works its hoist and its remote."""

import numpy as np

from robot_dynamics.hardware import JointCommand
from robot_dynamics.live.unitree.codec import STAND_UP, START
from robot_dynamics.runs import MujocoPlant

_LIFT, _LOWERING = 0.06, 0.1  # m, m/s
_STEADY, _LETTING_GO = 0.3, 0.1  # s for which a pose must be held; from Start to a slack rope
_CARRIED = 0.5  # of the weight, on the feet
_HELD = 1e9  # kg, and kg·m²


class Hoist:
    """Holds the base until the joints hold a pose, lowers it, presses Start, and lets go.

    When the joints go limp again, the rope catches the robot.
    """

    def __init__(self, plant: MujocoPlant) -> None:
        self._plant, self._targets, self._since = plant, np.zeros(0), 0.0
        plant.data.qpos[2] += _LIFT
        self._enter("hanging")

    def _enter(self, stage: str) -> None:
        self.stage, self._since = stage, self._plant.data.time
        self._plant.model.dof_armature[:6] = _HELD * (stage != "slack")
        self._plant.data.qvel[:6] = 0, 0, -_LOWERING * (stage == "lowering"), 0, 0, 0

    def buttons(self, command: JointCommand) -> int:
        """Take a step in which the robot follows a command. Return the pressed buttons."""
        plant, waited = self._plant, self._plant.data.time - self._since
        if not np.any(command.kp) and not np.any(command.torque):
            if self.stage != "hanging":
                self._enter("hanging")
            return STAND_UP
        if self.stage == "hanging":
            if not np.array_equal(command.position, self._targets):
                self._targets, self._since = np.array(command.position), plant.data.time
            elif waited > _STEADY:
                self._enter("lowering")
        elif self.stage == "lowering":
            if plant.signals()["foot_forces"][:, 2].sum() > _CARRIED * plant.robot.weight:
                self._enter("down")
        elif self.stage == "down" and waited > _LETTING_GO:
            self._enter("slack")
        return START * (self.stage == "down")
