"""Long checks of the physics engine. The tests run them with fewer steps."""

import numpy as np

from robot_dynamics import JointCommand, Mpc, MujocoPlant, NativePlant, Velocity, run
from robot_dynamics.dynamics import Dynamics
from robot_dynamics.physics import Simulator
from robot_dynamics.terrain import parse_terrain


def depths(robot, dynamics, qpos, terrain=None):
    """Return how far each body's lowest point is under the ground: (worlds, bodies), m.

    It is measured along the ground's normal, or a point that grazes a riser would count as deep.
    """
    origins, rotations = dynamics.body_positions(qpos), dynamics.body_rotations(qpos)
    result = np.full(origins.shape[:2], -np.inf)
    for index, body in enumerate(robot.bodies):
        for shape in body.shapes:
            local = shape.support(-rotations[:, index, 2])
            x, y, z = (origins[:, index] + np.einsum("wij,wj->wi", rotations[:, index], local)).T
            depth = -z
            if terrain:
                ground, *beside = terrain.height([x, x + 1e-6, x], [y, y, y + 1e-6])
                depth = (ground - z) / np.sqrt(1 + np.sum(((beside - ground) / 1e-6) ** 2, axis=0))
            result[:, index] = np.maximum(result[:, index], depth)
    return result


def trots_agree(robot, mpc, wbc, seconds=20):
    controller, means = Mpc(robot, mpc, wbc, target=Velocity(0.5)), []
    for plant in (MujocoPlant, NativePlant):
        result = run(controller, plant(controller.robot), seconds=seconds)
        assert not result.fell
        heights = result.trajectory["qpos"][:, 2]
        means.append((result.metrics["mean_vx"], heights[len(heights) // 2 :].mean()))
    speed, height = np.abs(np.subtract(*means))
    assert speed < 0.05 and height < 0.01, (speed, height)
    return f"the engines differ by {speed:.4f} m/s and {1e3 * height:.1f} mm"


def stands_still(robot, seconds=60):
    """Stand at the origin and 30 m from it, facing several ways, once the joints have settled."""
    sim, hold = Simulator(robot, worlds=8, threads=1), JointCommand.standing(robot)
    hold = JointCommand(position=hold.position, kp=2 * hold.kp, kd=2 * hold.kd)
    yaw = np.arange(8) // 2 * 0.9
    sim.qpos[1::2, :2] = 30 / np.sqrt(2)
    sim.qpos[:, 3], sim.qpos[:, 6] = np.cos(yaw / 2), np.sin(yaw / 2)
    sim.step(hold, 1000)
    start, integral = sim.qpos[:, :3], np.zeros((8, 3))
    for _ in range(round(seconds / sim.dt)):
        sim.step()
        integral += sim.qvel[:, :3] * sim.dt
    moved = np.linalg.norm(sim.qpos[:, :3] - start, axis=1).max()
    summed, sunk = (
        np.linalg.norm(integral, axis=1).max(),
        depths(robot, Dynamics(robot), sim.qpos).max(),
    )
    imbalance = np.abs(sim.contact_forces.sum(axis=1) / robot.weight - (0, 0, 1)).max()
    assert max(moved, summed) < 0.001 * seconds / 60, (moved, summed)
    assert sunk < 0.002 and imbalance < 0.005, (sunk, imbalance)
    return (
        f"crept {1e3 * moved:.3f} mm by position and {1e3 * summed:.3f} mm by velocity; "
        f"sank {1e3 * sunk:.2f} mm; forces off the weight by {imbalance:.4%}"
    )


def survives_abuse(robot, ground="flat", worlds=1024, rounds=13):
    """Thrash at full torque, with drops from up to 3 m and pushes of up to 100 weights for 20 ms.

    No body may stay 2 cm deep for half a second. Left alone at the end, every robot must calm down.
    """
    terrain, rng = parse_terrain(ground), np.random.default_rng(0)
    sim, dynamics = Simulator(robot, worlds, terrain=terrain), Dynamics(robot)
    limits, deepest, longest, sunk_for = robot.joint_values("torque_limit"), 0.0, 0.0, 0.0
    for _ in range(rounds):
        quats, dropped = rng.normal(size=(worlds, 4)), rng.random(worlds) < 0.5
        place = rng.uniform((0, -2, 1.2 + robot.standing_height), (4, 2, 3), (worlds, 3))
        poses = np.c_[place, quats / np.linalg.norm(quats, axis=1)[:, None]]
        sim.qpos[dropped, :7] = poses[dropped]
        for _ in range(200):
            is_pushed = rng.random((worlds, 1)) < 0.003
            sim.push_force = is_pushed * rng.uniform(-58, 58, (worlds, 3)) * robot.weight
            sim.step(JointCommand(torque=rng.choice((-1, 1), (worlds, 12)) * limits), 4)
            assert len(sim.diverged) == 0
            depth = depths(robot, dynamics, sim.qpos, terrain).max(axis=1)
            sunk_for = (sunk_for + 0.02) * (depth > 0.02)
            deepest, longest = max(deepest, depth.max()), max(longest, sunk_for.max())
    sim.push_force = 0
    sim.step(JointCommand(kd=robot.joint_values("kd")), 3000)
    left, speed = depths(robot, dynamics, sim.qpos, terrain).max(), np.abs(sim.qvel[:, :3]).max()
    report = (
        f"{worlds * rounds * 800 / 1e6:.1f} M steps, no NaN; deepest {1e3 * deepest:.0f} mm; over "
        f"2 cm for {longest:.2f} s at most; in the end {1e3 * left:.1f} mm and {speed:.2f} m/s"
    )
    assert longest < 0.5 and left < (0.02 if terrain else 0.002) and speed < 1, report
    return report
