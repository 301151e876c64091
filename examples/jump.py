"""A task of your own: jump once a second, as high as it can, and land where it was.

robodyn train go2 --task examples/jump.py --seconds 30 --out jump
robodyn walk go2 --policy jump/policy.npz --out run
robodyn view run --to jump.gif
"""

import math

import casadi as ca

from robot_dynamics import JointCommand, MujocoPlant, load_robot, run
from robot_dynamics.learning import Task, TaskSettings, Variation
from robot_dynamics.training import train

CYCLE, AIRBORNE = 50, (15, 35)  # steps


class Jump(Task):
    def defaults(self):
        weights = {"height": 8, "level": -8, "wandering": -1, "shaking": -0.001, "resting": 0.5}
        variation = Variation.realistic().updated({"push": 0.05})
        return TaskSettings(exploration=0.35, weights=weights, variation=variation)

    def memory(self):
        return {"clock": 0}

    def remember(self, seen, action):
        return {"clock": ca.if_else(seen.memory["clock"] < CYCLE - 1, seen.memory["clock"] + 1, 0)}

    def observe(self, seen):
        phase = 2 * math.pi * seen.memory["clock"] / CYCLE
        clock = [wave(k * phase) for wave in (ca.sin, ca.cos) for k in (1, 2)]
        joints = [seen.joint_positions - self.standing, seen.joint_velocities]
        return {"clock": clock, "imu": [seen.up, seen.gyro], "joints": joints}

    def act(self, seen, action):
        kp, kd = self.robot.joint_values("kp"), self.robot.joint_values("kd")
        return JointCommand(position=self.standing + action, kp=kp, kd=kd)

    def rewards(self, now):
        is_due = (now.memory["clock"] > AIRBORNE[0]) * (now.memory["clock"] < AIRBORNE[1])
        return {
            "height": is_due * (now.height / self.robot.standing_height - 1),
            "resting": (1 - is_due) * ca.sum1(now.loaded) / len(self.robot.legs),
            "level": ca.sumsqr(now.up[:2]),
            "wandering": ca.norm_2(now.qvel[:2]) + 0.3 * ca.fabs(now.yaw_rate),
            "shaking": ca.sumsqr(now.joint_velocities),
            "alive": 1,
        }

    def terminations(self, now):
        return {"touched": now.stray_contacts > 0, "tilted": now.tilt > 0.8}

    def measures(self, now):  # the score, which training shows and keeps
        return {"in_the_air": ca.sum1(now.loaded) == 0}


if __name__ == "__main__":
    robot = load_robot("go2")
    policy = train(Jump(robot), steps=4_000_000).policy
    result = run(policy, MujocoPlant(robot), seconds=6)
    rise = result.trajectory["qpos"][:, 2].max() - robot.standing_height
    print(f"{result.metrics['verdict']} Its trunk rises {rise:.2f} m above standing.")
    raise SystemExit(int(result.fell or rise < 0.1))
