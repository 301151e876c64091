"""The settings of a balancer's controller."""

from dataclasses import dataclass, field

from robot_dynamics._base.settings import Settings, bounded, positive
from robot_dynamics.errors import ConfigError
from robot_dynamics.robot import Robot

MAX_DELAY_PERIODS = 100


@dataclass(frozen=True, kw_only=True)
class Tolerances(Settings):
    """Equally bad errors. Each weight of the LQR is 1 / tolerance² (Bryson's rule).

    Those left out are derived from the robot. Halve one to hold that state more tightly.
    """

    pitch: float | None = bounded(None, 1e-4, 1e3)  # rad
    pitch_rate: float | None = bounded(None, 1e-4, 1e3)  # rad/s
    speed: float | None = bounded(None, 1e-4, 1e3)  # m/s
    position: float | None = bounded(None, 1e-4, 1e3)  # m
    heading: float | None = bounded(None, 1e-4, 1e3)  # rad
    yaw_rate: float | None = bounded(None, 1e-4, 1e3)  # rad/s
    torque: float | None = positive(None, 1e6)  # N·m, at each wheel
    integral_time: float | None = bounded(None, 0.01, 1e3)  # s for which such an error may last


@dataclass(frozen=True, kw_only=True)
class LqrSettings(Settings):
    """A balancer's controller."""

    rate: float = bounded(200.0, 20, 5000)  # Hz
    delay: float = bounded(0.0, 0, 1)  # s, from the motion that is sensed to the motors' response
    tolerances: Tolerances = field(default_factory=Tolerances)
    friction: float = positive(0.7, 10)  # of the tyres on the floor; torque stays within it
    acceleration: float | None = positive(None, 100)  # m/s², towards a new speed
    cutoff_tilt: float = bounded(0.8, 0.1, 1.5)  # rad from balance, at which the motors stop
    tilt_bandwidth: float = positive(2.0, 10)  # rad/s: how fast the accelerometer corrects tilt
    speed_bandwidth: float = positive(30.0, 1000)  # rad/s: how fast the encoders correct speed

    def __post_init__(self) -> None:
        if isinstance(self.delay, int | float) and self.delay >= 1:
            raise ConfigError(f"delay is {self.delay}; give it in seconds: 5 ms is 0.005.")
        super().__post_init__()
        if self.delay * self.rate > MAX_DELAY_PERIODS:
            raise ConfigError(
                f"delay is {self.delay} s, over {MAX_DELAY_PERIODS} periods of the loop. Lower "
                "the rate."
            )

    @property
    def period(self) -> float:
        """The time between steps, s."""
        return 1 / self.rate

    @staticmethod
    def of(robot: Robot) -> "LqrSettings":
        """Return the defaults, changed by the [lqr] of the robot's own TOML."""
        settings = LqrSettings()
        for file in robot.tuning:
            settings = file.applied(settings, "lqr")
        return settings
