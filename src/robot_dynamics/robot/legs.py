"""Legs, and the contacts on which they stand."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from robot_dynamics._base.types import Array, Expr
from robot_dynamics.robot.geometry import FrozenArrays

ContactKind: TypeAlias = Literal["ball", "line", "sole", "wheel"]
Side: TypeAlias = Literal["left", "right", "middle"]

# In the foot's own heading, along which a line lies and a wheel rolls.
_STOPPED_MOTIONS = {
    "ball": ("x", "y", "z"),
    "line": ("x", "y", "z", "pitch", "yaw"),
    "sole": ("x", "y", "z", "roll", "pitch", "yaw"),
    "wheel": ("y", "z"),
}


@dataclass(frozen=True, eq=False)
class Contact(FrozenArrays):
    """What a leg stands on. Points are in the frame of `body`, in metres.

    A ball, a line or a sole is the convex hull of balls of `radius` at its `points`. A wheel is a
    disc of `radius` about its one point.
    """

    kind: ContactKind
    body: int  # index in Robot.bodies
    center: Array
    radius: float
    points: Array  # (n, 3): the centre, a line's two ends, or a sole's corners in order
    axis: Array  # unit vector: a wheel's axle, or what points up when a line or a sole lies flat

    @property
    def stops(self) -> tuple[str, ...]:
        """Which of the foot's six motions the ground stops."""
        return _STOPPED_MOTIONS[self.kind]

    @property
    def is_flat(self) -> bool:
        """Whether the foot must be level to stand, as a line or a sole must."""
        return "pitch" in self.stops

    @property
    def rolls(self) -> bool:
        """Whether the foot travels without leaving the ground, as a wheel does."""
        return "x" not in self.stops

    def lowest_ball(self, origin: Expr, rotation: Expr, up: Expr) -> Expr:
        """Return the centre (3,) of the ball of `radius` that meets level ground as the foot does.

        `origin` and `rotation` place the body in the frame of `up` and of the result. They may be
        numbers or CasADi symbols.
        """
        lowest, *others = (origin + rotation @ point for point in self.points)
        for point in others:
            lowest = lowest + ((point - lowest).T @ up < 0) * (point - lowest)
        if self.rolls:
            axle = rotation @ self.axis
            spoke = up - axle * (axle.T @ up)
            lowest = lowest + self.radius * (up - spoke * (spoke.T @ spoke + 1e-12) ** -0.5)
        return lowest

    def lowest_point(self, origin: Expr, rotation: Expr, up: Expr) -> Expr:
        """Return the point (3,) that touches level ground first. See `lowest_ball`."""
        return self.lowest_ball(origin, rotation, up) - self.radius * up


@dataclass(frozen=True, eq=False)
class Leg(FrozenArrays):
    """A chain of bodies from the trunk to a foot. Points are in the last body, in metres.

    `contact` gathers the fields that describe the foot's underside.
    """

    name: str  # L or R; with more than two legs, then F, M or H for front, middle or hind
    bodies: tuple[int, ...]  # indices in Robot.bodies, hip first
    foot_name: str
    foot: Array  # the foot's frame: the point that the MPC plans with
    sole_center: Array
    sole_radius: float
    length: float  # thigh plus shank
    sole_kind: ContactKind = "ball"
    sole_corners: Array = field(default_factory=lambda: np.zeros((1, 3)))  # from `sole_center`
    sole_axis: Array = field(default_factory=lambda: np.array([0.0, 0.0, 1.0]))
    partner: int | None = None  # index in Robot.legs of its mirror image
    # Indices in Robot.joints, of the joints at the top and the bottom of the thigh.
    hip: int = -1
    knee: int | None = None
    is_splayed: bool = False  # it reaches out sideways, as an insect's does

    @property
    def joints(self) -> tuple[int, ...]:
        """Indices in Robot.joints, hip first."""
        return tuple(body - 1 for body in self.bodies)

    @property
    def side(self) -> Side:
        """Which side of the trunk it is on."""
        return "left" if self.name[:1] == "L" else "right" if self.name[:1] == "R" else "middle"

    @cached_property
    def contact(self) -> Contact:
        """What it stands on."""
        center, body = self.sole_center, self.bodies[-1]
        points = center + self.sole_corners
        return Contact(self.sole_kind, body, center, self.sole_radius, points, self.sole_axis)


def leg_names(count: int) -> list[str]:
    """Return the names of some legs: pairs from front to back, left first, and C for an odd one."""
    pairs = count // 2
    rows = {1: [""], 2: ["F", "H"], 3: ["F", "M", "H"]}.get(pairs, range(1, pairs + 1))
    return [f"{side}{row}" for row in rows for side in "LR"] + ["C"] * (count % 2)
