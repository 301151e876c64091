"""A weightless Go2 tries to cross its legs. With self-collision they meet, and it claps."""

import math

import numpy as np

from robot_dynamics import JointCommand, Measurement, NativePlant, Robot, load_robot
from robot_dynamics.physics import PhysicsSettings
from robot_dynamics.viewer import drive


class Clap:
    """Swings each hip inwards and back, every two seconds."""

    period = 0.01  # s

    def __init__(self, robot: Robot) -> None:
        """Find the hips, and which way is inwards."""
        self.standing, self.inwards = robot.standing_joints, np.zeros(len(robot.joints))
        self.inwards[[leg.joints[0] for leg in robot.legs]] = -1, 1, -1, 1

    def reset(self) -> None:
        """It has no past to forget."""

    def step(self, measurement: Measurement) -> JointCommand:
        """Return the pose to aim for now."""
        swing = 0.4 * (1 - math.cos(math.pi * measurement.time))  # rad
        return JointCommand(position=self.standing + swing * self.inwards, kp=20, kd=1)


robot = load_robot("go2")
start = robot.standing_qpos
start[2] += 0.2  # m
plant = NativePlant(robot, physics=PhysicsSettings(gravity=0), self_collision=True, start=start)
hip = drive(Clap(robot), plant).trajectory["qpos"][:, 7 + robot.legs[0].joints[0]]
print(f"A hip that is asked for 0.8 rad got as far as {abs(hip).max():.2f}.")
