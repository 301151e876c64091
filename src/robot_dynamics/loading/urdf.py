"""The URDF reader.

It parses with lxml, because errors need line numbers.
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from robot_dynamics.errors import suggest
from robot_dynamics.loading.description import MAX_LINKS, Description, Link, Mimic, listing
from robot_dynamics.loading.markup import Element
from robot_dynamics.loading.meshes import check_mesh_size, hull_vertices, read_vertices
from robot_dynamics.loading.packages import Finder
from robot_dynamics.loading.urdf_slips import in_degrees, mend_spelling, passed_over
from robot_dynamics.orientation import quat_to_rotmat, zyx_to_rotmat
from robot_dynamics.robot import Inertia, Joint, Look, Pose, Shape, unit

MAX_SHAPES = 10_000
_JOINT_TYPES = ("revolute", "continuous", "prismatic", "fixed")


def read_urdf(root: Element, finder: Finder) -> Description:
    """Return the links under a <robot>, depth first, with siblings in the file's order."""
    repairs = mend_spelling(root)
    elements = _by_name(root, "link")
    if not elements:
        raise root.error("has no <link>. Add the robot's links and joints.")
    if sum(1 for _ in root.node.iter("{*}collision", "{*}visual")) > MAX_SHAPES:
        raise root.error(f"is past the limit of {MAX_SHAPES:,} shapes. Merge some into meshes.")
    joint_above, joints_below = _connect(elements, _by_name(root, "joint"))
    base = _find_base(root, elements, joint_above, joints_below, repairs)

    links: list[Link] = []
    pending = [(base, -1)]
    colors = {x.getparent().get("name"): x for x in root.node.iterfind(".//{*}material/{*}color")}
    while pending:
        name, parent = pending.pop()
        element, pose, joint, mimic = elements.pop(name), Pose(), None, None
        if parent >= 0:
            pose = links[parent].pose_in_base @ _origin(joint_above[name])
            joint, mimic = _joint(joint_above[name]), _mimic(joint_above[name])
            if joint and joint.lower == joint.upper:
                repairs.append(
                    f"Joint {joint.name!r} has both limits at {joint.lower:g}; fixed it there"
                    f"{joint_above[name].at}."
                )
                pose, joint = pose @ _moved(joint, joint.lower), None
        shapes = _shapes(element, "collision", finder, repairs)
        visuals = partial(_shapes, element, "visual", finder, [])
        looks = tuple(_look(visual, finder, colors) for visual in element.children("visual"))
        link = Link(
            name,
            element.where,
            parent,
            pose,
            joint,
            _inertia(element),
            shapes,
            visuals,
            looks,
            mimic,
        )
        links.append(link)
        pending += [(child, len(links) - 1) for child in reversed(joints_below[name])]
    if elements:
        raise next(iter(elements.values())).error(
            "is in a loop of joints, apart from the base. A URDF must be one tree."
        )

    meshes = root.node.iterfind("{*}link/{*}visual/{*}geometry/{*}mesh")
    references = dict.fromkeys(mesh.get("filename", "") for mesh in meshes)
    if missing := [name.rpartition("/")[2] for name in references if not finder.mesh(name)]:
        repairs.append(f"Left out visual meshes that were not found: {listing(missing)}.")
    name, repairs = root.node.get("name") or root.path.stem, repairs + passed_over(root)
    return Description(name, str(root.path), links, repairs, doubts=in_degrees(root))


def _by_name(root: Element, tag: str) -> dict[str, Element]:
    elements: dict[str, Element] = {}
    for element in root.children(tag):
        first = elements.setdefault(element.text("name"), element)
        if first is not element:
            raise element.error(f"repeats the name on line {first.node.sourceline}. Rename one.")
        if len(elements) > MAX_LINKS:
            raise element.error(f"is past the limit of {MAX_LINKS} {tag}s. Merge some parts.")
    return elements


