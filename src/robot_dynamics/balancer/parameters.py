"""The parameters of a two-wheeled inverted pendulum."""

import math
from dataclasses import MISSING, dataclass

import numpy as np

from robot_dynamics._base.settings import Settings, bounded, positive
from robot_dynamics.orientation import zyx_to_rotmat
from robot_dynamics.robot import GRAVITY, Axle, DcMotor, Inertia, Pose, Robot


@dataclass(frozen=True, kw_only=True)
class Parameters(Settings):
    """The model's parameters. The last three are per motor, and act on its relative speed."""

    body_mass: float = positive(MISSING)  # m, kg
    wheels_mass: float = bounded(MISSING, 0)  # M, kg: both wheels and the axle
    wheel_inertia: float = bounded(MISSING, 0)  # J_w, kg·m²: one wheel, about the axle
    pitch_inertia: float = positive(MISSING)  # I_y, kg·m²: the body, about its centre of mass
    yaw_inertia: float = positive(MISSING)  # I_z, kg·m²: all that resists a turn on the spot
    com_distance: float = bounded(MISSING, 0)  # l, m: from the axle to the body's centre of mass
    wheel_radius: float = positive(MISSING)  # r, m
    track: float = bounded(MISSING, 0)  # d, m
    gravity: float = positive(GRAVITY)  # g, m/s²
    wheel_damping: float = bounded(0.0, 0)  # N·m·s/rad
    rotor_inertia: float = bounded(0.0, 0)  # kg·m²
    back_emf: float = bounded(0.0, 0)  # N·m·s/rad: a DC motor's torque falls so with speed

    @property
    def effective_mass(self) -> float:
        """M + m + 2 J_w / r², kg."""
        return self.wheels_mass + self.body_mass + 2 * self.wheel_inertia / self.wheel_radius**2

    @staticmethod
    def of(robot: Robot) -> "Parameters":
        """Return a balancer's parameters, with all joints but the wheels' held as they stand."""
        axle = Axle.of(robot)
        spin = float(np.mean([wheel.matrix[1, 1] for wheel in axle.wheels]))
        upright = Pose(rotation=zyx_to_rotmat([0, axle.balance_lean, 0]))
        whole = Inertia.combined([axle.body, *axle.wheels]).placed(upright)
        rigid_yaw = whole.matrix[2, 2] + whole.mass * whole.com[1] ** 2
        motor, joints = robot.wheel_motor, list(axle.joints)
        return Parameters(
            body_mass=axle.body.mass,
            wheels_mass=sum(wheel.mass for wheel in axle.wheels),
            wheel_inertia=spin,
            pitch_inertia=axle.body.matrix[1, 1],
            # A turn also spins the wheels.
            yaw_inertia=rigid_yaw + 2 * spin * (axle.track / (2 * axle.radius)) ** 2,
            com_distance=math.hypot(axle.body.com[0], axle.body.com[2]),
            wheel_radius=axle.radius,
            track=axle.track,
            gravity=robot.gravity,
            wheel_damping=robot.joint_values("damping")[joints].mean(),
            rotor_inertia=robot.joint_values("armature")[joints].mean(),
            back_emf=motor.back_emf if isinstance(motor, DcMotor) else 0.0,
        )
