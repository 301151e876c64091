"""Run the long checks, and print what each measured.

    ROBODYN_TEST_DATA=DIR python acceptance/run.py [WORD ...]

With words, only the checks whose names hold them all are run. They need the extra `robots`.
"""

import os
import subprocess
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))

from anatomies import is_found, real_bodies
from balancers import balancer_checks
from engine import stands_still, survives_abuse, trots_agree
from fieldwork import field_checks
from gaits import gait_checks
from motors import motor_checks
from quadrupeds import dog_trots, pass_walking_test, quadrupeds
from realtime import live_checks
from robot_files import REFERENCE_FILES
from scenarios import SCENARIOS, walker
from skills import skill_checks
from spoiling import walks_or_is_named
from terrains import terrain_checks
from trainings import learning_checks
from verdicts import check_verdict, random_run
from walkers import walker_checks
from watching import holds_real_time, report_is_small
from wire import wire_checks
from worlds import keeps_itself_apart

from robot_dynamics import load_robot
from robot_dynamics.mpc import read_ocs2


def verdicts_agree():
    return str(dict(Counter(check_verdict(*random_run(seed)) for seed in range(200))))


def spoiled_files(scratch):
    return str(dict(Counter(walks_or_is_named(seed, scratch) for seed in range(176))))


def long_tests_pass():
    """Run the tests that are too long for CI."""
    command = [sys.executable, "-m", "pytest", "-q", "-m", "long"]
    ended = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert not ended.returncode, ended.stdout
    return ended.stdout.splitlines()[-1]


def checks(data):
    """Yield each check's name, and the function that runs it."""
    folder = data / "ocs2/anymal_c"
    robot = load_robot(folder / "anymal.urdf")
    mpc, wbc = read_ocs2(folder, robot)
    for model in ("srbd", "full"):
        walk = walker(robot, mpc.updated({"model": model}), wbc)
        for name, (check, arguments) in SCENARIOS.items():
            yield f"ocs2 {model} {name}", partial(check, walk, **arguments)
    with tempfile.TemporaryDirectory() as scratch:
        for name, facts in real_bodies(data).items():
            yield f"anatomy {name}", partial(is_found, Path(scratch), *facts)
        robots = {}
        for name, source in quadrupeds(data, Path(scratch)):
            robots[name] = source
            yield f"walking test {name}", partial(pass_walking_test, source)
        for name, check, arguments in learning_checks(robots, Path(scratch)):
            yield f"learning {name}", partial(check, *arguments)
        for name, check in gait_checks(data, Path(scratch)):
            yield f"gaits {name}", check
        for name, check in walker_checks(data, Path(scratch)):
            yield f"walkers {name}", check
        for name, check, arguments in balancer_checks(data, Path(scratch)):
            yield f"balancer {name}", partial(check, *arguments)
        for name, check in field_checks(robot, (mpc, wbc), Path(scratch)):
            yield f"field {name}", check
        yield "files with a spoiled figure", partial(spoiled_files, Path(scratch))
        yield "viewer report of 60 s", partial(report_is_small, Path(scratch))
        for name, check in terrain_checks(data, Path(scratch)):
            yield f"terrain {name}", check
        for group, each in {
            "motors": motor_checks,
            "wire": wire_checks,
            "skills": skill_checks,
        }.items():
            for name, check in each(data, Path(scratch)):
                yield f"{group} {name}", check
    yield "verdicts of 200 runs", verdicts_agree
    yield "viewer real time", holds_real_time
    for name, check, arguments in live_checks():
        yield f"live {name}", partial(check, *arguments)
    yield "long tests", long_tests_pass
    yield "dog trots", dog_trots
    yield "engine trot", partial(trots_agree, robot, mpc, wbc)
    for name in ("solo12 without meshes", "a1", "go2 mjcf", "anymal_c urdf"):
        robot = load_robot(data / REFERENCE_FILES[name])
        yield f"engine standing {name}", partial(stands_still, robot)
        yield f"engine self-collision {name}", partial(keeps_itself_apart, robot)
        for ground in ("flat", "rough:0.1", "stairs:0.1"):
            yield f"engine abuse {name} {ground}", partial(survives_abuse, robot, ground)


def main(words):
    if not (data := os.environ.get("ROBODYN_TEST_DATA")):
        sys.exit("Set ROBODYN_TEST_DATA to the folder of reference files.")
    failures = 0
    for name, check in checks(Path(data)):
        if all(word in name for word in words):
            try:
                print(f"pass  {name}: {check()}", flush=True)
            except AssertionError as error:
                print(f"FAIL  {name}: {error}", flush=True)
                failures += 1
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
