"""Where the user wants the robot to go."""

from dataclasses import astuple, dataclass

import numpy as np

from robot_dynamics._base.settings import Settings, bounded
from robot_dynamics.robot import Robot, speed_share


@dataclass(frozen=True)
class Velocity(Settings):
    """Keep moving: forwards and leftwards in m/s, and turning left in rad/s."""

    vx: float = bounded(0.0, -20, 20)
    vy: float = bounded(0.0, -20, 20)
    yaw_rate: float = bounded(0.0, -20, 20)


@dataclass(frozen=True)
class Goal(Settings):
    """Go straight to a point of the world, in m. Without a `yaw` in rad, keep the heading."""

    x: float
    y: float
    yaw: float | None = None


def beyond_the_body(robot: Robot, command: Velocity) -> str | None:
    """Return why a robot's joints cannot produce a velocity, or None if they can."""
    if command.vy and not robot.abilities.goes_sideways:
        return (
            "two wheels cannot go sideways"
            if robot.balances
            else "no joint moves its feet sideways"
        )
    if command.yaw_rate and not robot.abilities.turns_on_the_spot:
        return "no joint turns its feet or moves them sideways"
    if (share := speed_share(robot, np.array(astuple(command)))) > 1:
        return f"it takes {share:.3g} times the speed that its motors have"
    return None
