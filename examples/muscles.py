"""Watch `dog` stand on muscles in the browser. Push it, then press Finish."""

from robot_dynamics import JointCommand, NativePlant, load_robot
from robot_dynamics.hardware import Actuators, Muscles
from robot_dynamics.viewer import drive

robot = load_robot("dog")


class Stand:
    period = 0.02  # s

    def reset(self):
        pass

    def step(self, measurement):
        return JointCommand.standing(robot)


plant = NativePlant(robot, actuators=Actuators(muscles=Muscles(cocontraction=0.1)))
drive(Stand(), plant)
print("Activations at the end: forwards, backwards")
for name, pair in zip(robot.joint_names, plant.simulator.activations[0].T, strict=True):
    print(f"{name:10} {pair[0]:.2f} {pair[1]:.2f}")
