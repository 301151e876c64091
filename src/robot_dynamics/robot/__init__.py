"""The one description of a robot from which every model and controller is derived."""

from robot_dynamics.robot.axle import (
    Axle as Axle,
    below_the_axle as below_the_axle,
    rim_reach as rim_reach,
    tyre as tyre,
)
from robot_dynamics.robot.bodies import Body, Joint
from robot_dynamics.robot.geometry import (
    FrozenArrays as FrozenArrays,
    Inertia,
    Pose as Pose,
    Shape,
    ShapeKind as ShapeKind,
    axis_rotation_terms as axis_rotation_terms,
    reaches as reaches,
    spread_directions as spread_directions,
    unit as unit,
)
from robot_dynamics.robot.legs import Leg
from robot_dynamics.robot.looks import Look as Look
from robot_dynamics.robot.mjcf import (
    FLOOR_FRICTION as FLOOR_FRICTION,
    OBSTACLE_CLASS as OBSTACLE_CLASS,
    OBSTACLE_COLOR as OBSTACLE_COLOR,
    write_mjcf as write_mjcf,
)
from robot_dynamics.robot.model import GRAVITY as GRAVITY, LEG_NAMES as LEG_NAMES, Robot
from robot_dynamics.robot.pairs import (
    ShapeIndex as ShapeIndex,
    colliding_shapes as colliding_shapes,
    primitive as primitive,
)
from robot_dynamics.robot.posture import (
    outermost_points as outermost_points,
    pose_fault as pose_fault,
    sole_centers as sole_centers,
    world_poses as world_poses,
)
from robot_dynamics.robot.wheel_motors import (
    DcMotor as DcMotor,
    StepperMotor as StepperMotor,
    TorqueMotor as TorqueMotor,
    WheelMotor as WheelMotor,
)

__all__ = ["Body", "Inertia", "Joint", "Leg", "Robot", "Shape"]
