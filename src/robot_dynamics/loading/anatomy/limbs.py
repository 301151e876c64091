"""Which chains of joints are the four legs."""

from collections import Counter

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.errors import ModelError, suggest
from robot_dynamics.loading.fusing import Skeleton
from robot_dynamics.robot import LEG_NAMES

Chain = list[int]  # indices of bodies, hip first

_MAX_SPINE = 2  # joints between the base and a leg


class NoLegsError(Exception):
    """The robot is not a quadruped. The message says why, in whole sentences."""

    def __init__(self, reason: str, *, is_fixable: bool = False) -> None:
        super().__init__(reason)
        self.is_fixable = is_fixable  # by the lines of TOML that the reason gives


def leg_candidates(skeleton: Skeleton, wheels: tuple[int, ...]) -> list[list[Chain]]:
    """Return each set of four unbranched chains of equal length, the longest first."""
    children = Counter(body.parent for body in skeleton.bodies)
    chains = []
    for leaf in (i for i in range(1, len(skeleton.bodies)) if not children[i]):
        path = skeleton.ancestry(leaf)
        forks = [depth for depth, body in enumerate(path, 1) if children[body] > 1]
        spine = max(forks, default=0)
        if spine <= _MAX_SPINE and len(path) - spine >= 2 and leaf not in wheels:
            chains.append(path[spine:])
    lengths = Counter(map(len, chains))
    if fours := sorted((length for length, count in lengths.items() if count == 4), reverse=True):
        return [[chain for chain in chains if len(chain) == length] for length in fours]
    if wheels:
        raise NoLegsError(f"It stands on {len(wheels)} wheels, which roll where a foot must hold.")
    raise NoLegsError(
        f"Its {len(skeleton.bodies) - 1} joints do not form four limbs of equal length on a trunk."
    )


def named_legs(skeleton: Skeleton, feet: tuple[str, ...]) -> list[Chain]:
    """Return the chains that end in these links."""
    body_of = {link.name: i for i, group in enumerate(skeleton.groups) for link in group}
    for name in feet:
        if name not in body_of:
            raise ModelError(
                f"anatomy.feet names {name!r}, which is no link. {suggest(name, body_of)}"
            )
    paths = [skeleton.ancestry(body_of[name]) for name in feet]
    users = Counter(body for path in paths for body in path)
    chains = [[body for body in path if users[body] == 1] for path in paths]
    if len({len(chain) for chain in chains}) > 1 or len(chains[0]) < 2:
        raise ModelError(
            f"anatomy.feet gives legs of {[len(chain) for chain in chains]} joints. "
            "Name the ends of four separate legs, each with the same number of joints."
        )
    return chains


def hips(skeleton: Skeleton, chains: list[Chain]) -> Array:
    """Return where each leg hangs from (4, 3): its second joint, unless that is the knee."""
    return np.array([skeleton.origin(chain[min(1, len(chain) - 2)]) for chain in chains])


def by_corner(skeleton: Skeleton, chains: list[Chain]) -> list[Chain]:
    """Return the chains ordered as LEG_NAMES. The robot must already face +x."""
    places = hips(skeleton, chains)
    names = [
        ("L" if y > 0 else "R") + ("F" if x > 0 else "H") for x, y, _ in places - places.mean(0)
    ]
    if len(set(names)) < 4:
        raise NoLegsError("Its four limbs are not at the four corners of its base.")
    return [chains[names.index(name)] for name in LEG_NAMES]
