"""From a file's links to rigid bodies: fuse what is welded, and repair what is impossible."""

from dataclasses import dataclass, replace

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.errors import ModelError
from robot_dynamics.loading.description import MAX_JOINTS, Description, Link, listing
from robot_dynamics.loading.inertias import inertia_fault, repaired
from robot_dynamics.robot import Body, Inertia, Joint, Pose, Robot, Shape, unit

# A robot that is larger than this, or large and this light, was drawn in other units.
_MAX_SIZE, _LEAST_DENSITY = 20.0, 0.02  # m, kg/m³
_UNITS, _USUAL_SIZE = {0.001: "millimetres", 0.01: "centimetres", 0.0254: "inches"}, 0.5  # m
_OVERSIZED_MESH = 50  # times the size of the robot's skeleton


@dataclass(frozen=True, eq=False)
class Skeleton:
    """Rigid bodies, and the links that each was made of, its jointed link first."""

    bodies: list[Body]
    groups: list[list[Link]]
    repairs: list[str]

    def origin(self, body: int) -> Array:
        """Return a body's origin in the base, with all joints at zero."""
        return self.groups[body][0].pose_in_base.position if body else np.zeros(3)

    def joint(self, body: int) -> Joint:
        """Return the joint that moves a body, which must not be the base."""
        joint = self.bodies[body].joint
        assert joint is not None
        return joint

    def placement(self, body: int, link: Link) -> Pose:
        """Return the pose of one of a body's links in that body."""
        return Pose(-self.origin(body)) @ link.pose_in_base

    def landmarks(self, body: int) -> dict[str, Array]:
        """Return the positions in a body of the links that are welded to it."""
        welded = self.groups[body][1:]
        return {link.name: _snap(self.placement(body, link).position) for link in welded}

    def ancestry(self, body: int) -> list[int]:
        """Return the bodies from a child of the base down to this one."""
        path = []
        while body > 0:
            path.append(body)
            body = self.bodies[body].parent
        return path[::-1]

    def robot(self, description: Description) -> Robot:
        """Return the robot of these bodies, with no anatomy yet and all joints at zero."""
        return Robot(
            name=description.name,
            bodies=tuple(self.bodies),
            standing_joints=np.zeros(len(self.bodies) - 1),
            repairs=tuple(dict.fromkeys([*description.repairs, *self.repairs])),
            gravity=description.gravity,
            tuning=description.tuning,
        )


def fuse(description: Description) -> Skeleton:
    """Return the rigid bodies of a description."""
    links = description.links
    groups, parents = _weld_groups(links)
    if len(groups) - 1 > MAX_JOINTS:
        raise ModelError(
            f"{groups[MAX_JOINTS + 1][0].where}: the robot has more than {MAX_JOINTS} moving "
            "joints. Make those that need not move fixed."
        )
    mass = sum(link.inertia.mass for link in links)
    if not mass > 0:
        raise ModelError(f"{links[0].where}: no link has any mass. Give the links an <inertial>.")
    massive = [link.pose_in_base.position for link in links if link.inertia.mass or link.joint]
    size = float(np.linalg.norm(np.ptp(massive, axis=0))) or 1.0
    if size > _MAX_SIZE or (size > 3 and mass < _LEAST_DENSITY * size**3):
        if stray := next((x for x in description.doubts if x.key.endswith(".origin")), None):
            raise ModelError(f"{description.source}: {stray.text}")
        likeliest = min(_UNITS, key=lambda metres: abs(np.log(size * metres / _USUAL_SIZE)))
        choices = ", ".join(f"{metres} for {name}" for metres, name in _UNITS.items())
        raise ModelError(
            f"{description.source}: the robot is {size:.0f} m across, so its lengths are not in "
            f"metres. {description.advice('[units]', f'length = {likeliest}  # {choices}')}"
        )

    skeleton = Skeleton([], groups, [])
    for index, (group, parent) in enumerate(zip(groups, parents, strict=True)):
        placed = [(link, skeleton.placement(index, link)) for link in group]
        joint = group[0].joint
        if joint is not None:
            joint = replace(joint, axis=unit(_snap(placed[0][1].rotation @ joint.axis)))
        inertia = Inertia.combined([link.inertia.placed(pose) for link, pose in placed])
        shapes = tuple(
            _in_metres(shape, link.name, size, skeleton.repairs).placed(pose)
            for link, pose in placed
            for shape in link.shapes
        )
        offset = _snap(skeleton.origin(index) - skeleton.origin(max(parent, 0)))
        inertia = _judged(inertia, group, mass, size, skeleton.repairs)
        looks = tuple(look.placed(pose) for link, pose in placed for look in link.looks)
        skeleton.bodies.append(Body(group[0].name, parent, offset, joint, inertia, shapes, looks))
    _make_names_unique(skeleton.bodies)
    return skeleton


def _in_metres(shape: Shape, link: str, robot_size: float, repairs: list[str]) -> Shape:
    if shape.kind != "mesh" or np.ptp(shape.vertices, axis=0).max() < _OVERSIZED_MESH * robot_size:
        return shape
    repairs.append(f"A mesh of link {link!r} dwarfs the robot; took it to be in millimetres.")
    return replace(shape, vertices=shape.vertices / 1000)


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


def _judged(
    inertia: Inertia, group: list[Link], robot_mass: float, robot_size: float, repairs: list[str]
) -> Inertia:
    """Return a fused inertia, repaired if need be. Parts that are invalid alone are only listed."""
    name = group[0].name
    if inertia.mass < 1e-9 * robot_mass:
        mass = 1e-6 * robot_mass
        repairs.append(f"Link {name!r} moves but has no mass; gave it {mass:.2g} kg{group[0].at}.")
        return repaired(Inertia(mass), 0.05 * robot_size)
    faulty = [
        (link, fault)
        for link in group
        if link.inertia.mass > 0 and (fault := inertia_fault(link.inertia))
    ]
    if fused_fault := inertia_fault(inertia):
        repair = f"Link {name!r} has {fused_fault}; replaced it with a valid one of the same "
        repair += f"mass{group[0].at}."
        if any(link is not group[0] for link, _ in faulty):
            culprits = listing([link.name for link, _ in faulty])
            repair += f" Of the links that are fused into it, check {culprits}."
        repairs.append(repair)
        return repaired(inertia, 0.05 * robot_size)
    for link, fault in faulty:
        partner = "what is welded to it" if link is group[0] else repr(name)
        repairs.append(f"Link {link.name!r} has {fault}; fused with {partner}, it is valid.")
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
