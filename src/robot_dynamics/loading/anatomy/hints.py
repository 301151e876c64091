"""What a user may say about a robot's anatomy, in place of what we would find."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from robot_dynamics._base.settings import Settings, bounded, positive
from robot_dynamics._base.types import Array
from robot_dynamics.errors import ConfigError
from robot_dynamics.loading.description import quoted

Axis: TypeAlias = Literal["+x", "-x", "+y", "-y", "+z", "-z"]
Knees: TypeAlias = Literal["backward", "forward", "inward", "outward"]


@dataclass(frozen=True, kw_only=True)
class Hints(Settings):
    """The table [anatomy] of a robot TOML. Axes are those of the file's base link."""

    forward: Axis | None = None
    up: Axis | None = None
    feet: tuple[str, ...] | None = None  # links, in pairs from front to back, left first
    contact: Literal["ball", "line", "sole"] | None = None  # of every foot
    knees: Knees | None = None  # where they point
    standing_height: float | None = positive(None)  # m
    symmetric: bool | None = None
    phases: tuple[float, ...] | None = bounded(None, 0, 1)  # by leg, in shares of a cycle
    duty: float | None = bounded(None, 0.1, 0.95)  # the share of a cycle on the ground
    stands_still: bool | None = None
    goes_sideways: bool | None = None
    turns_on_the_spot: bool | None = None

    def __post_init__(self) -> None:
        for name in ("forward", "up"):
            if getattr(self, name) in ("x", "y", "z"):
                object.__setattr__(self, name, f"+{getattr(self, name)}")
        super().__post_init__()
        if self.forward and self.forward[1] == (self.up or "  ")[1]:
            raise ConfigError(f"forward is {self.forward} and up is {self.up}; use two axes.")

    def lines(self) -> list[str]:
        """Return the table as a robot TOML spells it, or nothing if it is empty."""
        stated = [f"{name} = {quoted(x)}" for name, x in vars(self).items() if x is not None]
        return ["[anatomy]", *stated] if stated else []


def axis_vector(axis: Axis) -> Array:
    """Return the unit vector that a name such as "-y" means."""
    return np.eye(3)["xyz".index(axis[1])] * (1 if axis[0] == "+" else -1) + 0.0


def axis_name(vector: Array) -> str:
    """Return a unit vector's name, or its components if it is along no axis."""
    index = int(np.argmax(np.abs(vector)))
    if abs(vector[index]) < 1 - 1e-9:
        return f"({', '.join(f'{value:z.2f}' for value in vector)})"
    return f"{'+' if vector[index] > 0 else '-'}{'xyz'[index]}"
