"""One motor model for every engine, and robots on hobby servos."""

import importlib.util
import json

import mujoco
import numpy as np
import pytest
from sketches import EXAMPLES, ServoDog

from robot_dynamics import JointCommand, Mpc, MujocoPlant, NativePlant, load_robot
from robot_dynamics.cli import main
from robot_dynamics.errors import ConfigError, ModelError
from robot_dynamics.learning import TASKS
from robot_dynamics.physics import Simulator
from robot_dynamics.training import train


def changed(tmp_path, text, name="pup"):
    (tmp_path / "robot.toml").write_text(f'file = "{name}"\n{text}')
    return load_robot(tmp_path / "robot.toml")


def test_a_preset_follows_its_datasheet_and_the_voltage(tmp_path):
    joint = changed(tmp_path, '[servo]\npreset = "mg996r"\nvoltage = 4.8', "dog").joints[0]
    # Tower Pro gives 9.4 kg cm and 0.17 s for 60 degrees at 4.8 V.
    assert joint.torque_limit == pytest.approx(9.4 * 0.098, rel=0.07)
    assert joint.speed_limit == pytest.approx(np.radians(60) / 0.17, rel=0.07)
    for text, message in {
        '[servo]\npreset = "MG996"': "Did you mean 'MG996R'",
        "[servo]\nrate = 50": "no_load_speed is missing",
        '[servo]\npreset = "MG90S"\n[actuators]\ndelay = 0.1': "goes under .servo.",
        "[actuators]\ndelay = 30": r"robot\.toml:3: actuators\.delay is 30",
    }.items():
        with pytest.raises(ConfigError, match=message):
            changed(tmp_path, text, "dog")


@pytest.mark.parametrize(
    ("line", "advice"),
    [("stall_torque = 0.05", "use stronger servos"), ("no_load_speed = 0.17", "1.05 / t rad/s")],
)
def test_weak_servos_are_not_mended_by_raising_the_joints_limits(tmp_path, line, advice):
    problems = " ".join(changed(tmp_path, f"[servo]\n{line}").problems)
    assert advice in problems and "_limit" not in problems


def test_the_mpc_refuses_servos():
    with pytest.raises(ModelError, match="take only positions"):
        Mpc(load_robot("pup"))


@pytest.mark.parametrize("plant", [MujocoPlant, pytest.param(NativePlant, marks=pytest.mark.slow)])
def test_a_servo_waits_ignores_its_play_and_takes_no_torque(tmp_path, plant):
    robot = changed(tmp_path, "[servo]\ngear_loss = 0.3")
    world = plant(robot, start=robot.standing_qpos + np.eye(robot.nq)[2])
    steps = np.r_[0.005, 0.1, np.zeros(10)]
    command = JointCommand(position=robot.standing_joints + steps, kp=1, torque=5)
    torques = np.array([world.step(command)[1] for _ in range(13)])
    assert np.abs(torques[:12]).max() < 1e-6  # 30 ms
    wanted = robot.joints[1].kp * (0.1 - robot.drives.servo.slack)
    assert abs(torques[12, 0]) < 0.03 and 0.69 * wanted < torques[12, 1] < 1.01 * wanted


@pytest.mark.slow
def test_both_engines_lose_as_much_in_the_gears_and_mujoco_replays_it(tmp_path):
    ends = []
    for loss, plant in ((0, MujocoPlant), (0.5, NativePlant), (0.5, MujocoPlant)):
        robot = changed(tmp_path, f"[servo]\ngear_loss = {loss}")
        world = plant(robot, start=robot.standing_qpos + np.eye(robot.nq)[2])
        steps = [
            world.step(JointCommand(position=robot.standing_joints + 0.3, kp=1)) for _ in range(24)
        ]
        ends.append(steps[-1][0].qpos[7:] - robot.standing_joints)
    assert np.abs(ends[1] - ends[2]).max() < 0.1 * np.abs(ends[0] - ends[2]).max()
    model = mujoco.MjModel.from_xml_string(world.to_mjcf())
    data = mujoco.MjData(model)
    data.qpos, data.qvel, data.ctrl = steps[20][0].qpos, steps[20][0].qvel, steps[21][1]
    mujoco.mj_step(model, data)
    assert np.allclose(data.qvel, steps[21][0].qvel, atol=1e-5)


@pytest.mark.slow
def test_each_world_has_its_own_joint_figures(go2):
    sim = Simulator(go2, 4)
    sim.qpos[:, 2] += 1
    for world, name in enumerate(("joint_armature", "joint_damping", "joint_friction"), 1):
        values = np.array(getattr(sim, name))
        values[world] *= 10
        setattr(sim, name, values)
    sim.step(JointCommand(torque=3.0), 10)
    travel = np.abs(sim.qpos[:, 7:] - go2.standing_joints).sum(axis=1)
    assert (travel[1:] < 0.8 * travel[0]).all()


