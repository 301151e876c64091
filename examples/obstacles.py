"""Steer a Go2 among 10,000 obstacles. It sees none, and feels its way over the first, a board."""

from robot_dynamics import Mpc, NativePlant, Velocity, load_robot
from robot_dynamics.obstacles import Obstacles, box
from robot_dynamics.viewer import drive

robot = load_robot("go2")
board = box(center=(1.0, 0, 0.015), size=(0.6, 1.0, 0.03), yaw=0.2)
obstacles = Obstacles([board, *Obstacles.scattered(9_999, clear=2.0).shapes])
result = drive(Mpc(robot, target=Velocity(vx=0.3)), NativePlant(robot, obstacles=obstacles))
print(f"It got {result.metrics['distance']:.2f} m, and {'fell' if result.fell else 'stayed up'}.")
