"""What every reader produces: the file's links, placed but not yet fused or judged."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from robot_dynamics._base.settings import SettingsFile
from robot_dynamics._base.types import Array
from robot_dynamics.robot import GRAVITY, Drives, Inertia, Joint, Look, Pose, Shape, WheelMotor

MAX_LINKS = 2000
MAX_JOINTS = 200


class Mimic(NamedTuple):
    """A joint's position is `multiplier` times that of another `joint`, plus `offset`."""

    joint: str
    multiplier: float
    offset: float


class Doubt(NamedTuple):
    """A figure that may be wrong. Its `key` in a robot TOML's `confirmed` says it is not."""

    key: str
    text: str
    lines: tuple[str, ...] = ()  # for a robot TOML, that give its likeliest value
    stops_export: bool = False  # a real robot would move wrongly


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
    mimic: Mimic | None = None

    @property
    def at(self) -> str:
        """The line, for the end of a sentence."""
        return at_line(self.where)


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
    rest_joints: dict[str, float] = field(default_factory=dict)  # where they start, if not at zero
    up: Array | None = None  # in the base, if the file places that in a world
    doubts: list[Doubt] = field(default_factory=list)
    confirmed: tuple[str, ...] = ()  # keys of doubts
    toml: Path | None = None  # the robot TOML that was loaded
    is_measured: bool = False  # by its user, in that TOML
    drives: Drives = field(default_factory=Drives)

    def seen_from(self, frame: Pose) -> "Description":
        """Return the same robot with another frame, given in the present one, as its base's."""
        inverse = frame.inverse()
        links = [replace(link, pose_in_base=inverse @ link.pose_in_base) for link in self.links]
        return replace(self, links=links)

    def advice(self, *lines: str) -> str:
        """Return `toml_advice` for this robot's file."""
        return toml_advice(self.source, *lines)

    def query(self, doubt: Doubt) -> str:
        """Return a doubt as a message."""
        text = (
            f"{doubt.text} If it is right, write confirmed = {quoted([doubt.key])} in a robot TOML."
        )
        if not doubt.lines:
            return text
        if not self.toml:
            return f"{text} {self.advice(*doubt.lines)}"
        lines = "".join(f"\n    {line}" for line in doubt.lines)
        return f"{text} Or else give {self.toml.name} these values:{lines}"


def toml_advice(source: str, *lines: str) -> str:
    """Return the end of a message: lines for a robot TOML, ready to paste."""
    file = f"file = {quoted(Path(source).name)}"
    text = "\n".join(f"    {line}" for line in (file, *lines))
    return f"Put these lines in a .toml file beside it, and load that instead:\n{text}"


def joint_lines(changes: Mapping[str, Mapping[str, float]], remark: str = "") -> tuple[str, ...]:
    """Return a robot TOML's lines that give some joints some values."""
    lines, comment = [], f"  # {remark}" * bool(remark)
    for name, values in changes.items():
        lines.append(f"[joint.{quoted(name)}]")
        lines += [f"{key} = {value:.4g}{comment}" for key, value in values.items()]
    return tuple(lines)


def at_line(where: str) -> str:
    """Return " (line 7)" for "file:7", or nothing if there is no line."""
    line = where.rpartition(":")[2]
    return f" (line {line})" * line.isdigit()


def quoted(value: Any) -> str:
    """Return text, a number or a list as TOML spells it."""
    return json.dumps(value, ensure_ascii=False)


def listing(names: Iterable[str]) -> str:
    """Return a few distinct names for a sentence, and how many more there are."""
    distinct = list(dict.fromkeys(names))
    shown = ", ".join(distinct[:4])
    return shown if len(distinct) <= 4 else f"{shown} and {len(distinct) - 4} more"
