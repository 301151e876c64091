"""Joints that are no motors of a leg: the parts of a linkage, and those that only model play."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from robot_dynamics.loading.description import Description, Link, listing
from robot_dynamics.robot import Joint, spread_directions

_PLAY = 0.06  # rad: a hinge with less range than this is no motor
_LONGER = 1.15  # times as far as the rest of its linkage, that the joint which is kept must lead


def without_play(description: Description) -> Description:
    """Return the description with each hinge that barely moves welded."""
    # Play in a wheel's gears may be a model that its author wants, so that is only queried.
    hubs = {x.parent for x in description.links if x.joint and np.isinf(x.joint.upper)}
    loose = [
        joint.name
        for index, link in enumerate(description.links)
        if (joint := link.joint)
        and index not in hubs
        and joint.kind == "hinge"
        and joint.upper - _PLAY < joint.lower <= 0 <= joint.upper
        and not {(joint.name, "lower"), (joint.name, "upper")} & description.stated
    ]
    if not loose:
        return description
    links = [
        replace(x, joint=None) if x.joint and x.joint.name in loose else x
        for x in description.links
    ]
    repair = f"Took {listing(loose)} for play, as they turn by under {_PLAY} rad; welded them."
    return replace(description, links=links, repairs=[*description.repairs, repair])


def linkages(description: Description) -> dict[str, list[int]]:
    """Return the links whose joints move as one, by the name of the joint that bears the load.

    That is the one which leads farthest, as a knee does to the foot, and it comes first. The others
    are on side branches, as a crank and its rod are.
    """
    links, families = description.links, defaultdict[str, list[int]](list)
    index = {link.joint.name: i for i, link in enumerate(links) if link.joint}
    for i, link in enumerate(links):
        if link.joint and link.mimic and link.mimic.joint in index and link.mimic.multiplier:
            families[link.mimic.joint].append(i)
    reach, found = _reaches(links) if families else [], {}
    for motor, followers in families.items():
        main, *others = sorted({index[motor], *followers}, key=lambda i: -reach[i])
        in_series = any(_is_below(links, a, b) for i in others for a, b in ((i, main), (main, i)))
        if not others or in_series or links[index[motor]].mimic:
            continue
        fork = next(i for i in _above(links, main) if all(_is_below(links, x, i) for x in others))
        start = _path_length(links, fork)
        if reach[main] - start > _LONGER * (reach[others[0]] - start):
            found[_joint(links[main]).name] = [main, *others]
    return found


def as_serial(description: Description, chosen: Collection[list[int]]) -> Description:
    """Return the description with one joint for each chosen linkage. Other mimics are listed."""
    links, repairs = list(description.links), list(description.repairs)
    for main, *others in chosen:
        kept, names = links[main], [_joint(links[i]).name for i in others]
        joint, source = _joint(kept), ""
        if kept.mimic:
            motor = _joint(links[others[names.index(kept.mimic.joint)]])
            joint = _driven(joint, motor, *kept.mimic[1:], description.stated)
            source = f", with the motor of {motor.name!r}"
        links[main] = replace(kept, joint=joint, mimic=None)
        for i, link in enumerate(description.links):
            if any(_is_below(links, i, other) for other in others):  # their mass stays
                links[i] = replace(link, joint=None, mimic=None, shapes=(), visuals=tuple)
        repairs.append(
            f"Took {listing(names)} for a linkage that moves with {joint.name!r}; kept that one "
            f"joint{source}, and welded the rest{kept.at}."
        )
    repairs += [
        f"Joint {link.joint.name!r} mimics another; it moves on its own here{link.at}."
        for link in links
        if link.joint and link.mimic
    ]
    return replace(description, links=links, repairs=repairs)


def _driven(
    joint: Joint, motor: Joint, ratio: float, offset: float, stated: frozenset[tuple[str, str]]
) -> Joint:
    """Return a joint with the figures of the motor that turns it, through their ratio."""
    low, high = sorted((ratio * motor.lower + offset, ratio * motor.upper + offset))
    values = {
        "torque_limit": motor.torque_limit / abs(ratio) or joint.torque_limit,
        "speed_limit": motor.speed_limit * abs(ratio) or joint.speed_limit,
        "friction": joint.friction + motor.friction / abs(ratio),
        "damping": joint.damping + motor.damping / ratio**2,
        "armature": joint.armature + motor.armature / ratio**2,
    }
    if max(low, joint.lower) < min(high, joint.upper):
        values |= {"lower": max(low, joint.lower), "upper": min(high, joint.upper)}
    return replace(joint, **{k: x for k, x in values.items() if (joint.name, k) not in stated})  # type: ignore[arg-type]


def _joint(link: Link) -> Joint:
    assert link.joint
    return link.joint


def _above(links: list[Link], index: int) -> Iterable[int]:
    while index >= 0:
        yield index
        index = links[index].parent


def _is_below(links: list[Link], index: int, top: int) -> bool:
    return top in _above(links, index)


def _path_length(links: list[Link], index: int) -> float:
    places = [links[i].pose_in_base.position for i in _above(links, index)]
    return float(np.linalg.norm(np.diff(places, axis=0), axis=1).sum())


def _reaches(links: list[Link]) -> list[float]:
    """Return how far from the base each link and those below it lead, along the links, m."""
    ways, reach = spread_directions(30), []
    for index, link in enumerate(links):
        points = np.vstack([2 * link.inertia.com, *(x.support(ways) for x in link.shapes)])
        reach.append(_path_length(links, index) + float(np.linalg.norm(points, axis=1).max()))
    for index in reversed(range(1, len(links))):
        reach[links[index].parent] = max(reach[links[index].parent], reach[index])
    return reach
