"""A standing pose: level, inside the joints' limits, with the feet around the centre of mass."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.loading.anatomy.hints import Hints
from robot_dynamics.robot import (
    UP,
    Leg,
    Pose,
    Poses,
    Robot,
    center_of_mass,
    contact_centers,
    leg_poses,
    place_foot,
    unit,
)

# Shares of a leg's length. The first of each is bent enough to swing and to absorb a landing; the
# others are for legs whose limits do not allow that. Two legs carry more each, so they bend less.
_EXTENSIONS = (0.78, 0.7, 0.85, 0.6, 0.92, 0.5)
_EXTENSIONS_OF_TWO = (0.85, 0.78, 0.92, 0.7, 0.6, 0.5)
_EXTENSIONS_OF_FLAT = (0.93, 0.89, 0.97, 0.8, 0.7, 1.0)
_DROOPS = (0.35, 0.7, 0.0, 1.05)  # rad, of a splayed thigh below level; its shank is upright
_LIMIT_MARGIN = 0.05  # rad
_REACHED = 0.01  # of a leg's length
_CLEARLY_LESS = 0.3  # rad of bending, summed over a leg


class _Stance(NamedTuple):
    """Joint positions, and how far they leave a foot from its target, in leg lengths."""

    positions: Array
    miss: float


def neutral_joints(robot: Robot) -> Array:
    """Return the positions that are as near zero as the limits allow."""
    return np.clip(0.0, robot.joint_values("lower"), robot.joint_values("upper"))


def standing_joints(robot: Robot, hints: Hints) -> Array:
    """Return the robot's pose with its legs bent to stand. Other joints stay as they are."""
    rest = robot.standing_joints.copy()
    in_legs = [joint for leg in robot.legs for joint in leg.joints]
    rest[in_legs] = neutral_joints(robot)[in_legs]
    if any(leg.knee is None for leg in robot.legs):
        return rest
    poses = robot.body_poses(rest)

    def stand(targets: Array, guess: Array | None = None) -> _Stance:
        positions, misses = rest.copy(), [_REACHED]
        for leg, target in zip(robot.legs, targets, strict=True):
            mount, joints = poses[robot.bodies[leg.bodies[0]].parent], list(leg.joints)
            starts = None if guess is None else [guess[joints]]
            positions[joints], miss = _stance(robot, leg, mount, target, hints, starts)
            misses.append(miss)
        return _Stance(positions, max(misses))

    tried = []
    for targets in _footholds(robot, poses, hints):
        tried.append((stand(targets), targets))
        if tried[-1][0].miss <= _REACHED:
            break
    best, targets = min(tried, key=lambda attempt: attempt[0].miss)
    if robot.legs[0].is_splayed:
        return best.positions
    # Moving the feet moves the centre of mass. Only on two feet does that remainder matter.
    passes, reach = (1, 0.15) if len(robot.legs) > 2 else (8, 0.4)
    reach *= min(leg.length for leg in robot.legs)
    for count in range(passes):
        ahead = center_of_mass(robot, robot.body_poses(best.positions))[0] - targets[:, 0].mean()
        shifted = np.add(targets, (np.clip(ahead, -reach, reach), 0, 0))
        if (centred := stand(shifted, best.positions if count else None)).miss > best.miss:
            break
        best = centred
    return best.positions


def _footholds(robot: Robot, poses: list[Pose], hints: Hints) -> Iterator[Array]:
    """Yield places (legs, 3) for the contacts' centres on one level floor, the best first."""
    legs, centers = robot.legs, contact_centers(robot, poses)
    radii = np.array([leg.contact.radius for leg in legs])
    hips = np.array([_above_foot(robot, *pair, poses) for pair in zip(legs, centers, strict=True)])
    if legs[0].is_splayed:
        choices = [[_splayed(robot, leg, poses, droop) for leg in legs] for droop in _DROOPS]
    else:
        shares = _EXTENSIONS if len(legs) > 2 else _EXTENSIONS_OF_TWO
        shares = _EXTENSIONS_OF_FLAT if legs[0].contact.is_flat else shares
        choices = [
            [-UP * (share * leg.length + _ankle_height(robot, leg, poses)) for leg in legs]
            for share in shares
        ]
    for offsets in choices:
        targets = hips + offsets
        floor = -hints.standing_height if hints.standing_height else (targets[:, 2] - radii).max()
        yield np.c_[targets[:, :2], floor + radii]


