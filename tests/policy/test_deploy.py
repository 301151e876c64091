"""The folder for Unitree's deploy program, and the one call of the Python export."""

import runpy

import numpy as np
import pytest
from deploy import GO2_MOTORS, Deployed

from robot_dynamics import Measurement, Velocity, load_policy, load_robot
from robot_dynamics.errors import InputError
from robot_dynamics.learning import TASKS, TracedPolicy
from robot_dynamics.orientation import zyx_to_quat
from robot_dynamics.policy import Network, Policy


def untrained(task):
    """Return a task's policy with random weights."""
    traced, random = TracedPolicy(task), np.random.default_rng(0)
    size, actions = len(traced.observe.outputs["observation"]), len(task.driven_joints())
    layers = [(random.normal(0, 0.05, (size, actions)), np.zeros(actions))]
    network = Network(np.zeros(size), np.ones(size), layers)
    return Policy(traced.definition(network, {"task_settings": {"commands": (1, 0.5, 1)}}))


@pytest.mark.parametrize("name", ["go2", pytest.param("g1", marks=pytest.mark.slow)])
def test_the_deploy_program_gets_the_policys_own_targets(name, tmp_path):
    wiring = '[joint."*hip*"]\nsign = -1\noffset = 0.2'
    (tmp_path / "r.toml").write_text(f'file = "{name}"\n{wiring}')
    robot, random = load_robot(tmp_path / "r.toml"), np.random.default_rng(0)
    (policy := untrained(TASKS["unitree"](robot))).export(tmp_path, format="unitree")
    runner = Deployed(tmp_path, robot, GO2_MOTORS if name == "go2" else robot.joint_names)
    runner.reset()
    runner.phase = -runner.period / runner.config["observations"]["gait_phase"]["params"]["period"]
    runner.phase += 1e-7  # the program's clock is a step ahead, which shifts only the gait
    for step in range(60):
        qpos, qvel = robot.standing_qpos, random.normal(0, 0.3, robot.nv)
        qpos[3:7], qpos[7:] = zyx_to_quat(random.normal(0, (3, 0.1, 0.1))), qpos[7:] + qvel[6:] / 9
        policy.target = runner.target = Velocity(*np.multiply((0.5, 0.1, -0.3), step % 20 > 4))
        ours, theirs = (x.step(Measurement(0.02 * step, qpos, qvel)) for x in (policy, runner))
        assert np.allclose(ours.table(robot.nv - 6), theirs.table(robot.nv - 6), atol=2e-3), step


def test_other_policies_are_refused_with_the_reason(trot, dog, go2, tmp_path):
    with pytest.raises(InputError, match=r"remembers more than .* --task unitree"):
        trot.export(tmp_path / "a", format="unitree")
    with pytest.raises(InputError, match="follows no velocity"):
        untrained(TASKS["stand"](go2)).export(tmp_path / "a", format="unitree")
    with pytest.raises(InputError, match="dog has the joint"):
        untrained(TASKS["velocity"](dog)).export(tmp_path / "a", format="unitree")
    assert not (tmp_path / "a").exists()


@pytest.mark.parametrize("task", ["velocity", "goal", "stand", "getup", "balance", "servos"])
@pytest.mark.filterwarnings("ignore:With no foot_contact")
def test_the_manuals_call_works_for_every_task_as_do_earlier_ones(task, tmp_path):
    robot = load_robot({"balance": "balancer", "servos": "pup"}.get(task, "dog"))
    untrained(TASKS.get(task, TASKS["velocity"])(robot)).export(tmp_path / "p.py")
    module, joints = runpy.run_path(str(tmp_path / "p.py")), robot.standing_joints.tolist()
    usual = {"orientation": [1, 0, 0, 0], "gyro": [0.1, 0, 0], "joint_positions": joints}
    usual |= {"joint_velocities": [0.2] * len(joints), "command": [0.5, 0, 0]}
    every = usual | {"foot_contact": [1] * 4}
    own = {name: every[name] for name in module["INPUTS"]}
    *in_order, command = usual.values()
    expected = module["Policy"]().step(*in_order, command=command)
    assert module["Policy"]().step(*own.values()) == module["Policy"]().step(**own) == expected
    with pytest.raises(TypeError, match="orientation is missing"):
        module["Policy"]().step(command=command)


def test_a_policy_of_the_first_release_exports_with_stand_ins(stored, tmp_path):
    load_policy(stored / "policy_ranges_v1.npz").export(tmp_path / "p.py")
    policy = runpy.run_path(str(tmp_path / "p.py"))["Policy"]()
    with pytest.warns(UserWarning, match="With no"):
        assert policy.step([1, 0, 0, 0], [0] * 3, [0] * 12, [0] * 12, [3, 0, 0])["torque"]
