"""Which chains of joints could be legs, judged by the tree and by sizes alone."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations, pairwise
from typing import TypeAlias

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.errors import ModelError, suggest
from robot_dynamics.loading.anatomy.wheels import is_wheel
from robot_dynamics.loading.fusing import Skeleton
from robot_dynamics.robot import Body, Shape, unit

Chain: TypeAlias = list[int]  # indices of bodies, hip first

_LONGEST_DIGIT = 0.6  # of the limb that carries it
_MAX_LIMBS = 24
_ALIKE_SIZE, _ALIKE_MASS = 0.1, 0.3  # the shares by which twins may differ


class NoLegsError(Exception):
    """No legs were found. The message says why, in whole sentences."""

    def __init__(self, reason: str, *, is_fixable: bool = False) -> None:
        super().__init__(reason)
        self.is_fixable = is_fixable  # by the lines of TOML that the reason gives


class Limb:
    """An unbranched chain of bodies, as the file has it: with all joints at zero."""

    def __init__(self, skeleton: Skeleton, chain: Chain) -> None:
        self.chain, end = chain, skeleton.bodies[chain[-1]]
        self.origins = np.array([skeleton.origin(body) for body in chain])
        self.axes = np.array([skeleton.joint(body).axis for body in chain])
        self.mass = sum(skeleton.bodies[body].inertia.mass for body in chain)
        # A round foot that spins about its shank is no wheel.
        spins = abs(unit(end.offset) @ self.axes[-1]) > 0.9 and len(chain) > 1
        self.has_wheel = is_wheel(end) and not spins
        ends = [farthest_point(end.shapes), *skeleton.landmarks(chain[-1]).values()]
        ends = [point for point in ends if point.any()] or [2 * end.inertia.com]
        # Roughly where the limb ends.
        self.tip = self.origins[-1] + (not self.has_wheel) * max(ends, key=np.linalg.norm)
        self.segments = np.array(
            [np.linalg.norm(b - a) for a, b in pairwise([*self.origins, self.tip])]
        )
        self.length = float(self.segments.sum())

    @property
    def hip(self) -> Array:
        """Where the limb hangs from: its second joint, unless that is the knee."""
        return self.origins[max(min(1, len(self.chain) - 2 - self.has_wheel), 0)]

    def is_twin(self, other: "Limb") -> bool:
        """Return whether another limb has the same joints, lengths and mass, more or less."""
        return (
            (len(self.chain), self.has_wheel) == (len(other.chain), other.has_wheel)
            and np.abs(self.segments - other.segments).max() <= _ALIKE_SIZE * self.length
            and abs(self.mass - other.mass) <= _ALIKE_MASS * max(self.mass, other.mass)
        )


def farthest_point(shapes: Sequence[Shape]) -> Array:
    """Return the point of some shapes that is farthest from their body's joint."""
    points = [np.zeros(3)]
    for shape in shapes:
        directions = unit(np.vstack([shape.pose.position + 1e-9, np.eye(3), -np.eye(3)]))
        for _ in range(8):
            directions = unit(shape.support(directions))
        points.extend(shape.support(directions))
    return max(points, key=lambda point: float(point @ point))


def branches(bodies: Sequence[Body]) -> tuple[list[list[int]], Array]:
    """Return each body's children, and about how far all that it carries reaches from it, m."""
    children: list[list[int]] = [[] for _ in bodies]
    reach = np.array([2 * np.linalg.norm(body.inertia.com) for body in bodies])
    for index, body in reversed(list(enumerate(bodies))[1:]):
        children[body.parent].insert(0, index)
        reach[body.parent] = max(reach[body.parent], np.linalg.norm(body.offset) + reach[index])
    return children, reach


