"""Running, getting up, the examples of custom tasks, and another learner."""

import subprocess
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from robot_files import REFERENCE_BODIES
from trainings import train, walking_figures

from robot_dynamics import Mpc, MujocoPlant, Push, Recovering, Velocity, run
from robot_dynamics.evaluation import getting_up
from robot_dynamics.runs import fallen_qpos

EXAMPLES = Path(__file__).parents[1] / "examples"


def flights_between_steps(forces):
    """Return the share of changes from one foot to the other that have a flight between them."""
    down = np.abs(forces).max(axis=2) > 0
    alone = np.flatnonzero(down.sum(axis=1) == 1)
    changes = np.flatnonzero(np.diff(down[alone, 0]))
    return np.mean([not down[alone[i] : alone[i + 1]].any(axis=1).all() for i in changes])


def learns_to_run(source, speed, seconds, scratch):
    policy, facts, _ = train(
        source, scratch / f"run-{source}", seconds, "--task", "run", testing=30
    )
    robot, policy.target = policy.robot, Velocity(speed)
    record = run(policy, MujocoPlant(robot, self_collision=True), seconds=10)
    qvel, forces = (record.trajectory[name][1600:] for name in ("qvel", "foot_forces"))
    made, fastest = (
        np.hypot(*qvel[:, :2].T).mean(),
        np.abs(qvel[:, 6:]) / robot.joint_values("speed_limit"),
    )
    text = (
        f"{made:.2f} of {speed} m/s; joints at {fastest.max():.0%} of their speed limits; in the "
    )
    text += f"air for {(forces == 0).all(axis=(1, 2)).mean():.0%}"
    assert not record.fell and abs(made - speed) < 0.1 and fastest.max() <= 1, text
    share = flights_between_steps(forces) if len(robot.legs) == 2 else 1
    assert share == 1, share
    walk = walking_figures(policy)
    assert walk["passes"] == 8, walk
    return f"{text}; {facts['steps'] / 1e6:.0f} M steps; {walk}"


def learns_to_get_up(source, seconds, least, scratch):
    out = scratch / f"getup-{Path(source).stem}"
    policy, facts, _ = train(source, out, seconds, "--task", "getup", testing=60)
    robot = policy.robot
    rises = [getting_up(robot, policy, seed) for seed in range(100, 200)]
    counted = [x.passed and (x.speed <= 1 or not robot.is_statically_stable) for x in rises]
    text = f"{sum(counted)} of 100; by side {dict(Counter((x.side, x.passed) for x in rises))}; "
    text += f"median {np.median([x.seconds or np.inf for x in rises]):.2f} s; "
    text += f"{sum(x.speed > 1 for x in rises)} too fast; {facts['steps'] / 1e6:.0f} M steps"
    assert sum(counted) >= least, text
    if not robot.is_statically_stable:
        return text
    both = Recovering(Mpc(robot, target=Velocity(0.4)), policy, robot)
    shove = Push(6, 0, 30 * robot.mass, 0.15)
    plant = MujocoPlant(robot, start=fallen_qpos(robot, 1), pushes=[shove], self_collision=True)
    metrics = run(both, plant, seconds=14).metrics
    assert metrics["recoveries"] == 2 and metrics["followed"], metrics["verdict"]
    return f"{text}. {metrics['verdict']}"


def example_succeeds(name):
    ended = subprocess.run([sys.executable, EXAMPLES / name], capture_output=True, text=True)
    assert not ended.returncode, ended.stdout[-300:] + ended.stderr[-900:]
    return ended.stdout.splitlines()[-1]


def skill_checks(data, scratch):
    """Yield each check's name, and the function that runs it."""
    yield "run go2", partial(learns_to_run, "go2", 3.0, 120, scratch)
    yield "run g1", partial(learns_to_run, "g1", 2.0, 300, scratch)
    yield "getup go2", partial(learns_to_get_up, "go2", 120, 95, scratch)
    yield "getup t1", partial(learns_to_get_up, data / REFERENCE_BODIES["t1"][0], 900, 80, scratch)
    for name in ("handstand.py", "jump.py", "with_rsl_rl.py"):
        yield f"example {name}", partial(example_succeeds, name)
