"""Unitree's low-level protocol, over DDS: a plant for a real robot, and a simulated robot.

Importing this needs the extra `unitree`.
"""

from robot_dynamics.live.unitree.plant import UnitreePlant
from robot_dynamics.live.unitree.server import Server as Server, ServerSettings as ServerSettings

__all__ = ["UnitreePlant"]
