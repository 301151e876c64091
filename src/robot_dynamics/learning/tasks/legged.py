"""What the tasks for legged robots share."""

from collections.abc import Mapping
from typing import Any

from robot_dynamics.dynamics import constant
from robot_dynamics.errors import ModelError, check_types
from robot_dynamics.learning.tasks.task import Task
from robot_dynamics.robot import Robot


class LeggedTask(Task):
    """A task for quadrupeds, unless a subclass takes more in `check_body`."""

    def __init__(
        self, robot: Robot, settings: Mapping[str, Any] | None = None, terrain: str = "flat"
    ) -> None:
        check_types(robot=(robot, Robot))
        self.check_body(robot)
        super().__init__(robot, settings, terrain)
        # For each joint, the travel that moves a foot as far as a hinge's radian does.
        slide = robot.leg_length / 2
        self.radian = constant([1 if joint.kind == "hinge" else slide for joint in robot.joints])

    def check_body(self, robot: Robot) -> None:
        """Raise a `ModelError` for a robot that the task does not suit."""
        if len(robot.feet) != 4:
            raise ModelError(
                f"The {self.name} task is for quadrupeds, not {robot.name}. {robot.describe_legs()}"
            )
