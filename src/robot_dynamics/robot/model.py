"""The Robot: a floating tree of rigid bodies, and the anatomy found in it."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from robot_dynamics._base.settings import SettingsFile
from robot_dynamics._base.types import Array
from robot_dynamics.errors import ModelError
from robot_dynamics.robot.bodies import Body, Joint
from robot_dynamics.robot.geometry import FrozenArrays, Inertia, Pose
from robot_dynamics.robot.legs import Leg
from robot_dynamics.robot.mjcf import FLOOR_FRICTION, write_mjcf
from robot_dynamics.robot.wheel_motors import WheelMotor

GRAVITY = 9.81  # m/s², along -z
LEG_NAMES = ("LF", "RF", "LH", "RH")  # left or right, front or hind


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
    legs: tuple[Leg, ...] = field(default=(), repr=False)  # none, or four ordered as LEG_NAMES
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

    @property
    def kind(self) -> Literal["quadruped", "balancer", "other"]:
        """What the anatomy makes it: four legs, two wheels, or neither."""
        return "quadruped" if self.legs else "balancer" if len(self.wheels) == 2 else "other"

    @cached_property
    def standing_height(self) -> float:
        """The height of the base's origin when the standing robot just touches the floor, m."""
        poses = self.body_poses(self.standing_joints)
        heights = [
            pose.apply(shape.support(-pose.rotation[2]))[2]
            for pose, body in zip(poses, self.bodies, strict=True)
            for shape in body.shapes
        ]
        return 0.0 - float(min(heights or [pose.position[2] for pose in poses]))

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
