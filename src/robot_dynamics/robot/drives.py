"""What all of a robot's motors share: their curve and their delay, and whether they are servos."""

import math
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from robot_dynamics._base.settings import Settings, bounded, positive

Curve: TypeAlias = Literal["fade", "dc", "flat"]


@dataclass(frozen=True, kw_only=True)
class Servo(Settings):
    """A position servo: a DC motor whose duty is its error over `band`, up to 1."""

    stall_torque: float = positive(1.0, 1e4)  # N·m
    no_load_speed: float = positive(6.0, 100)  # rad/s
    voltage: float | None = positive(None, 100)  # V, at which those two hold
    rate: float = bounded(50.0, 10, 10_000)  # Hz, of commands
    delay: float = bounded(0.02, 0, 0.2)  # s, from a command to the motor
    dead_band: float = bounded(0.005, 0, 0.2)  # rad: the whole width of errors that it ignores
    backlash: float = bounded(0.02, 0, 0.2)  # rad: the whole play in its gears and linkage
    feedback: Literal["none", "position"] = "none"
    band: float = positive(0.15, 50)  # rad: the error at which the duty is full
    firmware_gain: float | None = positive(None)  # a smart servo's P register, for that band
    response: float = positive(0.02, 1)  # s: the unloaded motor's time constant
    gear_loss: float = bounded(0.0, 0, 0.9)  # of the motor's torque, which adds to dry friction

    @property
    def slack(self) -> float:
        """The error, either way, on which it does not push, rad."""
        return (self.dead_band + self.backlash) / 2

    def joint_figures(self) -> dict[str, Any]:
        """Return the attributes of a `Joint` that it drives."""
        kd = self.stall_torque / self.no_load_speed  # the back-EMF
        limits = {"torque_limit": self.stall_torque, "speed_limit": self.no_load_speed}
        return limits | {
            "kp": self.stall_torque / self.band,
            "kd": kd,
            "armature": kd * self.response,
        }


@dataclass(frozen=True, kw_only=True)
class Drives(Settings):
    """A robot's own `Actuators`, which simulations and training take unless given others."""

    curve: Curve = "fade"
    delay: float = bounded(0.0, 0, 0.2)  # s
    servo: Servo | None = None

    @staticmethod
    def of(servo: Servo) -> "Drives":
        """Return those of a robot on servos."""
        return Drives(curve="dc", delay=servo.delay, servo=servo)

    @property
    def tells_positions(self) -> bool:
        """Whether the joints' positions can be read."""
        return not self.servo or self.servo.feedback == "position"

    @property
    def gear_loss(self) -> float:
        """The share of a motor's torque that adds to its joint's dry friction."""
        return self.servo.gear_loss if self.servo else 0.0

    @property
    def rate(self) -> float:
        """How often the motors take a command, Hz."""
        return self.servo.rate if self.servo else math.inf
