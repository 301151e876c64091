"""Legs."""

from dataclasses import dataclass

from robot_dynamics._base.types import Array
from robot_dynamics.robot.geometry import FrozenArrays


@dataclass(frozen=True, eq=False)
class Leg(FrozenArrays):
    """A chain of bodies from the base to a foot. Points are in the last body, in metres."""

    name: str  # one of LEG_NAMES
    bodies: tuple[int, ...]  # indices in Robot.bodies, hip first
    foot_name: str
    foot: Array  # the foot's frame: the point that the MPC plans with
    sole_center: Array  # of the ball on which the leg stands
    sole_radius: float
    length: float  # thigh plus shank

    @property
    def joints(self) -> tuple[int, ...]:
        """Indices in Robot.joints, hip first."""
        return tuple(body - 1 for body in self.bodies)