def _splayed(robot: Robot, leg: Leg, poses: list[Pose], droop: float) -> Array:
    """Return the way from a splayed leg's hip to its contact's centre, m."""
    assert leg.knee is not None
    hip, knee, axis = poses[leg.hip + 1].position, poses[leg.knee + 1], robot.joints[leg.knee].axis
    hips = np.mean([poses[other.hip + 1].position for other in robot.legs], axis=0)
    outward = unit(np.cross(knee.rotation @ axis, UP))
    outward *= np.sign(outward @ (knee.position - hips)) or 1
    thigh = float(np.linalg.norm(np.cross(knee.position - hip, knee.rotation @ axis)))
    if abs(robot.joints[leg.hip].axis[2]) < 0.7:
        return outward * thigh * np.cos(droop) - UP * (leg.length - thigh * (1 - np.sin(droop)))
    # With no joint to tilt the thigh, the shank slants out so that the knee can lift the foot.
    slant = outward * np.sin(1.05 - droop) - UP * np.cos(1.05 - droop)
    return (knee.position - hip) + (leg.length - thigh) * slant


def _ankle(robot: Robot, leg: Leg, poses: Poses) -> Array:
    """Return where the shank ends: at the joint that pitches a flat foot, or at the contact."""
    contact = leg.contact
    if not contact.is_flat or leg.knee is None:
        return poses[contact.body].apply(contact.center)
    axis = robot.joints[leg.knee].axis
    below = [j for j in leg.joints if j > leg.knee and abs(robot.joints[j].axis @ axis) > 0.9]
    return poses[1 + (below or leg.joints)[-1]].position


def _ankle_height(robot: Robot, leg: Leg, poses: list[Pose]) -> float:
    foot, contact = poses[leg.contact.body], leg.contact
    return float(
        (_ankle(robot, leg, poses) - foot.apply(contact.center)) @ foot.rotation @ contact.axis
    )


def knees_ahead(robot: Robot) -> list[bool]:
    """Return, for each standing leg that has a knee, whether that points forward."""
    poses = robot.body_poses(robot.standing_joints)
    return [_knee_offset(robot, leg, poses)[0] > 0 for leg in robot.legs if leg.knee is not None]


def _knee_offset(robot: Robot, leg: Leg, poses: Poses) -> list[float]:
    """Return the way from the line between hip and ankle to the knee, m."""
    assert leg.knee is not None
    hip = poses[leg.hip + 1].position
    along, thigh = unit(_ankle(robot, leg, poses) - hip), poses[leg.knee + 1].position - hip
    axis = poses[leg.knee + 1].rotation @ robot.joints[leg.knee].axis
    bend = unit(np.cross(axis, along))
    return (bend * (thigh @ bend)).round(9).tolist()


def _above_foot(robot: Robot, leg: Leg, center: Array, poses: list[Pose]) -> Array:
    """Return the thigh's joint, moved along the knee's axis into the plane of the foot."""
    assert leg.knee is not None
    hip, knee = poses[leg.hip + 1].position, robot.joints[leg.knee]
    axis = poses[leg.knee + 1].rotation @ knee.axis
    return hip + axis * ((center - hip) @ axis) * (knee.kind == "hinge") * (1, 1, 0)


def _stance(
    robot: Robot, leg: Leg, mount: Pose, target: Array, hints: Hints, starts: list[Array] | None
) -> _Stance:
    """Solve a leg's inverse kinematics from each way of bending it, and keep the most natural."""
    joints = np.array(leg.joints)
    lower, upper = (robot.joint_values(end)[joints] for end in ("lower", "upper"))
    margin = np.minimum(_LIMIT_MARGIN, (upper - lower) / 4)

    def solved(start: Array) -> _Stance:
        positions, miss = place_foot(
            robot, leg, mount, target, start, (lower + margin, upper - margin)
        )
        # Rounding keeps the pose, and so the compiled code, the same on every machine.
        return _Stance(positions.round(5) + 0.0, max(miss, _REACHED))

    bend = 0.4 if leg.contact.is_flat else 0.7
    bends = itertools.product((bend, -bend), (2 * bend, -2 * bend))
    starts = starts or [a * (joints == leg.hip) + b * (joints == leg.knee) for a, b in bends]
    stances = list(map(solved, starts))
    if min(stance.miss for stance in stances) > _REACHED:
        stances.append(solved((np.maximum(lower, -np.pi) + np.minimum(upper, np.pi)) / 2))

    is_front = leg.name[1:] in ("F", "1")
    wanted = {"backward": False, "forward": True, "inward": not is_front, "outward": is_front}

    def rank(stance: _Stance) -> tuple[float, bool, float]:
        # Reach the target; obey the user; then bend least from the file's zero. If two ways are
        # alike, a knee points forward over a flat foot, and else backward.
        ahead, _, above = _knee_offset(robot, leg, leg_poses(robot, leg, mount, stance.positions))
        if leg.is_splayed:
            return stance.miss, above < 0, float(np.abs(stance.positions).sum())
        disobeys = hints.knees is not None and (ahead > 0) != wanted[hints.knees]
        is_unusual = (ahead > 0) != leg.contact.is_flat
        return stance.miss, disobeys, np.abs(stance.positions).sum() + _CLEARLY_LESS * is_unusual

    return min(stances, key=rank)
