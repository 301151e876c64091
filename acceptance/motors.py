"""Fits to real and simulated logs, and dogs on hobby servos."""

import time
import warnings
from functools import partial

import numpy as np
from gaits import learn_to_walk
from logs import altered, as_csv, chirp_log, replayed, wrong_numbers
from robot_files import REFERENCE_FILES
from sketches import ServoDog

from robot_dynamics import load_policy, load_robot
from robot_dynamics.evaluation import walking_test
from robot_dynamics.fitting import fit
from robot_dynamics.fitting.readers import read_log
from robot_dynamics.hardware import Sensors

_OTHER_DOG = """file = "{}"
[servo]
stall_torque = 3.4
no_load_speed = 8
rate = 50
delay = 0.03
backlash = 0.03
"""
_PLAIN_GO2 = 'file = "go2"\n[joint."*"]\narmature = 0.01\ndamping = 0\nfriction = 0\n'


def fits_the_go2(data, scratch):
    (scratch / "plain.toml").write_text(_PLAIN_GO2)
    robot, start = load_robot(scratch / "plain.toml"), time.perf_counter()
    found = fit(robot, data / "logs/go2/traj_7.pt")
    seconds, log = (
        time.perf_counter() - start,
        read_log(data / "logs/go2/traj_0.pt", robot, True, {}),
    )
    targets, positions, kp, kd = (log.columns[x] for x in ("target", "position", "kp", "kd"))
    errors = [
        np.sqrt(np.mean((path - positions) ** 2))
        for each, delay in (
            (robot, 0),
            (found.robot, found.delay),
            (load_robot("go2"), found.delay),
        )
        for path in [replayed(each, log.time, targets, kp[0], kd[0], positions[0], delay)]
    ]
    text = "{:.1f} s; in MuJoCo {:.4f} rad before, {:.4f} after, and {:.4f} as the built-in"
    assert seconds < 20 and errors[1] < 0.008, (seconds, errors)
    return text.format(seconds, *errors)


def fits_the_servo(data):
    logs, texts = sorted(data.glob("logs/xl330/*.json")), []
    for used, held in ((logs[:4], logs[4:]), (logs[4:], logs[:4])):
        with warnings.catch_warnings(action="ignore"):
            found = fit(load_robot("dog"), used, validate=held)
        texts.append(f"{found.rms_before:.3f} to {found.rms_after:.3f} rad")
        assert found.rms_after < found.rms_before / 2, texts
    return " and ".join(texts)


def recovers(scratch):
    counts = np.zeros(3, int)
    for seed in range(24):
        random, robot = np.random.default_rng(seed), load_robot(("go2", "anymal_c", "g1")[seed % 3])
        truth, delay = altered(robot, seed), 0.005 * random.integers(7)
        strength = random.choice([1, 1, 0.85, 1.15])
        options = {"noise": random.choice([5e-4, 2e-3, 5e-3]), "top": random.choice([1, 5])}
        log = chirp_log(truth, 10, delay, strength, step=random.choice([0.001, 0.0025]), **options)
        (scratch / "log.csv").write_text(as_csv(log))
        with warnings.catch_warnings(action="ignore"):
            found = fit(robot, scratch / "log.csv", hanging=True)
        assert not (wrong := wrong_numbers(found, truth, delay, strength)), (seed, options, wrong)
        counts += [len(found.labels(x)) for x in ("determined", "rough", "undetermined")]
    return "in 24 logs, {} numbers determined and right, {} rough, {} undetermined".format(*counts)


def walks_through_the_sketch(folder, source):
    robot = load_robot(source)
    (folder / "sketch").mkdir()
    dog = ServoDog(load_policy(folder, robot), folder / "sketch")
    dog.calibrate()

    def following(command):
        dog.target = command
        return dog

    sensors = Sensors.typical().updated({"delay": 0.003})
    return [x.failures for x in walking_test(robot, following, sensors=sensors) if x.failures]


def servo_dog_walks(scratch, name, source, seeds):
    text = learn_to_walk(scratch, {name: source}, 120, seeds)
    failures = [walks_through_the_sketch(scratch / f"{name}-{x}", source) for x in range(seeds)]
    assert failures.count([]) >= 0.8 * seeds, failures
    return f"{text}; through the sketch: {failures.count([])}"


def motor_checks(data, scratch):
    """Yield each check's name, and the function that runs it."""
    yield "fit go2", partial(fits_the_go2, data, scratch)
    yield "fit xl330", partial(fits_the_servo, data)
    yield "fit simulated", partial(recovers, scratch)
    yield "servos pup", partial(servo_dog_walks, scratch, "pup", "pup", 5)
    solo = (data / REFERENCE_FILES["solo12 without meshes"]).resolve().as_posix()
    (other := scratch / "servo_solo.toml").write_text(_OTHER_DOG.format(solo))
    yield "servos solo12", partial(servo_dog_walks, scratch, "solo12", other, 2)
