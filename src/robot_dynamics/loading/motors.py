"""Figures for motors that a file leaves out or fills with placeholders, scaled to the robot."""

import math
from dataclasses import replace

import numpy as np

from robot_dynamics.loading.description import Description, listing
from robot_dynamics.robot import Joint, Robot, tyre

# With m the mass and L the leg's length. Real quadrupeds from 2 to 90 kg have torque limits of
# 0.25 to 0.7 m g L, and speed limits of 2 to 8 √(g / L).
_TORQUE, _PLACEHOLDER_TORQUE = 0.5, 10.0  # m g L
_SPEED, _PLACEHOLDER_SPEED = 5.0, 40.0  # √(g / L)
_ARMATURE = 0.004  # m L²
_STIFFNESS = 0.75  # m g L per radian
_DAMPING_TIME = 0.1  # √(L / g): kd over kp
# A wheel gets the torque that carries its damping at this speed with twice its grip to spare.
_ROLLING_SPEED, _PLACEHOLDER_WHEEL = 2.0, 100  # m/s; times that torque
_HOLDING_RATE = 300.0  # rad/s: the fastest vibration of held joints that 2.5 ms steps can follow

_NAMES = {"armature": "rotor inertia", "torque_limit": "torque limit", "speed_limit": "speed limit"}
_UNITS = {"armature": "kg m^2", "torque_limit": "N m", "speed_limit": "rad/s"}


def with_motor_defaults(robot: Robot, description: Description) -> Robot:
    """Return the robot with usable limits, armature and gains, listing what was replaced.

    Only legs or wheels say what a motor must do. Otherwise an unset limit becomes no limit.
    """
    for_balancing = _balancer_defaults(robot, description) if robot.kind == "balancer" else {}
    changes: list[dict[str, float]] = [{} for _ in robot.joints]
    repairs = list(robot.repairs)
    for attribute in ("armature", "torque_limit", "speed_limit", "kp", "kd"):
        replaced = {}
        for joint, change in zip(robot.joints, changes, strict=True):
            default = for_balancing.get((joint.name, attribute)) or _default(
                robot, joint, attribute
            )
            if default is not None and (joint.name, attribute) not in description.stated:
                change[attribute] = replaced[joint.name] = default
        if replaced and attribute in _NAMES:
            value = next(iter(replaced.values()))
            who = "every joint" if len(replaced) == len(changes) else listing(replaced)
            action = "applied none" if math.isinf(value) else f"set {value} {_UNITS[attribute]}"
            repairs.append(
                f"The {_NAMES[attribute]} of {who} is missing, zero or a placeholder; {action} "
                f"({attribute} in a robot TOML gives the real one)."
            )
    bodies = [
        replace(body, joint=replace(joint, **change))  # type: ignore[arg-type]
        for body, joint, change in zip(robot.bodies[1:], robot.joints, changes, strict=True)
    ]
    return replace(robot, bodies=(robot.bodies[0], *bodies), repairs=tuple(repairs))


def _balancer_defaults(robot: Robot, description: Description) -> dict[tuple[str, str], float]:
    """Return torque limits for wheels that lack real ones, and gains that hold the other joints."""
    defaults = {}
    for wheel in robot.wheels:
        if robot.bodies[wheel].shapes:
            joint, radius = robot.joints[wheel - 1], tyre(robot.bodies[wheel])[1]
            enough = robot.weight * radius + joint.damping * _ROLLING_SPEED / radius
            if not 0 < joint.torque_limit < _PLACEHOLDER_WHEEL * enough:
                defaults[joint.name, "torque_limit"] = enough
    if held := [i for i in range(len(robot.joints)) if i + 1 not in robot.wheels]:
        import casadi as ca

        from robot_dynamics.dynamics import Tree

        matrix = ca.evalf(Tree(robot, ca.SX(robot.standing_joints)).mass_matrix()).full()
        rotors = [
            0.0
            if j.armature or (j.name, "armature") in description.stated
            else _held_armature(robot, j)
            for j in robot.joints
        ]
        matrix[6:, 6:] += np.diag(rotors * np.isin(range(len(rotors)), held))
        mobility = np.linalg.inv(matrix)[6:, 6:][np.ix_(held, held)]
        inertias = 1 / np.diag(mobility)
        inertias /= np.linalg.eigvalsh(mobility * np.sqrt(np.outer(inertias, inertias)))[-1]
        for index, inertia in zip(held, inertias, strict=True):
            joint, kd = robot.joints[index], inertia * _HOLDING_RATE
            values = {"armature": rotors[index], "kp": kd * _HOLDING_RATE, "kd": kd}
            defaults |= {(joint.name, k): x for k, x in values.items() if not getattr(joint, k)}
    return {key: float(f"{value:.2g}") for key, value in defaults.items()}


def _held_armature(robot: Robot, joint: Joint) -> float:
    """Return a rotor's inertia as for a quadruped's leg that is as long as the robot is tall."""
    heights = [pose.position[2] for pose in robot.body_poses(robot.standing_joints)]
    length = max(heights) + robot.standing_height
    return _ARMATURE * robot.mass * (length**2 if joint.kind == "hinge" else 4)


def _default(robot: Robot, joint: Joint, attribute: str) -> float | None:
    """Return the value that should replace a joint's attribute, if any."""
    given = getattr(joint, attribute)
    if not robot.legs:
        return math.inf if given == 0 and attribute.endswith("limit") else None
    length = robot.legs[0].length
    time = math.sqrt(length / robot.gravity)
    travel = 1.0 if joint.kind == "hinge" else length / 2  # of a slide, for a hinge's radian
    effort = robot.weight * length / travel
    default, highest = {
        "armature": (_ARMATURE * robot.mass * (length / travel) ** 2, math.inf),
        "torque_limit": (_TORQUE * effort, _PLACEHOLDER_TORQUE * effort),
        "speed_limit": (_SPEED * travel / time, _PLACEHOLDER_SPEED * travel / time),
        "kp": (_STIFFNESS * effort / travel, math.inf),
        "kd": (_DAMPING_TIME * time * _STIFFNESS * effort / travel, math.inf),
    }[attribute]
    return None if 0 < given < highest else float(f"{default:.2g}")
