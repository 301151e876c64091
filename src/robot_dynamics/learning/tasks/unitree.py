"""The velocity task, kept to what the deploy program of unitree_rl_lab can observe and command."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Expr
from robot_dynamics.hardware import JointCommand, unitree_motors
from robot_dynamics.learning.tasks.columns import column
from robot_dynamics.learning.tasks.state import Onboard
from robot_dynamics.learning.tasks.task import Terms
from robot_dynamics.learning.tasks.velocity import VelocityTask
from robot_dynamics.learning.tasks.velocity_settings import VelocitySettings
from robot_dynamics.robot import Robot

_FIRM_ANKLES = 2.5  # times their kp, since a biped cannot stiffen them only while it stands


class UnitreeTask(VelocityTask):
    """That program keeps only a clock and the last targets, and its gains never change.

    So all else that the velocity task remembers is worked out afresh at each step.
    """

    name = "unitree"

    def check_body(self, robot: Robot) -> None:
        """Take the robots that the program drives."""
        unitree_motors(robot.name, robot.joint_names)

    def defaults(self) -> VelocitySettings:
        """Return the velocity task's, with the stride fed forward and no history."""
        return replace(super().defaults(), stride=1.0, history=0)

    def memory(self) -> Mapping[str, Any]:
        """Return the clock and the targets' offsets. Only the rewards use `trotting`."""
        return {"clock": 0, "targets": np.zeros(len(self.robot.joints)), "trotting": 0}

    def _whole(self, seen: Onboard) -> Onboard:
        """Return the readings with all the memory that the velocity task expects."""
        memory = {name: column(value) for name, value in super().memory().items()}
        memory["clock"], memory["action"] = (
            seen.memory["clock"],
            seen.memory["targets"][self.driven_joints()],
        )
        memory["trotting"] = column(self._pacing.must_step(self._pacing.normalised(seen.command)))
        if "speed" in memory:
            memory["speed"] = self._pacing.told_speed(replace(seen, memory=memory))
        return replace(seen, memory=memory)

    def observe(self, seen: Onboard) -> Terms:
        """Return the velocity task's observations."""
        return super().observe(self._whole(seen))

    def act(self, seen: Onboard, action: Expr) -> JointCommand:
        """Return the velocity task's targets, with constant gains."""
        is_ankle = np.array([joint.role == "ankle" for joint in self.robot.joints])
        kp = self.settings.gain_scale * self.robot.joint_values("kp")
        return replace(
            super().act(self._whole(seen), action), kp=kp * np.where(is_ankle, _FIRM_ANKLES, 1)
        )

    def remember(self, seen: Onboard, action: Expr) -> Terms:
        """Tick the clock, and store the targets."""
        whole = self._whole(seen)
        return {
            "clock": self._pacing.advanced(whole)["clock"],
            "targets": ca.SX(self.safe_command(seen, action).position) - self.standing,
            "trotting": whole.memory["trotting"],
        }
