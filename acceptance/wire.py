"""Unitree's protocol in real time, its deploy folder, and the MPC on late sensors."""

import json
import subprocess
from functools import partial
from pathlib import Path
from timeit import repeat

import numpy as np
from copies import Copy
from deploy import GO2_MOTORS, Deployed
from gaits import trained
from robot_files import REFERENCE_FILES
from serving import ROBODYN, served, walking

from robot_dynamics import JointCommand, MujocoPlant, load_policy, load_robot
from robot_dynamics.evaluation import walking_test
from robot_dynamics.hardware import Sensors

POLICY = Path(__file__).parents[1] / "tests/data/policy_v1.npz"


def walks_over_dds(robot, *flags, faults=()):
    with (
        served(robot, *faults) as server,
        walking(server, robot, "--vx", 0.4, "--seconds", 8, *flags) as walk,
    ):
        printed, said = walk.communicate()
    assert not walk.returncode, said
    facts, metrics = server.facts, json.loads(printed)
    assert facts["damping"] and np.hypot(*facts["travel"]) > 2.4 and facts["most_tilt"] < 0.4, facts
    assert robot == "g1" or facts["height"] < 0.5 * facts["highest"], facts
    rate = facts["commands"] / (metrics["seconds"] + 1)  # with the second of damping
    return (
        f"{np.hypot(*facts['travel']):.2f} m, tilt {facts['most_tilt']:.2f} rad; {rate:.0f} "
        f"commands a second; {metrics['late_steps']} late steps, {metrics['dropouts']} dropouts"
    )


def humanoid_walks(scratch):
    trained("g1", scratch / "g1", "--seconds", 60, "--threads", 2)
    return walks_over_dds("g1", "--policy", scratch / "g1")


def codec_is_quick():
    from robot_dynamics.live.unitree.codec import Codec, State

    times = {}
    for robot in map(load_robot, ("go2", "g1")):
        codec, command = Codec(robot), JointCommand.standing(robot).per_joint(robot)
        readings = MujocoPlant(robot, sensors=Sensors()).reset().readings
        wire = codec.write_state(State(1, readings, command.torque, 0, (0, 0, 0)))
        calls = partial(codec.write_command, command, 0), partial(codec.read_state, wire)
        times[robot.name] = round(
            sum(np.median(repeat(x, number=1000, repeat=5)) for x in calls), 3
        )
    assert max(times.values()) < 0.1, times
    return f"ms a cycle: {times}"


def deployed_folder_walks(name, seconds, scratch):
    robot, out = load_robot(name), scratch / f"unitree-{name}"
    trained(name, out, "--task", "unitree", "--seconds", seconds, "--threads", 2)
    load_policy(out).export(out / "deploy", format="unitree")
    runner = Deployed(out / "deploy", robot, GO2_MOTORS if name == "go2" else robot.joint_names)

    def following(command):
        runner.target = command
        return runner

    trials = list(walking_test(robot, following))
    assert all(x.passed for x in trials), [x.failures for x in trials]
    return f"worst speed error {max(x.figures['speed_error'] for x in trials):.3f} m/s"


def walks_on_late_sensors(source, delay, scratch):
    (scratch / "late.toml").write_text(f"[sensors]\ndelay = {delay}")
    words = ["evaluate", source, "--estimator", "--config", scratch / "late.toml", "--json"]
    facts = json.loads(subprocess.run([*ROBODYN, *map(str, words)], capture_output=True).stdout)
    assert facts["passed"], facts["verdict"]
    return f"worst speed error {max(x['speed_error'] for x in facts['trials']):.3f} m/s"


def wire_checks(data, scratch):
    """Yield each check's name, and the function that runs it."""
    rough = "--gap", 0.057, "--drop", 0.02, "--reorder", 0.02
    yield "codec", codec_is_quick
    yield "dds go2 mpc", partial(walks_over_dds, "go2")
    yield "dds go2 mpc with gaps", partial(walks_over_dds, "go2", faults=rough)
    yield "dds go2 policy", partial(walks_over_dds, "go2", "--policy", POLICY, faults=rough)
    yield "dds g1 policy", partial(humanoid_walks, scratch)
    yield "deploy go2", partial(deployed_folder_walks, "go2", 20, scratch)
    yield "deploy g1", partial(deployed_folder_walks, "g1", 120, scratch)
    yield "late go2", partial(walks_on_late_sensors, "go2", 0.05, scratch)
    file = data / REFERENCE_FILES["go2 urdf"]
    small = Copy(file).scaled(1 / load_robot(file).mass).save(scratch / "small.urdf")
    yield "late 1 kg", partial(walks_on_late_sensors, small, 0.02, scratch)
