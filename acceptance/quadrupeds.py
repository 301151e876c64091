"""Real quadrupeds, and copies of them, that must pass the walking test with no settings."""

import json
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from copies import Copy

from robot_dynamics import Mpc, MujocoPlant, Velocity, load_robot, run
from robot_dynamics.evaluation import judge_walk, walking_test

REFERENCE_FILES = {
    "anymal_c urdf": "ocs2/anymal_c/anymal.urdf",
    "anymal_c mjcf": "robots/anymal_c_mjcf/scene.xml",
    "a1": "robots/a1_urdf/a1.urdf",
    "go2 urdf": "robots/go2_urdf/go2_description.urdf",
    "go2 mjcf": "robots/go2_mjcf/scene.xml",
    "solo12 without meshes": "robots/solo12_urdf/solo12.urdf",
}
EXAMPLE_FILES = {
    "solo12": "solo_description/robots/solo12.urdf",
    "go1": "go1_description/urdf/go1.urdf",
    "b1": "b1_description/urdf/b1.urdf",
    "laikago": "laikago_description/urdf/laikago.urdf",
    "hyq": "hyq_description/robots/hyq_no_sensors.urdf",
    "b1 with an arm": "b1_description/urdf/b1-z1.urdf",
}


def example_robots():
    """Return the folder of robots in the package example-robot-data."""
    package = distribution("example-robot-data")
    return Path(package.locate_file("cmeel.prefix/share/example-robot-data/robots"))


def copies_of(path):
    """Return copies of a URDF by name: disguised, turned, and scaled to 1 and to 100 kg."""
    mass = load_robot(path).mass
    return {
        "disguised": Copy(path).disguised(),
        "with y up": Copy(path, seed=1).disguised().facing(np.pi / 2, 0, np.pi / 2),
        "at 1 kg": Copy(path).scaled(1 / mass),
        "at 100 kg": Copy(path).scaled(100 / mass),
    }


def quadrupeds(data, scratch):
    """Yield each robot's name, and what to load for it."""
    files = {name: data / file for name, file in REFERENCE_FILES.items()}
    files |= {name: example_robots() / file for name, file in EXAMPLE_FILES.items()}
    yield from {"anymal_c": "anymal_c", "go2": "go2", **files}.items()
    toml = scratch / "solo12.toml"
    toml.write_text(f'file = {json.dumps(str(files["solo12"]))}\n[joint."*"]\ntorque_limit = 2.7')
    yield "solo12 with 2.7 N m", toml
    for name in ("a1", "anymal_c urdf", "solo12", "hyq"):
        for kind, copy in copies_of(files[name]).items():
            yield f"{name} {kind}", copy.save(scratch / f"{name} {kind}.urdf")


def pass_walking_test(source):
    robot = load_robot(source)
    controller = Mpc(robot)

    def following(command):
        controller.target = command
        return controller

    figures = []
    for trial in walking_test(robot, following):
        assert trial.passed, f"{trial.command}: {' '.join(trial.failures)}"
        figures.append(trial.figures)

    def worst(name, pick=max):
        return pick(trial[name] for trial in figures if trial[name] is not None)

    return (
        f"{robot.mass:.1f} kg | {worst('speed_error'):.3f} m/s | {worst('turn_error'):.3f} rad/s | "
        f"{worst('tilt'):.2f} rad | {worst('height_error'):.0%} | {worst('slip'):.3f} m/s | "
        f"{worst('clearance', min):.0%}"
    )


def dog_trots(seconds=20):
    robot, command = load_robot("dog"), Velocity(0.2)
    walk = run(Mpc(robot, target=command), MujocoPlant(robot), seconds=seconds)
    trial = judge_walk(walk, command)
    assert trial.passed, trial.failures
    return f"{walk.metrics['mean_vx']:.3f} m/s, asked 0.2, within the walking test's marks"
