"""The ways in which a real balancer differs from its description, and their usual sizes."""

from dataclasses import dataclass

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.balancer.design import Design

MAX_MULTIPLE = 16.0  # times the usual error: as far as a sweep goes


@dataclass(frozen=True)
class ModelingError:
    """A factor on a parameter, or with a `unit` an amount that is added to it."""

    label: str
    usual: float
    unit: str = ""
    directions: tuple[int, ...] = (-1, 1)

    def value(self, size: Array | float) -> Array:
        """Return the factor or the amount, for a signed multiple of the usual error."""
        if self.unit:
            return np.multiply(self.usual, size)
        return np.power(self.usual, size)

    def text(self, size: float) -> str:
        """Return the factor or the amount as text."""
        value = float(self.value(size))
        return f"{value:+.3g} {self.unit}" if self.unit else f"{value:.3g} times"


MISTAKES = {
    "mass": ModelingError("body's mass", 1.1),
    "inertia": ModelingError("body's inertia", 1.3),
    "com_height": ModelingError("height of the centre of mass", 1.15),
    "balance_lean": ModelingError("balance point", 0.02, "rad"),
    "strength": ModelingError("motors' strength", 1.2),
    "delay": ModelingError("delay", 0.005, "s", (1,)),
    "period": ModelingError("loop's period", 1.1),
    "gyro_scale": ModelingError("gyro's scale", 1.05),
    "gyro_bias": ModelingError("gyro's bias", 0.02, "rad/s"),
    "friction": ModelingError("floor's friction", 1.3, "", (-1,)),
    "encoder_scale": ModelingError("encoders' scale", 1.05),
    "dead_band": ModelingError("dead band", 0.03, "of the supply", (1,)),
    "backlash": ModelingError("backlash", 0.02, "rad", (1,)),
}


def possible(design: Design) -> list[str]:
    """Return the names of the errors that this robot's hardware can have."""
    absent = ["encoder_scale"] * (not design.has_encoders)
    absent += ["dead_band", "backlash"] * (design.motor.kind != "dc")
    return [name for name in MISTAKES if name not in absent]
