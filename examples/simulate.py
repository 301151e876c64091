"""Find the sideways push that topples a standing robot, by trying a thousand at once."""

import numpy as np

from robot_dynamics import load_robot
from robot_dynamics.physics import JointCommand, Simulator

robot = load_robot("go2")
sim = Simulator(robot, worlds=1000)
sim.step(JointCommand(position=robot.standing_joints, kp=80.0, kd=1.5), substeps=100)

forces = np.linspace(0, 500, sim.worlds)
sim.push_force[:, 1] = forces
sim.step(substeps=20)  # 0.1 s
sim.push_force = 0
sim.step(substeps=400)

toppled = sim.qpos[:, 2] < robot.standing_height / 2
print(f"It topples from {forces[toppled].min():.0f} N for 0.1 s.")
