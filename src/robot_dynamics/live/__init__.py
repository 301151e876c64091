"""Running a controller on a real robot, against the wall clock."""

from robot_dynamics.live.chirp import Chirp as Chirp
from robot_dynamics.live.preflight import (
    Check,
    check_plant,
    positive_directions as positive_directions,
)
from robot_dynamics.live.session import Fault, load_plant, run_live
from robot_dynamics.live.settings import LiveSettings

__all__ = ["Check", "Fault", "LiveSettings", "check_plant", "load_plant", "run_live"]
