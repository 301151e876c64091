"""From a file's links to a Robot: fuse welds, mend inertias, find the anatomy."""

from dataclasses import replace

import numpy as np

from robot_dynamics.errors import ModelError
from robot_dynamics.loading.anatomy import find_legs, find_wheels
from robot_dynamics.loading.description import MAX_JOINTS, Description, Link
from robot_dynamics.loading.inertias import inertia_fault, mended
from robot_dynamics.loading.standing import standing_joints
from robot_dynamics.orientation import Array
from robot_dynamics.robot import Body, Inertia, Robot
from robot_dynamics.robot.geometry import Pose, unit


def assemble(description: Description) -> Robot:
    """Return the Robot that a description means."""
    links, repairs = description.links, list(description.repairs)
    groups, parents = _weld_groups(links)
    if len(groups) - 1 > MAX_JOINTS:
        raise ModelError(
            f"{groups[MAX_JOINTS + 1][0].where}: the robot has more than {MAX_JOINTS} moving "
            "joints. Make those that need not move fixed."
        )
    mass = sum(link.inertia.mass for link in links)
    if not mass > 0:
        raise ModelError(f"{links[0].where}: no link has any mass. Give the links an <inertial>.")
    size = max(float(np.linalg.norm(link.pose_in_base.position)) for link in links) or 1.0

    bodies, landmarks = [], []
    for group, parent in zip(groups, parents, strict=True):
        origin = group[0].pose_in_base.position
        offset = origin - groups[max(parent, 0)][0].pose_in_base.position
        poses = [Pose(-origin) @ link.pose_in_base for link in group]
        body = _fuse(group, poses, parent, offset)
        bodies.append(replace(body, inertia=_judged(body.inertia, group, mass, size, repairs)))
        welded = zip(group[1:], poses[1:], strict=True)
        landmarks.append({link.name: _snap(pose.position) for link, pose in welded})
    _make_names_unique(bodies)

    legs = find_legs(bodies, landmarks, repairs)
    robot = Robot(
        name=description.name,
        bodies=tuple(bodies),
        standing_joints=np.zeros(len(bodies) - 1),
        legs=legs,
        wheels=find_wheels(bodies),
        repairs=tuple(dict.fromkeys(repairs)),
    )
    if given := description.standing_joints:
        return robot.standing_at([given[name] for name in robot.joint_names])
    return robot.standing_at(standing_joints(robot))


def _weld_groups(links: list[Link]) -> tuple[list[list[Link]], list[int]]:
    """Return the links of each rigid body, its jointed link first, and each body's parent."""
    groups, parents, group_of = [[links[0]]], [-1], [0]
    for link in links[1:]:
        if link.joint is None:
            group_of.append(group_of[link.parent])
            groups[group_of[-1]].append(link)
        else:
            group_of.append(len(groups))
            groups.append([link])
            parents.append(group_of[link.parent])
    return groups, parents


def _snap(vector: Array) -> Array:
    """Zero the residue of a rounded pi/2, so that tracing drops its terms."""
    return np.where(np.abs(vector) < 1e-10, 0.0, vector)


def _fuse(group: list[Link], poses: list[Pose], parent: int, offset: Array) -> Body:
    placed = list(zip(group, poses, strict=True))
    joint = group[0].joint
    if joint is not None:
        joint = replace(joint, axis=unit(_snap(poses[0].rotation @ joint.axis)))
    inertia = Inertia.combined([link.inertia.placed(pose) for link, pose in placed])
    shapes = tuple(shape.placed(pose) for link, pose in placed for shape in link.shapes)
    return Body(group[0].name, parent, _snap(offset), joint, inertia, shapes)


def _judged(
    inertia: Inertia, group: list[Link], robot_mass: float, robot_size: float, repairs: list[str]
) -> Inertia:
    """Return a fused inertia, mended if need be. Parts that are invalid alone are only listed."""
    name = group[0].name
    if inertia.mass < 1e-9 * robot_mass:
        mass = 1e-6 * robot_mass
        repairs.append(f"Link {name!r} moves but has no mass; gave it {mass:.2g} kg.")
        return mended(Inertia(mass), 0.05 * robot_size)
    if fault := inertia_fault(inertia):
        repairs.append(f"Link {name!r} has {fault}; replaced it with a valid one of the same mass.")
        return mended(inertia, 0.05 * robot_size)
    for link in group:
        if link.inertia.mass > 0 and (fault := inertia_fault(link.inertia)):
            repairs.append(f"Link {link.name!r} has {fault}; fused into {name!r}, it is valid.")
    return inertia


def _make_names_unique(bodies: list[Body]) -> None:
    """Rename bodies that MuJoCo would refuse: repeats, and any called "world"."""
    taken = {"world"}
    for index, body in enumerate(bodies):
        name = body.name
        while name in taken:
            name += "_"
        taken.add(name)
        bodies[index] = replace(body, name=name)
