"""A link's figures that are out of all proportion to the rest of the file."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.loading.description import Description, Doubt, Link, listing, quoted
from robot_dynamics.loading.inertias import solid_inertia
from robot_dynamics.robot import Inertia, Shape

_AXES = np.vstack([np.eye(3), -np.eye(3)])
_STRAY = 8.0  # times the next longest distance between two links
# A radius of gyration is too large past these times its link's size and its robot's, or past the
# robot's whole size. Real robots' links have up to half of their robot's.
_OWN, _WHOLE = 3.0, 0.4
_SLIGHT, _HEAVY = 0.02, 0.2  # of the robot's size, for a link with this share of its mass
_THINNEST = 0.03  # of the robot's size, for a link whose shape is not known


def in_proportion(description: Description) -> Description:
    """Return the description with impossible inertias mended, and doubts about stray lengths."""
    links, below = list(description.links), defaultdict[int, list[Array]](list)
    for link in links[1:]:
        below[link.parent].append(
            links[link.parent].pose_in_base.inverse().apply(link.pose_in_base.position)
        )
    outlines = [_outline(link, below[index]) for index, link in enumerate(links)]
    doubts = [*description.doubts, *_strays(description)]
    solid = [(x, at) for x, at in zip(links, outlines, strict=True) if x.inertia.mass or x.joint]
    points = np.vstack([np.zeros((0, 3)), *(x.pose_in_base.apply(at) for x, at in solid)])
    size = float(np.linalg.norm(np.ptp(points, axis=0))) if len(points) else 0.0
    mass, mended = sum(link.inertia.mass for link in links), defaultdict[str, list[Link]](list)
    joints = sum(bool(link.joint) for link in links)
    for index, (link, outline) in enumerate(zip(description.links, outlines, strict=True)):
        # A lone body is no robot, and a few bare links do not show how large theirs is.
        is_known = size and joints > (0 if link.shapes else 3)
        if not (is_known and (fault := _inertia_fault(link.inertia, outline, size, mass))):
            continue
        if description.is_measured or (link.name, "moments") in description.stated:
            text = f"The inertia of link {link.name!r} is far too {fault} for its mass and size."
            doubts.append(Doubt(f"{link.name}.moments", f"{text} Give it in kg m^2."))
        else:
            links[index] = replace(link, inertia=_of_outline(link, outline, size))
            mended[fault].append(link)
    repairs = [
        f"The inertia of {listing(x.name for x in found)} is far too {fault} for its mass and "
        f"size{found[0].at}; worked it out from those (moments in a robot TOML gives the real one)."
        for fault, found in mended.items()
    ]
    return replace(description, links=links, repairs=description.repairs + repairs, doubts=doubts)


def _outline(link: Link, children: list[Array]) -> Array:
    """Return points (n, 3) that a link reaches, in its own frame."""
    shapes = (shape.support(_AXES) for shape in link.shapes)
    return np.vstack([np.zeros(3), link.inertia.com, *children, *shapes])


def _inertia_fault(inertia: Inertia, outline: Array, size: float, mass: float) -> str | None:
    if not (inertia.mass and inertia.matrix.any()):
        return None
    gyration = np.sqrt(np.abs(np.linalg.eigvalsh(inertia.matrix)).max() / inertia.mass)
    own = float(np.linalg.norm(np.ptp(outline, axis=0)))
    # A tiny link that only marks a place does no harm, whatever its inertia.
    matters = inertia.mass * gyration**2 > 1e-4 * mass * size**2
    if matters and gyration > min(size, max(_OWN * own, _WHOLE * size)):
        return "large"
    return "small" if inertia.mass > _HEAVY * mass and gyration < _SLIGHT * min(own, size) else None


def _of_outline(link: Link, outline: Array, size: float) -> Inertia:
    """Return the inertia of a solid with the link's mass and centre, and about its shape."""
    if len(link.shapes) == 1 and link.shapes[0].kind in ("box", "cylinder"):
        shape = link.shapes[0]
    else:
        shape = Shape("box", tuple(np.fmax(np.ptp(outline, axis=0), _THINNEST * size) / 2))
    return replace(link.inertia, matrix=solid_inertia(shape, link.inertia.mass).matrix)


def _strays(description: Description) -> Iterator[Doubt]:
    """Yield a doubt about a joint, a centre of mass or a shape that is far from all the rest."""
    links = description.links
    gaps = [
        (float(np.linalg.norm(x.pose_in_base.position - links[x.parent].pose_in_base.position)), x)
        for x in links[1:]
        if x.joint or x.inertia.mass
    ]
    gaps = sorted((pair for pair in gaps if pair[0]), key=lambda pair: -pair[0])
    if len(gaps) < 2 or description.is_measured:
        return
    (longest, link), usual = gaps[0], gaps[1][0]
    if longest > (_STRAY if len(gaps) < 6 else _STRAY / 2) * usual:
        yield Doubt(
            f"{link.name}.origin",
            f"Link {link.name!r} is {longest:.3g} m from its parent{link.at}, and no other link "
            f"over {usual:.3g} m. Give its joint's origin in metres.",
        )
    for link in links:
        table = f"[link.{quoted(link.name)}]"
        away = float(np.linalg.norm(link.inertia.com)) * bool(link.inertia.mass)
        extent = max(
            (np.abs(x.support(_AXES)).max() for x in link.shapes if x.kind != "mesh"), default=0
        )
        if away > max(_STRAY * longest, 2 * extent) / (2 if len(gaps) > 5 else 1):
            text = f"The centre of mass of link {link.name!r} is {away:.3g} m from it{link.at}."
            lines = table, "com = [0.0, 0.0, 0.0]  # m: the real one"
            yield Doubt(f"{link.name}.com", f"{text} That is outside the robot.", lines)
        if extent > 2 * _STRAY * longest / (4 if len(gaps) > 5 else 1):
            text = f"A collision shape of link {link.name!r} reaches {extent:.3g} m{link.at}."
            yield Doubt(
                f"{link.name}.collision", f"{text} That dwarfs the robot. Give it in metres."
            )
