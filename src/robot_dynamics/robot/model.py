"""The Robot: a floating tree of rigid bodies, and the anatomy found in it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from robot_dynamics._base.settings import SettingsFile
from robot_dynamics._base.types import Array
from robot_dynamics.errors import ModelError
from robot_dynamics.robot.anatomy import Abilities, GaitPattern, Mirror
from robot_dynamics.robot.bodies import Body, Joint
from robot_dynamics.robot.drives import Drives
from robot_dynamics.robot.geometry import FrozenArrays, Inertia, Pose
from robot_dynamics.robot.legs import Leg
from robot_dynamics.robot.mjcf import FLOOR_FRICTION, write_mjcf
from robot_dynamics.robot.wheel_motors import WheelMotor

GRAVITY = 9.81  # m/s², along -z


@dataclass(frozen=True, eq=False)
class Robot(FrozenArrays):
    """An immutable floating-base robot. Get one from `load_robot`.

    As in MuJoCo, `qpos` is the base's position and quaternion (w, x, y, z), then the joints;
    `qvel` is the base's linear velocity in world axes, its angular velocity in its own axes, then
    the joints.
    """

    name: str
    bodies: tuple[Body, ...] = field(repr=False)  # depth first; joint i moves body i + 1
    standing_joints: Array = field(repr=False)  # rad
    legs: tuple[Leg, ...] = field(default=(), repr=False)  # in pairs, left first
    wheels: tuple[int, ...] = field(default=(), repr=False)  # indices in bodies
    repairs: tuple[str, ...] = field(default=(), repr=False)  # one sentence each
    guesses: tuple[str, ...] = field(default=(), repr=False)  # what the file did not say
    problems: tuple[str, ...] = field(default=(), repr=False)  # what only the user can settle
    why_no_legs: str = field(default="", repr=False)
    imu: Pose = field(default_factory=Pose, repr=False)  # in the base
    gravity: float = field(default=GRAVITY, repr=False)  # m/s²
    # Files with controller settings for this robot; later ones override earlier ones.
    tuning: tuple[SettingsFile, ...] = field(default=(), repr=False)
    wheel_motor: WheelMotor | None = field(default=None, repr=False)  # if a TOML gives one
    mirror: Mirror | None = field(default=None, repr=False)  # of joint positions, if symmetric
    gait: GaitPattern | None = field(default=None, repr=False)  # none on wheels
    abilities: Abilities = field(default_factory=Abilities, repr=False)
    # Those `problems` that would make a real robot move wrongly, and so stop an export.
    doubtful_wiring: tuple[str, ...] = field(default=(), repr=False)
    drives: Drives = field(default_factory=Drives, repr=False)

    @cached_property
    def joints(self) -> tuple[Joint, ...]:
        """The joints, in `qpos` order."""
        return tuple(body.joint for body in self.bodies if body.joint is not None)

    @property
    def joint_names(self) -> list[str]:
        """The joints' names, in `qpos` order."""
        return [joint.name for joint in self.joints]

    @property
    def nq(self) -> int:
        """The length of `qpos`."""
        return 7 + len(self.joints)

    @property
    def nv(self) -> int:
        """The length of `qvel`."""
        return 6 + len(self.joints)

    @property
    def weight(self) -> float:
        """The force of gravity on it, N."""
        return self.mass * self.gravity

    @cached_property
    def mass(self) -> float:
        """The total mass, kg."""
        return math.fsum(body.inertia.mass for body in self.bodies)

    @cached_property
    def feet(self) -> tuple[Leg, ...]:
        """The legs that step: all of them, unless they end in wheels."""
        return tuple(leg for leg in self.legs if not leg.contact.rolls)

    @property
    def leg_length(self) -> float:
        """The first leg's thigh plus shank, by which defaults scale, m. It is 0 with no legs."""
        return self.legs[0].length if self.legs else 0.0

    @property
    def balances(self) -> bool:
        """Whether it stands on two wheels, with or without legs above them."""
        return len(self.wheels) == 2 and not self.feet

    @property
    def is_statically_stable(self) -> bool:
        """Whether it has feet enough to get up, lie down and stand with no balancing."""
        return len(self.feet) >= 3

    @property
    def kind(self) -> Literal["biped", "quadruped", "multiped", "wheeled", "balancer", "other"]:
        """A label for people. Code should ask for the property that it needs."""
        if self.balances or (self.legs and not self.feet):
            return "balancer" if self.balances else "wheeled"
        count = len(self.legs)
        if count in (2, 4):
            return "biped" if count == 2 else "quadruped"
        return "multiped" if count >= 6 else "other"

    @property
    def stepping_gait(self) -> GaitPattern:
        """The gait that controllers take: its own, or a bound for four legs that only swing ahead.

        Those cannot turn on a diagonal pair without skidding, but can on a front or a hind pair.
        """
        trots = len(self.feet) == 4 and self.gait == GaitPattern.usual(4)
        if trots and not self.abilities.goes_sideways:
            return GaitPattern("bound", (0.0, 0.0, 0.5, 0.5), (0.5,) * 4)
        return self.gait or GaitPattern.usual(len(self.legs))

    def describe_legs(self) -> str:
        """Return a sentence on what it stands on, to end a message that refuses it."""
        kinds = " and ".join(dict.fromkeys(f"{leg.contact.kind}s" for leg in self.legs))
        return f"It has {len(self.legs)} legs, on {kinds}." if self.legs else self.why_no_legs

    @cached_property
    def standing_height(self) -> float:
        """The height of the base's origin when the standing robot just touches the floor, m.

        An origin that is below all of the robot is put on the floor.
        """
        poses = self.body_poses(self.standing_joints)
        heights = [
            pose.apply(shape.support(-pose.rotation[2]))[2]
            for pose, body in zip(poses, self.bodies, strict=True)
            for shape in body.shapes
        ]
        return max(0.0, -float(min(heights or [pose.position[2] for pose in poses])))

    @property
    def standing_qpos(self) -> Array:
        """The robot standing level at the origin, on the floor z = 0, facing +x: (nq,)."""
        return np.concatenate([(0, 0, self.standing_height, 1, 0, 0, 0), self.standing_joints])

    def standing_at(self, joint_positions: ArrayLike) -> "Robot":
        """Return the same robot with another standing pose (rad, in `qpos` order)."""
        positions = np.asarray(joint_positions, dtype=float)
        if positions.shape != (len(self.joints),) or not np.isfinite(positions).all():
            raise ModelError(
                f"A standing pose needs one finite number for each of: "
                f"{', '.join(self.joint_names)}; got {positions}."
            )
        return replace(self, standing_joints=positions)

    def with_joints(self, joints: Iterable[Joint]) -> "Robot":
        """Return the same robot with other figures for its joints, given in `qpos` order."""
        moved = (replace(x, joint=joint) for x, joint in zip(self.bodies[1:], joints, strict=True))
        return replace(self, bodies=(self.bodies[0], *moved))

    def carrying(self, mass: float) -> "Robot":
        """Return the same robot with a point mass, kg, on its back.

        That is over the base's centre of mass, by a fifth of the standing height.
        """
        base = self.bodies[0]
        load = Inertia(mass, np.add(base.inertia.com, (0, 0, self.standing_height / 5)))
        loaded = replace(base, inertia=Inertia.combined([base.inertia, load]))
        return replace(self, bodies=(loaded, *self.bodies[1:])) if mass else self

    def joint_values(self, attribute: str) -> Array:
        """Return one attribute of every joint, such as "torque_limit", in `qpos` order."""
        return np.array([getattr(joint, attribute) for joint in self.joints], dtype=float)

    def supporting_joints(self, body: int) -> list[int]:
        """Return the joints between the base and a body, nearest to the body first."""
        joints = []
        while body > 0:
            joints.append(body - 1)
            body = self.bodies[body].parent
        return joints

    def body_poses(self, joint_positions: Array) -> list[Pose]:
        """Return each body's placement in the base. For speed, use `Dynamics` instead."""
        poses = [Pose()]
        for body, position in zip(self.bodies[1:], joint_positions, strict=True):
            poses.append(poses[body.parent] @ body.pose_in_parent(position))
        return poses

    def to_mjcf(self, timestep: float = 0.0025, friction: float = FLOOR_FRICTION) -> str:
        """Return a self-contained MuJoCo model: the robot, a motor per joint, and a floor."""
        return write_mjcf(self, timestep, friction=friction)
