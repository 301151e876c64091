"""A whole task of your own: do press-ups in time with a clock.

robodyn train go2 --task examples/custom_task.py --seconds 20 --out press-ups
robodyn walk go2 --policy press-ups/policy.npz
"""

import math

import casadi as ca

from robot_dynamics import JointCommand, MujocoPlant, load_robot, run
from robot_dynamics.learning import Task, TaskSettings
from robot_dynamics.training import train

CYCLE = 50  # steps


def phase(memory):
    return 2 * math.pi * memory["clock"] / CYCLE


class PressUps(Task):
    name = "press-ups"

    def defaults(self):
        return TaskSettings(exploration=0.15, weights={"level": -5, "still": -1})

    # These four run on the robot: they go into the policy file and its exports.

    def memory(self):
        return {"clock": 0}

    def remember(self, seen, action):
        return {"clock": ca.if_else(seen.memory["clock"] < CYCLE - 1, seen.memory["clock"] + 1, 0)}

    def observe(self, seen):
        clock = [ca.sin(phase(seen.memory)), ca.cos(phase(seen.memory))]
        return {"clock": clock, "up": seen.up, "joints": seen.joint_positions - self.standing}

    def act(self, seen, action):
        kp, kd = self.robot.joint_values("kp"), self.robot.joint_values("kd")
        return JointCommand(position=self.standing + action, kp=kp, kd=kd)

    # These are for training alone, and see the truth.

    def rewards(self, now):
        wanted = 0.85 + 0.12 * ca.cos(phase(now.memory))
        error = now.height / self.robot.standing_height - wanted
        return {
            "rhythm": ca.exp(-10 * ca.fabs(error)),
            "level": ca.sumsqr(now.up[:2]),
            "still": ca.sumsqr(now.velocity[:2]),
        }

    def terminations(self, now):
        return {"fell": now.tilt > 0.6}


if __name__ == "__main__":
    robot = load_robot("go2")
    policy = train(PressUps(robot), steps=300_000).policy
    heights = run(policy, MujocoPlant(robot), seconds=4).trajectory["qpos"][800:, 2]
    print(f"In MuJoCo the trunk goes from {heights.min():.2f} to {heights.max():.2f} m.")