def _connect(
    links: dict[str, Element], joints: dict[str, Element]
) -> tuple[dict[str, Element], dict[str, list[str]]]:
    """Return, by link name, the joint that carries it and the links that it carries."""
    above: dict[str, Element] = {}
    below: dict[str, list[str]] = {name: [] for name in links}
    for joint in joints.values():
        parent, child = (joint.required(role).text("link") for role in ("parent", "child"))
        for role, name in (("parent", parent), ("child", child)):
            if name not in links:
                raise joint.error(f"has {role} {name!r}, which is no link. {suggest(name, links)}")
        if child in above:
            raise joint.error(
                f"has child {child!r}, and so has the joint on line "
                f"{above[child].node.sourceline}. A URDF must be a tree: remove one of them."
            )
        above[child] = joint
        below[parent].append(child)
    return above, below


def _find_base(
    root: Element,
    links: dict[str, Element],
    above: dict[str, Element],
    below: dict[str, list[str]],
    repairs: list[str],
) -> str:
    """Return the base's name. A link that stands for the world is removed from `links`."""
    roots = [name for name in links if name not in above]
    if not roots:
        raise root.error("has joints that form a loop. A URDF must be a tree: remove one of them.")
    if len(roots) > 1:
        stray = min(roots, key=lambda name: len(below[name]))
        raise links[stray].error(
            f"is apart from the rest: {listing(roots)} have no parent. Add a joint, or remove it."
        )
    [base] = roots
    if len(below[base]) == 1:
        [child] = below[base]
        kind = above[child].text("type")
        if kind == "floating" or (kind == "fixed" and base == "world"):
            text = f"Took link {base!r} for the world, so {child!r} is the floating base"
            repairs.append(f"{text}{above[child].at}.")
            del links[base]
            return child
    return base


def _origin(element: Element) -> Pose:
    if (origin := element.optional("origin")) is None:
        return Pose()
    position, rpy = origin.numbers("xyz", 3, 0), origin.numbers("rpy", 3, 0)
    if origin.node.get("quat_xyzw") is None:
        return Pose(position, zyx_to_rotmat(rpy[::-1]))
    if origin.node.get("rpy") is not None:
        raise origin.error("has both rpy and quat_xyzw. Keep one of them.")
    if not (xyzw := origin.numbers("quat_xyzw", 4)).any():
        raise origin.error('has a quat_xyzw of zero. For no turn, write "0 0 0 1".')
    return Pose(position, quat_to_rotmat(unit(np.roll(xyzw, 1))))


def _moved(joint: Joint, position: float) -> Pose:
    if joint.kind == "slide":
        return Pose(position * joint.axis)
    quat = np.r_[math.cos(position / 2), math.sin(position / 2) * joint.axis]
    return Pose(rotation=quat_to_rotmat(quat))


def _mimic(joint: Element) -> Mimic | None:
    if (mimic := joint.optional("mimic")) is None:
        return None
    name = mimic.node.get("joint", "").strip()
    return Mimic(name, mimic.number("multiplier", 1), mimic.number("offset", 0))


def _joint(element: Element) -> Joint | None:
    name, kind = element.text("name"), element.text("type")
    if kind not in _JOINT_TYPES:
        raise element.error(f"has type {kind!r}. {suggest(kind, _JOINT_TYPES)}")
    if kind == "fixed":
        return None
    axis = np.array([1.0, 0.0, 0.0])
    if child := element.optional("axis"):
        axis = child.numbers("xyz", 3, axis)
        if not axis.any():
            raise child.error(f'of joint {name!r} is zero. Give a direction, or type="fixed".')
    joint = Joint(name, "slide" if kind == "prismatic" else "hinge", unit(axis))
    if child := element.optional("dynamics"):
        damping, friction = child.number("damping", 0), child.number("friction", 0)
        if min(damping, friction) < 0:
            raise child.error(f"of joint {name!r} is negative. Use zero or more.")
        joint = replace(joint, damping=damping, friction=friction)
    # CAD exporters write zero for "not filled in", and so it is passed on.
    if (limit := element.optional("limit")) is None:
        return replace(joint, torque_limit=0.0, speed_limit=0.0)
    effort, velocity = (max(limit.limit(key), 0.0) for key in ("effort", "velocity"))
    joint = replace(joint, torque_limit=effort, speed_limit=velocity)
    lower, upper = limit.limit("lower"), limit.limit("upper")
    if kind == "continuous" or (lower == upper and (lower == 0 or math.isinf(lower))):
        return joint
    if lower > upper:
        raise limit.error(f"of joint {joint.name!r} has lower above upper. Swap them.")
    if kind == "revolute" and max(lower, -upper) > math.tau:
        raise limit.error(f"of joint {joint.name!r} is whole turns from zero. Give it in radians.")
    return replace(joint, lower=lower, upper=upper)


