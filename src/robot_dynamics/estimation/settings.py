"""The estimator's settings."""

from dataclasses import dataclass

from robot_dynamics._base.settings import Settings, bounded, positive


@dataclass(frozen=True, kw_only=True)
class EstimatorSettings(Settings):
    """Noises are densities, so the filter behaves alike at any rate."""

    foot_sensors: bool = True  # use `foot_contact`, if the readings have it
    contact_threshold: float = positive(0.9, 1)  # the least `foot_contact` of a foot that is down
    contact_load: float = positive(0.06, 1)  # without sensors: such a foot's least share of weight
    latency: float = bounded(0.0, 0, 1)  # s, from sending a command to reading what it did
    orientation_lag: float = positive(0.05)  # s, over which the gyro gives way to the IMU's angles
    load_lag: float = positive(0.008)  # s, which smooths the feet's loads

    accelerometer_noise: float = positive(0.05)  # m/s/√s
    accelerometer_drift: float = bounded(0.02, 0)  # m/s²/√s, of its bias
    foot_slip: float = positive(0.01)  # m/√s, of a foot that carries load
    leg_position_noise: float = positive(3e-4)  # m·√s, of a foot as seen from the base
    leg_velocity_noise: float = positive(0.01)  # m/√s, likewise
    slip_speed: float = positive(0.2)  # m/s: a foot that seems to slip faster is trusted less
    # Of the standing height: a foot that lands this far below its last level is still on it.
    level_band: float = bounded(0.04, 0, 1)
