"""Trot ahead, switch gait on the move, then walk back to the start."""

from robot_dynamics import Goal, Mpc, MujocoPlant, Velocity, load_robot, run

robot = load_robot("anymal_c")
controller = Mpc(robot, gait="trot", target=Velocity(vx=0.5))


def steer(measurement):
    if measurement.time > 3:
        controller.gait = "standing_trot"
        controller.target = Goal(x=0, y=0)


result = run(controller, MujocoPlant(robot), seconds=9, on_step=steer)
print("fell:", result.fell, "- final position:", result.metrics["final_position"])
