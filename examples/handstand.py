"""A task of your own: a quadruped rears up onto its front feet, and stays there.

robodyn train go2 --task examples/handstand.py --seconds 60 --out handstand
robodyn walk go2 --policy handstand/policy.npz --self-collision --out run
robodyn view run --to handstand.gif
"""

import casadi as ca
import numpy as np

from robot_dynamics import JointCommand, MujocoPlant, load_robot, run
from robot_dynamics.learning import Task, TaskSettings, Variation
from robot_dynamics.training import train


class Handstand(Task):
    def defaults(self):
        weights = {"nose_down": 2, "high": 1, "hind_up": 0.5, "jerk": -0.15, "wandering": -0.5}
        variation = Variation.realistic().updated({"push": 0.05})
        # On its hands it is tilted by a right angle, at which the usual cut-off would stop it.
        return TaskSettings(
            episode_steps=300, cutoff_tilt=2.4, weights=weights, variation=variation
        )

    def ppo_defaults(self):
        return {"learning_rate": 2e-3, "discount": 0.98, "gae_lambda": 0.9, "width": 96}

    def memory(self):
        return {"action": np.zeros(len(self.robot.joints))}

    def remember(self, seen, action):
        return {"action": action}

    def observe(self, seen):
        joints = [seen.joint_positions - self.standing, seen.joint_velocities]
        return {"imu": [seen.up, seen.gyro], "joints": joints, "last": seen.memory["action"]}

    def act(self, seen, action):
        kp, kd = self.robot.joint_values("kp"), self.robot.joint_values("kd")
        return JointCommand(position=self.standing + 1.5 * action, kp=kp, kd=kd)

    def rewards(self, now):
        return {
            "nose_down": (1 - now.up[0]) ** 2 / 4,
            "high": ca.fmin(now.height / self.robot.standing_height, 1.4),
            "hind_up": 1 - ca.mmax(now.loaded[2:]),
            "jerk": ca.sumsqr(now.action - now.last_action),
            "wandering": ca.norm_2(now.qvel[:2]) + 0.2 * ca.norm_2(now.spin),
        }

    def terminations(self, now):
        return {"touched": now.stray_contacts > 0, "over": now.tilt > 2.2}

    def measures(self, now):  # the score, which training shows and keeps
        return {"on_hands": (now.up[0] < -0.9) * (ca.mmax(now.loaded[2:]) == 0)}


if __name__ == "__main__":
    robot = load_robot("go2")
    policy = train(Handstand(robot), steps=12_000_000).policy
    rows = run(policy, MujocoPlant(robot, self_collision=True), seconds=8).trajectory
    on_hands = (rows["foot_forces"][:, 2:] == 0).all(axis=(1, 2)).sum() * 0.0025
    print(f"In MuJoCo it is on its hands for {on_hands:.1f} of 8 s.")
    raise SystemExit(int(on_hands < 6))
