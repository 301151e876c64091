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
# Shares of those figures. Humanoids' knees have gains of 0.4 to 1.2 m g L, and ankles a third.
_ON_TWO_LEGS, _OF_ANKLE, _LEAST_SHARE = 0.8, 0.35, 0.03
_SAG = 0.15  # rad, of a joint outside the legs under the most that gravity can put on it
# A balancer's wheel gets torque for its damping at this speed, and twice its grip to spare.
_ROLLING_SPEED, _PLACEHOLDER_WHEEL = 2.0, 100  # m/s; times that torque
_HOLDING_RATE = 300.0  # rad/s: the fastest vibration of held joints that 2.5 ms steps can follow

_NAMES = {"armature": "rotor inertia", "torque_limit": "torque limit", "speed_limit": "speed limit"}
_UNITS = {"armature": "kg m^2", "torque_limit": "N m", "speed_limit": "rad/s"}


def with_motor_defaults(robot: Robot, description: Description) -> Robot:
    """Return the robot with usable limits, armature and gains, listing what was replaced.

    Only legs or wheels say what a motor must do. Otherwise an unset limit becomes no limit.
    """
    for_balancing = _balancer_defaults(robot, description) if robot.balances else {}
    changes: list[dict[str, float]] = [{} for _ in robot.joints]
    repairs, shares = list(robot.repairs), _load_shares(robot)
    for attribute in ("armature", "torque_limit", "speed_limit", "kp", "kd"):
        replaced = {}
        for joint, change, share in zip(robot.joints, changes, shares, strict=True):
            default = for_balancing.get((joint.name, attribute)) or _default(
                robot, joint, attribute, share
            )
            if default is not None and (joint.name, attribute) not in description.stated:
                change[attribute] = replaced[joint.name] = default
        for is_none in (False, True) if attribute in _NAMES else ():
            if not (alike := {k: x for k, x in replaced.items() if math.isinf(x) == is_none}):
                continue
            least, most = min(alike.values()), max(alike.values())
            value = least if least == most else f"{least} to {most}"
            who = "every joint" if len(alike) == len(changes) else listing(alike)
            action = "applied none" if is_none else f"set {value} {_UNITS[attribute]}"
            repairs.append(
                f"The {_NAMES[attribute]} of {who} is missing, zero or a placeholder; {action} "
                f"({attribute} in a robot TOML gives the real one)."
            )
    pairs = zip(robot.joints, changes, strict=True)
    joints = (replace(joint, **change) for joint, change in pairs)  # type: ignore[arg-type]
    return replace(robot.with_joints(joints), repairs=tuple(repairs))


def _load_shares(robot: Robot) -> list[float]:
    """Return what each joint must hold, as a share of what a quadruped's leg joint must.

    That goes by its role in a leg. Elsewhere it goes by the weight that the joint carries, held
    out at full reach.
    """
    if robot.balances or not robot.legs:
        return [0.0] * len(robot.joints)
    moments = np.zeros(len(robot.bodies))  # kg·m
    masses = np.array([body.inertia.mass for body in robot.bodies])
    for index, body in reversed(list(enumerate(robot.bodies))[1:]):
        moments[index] += body.inertia.mass * np.linalg.norm(body.inertia.com)
        moments[body.parent] += moments[index] + masses[index] * np.linalg.norm(body.offset)
        masses[body.parent] += masses[index]
    of_leg = 1.0 if len(robot.legs) > 2 else _ON_TWO_LEGS
    carried = moments[1:] / (robot.mass * robot.leg_length) / (_SAG * _STIFFNESS)
    shares = np.clip(carried, _LEAST_SHARE, of_leg)
    for leg in robot.legs:
        shares[robot.supporting_joints(leg.contact.body)] = of_leg
        for index in leg.joints:
            if robot.joints[index].role == "wheel":
                shares[index] = leg.contact.radius / leg.length
            elif robot.joints[index].role == "ankle" and leg.contact.is_flat:
                shares[index] *= _OF_ANKLE
    return shares.tolist()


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


def _default(robot: Robot, joint: Joint, attribute: str, share: float) -> float | None:
    """Return the value that should replace a joint's attribute, if any, given its load's share."""
    given = getattr(joint, attribute)
    if not share:
        return math.inf if given == 0 and attribute.endswith("limit") else None
    length = robot.leg_length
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
    if attribute == "speed_limit":  # a wheel covers the ground that a leg would
        share = 0.5 / share if joint.role == "wheel" else 1
        highest *= max(share, 1)
    return None if 0 < given < highest else float(f"{share * default:.2g}")
