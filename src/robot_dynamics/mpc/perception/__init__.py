"""What the MPC takes from a height map: footholds, swings, and a path for the trunk."""

from robot_dynamics.mpc.perception.guide import TerrainGuide as TerrainGuide
