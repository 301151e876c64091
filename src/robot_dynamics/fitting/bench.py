"""A servo's test bench, as a robot of one joint."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from robot_dynamics.errors import InputWarning
from robot_dynamics.fitting.log import Log
from robot_dynamics.loading import PRESETS
from robot_dynamics.robot import Body, Drives, Inertia, Joint, Robot

_HEAVY = 1e9  # kg


def on_servos(robot: Robot, logs: Sequence[Log]) -> Robot:
    """Return the robot with a servo that knows its firmware's gain: its own, or else the logs'."""
    name = logs[0].bench.servo.upper() if logs[0].bench else ""
    known = next((servo for key, servo in PRESETS.items() if key in name), None)
    if not (servo := robot.drives.servo or known):
        raise logs[0].error(
            f"it is a servo's log, and {robot.name} has no [servo]. Add its datasheet's figures to "
            "the robot TOML."
        )
    if not servo.firmware_gain:
        gain = known.firmware_gain if known else float(logs[0].columns["kp"].max()) or 1.0
        servo = servo.updated({"firmware_gain": gain, "band": (known or servo).band})
    if servo == robot.drives.servo:
        return robot
    figures = servo.joint_figures()
    if not robot.drives.servo:
        figures |= {"damping": 0.0, "friction": 0.0}  # those were another motor's
        note = f"{robot.name} has no [servo], so every joint is taken to be the logs' {name}."
        warnings.warn(note, InputWarning, stacklevel=2)
    joints = (replace(joint, **figures) for joint in robot.joints)
    return replace(robot.with_joints(joints), drives=Drives.of(servo))


def pendulum(robot: Robot) -> Robot:
    """Return the robot's first motor, with a lever of 1 kg·m that has no inertia of its own.

    Each log's load then scales gravity, and adds to the armature.
    """
    inertia = Inertia(_HEAVY, np.array([0, 0, -1 / _HEAVY]))
    figures = {x: getattr(robot.joints[0], x) for x in ("armature", "damping", "friction")}
    assert robot.drives.servo
    joint = Joint(
        "servo", "hinge", np.array([0.0, 1, 0]), **robot.drives.servo.joint_figures() | figures
    )
    bodies = (
        Body("bench", -1, np.zeros(3), None, inertia),
        Body("arm", 0, np.zeros(3), joint, inertia),
    )
    return Robot("bench", bodies, np.zeros(1), gravity=robot.gravity, drives=robot.drives)
