"""Searches over robots, seeds and settings, on this machine's cores or on a Ray cluster."""

from robot_dynamics.sweeps.ranking import Ranking, describe as describe
from robot_dynamics.sweeps.running import run_sweep

__all__ = ["Ranking", "run_sweep"]
