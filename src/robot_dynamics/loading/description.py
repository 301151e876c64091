"""What every reader produces: the file's links, placed but not yet fused or judged."""

from dataclasses import dataclass, field

from robot_dynamics.robot import Inertia, Joint, Shape
from robot_dynamics.robot.geometry import Pose

MAX_LINKS = 2000
MAX_JOINTS = 200


@dataclass(frozen=True, eq=False)
class Link:
    """One frame of the file. Its joint's axis, inertia and shapes are given in that frame."""

    name: str
    where: str  # "file:line", for messages
    parent: int  # index in Description.links; -1 for the base
    pose_in_base: Pose  # with all joints at zero; a joint passes through the origin
    joint: Joint | None = None  # None for the base and for welded links
    inertia: Inertia = field(default_factory=Inertia)
    shapes: tuple[Shape, ...] = ()


@dataclass(frozen=True, eq=False)
class Description:
    """A robot as its file gives it."""

    name: str
    links: list[Link]  # depth first
    repairs: list[str]
    standing_joints: dict[str, float] | None = None  # by joint name, if the file has a pose


def listing(names: list[str]) -> str:
    """Return a few distinct names for a sentence, and how many more there are."""
    distinct = list(dict.fromkeys(names))
    shown = ", ".join(distinct[:4])
    return shown if len(distinct) <= 4 else f"{shown} and {len(distinct) - 4} more"
