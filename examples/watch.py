"""Watch and steer a walk in the browser until you press Finish, then keep its end as a GIF."""

from robot_dynamics import Mpc, MujocoPlant, Velocity, load_robot
from robot_dynamics.viewer import drive

robot = load_robot("anymal_c")
result = drive(Mpc(robot, target=Velocity(vx=0.5)), MujocoPlant(robot))
result.export("watched.gif", start=result.metrics["seconds"] - 2)
print("Wrote watched.gif")
