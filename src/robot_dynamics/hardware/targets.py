"""Where the user wants the robot to go."""

from dataclasses import dataclass

from robot_dynamics._base.settings import Settings, bounded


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
