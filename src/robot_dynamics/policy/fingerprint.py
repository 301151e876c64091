"""What a policy remembers of its robot, so that it can tell another one from it."""

from dataclasses import dataclass, fields, replace

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.errors import ModelError
from robot_dynamics.hardware import Motors
from robot_dynamics.robot import Pose, Robot, contact_centers

_MASS = 0.15  # the share by which it may differ
_PLACE = 0.02  # the same for each joint's and foot's place, of the standing height
_AXIS = 0.05  # rad


@dataclass(frozen=True, eq=False, kw_only=True)
class Fingerprint:
    """Arrays are by joint, in the policy's order. Places and axes are the standing robot's."""

    name: str
    mass: float  # kg
    standing_height: float  # m
    joint_names: list[str]
    standing_joints: Array
    places: Array  # (joints, 3) m, in the base
    axes: Array  # (joints, 3)
    feet: Array  # (legs, 3) m, in the base
    kp: Array
    kd: Array
    torque_limits: Array
    signs: Array  # these three are the real robot's wiring
    offsets: Array
    base_R_imu: Array

    def __post_init__(self) -> None:
        joints = len(self.joint_names)
        shapes = {"places": (joints, 3), "axes": (joints, 3), "feet": (-1, 3), "base_R_imu": (3, 3)}
        for item in fields(self)[4:]:
            values = np.array(getattr(self, item.name), float)
            object.__setattr__(self, item.name, values.reshape(shapes.get(item.name, joints)))
        texts = self.name, *self.joint_names
        if not all(isinstance(text, str) for text in texts) or len(set(texts[1:])) != joints:
            raise ValueError("its joints' names are not distinct texts")
        if not (self.mass > 0 and self.standing_height >= 0):
            raise ValueError("its robot has no size")

    @staticmethod
    def of(robot: Robot) -> "Fingerprint":
        """Return a robot's fingerprint."""
        poses = robot.body_poses(robot.standing_joints)
        moved = list(zip(poses[1:], robot.joints, strict=True))
        return Fingerprint(
            name=robot.name,
            mass=robot.mass,
            standing_height=robot.standing_height,
            joint_names=robot.joint_names,
            standing_joints=robot.standing_joints,
            places=np.array([pose.position for pose, _ in moved]),
            axes=np.array([pose.rotation @ joint.axis for pose, joint in moved]),
            feet=contact_centers(robot, poses),
            kp=robot.joint_values("kp"),
            kd=robot.joint_values("kd"),
            torque_limits=Motors(robot).torque_limits,
            signs=robot.joint_values("sign"),
            offsets=robot.joint_values("offset"),
            base_R_imu=robot.imu.rotation,
        )

    def order_in(self, robot: Robot) -> list[int]:
        """Return where each of the policy's joints is in a robot, or refuse it with the reason."""
        return self.match(robot)[0]

    def match(self, robot: Robot) -> tuple[list[int], Array]:
        """Return `order_in`, and the rotation from the robot's base to the policy's.

        The two bases differ only for a policy that was trained before the robot's legs were found,
        when its base was its file's.
        """
        names = robot.joint_names
        if missing := [name for name in self.joint_names if name not in names]:
            raise self._refusal(robot, f"it has no joint named {missing[0]!r}")
        if extra := [name for name in names if name not in self.joint_names]:
            raise self._refusal(robot, f"the policy does not know its joint {extra[0]!r}")
        order = [names.index(name) for name in self.joint_names]
        other = Fingerprint.of(robot.standing_at(self.standing_joints[np.argsort(order)]))
        frame = Pose()
        if len(other.feet) and not len(self.feet):
            other = replace(other, feet=self.feet)
            frame = self._alignment(other, order) if self._difference(other, order) else frame
            other = replace(
                other, places=frame.apply(other.places), axes=other.axes @ frame.rotation.T
            )
        if reason := self._difference(other, order):
            raise self._refusal(robot, reason)
        return order, frame.rotation

    def _alignment(self, other: "Fingerprint", order: list[int]) -> Pose:
        """Return the rigid motion that best lays another's joints on these (Kabsch's method)."""
        ours, theirs = self.places.mean(axis=0), other.places.mean(axis=0)
        pairs = (self.places - ours).T @ (other.places[order] - theirs)
        u, _, vt = np.linalg.svd(pairs + self.axes.T @ other.axes[order])
        rotation = u @ np.diag([1, 1, np.linalg.det(u @ vt)]) @ vt
        return Pose(ours - rotation @ theirs, rotation)

    def _difference(self, other: "Fingerprint", order: list[int]) -> str:
        turned = np.linalg.norm(other.axes[order] - self.axes, axis=1)
        if turned.max() > _AXIS:
            return f"its joint {self.joint_names[turned.argmax()]!r} turns about another axis"
        if len(other.feet) != len(self.feet):
            return "it has other legs"
        # A joint's origin may lie anywhere along its axis.
        shifts = np.vstack(
            [np.cross(other.places[order] - self.places, self.axes), other.feet - self.feet]
        )
        apart = np.linalg.norm(shifts, axis=1)
        if apart.max() > _PLACE * max(self.standing_height, np.abs(self.places).max()):
            parts = [f"its joint {name!r}" for name in self.joint_names] + ["a foot"] * len(
                self.feet
            )
            return f"{parts[apart.argmax()]} is {1000 * apart.max():.0f} mm from where it was"
        if abs(other.mass / self.mass - 1) > _MASS:
            return f"it weighs {other.mass:.3g} kg, not {self.mass:.3g}"
        return ""

    def _refusal(self, robot: Robot, reason: str) -> ModelError:
        return ModelError(
            f"The policy was trained on {self.name}, and this {robot.name} is another robot: "
            f"{reason}. Use the robot that it was trained on, or train one for this robot."
        )
