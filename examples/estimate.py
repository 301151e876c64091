"""Trot up a slope on noisy, late sensors, and compare the estimate with the truth."""

from robot_dynamics import Mpc, MujocoPlant, Velocity, load_robot, run
from robot_dynamics.estimation import Estimated, EstimatorSettings
from robot_dynamics.hardware import Sensors
from robot_dynamics.terrain import Terrain

robot, sensors = load_robot("anymal_c"), Sensors.typical()
mpc = Mpc(robot, target=Velocity(vx=0.5))
controller = Estimated(mpc, robot, EstimatorSettings(latency=sensors.delay))
plant = MujocoPlant(robot, sensors=sensors, terrain=Terrain.slope(15, start=0.6))
rows = run(controller, plant, seconds=4).trajectory
print(
    "It is at",
    rows["qpos"][-1, :3].round(2),
    "and believes",
    rows["estimated_pose"][-1, :3].round(2),
)
