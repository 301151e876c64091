"""Steer a Go2 over sand, and watch the footprints that it leaves."""

from robot_dynamics import Mpc, NativePlant, Velocity, load_robot
from robot_dynamics.physics import PhysicsSettings, Soil
from robot_dynamics.viewer import drive

robot = load_robot("go2")
plant = NativePlant(robot, physics=PhysicsSettings(soil=Soil.sand()))
drive(Mpc(robot, target=Velocity(vx=0.3, yaw_rate=0.2)), plant)
depths = plant.simulator.dents()[:, 2]
print(f"It dented {len(depths)} cells, the deepest by {1000 * depths.max(initial=0):.0f} mm.")
