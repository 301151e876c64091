"""Evaluate the dynamics for a batch of states."""

import numpy as np

from robot_dynamics import load_robot
from robot_dynamics.dynamics import Dynamics

robot = load_robot("anymal_c")
dynamics = Dynamics(robot)

qpos = np.tile(robot.standing_qpos, (1000, 1))
qpos[:, 7:] += np.random.default_rng(0).uniform(-0.3, 0.3, (1000, 12))
still = np.zeros(robot.nv)
forces = [[0, 0, robot.mass * 9.81 / 4]] * 4

torques = dynamics.inverse(qpos, still, still, forces)[:, 6:]
for name, peak in zip(robot.joint_names, np.abs(torques).max(axis=0), strict=True):
    print(f"{name}: up to {peak:.1f} N m to stand")
