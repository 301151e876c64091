"""What every reader produces: the file's links, placed but not yet fused or judged."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from robot_dynamics._base.settings import SettingsFile
from robot_dynamics.robot import GRAVITY, Inertia, Joint, Look, Pose, Shape, WheelMotor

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
    visuals: Callable[[], tuple[Shape, ...]] = tuple  # read only if a foot has no other shape
    looks: tuple[Look, ...] = ()


@dataclass(frozen=True, eq=False)
class Description:
    """A robot as its file gives it."""

    name: str
    source: str  # the file, or the built-in's name
    links: list[Link]  # depth first
    repairs: list[str]
    standing_joints: dict[str, float] | None = None  # by joint name, if the file has a pose
    # The joint names and attributes that the user gave outright, which no default may replace.
    stated: frozenset[tuple[str, str]] = frozenset()
    gravity: float = GRAVITY  # m/s²
    tuning: tuple[SettingsFile, ...] = ()
    wheel_motor: WheelMotor | None = None

    def seen_from(self, frame: Pose) -> "Description":
        """Return the same robot with another frame, given in the present one, as its base's."""
        inverse = frame.inverse()
        links = [replace(link, pose_in_base=inverse @ link.pose_in_base) for link in self.links]
        return replace(self, links=links)

    def advice(self, *lines: str) -> str:
        """Return `toml_advice` for this robot's file."""
        return toml_advice(self.source, *lines)


def toml_advice(source: str, *lines: str) -> str:
    """Return the end of a message: lines for a robot TOML, ready to paste."""
    file = f"file = {quoted(Path(source).name)}"
    text = "\n".join(f"    {line}" for line in (file, *lines))
    return f"Put these lines in a .toml file beside it, and load that instead:\n{text}"


def quoted(value: Any) -> str:
    """Return text, a number or a list as TOML spells it."""
    return json.dumps(value, ensure_ascii=False)


def listing(names: Iterable[str]) -> str:
    """Return a few distinct names for a sentence, and how many more there are."""
    distinct = list(dict.fromkeys(names))
    shown = ", ".join(distinct[:4])
    return shown if len(distinct) <= 4 else f"{shown} and {len(distinct) - 4} more"
