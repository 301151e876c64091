"""The motors of a two-wheeled robot, as their datasheets give them. All is at the wheel."""

import math
from dataclasses import MISSING, dataclass
from typing import ClassVar, TypeAlias

from robot_dynamics._base.settings import Settings, bounded, positive
from robot_dynamics.errors import ConfigError


@dataclass(frozen=True, kw_only=True)
class _Motor(Settings):
    rotor_inertia: float = bounded(0.0, 0, 10)  # kg·m²: the rotor's, times the gear ratio squared
    lag: float = bounded(0.0, 0, 0.2)  # s: the time constant of the driver's response


@dataclass(frozen=True, kw_only=True)
class TorqueMotor(_Motor):
    """A motor whose driver controls its current, and so takes a torque."""

    kind: ClassVar[str] = "torque"

    max_torque: float = positive(MISSING, 1e6)  # N·m
    max_speed: float | None = positive(None)  # rad/s
    encoder_counts: float | None = positive(None)  # in a turn of the wheel; by default it is exact


@dataclass(frozen=True, kw_only=True)
class DcMotor(_Motor):
    """A brushed gear motor on an H-bridge, which takes a duty cycle."""

    kind: ClassVar[str] = "dc"

    volts: float = positive(MISSING, 1000)  # at which the next two were measured
    stall_torque: float = positive(MISSING, 1e4)  # N·m
    no_load_speed: float = positive(MISSING, 5000)  # rad/s
    encoder_counts: float = bounded(MISSING, 0)  # in a turn of the wheel; 0 without encoders
    battery_volts: float | None = positive(None, 1000)  # by default, `volts`
    dead_band: float = bounded(0.0, 0)  # V: the least that turns the wheel
    backlash: float = bounded(0.0, 0, 0.5)  # rad: the whole play in the gears

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.dead_band >= (least := min(self.volts, self.battery)):
            raise ConfigError(
                f"dead_band is {self.dead_band}; use volts, and fewer than the supply's {least}."
            )

    @property
    def battery(self) -> float:
        """The supply, V."""
        return self.battery_volts or self.volts

    @property
    def torque_per_volt(self) -> float:
        """At stall, beyond the dead band, N·m/V."""
        return self.stall_torque / (self.volts - self.dead_band)

    @property
    def back_emf(self) -> float:
        """The torque that is lost with speed, N·m·s/rad."""
        return self.stall_torque / self.no_load_speed

    @property
    def max_torque(self) -> float:
        """The stall torque on the battery, N·m."""
        return self.torque_per_volt * (self.battery - self.dead_band)

    @property
    def max_speed(self) -> float:
        """The no-load speed on the battery, rad/s."""
        return self.max_torque / self.back_emf


@dataclass(frozen=True, kw_only=True)
class StepperMotor(_Motor):
    """A stepper, which takes a step rate. It loses steps when asked for more than it holds."""

    kind: ClassVar[str] = "stepper"

    holding_torque: float = positive(MISSING, 1e4)  # N·m
    full_steps: float = bounded(200.0, 4)  # in a turn of the wheel
    microsteps: int = bounded(MISSING, 1, 1024)  # in a full step, as the driver is set
    max_speed: float = positive(30.0, 5000)  # rad/s, at which its torque has gone

    @property
    def steps_per_radian(self) -> float:
        """Of the driver's steps."""
        return self.full_steps * self.microsteps / (2 * math.pi)

    @property
    def max_torque(self) -> float:
        """What it can give between two full steps, N·m."""
        return self.holding_torque / math.sqrt(2)

    @property
    def stiffness(self) -> float:
        """Of the rotor in its field, N·m/rad. The field repeats every four full steps."""
        return self.holding_torque * self.full_steps / 4


WheelMotor: TypeAlias = TorqueMotor | DcMotor | StepperMotor
