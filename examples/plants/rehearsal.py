"""A Plant to rehearse with: MuJoCo, in another process and in real time, lying on the floor.

    robodyn walk go2 --plant examples/plants/rehearsal.py --vx 0.4 --seconds 5

It has all that a Plant for a real robot needs, so it is also the one to copy.
"""

import numpy as np
from simulated_robot import SimulatedRobot

from robot_dynamics import JointCommand, Measurement
from robot_dynamics.hardware import BasePlant, Readings


class Rehearsal(BasePlant):
    timestep = 0.002  # s between commands

    def __init__(self, robot):
        self.robot, self.link = robot, SimulatedRobot(robot)

    def reset(self):
        """Wait for the robot to speak. Send it nothing."""
        self.link.wait()
        return self.read()

    def read(self):
        """Return the newest measurement at once, with the time at which it was taken."""
        self.state = state = self.link.receive()
        readings = Readings(
            orientation=state["orientation"],
            gyro=state["gyro"],
            accelerometer=state["accelerometer"],
            joint_positions=state["joint_positions"],
            joint_velocities=state["joint_velocities"],
            foot_contact=state["foot_contact"],  # leave it out if there are no foot sensors
        )
        return Measurement.of_readings(self.robot, float(state["time"]), readings)

    def step(self, command):
        """Send first, so that damping gets out even if reading fails."""
        self.link.send(
            np.array([command.position, command.velocity, command.kp, command.kd, command.torque])
        )
        return self.read(), self.state["torques"]

    def damp(self):
        """Another thread calls this if the loop is stuck. The link has a lock of its own."""
        rows = np.zeros((5, len(self.robot.joints)))
        rows[3] = (self.damping_command or JointCommand.standing(self.robot)).kd
        self.link.send(rows)

    def close(self):
        self.link.close()


def make_plant(robot):
    return Rehearsal(robot)
