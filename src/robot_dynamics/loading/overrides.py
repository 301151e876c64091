"""The robot TOML: what a robot's file cannot say, and what overrides anything derived from it."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np

from robot_dynamics._base.settings import (
    Settings,
    SettingsFile,
    Vector,
    bounded,
    limit,
    positive,
    to_table,
)
from robot_dynamics.errors import suggest
from robot_dynamics.loading import measured
from robot_dynamics.loading.anatomy.hints import Hints
from robot_dynamics.loading.anatomy.wheels import tread
from robot_dynamics.loading.datasheet import read_motor
from robot_dynamics.loading.description import Description, Doubt, Link
from robot_dynamics.loading.servos import with_drives
from robot_dynamics.loading.units import Units, in_si
from robot_dynamics.orientation import zyx_to_rotmat
from robot_dynamics.robot import WHOLE_TURN, Inertia, Pose, Robot, Role, Shape

KEYS = (
    "file",
    "name",
    "gravity",
    "confirmed",
    "xacro",
    "packages",
    "units",
    "anatomy",
    "imu",
    "joint",
    "link",
    "mpc",
    "wbc",
    *measured.TABLES,
    "motor",
    "servo",
    "actuators",
    "lqr",
)
_FARTHEST_IMU = 2.0  # m
_MOST_CORNERS, _CORNER_RADIUS = 16, 0.02  # of a sole; of its length


@dataclass(frozen=True, kw_only=True)
class Header(Settings):
    """The keys before the first table."""

    file: str | None = None  # relative to the TOML, or a built-in's name
    name: str | None = None
    gravity: float | None = positive(None, 100)  # m/s²
    confirmed: tuple[str, ...] = ()  # doubted figures that are right, by the keys that queries give


@dataclass(frozen=True, kw_only=True)
class Imu(Settings):
    """The table [imu]: a pose in a link that is welded to the base, by default the base link."""

    link: str | None = None
    position: Vector = (0.0, 0.0, 0.0)  # m
    rpy: Vector = (0.0, 0.0, 0.0)  # rad, as in a URDF


@dataclass(frozen=True, kw_only=True)
class JointChanges(Settings):
    """A table [joint.NAME]. Beside the last three, these are attributes of `Joint`."""

    lower: float | None = limit()
    upper: float | None = limit()
    torque_limit: float | None = limit(0)
    speed_limit: float | None = limit(0)
    damping: float | None = bounded(None, 0)
    friction: float | None = bounded(None, 0)
    armature: float | None = bounded(None, 0)
    kp: float | None = bounded(None, 0)
    kd: float | None = bounded(None, 0)
    strength: float | None = bounded(None, 0.1, 10)
    sign: Literal[1, -1] | None = None
    offset: float | None = None
    role: Role | None = None
    is_pitching: bool | None = None
    mirror: str | None = None  # the joint that is its mirror image
    standing: float | None = None  # rad
    fixed: bool = False  # weld it, at zero


@dataclass(frozen=True, kw_only=True)
class LinkChanges(Settings):
    """A table [link.NAME]. Points are in the link's own frame."""

    mass: float | None = bounded(None, 0)  # kg; the inertia scales with it
    com: Vector | None = None  # m
    moments: Vector | None = positive(None)  # kg·m², about the com along the link's axes
    foot: Vector | None = None  # m, the centre of a ball to stand on
    sole: tuple[Vector, ...] | None = None  # m, the corners of a flat foot or the ends of a line
    foot_radius: float | None = positive(None)  # m
    wheel_radius: float | None = positive(None)  # m
    collides: bool = True  # false leaves out the file's collision shapes


C = TypeVar("C", JointChanges, LinkChanges)


