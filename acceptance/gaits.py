"""Bodies of every kind learn to walk by the real command, with no settings. MuJoCo judges."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
from anatomies import real_bodies
from copies import Copy

from robot_dynamics import MujocoPlant, Push, Velocity, load_policy, load_robot, run
from robot_dynamics.physics import Sensors

ROBODYN = [sys.executable, "-m", "robot_dynamics"]


def trained(source, out, *flags):
    """Return the command's JSON. It gets one thread, so that two can train on two cores."""
    command = [*ROBODYN, "train", source, "--out", out, "--overwrite", "--json", "--threads", 1]
    ended = subprocess.run([*map(str, [*command, *flags])], check=True, capture_output=True)
    return json.loads(ended.stdout)


def learn_to_walk(scratch, sources, seconds, seeds=1, *flags):
    def one(job):
        name, seed = job
        budget = "--seconds", seconds, "--seed", seed, *flags
        facts = trained(sources[name], scratch / f"{name}-{seed}", *budget)
        print(f"    {name}, seed {seed}: {facts['verdict']}", flush=True)
        return facts["passed"]

    with ThreadPoolExecutor(2) as pool:
        passes = np.reshape([*pool.map(one, product(sources, range(seeds)))], (-1, seeds))
    counts = dict(zip(sources, passes.sum(axis=1).tolist(), strict=True))
    assert min(counts.values()) >= 0.8 * seeds, counts
    return f"seeds that pass, of {seeds}: {counts}"


def is_robust(source, out):
    """On noisy sensors that are 15 ms late: a minute's walk, and pushes worth 0.5 m/s."""
    if not out.exists():
        trained(source, out, "--seconds", 120)
    robot = load_robot(source)
    policy, sensors = load_policy(out, robot), replace(Sensors.typical(), delay=0.015)
    plant = partial(MujocoPlant, robot, sensors=sensors, self_collision=True)
    policy.target = Velocity(0.5)
    walk = run(policy, plant(), seconds=60).metrics
    assert not walk["fell"] and abs(walk["mean_vx"] - 0.5) < 0.1, walk
    cycle, falls = policy.definition.training["task_settings"]["gait_period"], []
    ways = {"behind": (1, 0), "ahead": (-1, 0), "the right": (0, 1), "the left": (0, -1)}
    for speed, way, phase in product((0, 0.5), ways, range(8)):
        policy.target = Velocity(speed)
        push = Push(2 + phase / 8 * cycle, *np.multiply(ways[way], 0.5 * robot.mass / 0.1), 0.1)
        if run(policy, plant(pushes=[push], seed=phase), seconds=5).fell:
            falls.append(f"at {speed} m/s from {way}, phase {phase}/8")
    assert not falls, falls
    return f"{walk['mean_vx']:.3f} m/s of 0.5 for 60 s; up after 64 pushes, standing and walking"


def without_limits(path, out):
    copy = Copy(path)
    for joint in copy.root.iterfind("joint[@type='revolute']"):
        joint.set("type", "continuous")
        joint.remove(joint.find("limit"))
    return copy.save(out)


def gait_checks(data, scratch):
    """Yield each check's name, and the function that runs it."""
    files = {name: facts[0] for name, facts in real_bodies(data).items()}
    humanoids = {name: files[name] for name in ("g1", "t1")}
    others = {name: files[name] for name in ("tron1", "talos", "kraby", "solo8", "b2w")}
    t1, small = files["t1"], scratch / "small.urdf"
    others |= {
        "upkie": data / "robots/upkie_urdf/upkie.urdf",
        "t1 at 3 kg": Copy(t1).scaled(3 / load_robot(t1).mass).save(small),
        "t1 without limits": without_limits(t1, scratch / "unlimited.urdf"),
    }
    yield "humanoids in 120 s", partial(learn_to_walk, scratch, humanoids, 120, 5)
    yield "humanoid under pushes", partial(is_robust, files["g1"], scratch / "g1-0")
    yield "other bodies in 180 s", partial(learn_to_walk, scratch, others, 180)
    yield "first passes", partial(learn_to_walk, scratch, humanoids, 120, 3, "--until-pass")