@pytest.fixture(scope="module")
def pups_policy():
    return train(TASKS["velocity"](load_robot("pup")), steps=1).policy


@pytest.mark.slow
def test_an_export_for_servos_takes_no_joint_readings(pups_policy, tmp_path):
    pups_policy.export(tmp_path / "policy.py")
    spec = importlib.util.spec_from_file_location("policy", tmp_path / "policy.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    assert module.INPUTS.keys() == {"orientation", "gyro", "command"}
    targets = module.Policy().step(orientation=[1, 0, 0, 0], gyro=[0] * 3, command=[0] * 3)
    assert np.allclose(targets["position"], load_robot("pup").standing_joints, atol=0.2)


@pytest.mark.slow
def test_the_sketch_calibrates_starts_slowly_and_cuts_off(pups_policy, tmp_path):
    pups_policy.fit(robot := load_robot("pup"))
    dog = ServoDog(pups_policy, tmp_path)
    dog.board.type(b"g")
    assert b"Calibrate first" in dog.board.said() and not dog.pulses().any()
    dog.calibrate()
    for fault, words in (
        (lambda: dog.sense((3, 0, 0)), b"tilted"),
        (dog.board.brown_out, b"Ready"),
    ):
        dog.sense()
        dog.board.power_up()  # the calibration is in flash
        dog.board.type(b"g")
        path = []
        while dog.board.said() == b"Getting up.":
            path.append(np.where(dog.pulses(), dog.angles(), np.nan))
            dog.wait(0.02)
        assert np.diff(np.isfinite(path).sum(axis=1)).max() == 1
        assert np.nanmax(np.abs(np.diff(path, axis=0))) < 0.025
        assert np.allclose(path[-1], robot.standing_joints, atol=0.025)
        fault()
        dog.wait(0.3)
        assert not dog.pulses().any() and words in dog.board.said()


def test_the_sketches_share_one_imu_driver():
    assert len({path.read_bytes() for path in EXAMPLES.glob("*/mpu6050.h")}) == 1


@pytest.mark.slow
def test_sizing_agrees_with_the_runs(stored, go2, tmp_path, capsys, monkeypatch):
    from robot_dynamics.evaluation import walking
    from robot_dynamics.runs import load_run

    monkeypatch.setattr(walking, "_COMMANDS", [(0.4, 0, 0)])
    (tmp_path / "c.toml").write_text(
        "[sizing]\nbattery = 200\nelectronics = 30\nmotor_constant = 1"
    )
    words = ["evaluate", "go2", "--policy", str(stored / "policy_v1.npz"), "--threads", "1"]
    more = ["--suite", "sizing", "--config", str(tmp_path / "c.toml"), "--json"]
    assert main([*words, *more, "--out", str(tmp_path / "sizing")]) == 0
    [figures] = json.loads(capsys.readouterr().out)["sizing"].values()
    assert main([*words, "--out", str(tmp_path / "walk")]) == 0
    rows = load_run(tmp_path / "walk/command1").trajectory
    torques, speeds = rows["ctrl"][200:], rows["qvel"][200:, 6:]
    watts = 30 + (torques * speeds + torques**2).clip(0).sum(axis=1).mean()
    assert figures["commands"]["0.4, 0, 0"] == pytest.approx(
        {"power": watts, "minutes": 12e3 / watts}
    )
    assert figures["joints"][go2.joint_names[2]]["rms_torque"] == pytest.approx(
        np.sqrt(np.mean(torques[:, 2] ** 2))
    )
    assert "FL_calf_joint" in (tmp_path / "sizing/report.html").read_text("utf-8")


def test_a_sweep_varies_the_robots_own_figures(tmp_path):
    from robot_dynamics.sweeps.plan import Plan

    changed(tmp_path, "[joint.FL_hip_joint]\ntorque_limit = 9\n[imu]\nrpy = [0, 0, 1]", "go2")
    text = 'robots = ["go2", "robot.toml"]\n[robot.actuators]\ndelay = 0.01\n[search]\n'
    (file := tmp_path / "s.toml").write_text(text + 'robot.joint."*".torque_limit = [12, 18]')
    robots = [entry.job.controller.robot for entry in Plan(file).entries]
    assert [{*x.joint_values("torque_limit")} for x in robots] == [{12}, {18}] * 2
    assert robots[3].drives.delay == 0.01 and robots[3].imu.rotation[0, 0] < 0.6
    file.write_text(text + "robot.joint.knee.kp = [1]")
    with pytest.raises(ConfigError, match=r"s\.toml:5: .*robot\.joint\.knee matches no joint"):
        Plan(file)
