"""Real quadrupeds, and copies of them, that must pass the walking test with no settings."""

import json

from robot_files import EXAMPLE_FILES, REFERENCE_FILES, copies_of, example_robots

from robot_dynamics import Mpc, MujocoPlant, Velocity, load_robot, run
from robot_dynamics.evaluation import judge_walk, walking_test
from robot_dynamics.robot import Robot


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
    robot = source if isinstance(source, Robot) else load_robot(source)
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
