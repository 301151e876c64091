"""The one description of a robot from which every model and controller is derived."""

from robot_dynamics.robot.anatomy import (
    Abilities as Abilities,
    GaitPattern as GaitPattern,
    Mirror as Mirror,
)
from robot_dynamics.robot.arms import Arm as Arm, arms_of as arms_of, nearest_arm as nearest_arm
from robot_dynamics.robot.axle import (
    Axle as Axle,
    below_the_axle as below_the_axle,
    floor_lean as floor_lean,
    rim_reach as rim_reach,
    tyre as tyre,
)
from robot_dynamics.robot.bodies import WHOLE_TURN as WHOLE_TURN, Body, Joint, Role as Role
from robot_dynamics.robot.drives import Curve as Curve, Drives as Drives, Servo as Servo
from robot_dynamics.robot.geometry import (
    ROTATION_FLIP as ROTATION_FLIP,
    UP as UP,
    VECTOR_FLIP as VECTOR_FLIP,
    FrozenArrays as FrozenArrays,
    Inertia,
    Pose as Pose,
    Shape,
    ShapeKind as ShapeKind,
    axis_rotation_terms as axis_rotation_terms,
    reaches as reaches,
    rod as rod,
    spread_directions as spread_directions,
    unit as unit,
)
from robot_dynamics.robot.kinematics import (
    Poses as Poses,
    foot_jacobian as foot_jacobian,
    leg_poses as leg_poses,
    place_foot as place_foot,
)
from robot_dynamics.robot.labels import joint_labels as joint_labels
from robot_dynamics.robot.legs import Contact as Contact, Leg, leg_names as leg_names
from robot_dynamics.robot.looks import Look as Look
from robot_dynamics.robot.mesh_files import read_parts as read_parts
from robot_dynamics.robot.mjcf import (
    FLOOR_FRICTION as FLOOR_FRICTION,
    GROUND_CLASS as GROUND_CLASS,
    OBSTACLE_CLASS as OBSTACLE_CLASS,
    OBSTACLE_COLOR as OBSTACLE_COLOR,
    write_mjcf as write_mjcf,
)
from robot_dynamics.robot.model import GRAVITY as GRAVITY, Robot
from robot_dynamics.robot.pairs import (
    ShapeIndex as ShapeIndex,
    colliding_shapes as colliding_shapes,
    primitive as primitive,
)
from robot_dynamics.robot.posture import (
    center_of_mass as center_of_mass,
    contact_centers as contact_centers,
    lowest_points as lowest_points,
    outermost_points as outermost_points,
    pose_fault as pose_fault,
    world_poses as world_poses,
)
from robot_dynamics.robot.speeds import (
    speed_factor as speed_factor,
    speed_share as speed_share,
    stature as stature,
)
from robot_dynamics.robot.wheel_motors import (
    DcMotor as DcMotor,
    StepperMotor as StepperMotor,
    TorqueMotor as TorqueMotor,
    WheelMotor as WheelMotor,
)

__all__ = ["Body", "Inertia", "Joint", "Leg", "Robot", "Shape"]
