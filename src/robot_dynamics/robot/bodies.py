"""A robot's rigid bodies, and the joints that move them."""

import math
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from robot_dynamics._base.types import Array
from robot_dynamics.robot.geometry import FrozenArrays, Inertia, Pose, Shape, axis_rotation_terms
from robot_dynamics.robot.looks import Look

Role: TypeAlias = Literal["hip", "knee", "ankle", "wheel", "spine", "arm", "other"]

WHOLE_TURN = 7.0  # rad: an angle that is larger is likelier to be in degrees


@dataclass(frozen=True, eq=False)
class Joint(FrozenArrays):
    """One driven degree of freedom. For a slide, read m for rad and N for N·m."""

    name: str
    kind: Literal["hinge", "slide"]
    axis: Array  # unit vector, through the origin of the body that the joint moves
    lower: float = -math.inf  # rad
    upper: float = math.inf  # rad
    torque_limit: float = math.inf  # N·m
    speed_limit: float = math.inf  # rad/s
    damping: float = 0.0  # N·m·s/rad
    friction: float = 0.0  # N·m, dry
    armature: float = 0.0  # kg·m², the rotor's inertia as the joint feels it
    kp: float = 0.0  # N·m/rad, for holding a position
    kd: float = 0.0  # N·m·s/rad
    # The real motor's angle is `sign` times the joint's, plus `offset`.
    sign: int = 1
    offset: float = 0.0  # rad
    role: Role = "other"
    is_pitching: bool = False  # it turns about the left axis; in a splayed leg, as the knee does
    strength: float = 1.0  # the torque that the motor gives, over the torque that it is asked for


@dataclass(frozen=True, eq=False)
class Body(FrozenArrays):
    """A link, with everything that is welded to it.

    Its origin is on its joint. With all joints at zero its axes are the base's, whatever frames
    the file chose, so that the cost of the dynamics does not depend on how the file was written.
    """

    name: str
    parent: int  # index in Robot.bodies; -1 for the base
    offset: Array  # m, of the origin in the parent
    joint: Joint | None  # None for the base
    inertia: Inertia
    shapes: tuple[Shape, ...] = ()
    looks: tuple[Look, ...] = field(default=(), repr=False)

    @property
    def own_inertia(self) -> float:
        """What a wheel's motor turns when the wheel is lifted, rotor included, kg·m²."""
        assert self.joint is not None
        return float(self.joint.axis @ self.inertia.matrix @ self.joint.axis + self.joint.armature)

    def pose_in_parent(self, position: float) -> Pose:
        """Return the body's placement when its joint is at `position`."""
        assert self.joint is not None
        if self.joint.kind == "slide":
            return Pose(self.offset + position * self.joint.axis)
        along, cosine, sine = axis_rotation_terms(self.joint.axis)
        return Pose(self.offset, along + math.cos(position) * cosine + math.sin(position) * sine)