def _inertia(link: Element) -> Inertia:
    if (inertial := link.optional("inertial")) is None:
        return Inertia()
    matrix = np.zeros((3, 3))
    if entries := inertial.optional("inertia"):
        rows = (("ixx", "ixy", "ixz"), ("ixy", "iyy", "iyz"), ("ixz", "iyz", "izz"))
        matrix = np.array([[entries.number(key, 0) for key in row] for row in rows])
    mass = inertial.required("mass")
    if (kilograms := mass.number("value")) < 0:
        raise mass.error(f"of link {link.text('name')!r} is negative. Give its mass in kg.")
    return Inertia(kilograms, matrix=matrix).placed(_origin(inertial))


def _shapes(link: Element, tag: str, finder: Finder, repairs: list[str]) -> tuple[Shape, ...]:
    shapes = (_shape(child, link.text("name"), finder, repairs) for child in link.children(tag))
    return tuple(shape for shape in shapes if shape is not None)


def _shape(collision: Element, link: str, finder: Finder, repairs: list[str]) -> Shape | None:
    geometry, pose = collision.required("geometry").optional("*"), _origin(collision)
    if geometry is None:
        raise collision.error("has an empty <geometry>. Add a shape, or remove the <collision>.")
    match geometry.tag:
        case "sphere":
            shape = Shape("sphere", (geometry.number("radius"),), pose)
        case "cylinder" | "capsule" as kind:
            shape = Shape(kind, (geometry.number("radius"), geometry.number("length") / 2), pose)
        case "box":
            shape = Shape("box", tuple((geometry.numbers("size", 3) / 2).tolist()), pose)
        case "mesh":
            return _mesh(geometry, pose, link, finder, repairs)
        case _:
            shapes = ("box", "capsule", "cylinder", "mesh", "sphere")
            raise geometry.error(f"is not a shape. {suggest(geometry.tag, shapes)}")
    if min(shape.size) > 0:
        return shape
    repairs.append(
        f"Left out a collision {shape.kind} of link {link!r} that has no size{collision.at}."
    )
    return None


def _look(visual: Element, finder: Finder, colors: dict[str, Any]) -> Look:
    """Return a <visual>. One that is malformed counts as missing, since it changes no result."""
    try:
        material, color = visual.node.find("{*}material"), None
        if material is not None:
            given = next(material.iterfind("{*}color"), colors.get(material.get("name")))
            color = None if given is None else tuple(map(float, given.get("rgba", "").split()[:3]))
        mesh = visual.required("geometry").optional("mesh")
        if mesh is None:
            return Look(_shape(visual, "", finder, []), color=color)
        if path := finder.mesh(mesh.text("filename")):
            check_mesh_size(path)
        return Look(path and path.absolute(), _origin(visual), mesh.numbers("scale", 3, 1), color)
    except ValueError:
        return Look(None)


def _mesh(
    geometry: Element, pose: Pose, link: str, finder: Finder, repairs: list[str]
) -> Shape | None:
    reference, scale = geometry.text("filename"), geometry.numbers("scale", 3, 1)
    problem = "was not found"
    if path := finder.mesh(reference):
        check_mesh_size(path)
        try:
            return Shape("mesh", (), pose, hull_vertices(read_vertices(path) * scale))
        except MemoryError:
            raise geometry.error(
                f"names {reference}, which does not fit in memory. Export it with fewer triangles."
            ) from None
        except Exception as error:  # each of trimesh's formats fails in its own way
            problem = f"is not a readable solid ({type(error).__name__})"
    repairs.append(
        f"Left out the collision mesh of link {link!r}: {reference} {problem}{geometry.at}."
    )
    return None
