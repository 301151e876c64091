"""Actuators, sensors and pushes, which mean the same in both plants."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from robot_dynamics import InputError, JointCommand, MujocoPlant, NativePlant, Push, load_robot, run
from robot_dynamics.orientation import zyx_to_rotmat
from robot_dynamics.physics import Actuators, Noise, Sensors, Simulator
from robot_dynamics.robot.geometry import Pose

both = pytest.mark.parametrize("plant", [MujocoPlant, NativePlant])


@pytest.fixture(scope="module")
def go2():
    return replace(load_robot("go2"), imu=Pose((0.1, 0, 0.05), zyx_to_rotmat([0.5, 0, np.pi])))


def steps(plant, commands):
    plant.reset()
    return [plant.step(command) for command in commands]


@both
def test_a_dc_motor_follows_its_line(go2, plant):
    rows = steps(
        plant(go2, actuators=Actuators(curve="dc")), [JointCommand(torque=[0, 99, 0] * 4)] * 12
    )
    speeds = np.array([0, *(measurement.qvel[7] for measurement, _ in rows[:-1])])
    assert speeds[-1] > 8
    np.testing.assert_allclose(
        [torques[1] for _, torques in rows], 23.7 * (1 - speeds / 30.1), rtol=1e-5
    )


@both
def test_commands_arrive_late(go2, plant):
    commands = [JointCommand(torque=float(k)) for k in range(1, 8)]
    rows = steps(plant(go2, actuators=Actuators(delay=0.0075)), commands)
    assert [torques[0] for _, torques in rows] == [0, 0, 0, 1, 2, 3, 4]


def test_a_delay_splits_a_step_of_many_substeps(go2):
    whole, single = (Simulator(go2, actuators=Actuators(delay=0.015)) for _ in range(2))
    torques = np.zeros(12)
    for value in (3, -2, 5):
        torques[:] = value
        whole.step(JointCommand(torque=torques), 4)
        for _ in range(4):
            single.step(JointCommand(torque=float(value)))
    np.testing.assert_array_equal(whole.qpos, single.qpos)


@both
def test_the_imu_at_rest_points_up_and_readings_arrive_late(go2, plant):
    rows = steps(
        plant(go2, sensors=Sensors(delay=0.005)),
        [JointCommand(position=go2.standing_joints, kp=200, kd=3)] * 800,
    )
    for (earlier, _), (later, _) in zip(rows[:20], rows[2:], strict=False):
        np.testing.assert_array_equal(later.readings.joint_positions, earlier.qpos[7:])
    last = rows[-1][0].readings
    np.testing.assert_allclose(last.accelerometer, (0, 0, -9.81), atol=0.1)
    np.testing.assert_allclose(last.foot_contact, 1)


def test_both_plants_give_the_same_readings_in_a_leap(go2):
    sensors = Sensors(gyro=Noise(0.1, bias=0.2), orientation=Noise(0.01), foot_contact=Noise(0.01))
    leap = [
        JointCommand(torque=[1, 0, -15] * 2 + [0, 2, -12] * 2)
    ] * 8  # feet off the floor at once
    options = {"sensors": sensors, "seed": 4, "pushes": [Push(0, 40, -80, 1)]}
    ours, theirs = (steps(kind(go2, **options), leap)[-1][0] for kind in (NativePlant, MujocoPlant))
    assert 0.2 < ours.readings.foot_contact.min() < 0.9
    for name, value in vars(ours.readings).items():
        np.testing.assert_allclose(value, getattr(theirs.readings, name), atol=2e-3, err_msg=name)


def test_noise_and_bias_have_their_size_and_depend_on_the_world_alone(go2):
    sensors = Sensors(joint_positions=Noise(0.01, bias=0.05))
    many, few = (Simulator(go2, worlds, sensors=sensors, seed=1) for worlds in (500, 3))
    errors = []
    for _ in range(2):
        np.testing.assert_array_equal(
            few.readings.joint_positions, many.readings.joint_positions[:3]
        )
        errors.append(many.readings.joint_positions - many.qpos[:, 7:])
        many.step()
        few.step()
    assert np.std(errors[0] - errors[1]) == pytest.approx(0.01 * np.sqrt(2), rel=0.05)
    assert np.std(errors[0]) == pytest.approx(np.hypot(0.01, 0.05), rel=0.05)


@both
def test_a_nan_command_is_refused(go2, plant):
    with pytest.raises(InputError, match="Fix the controller"):
        steps(plant(go2), [JointCommand(torque=np.nan)])


@pytest.mark.parametrize(
    ("command", "words"),
    [(None, "Return a JointCommand"), (JointCommand(kp=[1, 2, 3]), "3 numbers in kp")],
)
def test_a_command_of_the_wrong_form_is_refused(go2, command, words):
    controller = SimpleNamespace(period=0.01, reset=list, step=lambda _: command)
    with pytest.raises(InputError, match=words):
        run(controller, MujocoPlant(go2), seconds=1)


@pytest.mark.parametrize("torque", [1e9, 1e11])
def test_mujocos_own_recovery_from_divergence_does_not_pass_for_standing(
    go2, torque, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)  # MuJoCo writes its log here
    legs = (replace(x, joint=replace(x.joint, torque_limit=np.inf)) for x in go2.bodies[1:])
    plant = MujocoPlant(replace(go2, bodies=(go2.bodies[0], *legs)))
    with pytest.raises(InputError, match="MuJoCo diverged"):
        steps(plant, [JointCommand(torque=torque)] * 3)
    steps(plant, [JointCommand()])


def test_a_reset_world_gets_no_command_that_was_on_its_way(go2):
    sim = Simulator(go2, 2, actuators=Actuators(delay=0.02))
    sim.step(JointCommand(torque=2.0))
    sim.reset((0,))
    sim.step(substeps=10)
    assert sim.torques[:, 0].tolist() == [0, 2]