def limb_chains(bodies: Sequence[Body]) -> list[Chain]:
    """Return each unbranched chain that ends freely, or in a fork of short fingers or toes."""
    children, reach = branches(bodies)
    chains, starts = [], list(children[0])
    while starts:
        chain = [starts.pop(0)]
        while len(children[chain[-1]]) == 1:
            chain += children[chain[-1]]
        length = sum(np.linalg.norm(bodies[body].offset) for body in chain[1:])
        if children[chain[-1]] and reach[chain[-1]] > _LONGEST_DIGIT * length:
            starts += children[chain[-1]]
        else:
            chains.append(chain)
    return sorted(chains)


def find_limbs(skeleton: Skeleton) -> list[Limb]:
    """Return the limbs that could be legs, the longest first. Each has two joints and any wheel."""
    limbs = [Limb(skeleton, chain) for chain in limb_chains(skeleton.bodies) if len(chain) > 1]
    limbs = [limb for limb in limbs if len(limb.chain) - limb.has_wheel >= 2 and limb.length > 0]
    limbs = [x for x in limbs if all(skeleton.joint(body).role != "arm" for body in x.chain)]
    return sorted(limbs, key=lambda limb: -limb.length)[:_MAX_LIMBS]


def twins(limbs: list[Limb]) -> list[list[Limb]]:
    """Return each pair of limbs that are alike."""
    return [[first, second] for first, second in combinations(limbs, 2) if first.is_twin(second)]


def leg_sets(limbs: list[Limb]) -> list[list[Limb]]:
    """Return the sets of three or more limbs that may be the legs, the likeliest first."""
    paired = [limb for limb in limbs if any(limb in pair for pair in twins(limbs))]
    paired = [limb for limb in paired if limb.length > 0.5 * paired[0].length]
    # An odd number of legs is less likely than one leg with a figure that differs.
    odd = [x for x in limbs if x not in paired and {len(y.chain) for y in paired} == {len(x.chain)}]
    sets = [paired + odd] * (len(paired) % 2 == len(odd) == 1) + [paired]
    for joints in sorted({len(limb.chain) for limb in limbs}, reverse=True):
        alike = [limb for limb in limbs if len(limb.chain) == joints]
        sets += [alike] if len(alike) == 4 else [[limb for limb in paired if limb in alike]]
    sets += [[limb for limb in limbs if limb is x or limb.is_twin(x)] for x in limbs]
    distinct = dict.fromkeys(tuple(sorted(x, key=lambda limb: limb.chain)) for x in sets)
    return [list(x) for x in distinct if len(x) > 2 and len({limb.has_wheel for limb in x}) == 1]


def named_limbs(skeleton: Skeleton, feet: Sequence[str]) -> list[Limb]:
    """Return the limbs that end in these links."""
    body_of = {link.name: i for i, group in enumerate(skeleton.groups) for link in group[1:]}
    body_of |= {group[0].name: i for i, group in enumerate(skeleton.groups)}
    for name in feet:
        if name not in body_of:
            raise ModelError(
                f"anatomy.feet names {name!r}, which is no link. {suggest(name, body_of)}"
            )
    paths = [skeleton.ancestry(body_of[name]) for name in feet]
    users = Counter(body for path in paths for body in path)
    chains = [[body for body in path if users[body] == 1] for path in paths]
    if any(len(chain) < 2 for chain in chains):
        raise ModelError(
            f"anatomy.feet gives legs of {[len(chain) for chain in chains]} joints. "
            "Name the ends of separate legs, each with two joints or more."
        )
    return [Limb(skeleton, chain) for chain in chains]


def in_order(limbs: list[Limb]) -> list[Limb]:
    """Return legs as `leg_names` lists them. The robot must already face +x."""
    pairs, across = len(limbs) // 2, sorted(limbs, key=lambda x: (-x.hip[1], -x.tip[1], x.chain))
    left, right = (
        sorted(side, key=lambda limb: -limb.hip[0])
        for side in (across[:pairs], across[len(limbs) - pairs :])
    )
    rows = [limb for row in zip(left, right, strict=True) for limb in row]
    return rows + across[pairs : len(limbs) - pairs]
