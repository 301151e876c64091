"""What passes between a controller and a plant, and the motors and sensors in between."""

from robot_dynamics.hardware.actuators import Actuators, JointCommand
from robot_dynamics.hardware.interface import Controller, Measurement, Plant
from robot_dynamics.hardware.muscles import Muscles
from robot_dynamics.hardware.sensors import Noise, Readings, Sensors, contact_fade
from robot_dynamics.hardware.targets import Goal, Velocity
from robot_dynamics.hardware.wiring import Wiring

__all__ = [
    "Actuators",
    "Controller",
    "Goal",
    "JointCommand",
    "Measurement",
    "Muscles",
    "Noise",
    "Plant",
    "Readings",
    "Sensors",
    "Velocity",
    "Wiring",
    "contact_fade",
]
