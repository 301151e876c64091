"""Add a reward term to a built-in task: trot with the trunk held low.

robodyn train go2 --task examples/custom_reward.py --out low
"""

from robot_dynamics import load_robot
from robot_dynamics.learning import VelocityTask
from robot_dynamics.training import train


class LowTrot(VelocityTask):
    name = "low trot"

    def defaults(self):
        return super().defaults().updated({"weights": {"height": 0, "low": -40}})

    def rewards(self, now):
        too_high = now.height / self.robot.standing_height - 0.8
        return super().rewards(now) | {"low": too_high**2}


if __name__ == "__main__":
    training = train(LowTrot(load_robot("go2")), steps=200_000)
    print("The new term, over the training:", training.history["reward.low"].round(2))
