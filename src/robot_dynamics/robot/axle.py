"""A two-wheeled robot in its standing pose, seen as one rigid body on an axle."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from robot_dynamics._base.types import Array, Expr, maths_for
from robot_dynamics.errors import ModelError, check_types
from robot_dynamics.robot.bodies import Body
from robot_dynamics.robot.geometry import FrozenArrays, Inertia, Pose, Shape, reaches, unit
from robot_dynamics.robot.model import Robot

_UNEVEN = 0.05  # of the radius: wheels that differ by more are not a pair


def rim_reach(shapes: tuple[Shape, ...], axis: Array) -> Array:
    """Return how far each shape reaches from an axis, in 24 directions round it: (shapes, 24)."""
    first = unit(np.cross(axis, np.eye(3)[np.argmin(np.abs(axis))]))
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)[:, None]
    radial = np.cos(angles) * first + np.sin(angles) * np.cross(axis, first)
    return np.array([np.sum(shape.support(radial) * radial, axis=1) for shape in shapes])


def tyre(wheel: Body) -> tuple[Array, float, float]:
    """Return the centre (3,), radius and half width of the shapes that a wheel rolls on, m."""
    assert wheel.joint is not None
    axis = wheel.joint.axis
    radii = rim_reach(wheel.shapes, axis).mean(axis=1)
    outer = itertools.compress(wheel.shapes, radii > 0.99 * radii.max())
    ends = np.array([shape.support(np.array([-axis, axis])) @ axis for shape in outer])
    low, high = ends.min(), ends.max()
    return axis * (low + high) / 2, float(radii.max()), float(high - low) / 2


def below_the_axle(height: float) -> str:
    """Return the end of a sentence about something that puts the centre of mass too low."""
    place = f"{-height:.3g} m below" if height < -1e-6 else "on"
    return (
        f"puts the centre of mass {place} the axle, so the body hangs and there is nothing to "
        "balance. It must be above the axle."
    )


@dataclass(frozen=True, eq=False)
class Axle(FrozenArrays):
    """Pairs are left, then right. Inertias are in the base's axes, from the axle's middle."""

    joints: tuple[int, int]  # indices in Robot.joints
    signs: Array  # 1 for a joint that turns forward when its wheel rolls forward, else -1
    center: Array  # m, the axle's middle in the base
    radius: float  # m
    track: float  # m
    body: Inertia  # of all but the wheels
    wheels: tuple[Inertia, Inertia]

    @staticmethod
    def of(robot: Robot) -> "Axle":
        """Return a robot's axle, or raise a `ModelError` that says why it has none."""
        check_types(robot=(robot, Robot))
        if not robot.balances:
            found = f"{len(robot.wheels)} wheels" if robot.wheels else "no pair of wheels"
            found = f"{len(robot.feet)} legs" if robot.feet else found
            need = "That takes two round links side by side, on joints that turn without limit."
            doubts = robot.problems[: not robot.legs]
            raise ModelError(
                " ".join([f"{robot.name} has {found}, so it is no balancer.", need, *doubts])
            )
        if not all(robot.bodies[wheel].shapes for wheel in robot.wheels):
            raise ModelError(robot.problems[0])
        poses = robot.body_poses(robot.standing_joints)
        tyres = {wheel: tyre(robot.bodies[wheel]) for wheel in robot.wheels}
        hubs = {wheel: poses[wheel].apply(tyres[wheel][0]) for wheel in robot.wheels}
        left, right = pair = sorted(robot.wheels, key=lambda wheel: -hubs[wheel][1])
        (dx, track, dz), radii = hubs[left] - hubs[right], [tyres[wheel][1] for wheel in pair]
        if max(abs(dx), abs(dz), np.ptp(radii)) > _UNEVEN * max(radii):
            raise ModelError(
                f"The wheels of {robot.name} are not a pair on a level axle across its forward "
                f"direction: their radii are {radii[0]:.4g} and {radii[1]:.4g} m, and one is "
                f"{abs(dx):.3g} m ahead of the other and {abs(dz):.3g} m higher. Check the file, "
                "and any `standing` angles and [anatomy] in its robot TOML."
            )
        center = (hubs[left] + hubs[right]) / 2
        parts = [
            body.inertia.placed(Pose(-center) @ pose)
            for body, pose in zip(robot.bodies, poses, strict=True)
        ]
        return Axle(
            joints=(left - 1, right - 1),
            signs=np.sign([poses[i].rotation[1] @ robot.joints[i - 1].axis for i in pair]),
            center=center,
            radius=float(np.mean(radii)),
            track=float(track),
            body=Inertia.combined([part for i, part in enumerate(parts) if i not in pair]),
            wheels=(parts[left], parts[right]),
        )

    @property
    def balance_lean(self) -> float:
        """The base's pitch at which the centre of mass is over the axle, rad; positive forward."""
        return 0.0 - math.atan2(self.body.com[0], self.body.com[2])

    def base_pose(self, pitch: Expr, yaw: Expr = 0.0, x: Expr = 0.0, y: Expr = 0.0) -> list[Expr]:
        """Return `qpos[:7]` with the wheels on the floor and the axle's middle over (x, y)."""
        maths, (forward, left, up) = maths_for(pitch, yaw), (-self.center).tolist()
        sin, cos = maths.sin, maths.cos
        ahead = forward * cos(pitch) + up * sin(pitch)
        return [
            x + ahead * cos(yaw) - left * sin(yaw),
            y + ahead * sin(yaw) + left * cos(yaw),
            self.radius + up * cos(pitch) - forward * sin(pitch),
            cos(yaw / 2) * cos(pitch / 2),
            -sin(yaw / 2) * sin(pitch / 2),
            cos(yaw / 2) * sin(pitch / 2),
            sin(yaw / 2) * cos(pitch / 2),
        ]


def floor_lean(robot: Robot, axle: Axle) -> tuple[float, int]:
    """Return the least lean from balance at which a body meets the floor, rad, and that body."""
    leans = np.outer(np.arange(0, math.pi / 2, 0.001), (1, -1)).ravel()
    pitches = axle.balance_lean + leans
    downs = np.stack([np.sin(pitches), 0 * pitches, -np.cos(pitches)], axis=1)  # in the base
    found = [(math.inf, 0)]
    for index, pose in enumerate(robot.body_poses(robot.standing_joints)):
        for shape in robot.bodies[index].shapes * (index not in robot.wheels):
            depths = reaches(shape.placed(Pose(-axle.center) @ pose), downs)
            found += [(abs(float(x)), index) for x in leans[depths >= axle.radius][:1]]
    return min(found)
