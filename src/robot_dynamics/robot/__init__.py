"""The one description of a robot from which every model and controller is derived."""

from robot_dynamics.robot.geometry import Inertia, Shape
from robot_dynamics.robot.model import Body, Joint, Leg, Robot

__all__ = ["Body", "Inertia", "Joint", "Leg", "Robot", "Shape"]
