"""What follows from a whole body: its mirror image, its gait and its abilities."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray

from robot_dynamics._base.types import Array


class Mirror(NamedTuple):
    """The map from values to their mirror image: `signs * values[partners] + offsets`."""

    partners: NDArray[Any]
    signs: Array
    offsets: Array

    def __call__(self, values: Array) -> Array:
        """Return the image of values that lie along the last axis."""
        return self.signs * values[..., self.partners] + self.offsets


@dataclass(frozen=True)
class GaitPattern:
    """The order in which legs step. Both tuples are by leg, in shares of a cycle."""

    name: str  # walk, trot, tripod, alternating, wave or custom
    phases: tuple[float, ...]  # by which each leg's swing lags the clock
    duties: tuple[float, ...]  # for which each leg is on the ground

    @staticmethod
    def usual(legs: int) -> "GaitPattern":
        """Return the gait in which neighbours take turns, or a wave for an odd number of legs."""
        if legs % 2:
            phases = tuple(leg / legs for leg in range(legs))
            return GaitPattern("wave", phases, (max(1 - 1 / legs, 0.5),) * legs)
        name = {2: "walk", 4: "trot", 6: "tripod"}.get(legs, "alternating")
        return GaitPattern(name, tuple((i // 2 + i) % 2 / 2 for i in range(legs)), (0.5,) * legs)


@dataclass(frozen=True)
class Abilities:
    """Which commands the joints and contacts allow, beside going forwards and backwards."""

    stands_still: bool = False  # with no need to keep stepping
    goes_sideways: bool = False
    turns_on_the_spot: bool = False
