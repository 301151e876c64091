import numpy as np
import pytest
from builders import quadruped

from robot_dynamics import InputError, JointCommand, load_robot
from robot_dynamics.hardware import Wiring
from robot_dynamics.mpc import derive_settings
from robot_dynamics.orientation import zyx_to_quat


@pytest.fixture
def load(tmp_path):
    def loaded(text, file="my files/made.urdf"):
        (tmp_path / "my files").mkdir(exist_ok=True)
        (tmp_path / "my files/made.urdf").write_text(quadruped())
        (tmp_path / "r.toml").write_text(f"file = '{file}'\n{text}", encoding="utf-8-sig")
        return load_robot(tmp_path / "r.toml")

    return loaded


def test_a_joints_own_table_wins_over_patterns(load):
    robot = load(
        '[joint.a2_joint]\ntorque_limit = 5000\n[joint."*"]\ntorque_limit = 9\narmature = 0\n'
        'speed_limit = inf\n[joint."?2_joint"]\ntorque_limit = 12\nkp = 7\nstanding = -1.0'
    )
    assert robot.joint_values("torque_limit")[:6].tolist() == [9, 9, 5000, 9, 9, 12]
    assert (robot.joints[0].armature, robot.joints[0].speed_limit) == (0, np.inf)
    assert (robot.joints[5].kp, robot.standing_joints[5]) == (7, -1)
    assert not any("placeholder" in repair for repair in robot.repairs)


def test_a_builtin_takes_new_masses_inertias_and_tuning(load):
    robot = load(
        "name = 'heavy'\n[link.torso]\nmass = 7.6\n[link.LF_hip]\nmoments = [1, 1, 1]", "dog"
    )
    assert (robot.name, robot.mass, robot.gravity) == ("heavy", pytest.approx(8.8), 9.8)
    np.testing.assert_allclose(
        robot.bodies[0].inertia.matrix, 2 * load_robot("dog").bodies[0].inertia.matrix
    )
    np.testing.assert_allclose(robot.bodies[1].inertia.matrix, np.eye(3))
    mpc, wbc = derive_settings(load("[mpc]\nhorizon = 0.7\n[wbc]\nmethod = 'rnea'", "anymal_c"))
    assert (mpc.horizon, mpc.base_height, wbc.method) == (0.7, 0.575, "rnea")


def test_signs_offsets_and_the_imus_mounting_convert_real_signals(load):
    robot = load(
        "[anatomy]\nforward = '-x'\n[imu]\nposition = [0.1, 0, 0]\nrpy = [0, 0, 1.5707963267949]\n"
        "[joint.a1_joint]\nsign = -1\noffset = 0.5"
    )
    wiring, joints = Wiring(robot), np.linspace(0.1, 1.2, 12)
    motors = wiring.motor_command(JointCommand(position=joints, velocity=joints, torque=2.0))
    assert (motors.position[1], motors.torque[1], motors.torque[0]) == pytest.approx((0.3, -2, 2))
    np.testing.assert_allclose(wiring.joint_state(motors.position, motors.velocity), [joints] * 2)

    # The IMU's x axis is the file's +y, which is the robot's right.
    np.testing.assert_allclose(robot.imu.position, (-0.1, 0, 0))
    quat, spin = wiring.base_rotation(zyx_to_quat([-np.pi / 2, 0, 0]), [1, 0, 0])
    np.testing.assert_allclose([*quat, *spin], (1, 0, 0, 0, 0, -1, 0), atol=1e-9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[joint.a1]\nkp = 1", "r.toml:2: joint.a1 matches no joint. Use one of: a0_joint"),
        ("[joint.a1_joint]\neffort = 1", "r.toml:3: joint.a1_joint.effort is not a setting"),
        ('[joint."*"]\n\ntorque_limit = -1', "r.toml:4: .*use more than 0"),
        ('[joint."*"]\nsign = 2', "r.toml:3: .*Use one of: 1, -1"),
        ("[joint]\ntorque_limit = 2", "r.toml:3: joint.torque_limit matches no joint"),
        ("[joint.a1_joint]\nlower = 1\nupper = 0", "r.toml:3: .*Swap"),
        ("[joint.a1_joint]\nupper = 1\nstanding = 45", "r.toml:4: .*in radians"),
        ("[link.a2]\nfoot = [0, 0]", "r.toml:3: .*give a list of 3"),
        ("[link.a2]\nfoot = [0, 0, -1]", "r.toml:3: .*no foot_radius"),
        ("[imu]\nlink = 'a1'", "r.toml:3: imu.link 'a1' is not on the base"),
        ("[anatomy]\nforward = 'ahead'", r"r.toml:3: .*\+x"),
        ("[anatomy]\nfeet = ['b2', 'a2', 'd2', 'c2']", 'write feet = ."a2", "b2", "c2", "d2"'),
        ("[anatomy]\nstanding_height = 0.6", "The nearest is 0.42"),
        ("[anatomy]\nfeet = ['a2', 'b2', 'c2', 'e2']", "'e2', which is no link"),
        ("[anatomy]\nfeet = ['a2', 'a2', 'c2', 'd2']", "separate legs"),
        ("[joints]", "r.toml:2: .*Did you mean 'joint'"),
        ("[mpc]\nhorizon = 0", "r.toml:3: mpc.horizon"),
    ],
)
def test_mistakes_name_the_line(load, text, message):
    with pytest.raises(InputError, match=message):
        derive_settings(load(text))


def test_a_toml_must_name_a_robot(tmp_path):
    (tmp_path / "r.toml").write_text("[mpc]")
    with pytest.raises(InputError, match="file is missing"):
        load_robot(tmp_path / "r.toml")
