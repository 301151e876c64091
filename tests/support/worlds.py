"""Driving a robot into itself, and asking MuJoCo how far its shapes overlap."""

import mujoco
import numpy as np

from robot_dynamics import MujocoPlant
from robot_dynamics.physics import JointCommand, PhysicsSettings, Simulator


def squeezing(robot, self_collision, worlds, seconds, dt=0.005):
    """Return every qpos of weightless robots whose joints are sent to random angles."""
    settings = PhysicsSettings(gravity=0, self_collision=self_collision)
    sim, rng = Simulator(robot, worlds, dt, settings=settings), np.random.default_rng(0)
    sim.qpos[:, 2] = 10
    lower, upper = (
        np.clip(robot.joint_values(end), robot.standing_joints - 2, robot.standing_joints + 2)
        for end in ("lower", "upper")
    )
    gains, states = {name: robot.joint_values(name) for name in ("kp", "kd")}, []
    for step in range(round(seconds / dt)):
        if step % round(0.5 / dt) == 0:
            command = JointCommand(
                position=rng.uniform(lower, upper, sim.qvel[:, 6:].shape), **gains
            )
        sim.step(command)
        states.append(sim.qpos)
    return np.vstack(states)


def deepest_overlaps(model, poses):
    """Return for each qpos the deepest overlap that MuJoCo finds, the floor apart, m."""
    data, floor, depths = mujoco.MjData(model), model.geom("floor").id, []
    for data.qpos in poses:
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        depths.append(-data.contact.dist[(data.contact.geom != floor).all(axis=1)].min(initial=0))
    return np.array(depths)


def keeps_itself_apart(robot, worlds=64, seconds=5.0):
    model = MujocoPlant(robot, self_collision=True).model
    free, apart = (
        deepest_overlaps(model, squeezing(robot, is_on, worlds, seconds)) for is_on in (False, True)
    )
    assert free.max() > 0.015 and apart.max() < 0.005, (free.max(), apart.max())
    return (
        f"overlaps by {1e3 * apart.max():.1f} mm at most, {1e3 * np.quantile(apart, 0.999):.1f} "
        f"in 99.9% of steps; by {1e3 * free.max():.0f} mm with it off"
    )
