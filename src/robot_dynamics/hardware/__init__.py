"""What passes between a controller and a plant, and the motors and sensors in between."""

from robot_dynamics.hardware.actuators import (
    COMMAND_FIELDS as COMMAND_FIELDS,
    UNLIMITED as UNLIMITED,
    Actuators,
    JointCommand,
    Motors as Motors,
    servo_law as servo_law,
    torque_bounds as torque_bounds,
    within_limits as within_limits,
)
from robot_dynamics.hardware.adapters import as_controller as as_controller, as_plant as as_plant
from robot_dynamics.hardware.contract import (
    FALLEN_DROP as FALLEN_DROP,
    FALLEN_TILT as FALLEN_TILT,
    BaseController,
    BasePlant,
    Controller,
    Plant,
    Posture as Posture,
    Remote as Remote,
    assigned as assigned,
)
from robot_dynamics.hardware.delay import Cadence as Cadence, DelayLine as DelayLine
from robot_dynamics.hardware.height_map import HeightMap, Mapper
from robot_dynamics.hardware.measurement import Measurement
from robot_dynamics.hardware.muscles import MusclePairs as MusclePairs, Muscles
from robot_dynamics.hardware.ranges import (
    MAX_BEAMS as MAX_BEAMS,
    MAX_REACH as MAX_REACH,
    Beams as Beams,
    Solids as Solids,
    distance_along as distance_along,
)
from robot_dynamics.hardware.sensors import (
    CONTACT_FADE as CONTACT_FADE,
    LOADED as LOADED,
    Noise,
    Readings,
    Sensors,
    contact_fade,
)
from robot_dynamics.hardware.targets import Goal, Velocity, beyond_the_body as beyond_the_body
from robot_dynamics.hardware.unitree import unitree_motors as unitree_motors
from robot_dynamics.hardware.wiring import Wiring, base_rotation as base_rotation
from robot_dynamics.hardware.wrapper import ControllerWrapper as ControllerWrapper

__all__ = [
    "Actuators",
    "BaseController",
    "BasePlant",
    "Controller",
    "Goal",
    "HeightMap",
    "JointCommand",
    "Mapper",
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
