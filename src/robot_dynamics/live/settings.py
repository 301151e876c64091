"""The settings of a run against the wall clock."""

from dataclasses import dataclass

from robot_dynamics._base.settings import Settings, bounded, positive


@dataclass(frozen=True, kw_only=True)
class LiveSettings(Settings):
    """Safety limits, and the timing and gains of standing up and lying down."""

    stale: float = positive(0.012, 1)  # s without a measurement, after which damping is sent
    grace: float = bounded(0.08, 0, 1)  # s more to wait for a measurement before the run stops
    max_tilt: float = positive(0.7, 3)  # rad
    max_lag: float = positive(0.7)  # rad, of a joint behind its target while rising or lying down
    check_seconds: float = positive(0.5, 60)
    rise_seconds: float = positive(1.5, 60)  # for each of: gathering the feet, rising, lying down
    hoist_seconds: float = positive(60.0, 600)  # to lower a hoisted robot, and press its button
    halt_seconds: float = positive(2.0, 60)  # for the controller to stop, before lying down
    damping_seconds: float = positive(1.0, 60)
    stiffness: float = positive(2.0, 100)  # times kp, while rising or lying down
    damping: float = positive(2.0, 100)  # times kd, while rising, lying down or damping
