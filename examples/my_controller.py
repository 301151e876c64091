"""A controller of your own, for the scorecard. This one is the MPC, stepping faster when it tilts.

robodyn evaluate go2 --mpc --controller examples/my_controller.py --suite robustness
"""

from robot_dynamics import Mpc, MujocoPlant, Velocity, load_robot, run


class Wary(Mpc):
    def reset(self):
        super().reset()
        self.gait = "trot"

    def step(self, measurement):
        if abs(measurement.qpos[4]) > 0.03:  # the sine of half the roll
            self.gait = self.settings.gaits["trot"].scaled(0.7)
        return super().step(measurement)


def make_controller(robot):
    """Return anything with `period`, `reset()`, `step(measurement)`, and a `target` to assign."""
    return Wary(robot)


if __name__ == "__main__":
    controller = make_controller(load_robot("go2"))
    controller.target = Velocity(vx=0.5)
    print(run(controller, MujocoPlant(controller.robot), seconds=3).metrics["mean_vx"])
