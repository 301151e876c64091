"""A task for a robot whose legs version 1 did not find: raise the left leg, and not the right."""

from robot_dynamics import JointCommand
from robot_dynamics.learning import Task, TaskSettings


class Kick(Task):
    def defaults(self):
        return TaskSettings(cutoff_tilt=3.14, substeps=8)

    def observe(self, seen):
        return {"up": seen.up, "gyro": seen.gyro, "joints": seen.joint_positions}

    def act(self, seen, action):
        return JointCommand(position=self.standing + action, kp=10, kd=0.1)

    def rewards(self, now):
        return {"kick": now.joint_positions[0] - now.joint_positions[3]}
