"""An IMU, joint encoders and foot contacts. Both engines use these definitions."""

import math
from dataclasses import dataclass, field

import numpy as np

from robot_dynamics._base.settings import Settings, bounded
from robot_dynamics._base.types import Array, Expr, maths_for
from robot_dynamics.errors import MeasurementError
from robot_dynamics.hardware.height_map import HeightMap, Mapper
from robot_dynamics.robot import Robot

CONTACT_FADE = 0.05  # m
LOADED = 0.02  # of the robot's weight: a foot that carries more is loaded
_MAX_READING = 1e6  # no reading is this large


def contact_fade(clearance: Expr, fade: Expr = CONTACT_FADE) -> Expr:
    """Return a foot's contact: 1 on or in the ground, falling to 0 at a clearance of `fade`, m."""
    maths = maths_for(clearance)
    return maths.fmin(maths.fmax(1 - clearance / fade, 0), 1)


@dataclass(frozen=True)
class Noise(Settings):
    """Standard deviations, in the reading's own unit."""

    noise: float = bounded(0.0, 0)  # drawn afresh at every step
    bias: float = bounded(0.0, 0)  # drawn once for each world


@dataclass(frozen=True, kw_only=True)
class Sensors(Settings):
    """The errors of each of the `Readings`, and how old they all are.

    The default is perfect.
    """

    orientation: Noise = field(default_factory=Noise)  # rad, about each axis
    gyro: Noise = field(default_factory=Noise)
    accelerometer: Noise = field(default_factory=Noise)
    joint_positions: Noise = field(default_factory=Noise)
    joint_velocities: Noise = field(default_factory=Noise)
    foot_contact: Noise = field(default_factory=Noise)
    delay: float = bounded(0.0, 0, 1)  # s, rounded to whole steps
    height_map: Mapper | None = None  # with one, a plant's readings have maps

    @staticmethod
    def typical() -> "Sensors":
        """Return the errors of a low-cost quadruped's sensors, and 10 ms of delay."""
        return Sensors(
            orientation=Noise(0.005, 0.01),
            gyro=Noise(0.02, 0.005),
            accelerometer=Noise(0.3, 0.1),
            joint_positions=Noise(0.001, 0.005),
            joint_velocities=Noise(0.1),
            foot_contact=Noise(0.02),
            delay=0.01,
        )


@dataclass(frozen=True, eq=False)
class Readings:
    """What the sensors say, for one robot or with worlds in the first axis."""

    orientation: Array  # (4,) the quaternion from the IMU's axes to the world's
    gyro: Array  # (3,) rad/s, in the IMU's axes
    accelerometer: Array  # (3,) m/s², in the IMU's axes; at rest it points up
    joint_positions: Array  # rad
    joint_velocities: Array  # rad/s
    foot_contact: Array = field(default_factory=lambda: np.zeros(0))  # (legs,) 0 to 1, or empty
    ranges: Array | None = None  # (beams,) m, for a policy that was trained among obstacles
    height_map: HeightMap | None = None  # the latest, for a perceptive controller

    def __post_init__(self) -> None:
        for name in ("ranges", "height_map"):
            if getattr(self, name) is None:
                object.__delattr__(self, name)  # so that `vars` lists only what was read
        if not isinstance(self.height_map, HeightMap | None):
            raise MeasurementError("The reading height_map is no HeightMap. Give one, or None.")
        for name, value in self.arrays().items():
            object.__setattr__(self, name, np.array(value, dtype=float))

    def arrays(self) -> dict[str, Array]:
        """Return all that was read but the map, by name."""
        return {name: value for name, value in vars(self).items() if name != "height_map"}

    def check(self, robot: Robot, time: float) -> None:
        """Raise a `MeasurementError` unless these could be one robot's readings at a time."""
        joints, feet = len(robot.joints), len(robot.legs) if self.foot_contact.size else 0
        if not math.isfinite(time):
            raise MeasurementError(f"The measurement's time is {time}. Check the clock.")
        sizes = [4, 3, 3, joints, joints, feet]
        sizes += [] if self.ranges is None else [self.ranges.size]
        for (name, values), size in zip(self.arrays().items(), sizes, strict=True):
            if values.shape != (size,) or not math.hypot(*values.tolist()) < _MAX_READING:
                raise MeasurementError(
                    f"At {time:.4f} s, the reading {name} is {values}; {robot.name} needs {size} "
                    "finite numbers, in SI units. Check that sensor."
                )
        if not 0.5 < math.hypot(*self.orientation.tolist()) < 2:
            raise MeasurementError(
                f"At {time:.4f} s, the reading orientation is {self.orientation}. "
                "Give a unit quaternion (w, x, y, z)."
            )

    def of_world(self, world: int) -> "Readings":
        """Return one world's readings."""
        return Readings(*(values[world] for values in self.arrays().values()))
