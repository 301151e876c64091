"""Seeded runs with random commands, pushes and ground, and a second opinion on their verdicts.

The second opinion uses positions alone, and speaks only where a case is clear.
"""

import re
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from robot_dynamics import Goal, Mpc, MujocoPlant, Push, Velocity, load_robot, run
from robot_dynamics.balancer import Design, Firmware, Rig
from robot_dynamics.terrain import Terrain, parse_terrain

SECONDS = 6.0


@cache
def _controller(name):
    robot = load_robot(name)
    return Rig(Firmware(Design(robot))) if robot.balances else Mpc(robot)


def random_run(seed):
    """Return a run, and its target."""
    random = np.random.default_rng(seed)
    controller = _controller(random.choice(["go2", "go2", "anymal_c", "balancer"]))
    robot = controller.robot
    speeds = random.uniform(-1, 1, 3) * (1.0, 0.4 * (not robot.balances), 1.0)
    speeds *= (random.random(3) < (0.85, 0.3, 0.4)) * random.choice([0.15, 1, 1, 1, 3])
    target = Velocity(*speeds.round(2) + 0.0)
    controller.target = target = Goal(*random.uniform(-2, 2, 2)) if seed % 5 == 4 else target
    force = robot.mass * random.choice([0.3, 1, 4]) / 0.1 * random.uniform(-1, 1, 2)
    pushes = [Push(random.uniform(0.5, 5.5), *force)] * (random.random() < 0.5)
    if robot.balances:
        return run(controller, controller.plant(pushes=pushes), seconds=SECONDS), target
    controller.gait = "stance" if random.random() < 0.08 else "trot"
    grounds = "flat", "flat", "stairs:0.15", "stairs:0.04", "slope:8", "slope:35", "rough:0.08", ""
    ground = random.choice(grounds)
    terrain = parse_terrain(ground, seed) if ground else Terrain.rough(0.01, seed, size=4)
    plant = MujocoPlant(robot, pushes=pushes, terrain=terrain)
    return run(controller, plant, seconds=SECONDS), target


def _mean_velocity(walk, start):
    time, qpos = walk.trajectory["time"], walk.trajectory["qpos"]
    qpos = qpos[time >= start]
    yaw = np.unwrap(Rotation.from_quat(qpos[:, 3:7], scalar_first=True).as_euler("ZYX")[:, 0])
    moved = np.sum(np.diff(qpos[:, 0] + 1j * qpos[:, 1]) * np.exp(-1j * yaw[:-1]))
    return np.array([moved.real, moved.imag, yaw[-1] - yaw[0]]) / (time[-1] - start)


def check_verdict(walk, target):
    """Assert that nothing in a run's verdict is at odds with its trajectory. Return its kind."""
    text, followed, qpos = (
        walk.metrics["verdict"],
        walk.metrics["followed"],
        walk.trajectory["qpos"],
    )
    end, name = walk.trajectory["time"][-1], walk.settings["terrain"]
    assert ("stayed up" in text) == followed, text
    assert "push" not in text or walk.settings["pushes"][0]["time"] < end, text
    assert "at a step" not in text or name.startswith("stairs"), text
    assert "on a slope" not in text or name.startswith("slope"), text
    assert "left the map" not in text or np.abs(qpos[-1, :2]).max() > 1, text
    if fall := re.search(r" fell.* after ([0-9.]+) s", text):
        assert not followed and abs(float(fall[1]) - end) < 0.01, text
        up = Rotation.from_quat(qpos[-1, 3:7], scalar_first=True).apply([0, 0, 1])[2]
        height = qpos[-1, 2] - (walk.terrain.height(*qpos[-1, :2]) if walk.terrain else 0)
        assert up < 0.56 or height < 0.55 * walk.robot.standing_height, text
        return "fell"
    assert end > SECONDS - 0.01, text
    if isinstance(target, Goal):
        away = np.hypot(qpos[-1, 0] - target.x, qpos[-1, 1] - target.y)
        assert away < 0.2 if followed else away > 0.05, text
        assert abs(float(re.search(r"(?:within|ended) ([0-9.]+) m", text)[1]) - away) < 0.006, text
        return "reached" if followed else "not reached"

    asked = np.array([target.vx, target.vy, target.yaw_rate])
    size = np.array([*[np.hypot(*asked[:2])] * 2, abs(asked[2])])
    error = np.abs(_mean_velocity(walk, SECONDS / 2) - asked)
    if followed:
        assert (error < np.maximum(0.27 * size, (0.11, 0.11, 0.16))).all(), text
        return "followed"
    if stuck := re.search(r"stuck.* from ([0-9.]+) s", text):
        scaled = asked / (0.1, 0.1, 0.15)
        headway = (
            _mean_velocity(walk, float(stuck[1])) / (0.1, 0.1, 0.15) @ scaled / (scaled @ scaled)
        )
        assert abs(headway) < 0.3, text
        return "stuck"
    assert (error > np.maximum(0.22 * size, 0.005)).any(), text
    return "not followed"
