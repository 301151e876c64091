"""A URDF's near misses, such as <intertial>, and what else in it a reader would pass over.

A name that is nothing like one of URDF's own is an extension, and is left in silence.
"""

from collections import defaultdict
from difflib import get_close_matches
from functools import lru_cache

import numpy as np

from robot_dynamics.loading.description import Doubt, listing
from robot_dynamics.loading.markup import Element
from robot_dynamics.robot import WHOLE_TURN

_SHAPE = "origin geometry material"
# By element: its attributes, and its children.
_SCHEMA = {
    "robot": ("name version", "link joint material"),
    "link": ("name", "inertial visual collision"),
    "inertial": ("", "origin mass inertia"),
    "mass": ("value", ""),
    "inertia": ("ixx ixy ixz iyy iyz izz", ""),
    "visual": ("name", _SHAPE),
    "collision": ("name", _SHAPE),
    "origin": ("xyz rpy quat_xyzw", ""),
    "geometry": ("", "box cylinder capsule sphere mesh"),
    "box": ("size", ""),
    "cylinder": ("radius length", ""),
    "capsule": ("radius length", ""),
    "sphere": ("radius", ""),
    "mesh": ("filename scale", ""),
    "joint": ("name type", "origin parent child axis limit dynamics mimic safety_controller"),
    "parent": ("link", ""),
    "child": ("link", ""),
    "axis": ("xyz", ""),
    "limit": ("lower upper effort velocity", ""),
    "dynamics": ("damping friction", ""),
    "mimic": ("joint multiplier offset", ""),
}
_REPEATABLE = {"link", "joint", "material", "visual", "collision"}
_MOST_LISTED = 20


def mend_spelling(root: Element) -> list[str]:
    """Give each near miss its right name, in place. Return a sentence on each, and on each loss."""
    found, pending = list[str](), [root]
    while pending:
        element = pending.pop()
        attributes, tags = (tuple(names.split()) for names in _SCHEMA[element.tag])
        found += _attributes(element, attributes)
        kept = _children(element, tags, found)
        pending += [child for child in reversed(kept) if child.tag in _SCHEMA]
    more = len(found) - _MOST_LISTED
    return found[:_MOST_LISTED] + [f"There are {more} more such slips."] * (more > 0)


@lru_cache(maxsize=1024)
def _meant(name: str, names: tuple[str, ...]) -> str | None:
    """Return the name of which another is a slip: of case, of order, or of a letter or two."""
    lower = name.lower()[:40]
    shuffled = [other for other in names if sorted(other) == sorted(lower)]
    return next(iter(shuffled or get_close_matches(lower, names, 1, 0.8)), None)


def _attributes(element: Element, names: tuple[str, ...]) -> list[str]:
    found, given = [], element.node.attrib
    for name in [name for name in given if name not in names and ":" not in name]:
        if (meant := _meant(name, names)) and meant not in given:
            given[meant] = given.pop(name)
            found.append(f"Took {name}= in <{element.tag}> for {meant}={element.at}.")
        elif meant:
            found.append(f"Left out {name}= in <{element.tag}>, beside {meant}={element.at}.")
    return found


def _children(element: Element, tags: tuple[str, ...], found: list[str]) -> list[Element]:
    """Return the children that are read."""
    kept, children = list[Element](), [x for x in element.children() if not x.node.prefix]
    present, seen = {child.tag for child in children}, set[str]()
    for child in children:
        given = child.tag
        meant = given if given in tags else None if given in _SCHEMA else _meant(given, tags)
        slot = "shape" if element.tag == "geometry" else meant
        is_taken = slot in seen or (meant != given and meant in present)
        if not meant:
            if given in _SCHEMA:
                found.append(
                    f"Left out <{given}>, which has no place in <{element.tag}>{child.at}."
                )
        elif is_taken and meant not in _REPEATABLE:
            found.append(f"Left out <{given}>: its <{element.tag}> has one already{child.at}.")
        else:
            if meant != given:
                child.node.tag = meant
                found.append(f"Took <{given}> for <{meant}>{child.at}.")
            kept.append(child)
            seen.add(slot or meant)
    return kept


def passed_over(root: Element) -> list[str]:
    """Return sentences on what joints say in URDF's own words, and is not taken as it stands."""
    found = defaultdict[str, list[Element]](list)
    for joint in (x for x in root.children("joint") if x.text("type") != "fixed"):
        if (limit := joint.optional("limit")) and joint.text("type") != "continuous":
            if limit.limit("lower") == limit.limit("upper") == 0:
                found["Both limits of {} are zero or missing; applied none"].append(joint)
        elif joint.text("type") != "continuous":
            found["There is no <limit> in {}; applied none"].append(joint)
        if joint.optional("safety_controller"):
            found["Left out the soft limits in the <safety_controller> of {}"].append(joint)
    return [
        f"{text.format(listing(x.text('name') for x in joints))}{joints[0].at}."
        for text, joints in found.items()
    ]


def in_degrees(root: Element) -> list[Doubt]:
    """Return a doubt if an origin that changes the physics turns by more than a whole turn."""
    tags = "inertial", "collision"
    parts = [x for link in root.children("link") for tag in tags for x in link.children(tag)]
    origins = [at for x in (*root.children("joint"), *parts) if (at := x.optional("origin"))]
    found = [x for x in origins if np.abs(x.numbers("rpy", 3, 0)).max() > WHOLE_TURN]
    if not found:
        return []
    first, right = found[0], " ".join(f"{x:.5g}" for x in np.radians(found[0].numbers("rpy", 3)))
    text = f'rpy="{first.text("rpy")}" looks like degrees{first.at}. In radians it is "{right}".'
    return [Doubt("rpy", text + f" There are {len(found) - 1} more like it." * (len(found) > 1))]
