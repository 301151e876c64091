"""The numbers that a fit may change, and the robot that they describe."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import casadi as ca
import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.dynamics import Tree
from robot_dynamics.fitting.replay import FIGURES
from robot_dynamics.fitting.timeline import STEP, Timeline
from robot_dynamics.hardware import UNLIMITED
from robot_dynamics.robot import Robot

UNITS = {
    "armature": "kg m^2",
    "damping": "N m s/rad",
    "friction": "N m",
    "strength": "",
    "delay": "s",
    "stall_torque": "N m",
    "no_load_speed": "rad/s",
    "band": "rad",
    "backlash": "rad",
    "gear_loss": "",
}
_LONGEST_DELAY = _MOST_BACKLASH = 0.2  # s, rad
_GEAR_LOSS, _GEAR_SPREAD = 0.3, 0.15  # BAM found 0.27 to 0.31; a share of that
_DATASHEET = 0.2  # the share by which its figures are usually off


@dataclass(frozen=True)
class Unknown:
    """A number, of one joint or of all."""

    name: str  # a key of `UNITS`
    joint: int | None
    prior: float
    scale: float  # a value that would be usual
    low: float = 0.0
    high: float = math.inf
    blur: float = 0.0  # what the replay's step alone may add to it
    spread: float = math.inf  # of the prior, in scales, if that comes from a datasheet
    usual: float | None = None  # what that spread is about, if not the prior


def unknowns_of(robot: Robot, timeline: Timeline) -> list[Unknown]:
    """Return the delay, a servo's constants, and the figures of each joint that was logged."""
    found = [Unknown("delay", None, robot.drives.delay, 0.02, 0, _LONGEST_DELAY, STEP / 2)]
    commands = np.vstack([piece.commands for piece in timeline.pieces])
    kp, kd = commands.reshape(len(commands), 5, -1).max(axis=0)[2:4]
    if servo := robot.drives.servo:
        kp, kd = (
            robot.joint_values("kp") * kp / (servo.firmware_gain or 1),
            robot.joint_values("kd"),
        )
        for name, most in (("stall_torque", 1e4), ("no_load_speed", 100), ("band", 50)):
            prior = getattr(servo, name)
            spread = math.inf if name == "band" else _DATASHEET
            found.append(
                Unknown(name, None, prior, prior, prior / 10, min(10 * prior, most), spread=spread)
            )
        found.append(Unknown("backlash", None, servo.backlash, 0.02, 0, _MOST_BACKLASH))
        usual = {"spread": _GEAR_SPREAD, "usual": servo.gear_loss or _GEAR_LOSS}
        found.append(Unknown("gear_loss", None, servo.gear_loss, _GEAR_LOSS, 0, 0.9, **usual))
    inertias = np.diag(ca.evalf(Tree(robot, ca.SX(robot.standing_joints)).mass_matrix()).full())[6:]
    for i in np.flatnonzero(timeline.is_compared.any(axis=0)).tolist():
        joint, stiffness = robot.joints[i], kp[i] or 400 * inertias[i]
        lag = STEP / 2 * (kd[i] + kp[i] * STEP / 2)  # with less armature, the PD law may diverge
        found += [
            Unknown("armature", i, joint.armature, inertias[i], min(lag, joint.armature), blur=lag),
            Unknown("damping", i, joint.damping, stiffness / 100),
            Unknown("friction", i, joint.friction, stiffness / 100),
        ]
    return found


def strengths_of(robot: Robot, joints: Sequence[int | None]) -> list[Unknown]:
    """Return the strength of some motors, where None stands for all alike."""
    own = robot.joint_values("strength")
    return [Unknown("strength", i, own.mean() if i is None else own[i], 1, 0.1, 10) for i in joints]


def changed(robot: Robot, values: Mapping[Unknown, float]) -> Robot:
    """Return a robot with other values of some unknowns."""
    of_all = {x.name: float(value) for x, value in values.items() if x.joint is None}
    drives, shared = robot.drives, {k: of_all.pop(k) for k in of_all.keys() & {"strength"}}
    if servo := drives.servo and drives.servo.updated(of_all):
        drives = replace(drives, servo=servo)
        shared |= {k: x for k, x in servo.joint_figures().items() if k != "armature"}
    changes: list[dict[str, float]] = [dict(shared) for _ in robot.joints]
    for unknown, value in values.items():
        if unknown.joint is not None:
            changes[unknown.joint][unknown.name] = float(value)
    joints = (replace(x, **change) for x, change in zip(robot.joints, changes, strict=True))  # type: ignore[arg-type]
    return replace(robot.with_joints(joints), drives=replace(drives, delay=of_all["delay"]))


def worlds_of(robots: Sequence[Robot]) -> tuple[dict[str, Array], Array]:
    """Return what a `Replay` takes, for a world of each robot."""

    def figure(robot: Robot, name: str) -> Array:
        servo = robot.drives.servo
        if name in ("slack", "gear_loss"):
            return np.full(len(robot.joints), getattr(servo, name, 0))
        gain = servo.firmware_gain if servo and name == "kp" else None
        return np.minimum(robot.joint_values(name), UNLIMITED) / (gain or 1)

    figures = {name: np.array([figure(robot, name) for robot in robots]) for name in FIGURES}
    return figures, np.array([robot.drives.delay for robot in robots])