class Overrides:
    """A robot TOML, checked."""

    def __init__(self, path: Path, text: str | None = None) -> None:
        self.file = file = SettingsFile(path, KEYS, text)
        scalars: dict[str, Any] = {
            key: file.content[key]
            for key in ("file", "name", "gravity", "confirmed")
            if key in file.content
        }
        try:
            self.header = Header().updated(scalars)
        except ValueError as error:
            raise file.error(str(error)) from None
        self.source = self.header.file  # none, for a balancer that the TOML itself describes
        tables = [key for key in measured.TABLES if key in file.content]
        if not self.source and not tables:
            raise file.error(
                'file is missing. Name the robot on the first line: file = "my.urdf". Or describe '
                "a balancer in [wheels] and [body]."
            )
        if self.source and tables:
            raise file.error(
                f"{tables[0]} describes a robot, and so does `file`. Remove one of them. To start "
                "from the built-in balancer's tables, run: robodyn inspect balancer --out DIR"
            )
        if tables and (idle := [key for key in ("units", "anatomy") if key in file.content]):
            raise file.error(f"{idle[0]} is for a URDF or MJCF. Remove it, and use SI units.")
        self.hints, self._units = file.applied(Hints(), "anatomy"), file.applied(Units(), "units")
        self._imu = file.applied(Imu(), "imu")
        self.xacro_arguments = file.table("xacro")
        self.packages = {name: self.located(str(at)) for name, at in file.table("packages").items()}

    def located(self, reference: str) -> Path:
        """Return the path that the TOML means."""
        return self.file.located(reference)

    def _by_name(self, table: str, blank: C, names: Iterable[str]) -> dict[str, C]:
        """Return each name's changes: those of matching patterns in order, then its own."""
        changes = dict.fromkeys(names, blank)
        for key in sorted(self.file.table(table), key=changes.__contains__):
            matches = [key] if key in changes else [n for n in changes if fnmatchcase(n, key)]
            if not matches:
                raise self.file.error(f"{table}.{key} matches no {table}. {suggest(key, changes)}")
            for name in matches:
                changes[name] = self.file.applied(changes[name], table, key)
        return changes

    def changed(self, description: Description) -> Description:
        """Return the description as the TOML would have it."""
        description = with_drives(in_si(description, self._units), self.file)
        links = list(description.links)
        names = [link.joint.name for link in links if link.joint]
        self._joints = self._by_name("joint", JointChanges(), names)
        by_link = self._by_name("link", LinkChanges(), [link.name for link in links])
        stated, repairs = set(description.stated), list(description.repairs)
        for index, link in enumerate(description.links):
            changes = by_link[link.name]
            link = replace(link, inertia=_changed_inertia(link.inertia, changes))
            stated |= {(link.name, "moments")} if changes.moments else set()
            if not changes.collides:
                link = replace(link, shapes=())
            if changes.wheel_radius:
                link = self._wheel(link, changes.wheel_radius)
                if link.joint is not description.links[index].joint:
                    repairs.append(f"Link {link.name!r} is a wheel, so left out its joint's range.")
            if changes.sole is not None:
                link = replace(link, shapes=self._sole(link, changes))
            elif changes.foot or changes.foot_radius:
                links.append(self._foot(link, index, changes))
            if link.joint:
                values = to_table(self._joints[link.joint.name])
                is_fixed, _, _ = map(values.pop, ("fixed", "standing", "mirror"))
                values = {key: value for key, value in values.items() if value is not None}
                stated |= {(link.joint.name, key) for key in values}
                joint = replace(link.joint, **values)
                if not joint.lower < joint.upper:
                    raise self.file.error(
                        f"joint.{joint.name}.lower is not below upper. Swap them."
                    )
                link = replace(link, joint=None if is_fixed else joint)
            links[index] = link
        name = self.header.name or description.name
        motor = read_motor(self.file, description.wheel_motor)
        return replace(
            description,
            name=name,
            links=links,
            repairs=repairs,
            stated=frozenset(stated),
            wheel_motor=motor,
            doubts=[*description.doubts, *self._imu_doubts()],
            confirmed=self.header.confirmed,
            toml=self.file.path,
        )

    def _imu_doubts(self) -> Iterator[Doubt]:
        imu = self._imu
        if np.abs(imu.position).max() > _FARTHEST_IMU:
            lines = "[imu]", f"position = {np.divide(imu.position, 1000).round(6).tolist()}"
            yield Doubt(
                "imu.position",
                "imu.position looks like millimetres. Give it in metres.",
                lines,
                True,
            )
        if np.abs(imu.rpy).max() > WHOLE_TURN:
            lines = "[imu]", f"rpy = {np.radians(imu.rpy).round(5).tolist()}"
            yield Doubt("imu.rpy", "imu.rpy looks like degrees. Give it in radians.", lines, True)

    def _foot(self, link: Link, index: int, changes: LinkChanges) -> Link:
        if not changes.foot_radius:
            raise self.file.error(f"link.{link.name}.foot has no foot_radius. Add one, in m.")
        pose = link.pose_in_base @ Pose(np.array(changes.foot or (0, 0, 0)))
        ball = Shape("sphere", (changes.foot_radius,))
        return Link(f"{link.name}_foot", link.where, index, pose, shapes=(ball,))

    def _sole(self, link: Link, changes: LinkChanges) -> tuple[Shape, ...]:
        """Return a small ball at each corner. Without a `foot_radius`, they are tiny."""
        corners = np.array(changes.sole)
        if (
            changes.foot
            or not 2 <= len(corners) <= _MOST_CORNERS
            or not np.ptp(corners, axis=0).any()
        ):
            raise self.file.error(
                f"link.{link.name}.sole needs from 2 to {_MOST_CORNERS} different points, each "
                "[x, y, z], and no `foot` beside it."
            )
        radius = changes.foot_radius or _CORNER_RADIUS * float(np.ptp(corners, axis=0).max())
        return tuple(Shape("sphere", (radius,), Pose(corner)) for corner in corners)

    def mirrored(self, robot: Robot) -> dict[int, int]:
        """Return the stated partners, both ways, as indices in the robot's joints."""
        names, partners = robot.joint_names, dict[int, int]()
        for index, name in enumerate(names):
            if (other := self._joints[name].mirror) is not None:
                if other not in names:
                    reason = f"is {other!r}, which is no joint. {suggest(other, names)}"
                    raise self.file.error(f"joint.{name}.mirror {reason}")
                partners |= {index: names.index(other), names.index(other): index}
        if odd := [names[i] for i, j in partners.items() if partners[j] != i]:
            raise self.file.error(f"joint.{odd[0]}.mirror names a joint that has another partner.")
        return partners

    def _wheel(self, link: Link, radius: float) -> Link:
        if link.joint is None:
            raise self.file.error(f"link.{link.name}.wheel_radius needs a link that has a joint.")
        joint, axis = link.joint, link.joint.axis
        if joint.upper - joint.lower < math.tau * 0.995:
            joint = replace(joint, lower=-math.inf, upper=math.inf)
        shape = tread(axis, axis * (axis @ link.inertia.com), radius)
        return replace(link, joint=joint, shapes=(shape,))

    def finished(self, robot: Robot, description: Description, base_T_file: Pose) -> Robot:
        """Return the assembled robot with the TOML's pose, IMU, gravity and controller settings."""
        positions = robot.standing_joints.copy()
        for index, joint in enumerate(robot.joints):
            if (standing := self._joints[joint.name].standing) is not None:
                if not joint.lower <= standing <= joint.upper:
                    raise self.file.error(
                        f"joint.{joint.name}.standing is {standing}; "
                        f"use from {joint.lower:.4g} to {joint.upper:.4g}, in radians."
                    )
                positions[index] = standing
        welded = {description.links[0].name: description.links[0]}
        for link in description.links[1:]:
            if link.joint is None and description.links[link.parent].name in welded:
                welded[link.name] = link
        if (name := self._imu.link or description.links[0].name) not in welded:
            raise self.file.error(f"imu.link {name!r} is not on the base. {suggest(name, welded)}")
        mounting = Pose(np.array(self._imu.position), zyx_to_rotmat(self._imu.rpy[::-1]))
        keeps_imu = robot.balances and "imu" not in self.file.content
        for doubt in self._imu_doubts() if robot.balances else ():
            if doubt.key not in self.header.confirmed:  # every run of a balancer reads its IMU
                raise self.file.error(doubt.text)
        return replace(
            robot,
            standing_joints=positions,
            imu=robot.imu if keeps_imu else base_T_file @ welded[name].pose_in_base @ mounting,
            gravity=self.header.gravity or robot.gravity,
            tuning=(*robot.tuning, self.file),
        )


def _changed_inertia(inertia: Inertia, changes: LinkChanges) -> Inertia:
    mass = inertia.mass if changes.mass is None else changes.mass
    matrix: Any = inertia.matrix * (mass / inertia.mass if inertia.mass else 1)
    com = np.array(changes.com) if changes.com else inertia.com
    return Inertia(mass, com, np.diag(changes.moments) if changes.moments else matrix)
