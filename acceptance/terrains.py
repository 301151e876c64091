"""The perceptive MPC crosses stairs, gaps and stones, on the estimator and a noisy map."""

from functools import partial

import numpy as np
from crossing import cross, has_crossed, perceptive
from robot_files import REFERENCE_BODIES, REFERENCE_FILES

from robot_dynamics import load_robot
from robot_dynamics.terrain import parse_terrain

_FAR = {"staircase": 5.9, "gaps": 5.0, "stones": 4.9}  # m, where the hind feet are past it
_SPEEDS = 0.3, 0.35, 0.4  # m/s, in turn


def crosses(source, ground, tries=10):
    controller, far = perceptive(robot := load_robot(source)), _FAR[ground.split(":")[0]]
    failures = []
    for seed in range(tries):
        result = cross(controller, robot, parse_terrain(ground, seed), seed, _SPEEDS[seed % 3], far)
        failures += [(seed, result.metrics["verdict"])] * (not has_crossed(result, far))
    assert len(failures) <= tries // 10, failures
    return f"{tries - len(failures)} of {tries} {failures or ''}"


def stops(source, ground):
    controller = perceptive(robot := load_robot(source))
    result = cross(controller, robot, parse_terrain(ground), 0, 0.4, 1, seconds=7)
    verdict, rows = result.metrics["verdict"], result.trajectory
    is_standing = rows["planned_contacts"][-400:].all() and np.abs(rows["qvel"][-1, :2]).max() < 0.1
    assert not result.fell and is_standing and "It stopped before" in verdict, verdict
    return verdict


def terrain_checks(data):
    """Yield each check's name, and the function that runs it."""
    files = {"g1": data / REFERENCE_BODIES["g1"][0]}
    files["a1"] = data / REFERENCE_FILES["a1"]
    for name, grounds in {
        "anymal_c": ("staircase:0.17", "gaps:0.2", "stones:0.25"),
        "go2": ("staircase:0.12",),
        "g1": ("staircase:0.1",),
        "a1": ("staircase:0.11",),
    }.items():
        for ground in grounds:
            yield f"crossing {name} {ground}", partial(crosses, files.get(name, name), ground)
    for name, ground in (("anymal_c", "staircase:0.4"), ("go2", "gaps:0.6"), ("g1", "gaps:0.6")):
        yield f"stopping {name} {ground}", partial(stops, files.get(name, name), ground)
