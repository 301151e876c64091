import itertools
import math
import re

import numpy as np
import pytest

from robot_dynamics import InputError, load_robot
from robot_dynamics._base.settings import to_table
from robot_dynamics.balancer import Design, Parameters
from robot_dynamics.loading.template import write_template
from robot_dynamics.orientation import quat_to_zyx, rotmat_to_quat, zyx_to_rotmat
from robot_dynamics.robot.axle import Axle

TEXT = """[wheels]
radius = 0.04
track = 0.18
mass = 0.05
[body]
mass = 1.0
com_height = 0.1
pitch_inertia = 0.004
[motor]
kind = "dc"
volts = 12
stall_torque = 0.5
no_load_rpm = 300
encoder_counts = 0
"""


@pytest.fixture
def load(tmp_path):
    def loaded(text, name="mine.toml"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return load_robot(tmp_path / name)

    return loaded


def test_stated_figures_come_back_as_parameters(load):
    text = TEXT.replace("[body]", "inertia = 5e-5\n[body]\nyaw_inertia = 0.003\ncom_forward = 0.01")
    robot = load(text)
    p = Parameters.of(robot)
    assert (robot.kind, robot.name, robot.mass, robot.repairs) == ("balancer", "mine", 1.1, ())
    assert (p.body_mass, p.wheels_mass, p.wheel_radius, p.track) == pytest.approx(
        (1, 0.1, 0.04, 0.18)
    )
    assert (p.pitch_inertia, p.com_distance) == pytest.approx((0.004, math.hypot(0.1, 0.01)))
    assert p.back_emf == pytest.approx(0.5 / (10 * math.pi))
    assert Axle.of(robot).balance_lean == pytest.approx(-math.atan(0.1))
    assert p.yaw_inertia == pytest.approx(0.003 + 2 * 5e-5 * 2.25**2, rel=0.03)


def test_a_swing_a_size_and_parts_give_the_same_box(load):
    inertia = (0.06**2 + 0.2**2) / 12
    period = 2 * math.pi * math.sqrt((inertia + 0.1**2) / (9.81 * 0.1))
    halves = "".join(
        f"[part.{name}]\nmass = 0.5\nsize = [0.06, 0.1, 0.1]\nat = [0, 0, {z}]\n"
        for name, z in (("low", 0.05), ("high", 0.15))
    )
    for text in (
        TEXT.replace("pitch_inertia = 0.004", f"swing_period = {period}"),
        TEXT.replace("pitch_inertia = 0.004", "size = [0.06, 0.1, 0.2]"),
        re.sub(r"\[body].*(?=\[motor)", halves, TEXT, flags=re.S),
    ):
        p = Parameters.of(load(text))
        assert (p.body_mass, p.com_distance, p.pitch_inertia) == pytest.approx((1, 0.1, inertia))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("track = 0.18\n", "", r"toml:1: wheels.track is missing"),
        ("com_height", "com_hieght", r"toml:7: .*Did you mean 'com_height'"),
        ("[wheels]", "[wheel]", "Did you mean 'wheels'"),
        ("pitch_inertia = 0.004", "", "swing_period"),
        ("radius = 0.04", "radius = 40", r"toml:2: .*millimetres"),
        ("radius = 0.04", "diameter = 6.5", "centimetres"),
        ("radius = 0.04", "radius = 0.04\ndiameter = 0.08", "Keep one"),
        ("track = 0.18", "track = 180", r"toml:3: .*millimetres"),
        ("com_height = 0.1", "com_height = 2", r"toml:7: .*millimetres"),
        ("com_height = 0.1", "com_height = -0.02", r"toml:7: .*0.02 m below the axle"),
        ("mass = 1.0", "mass = 950", "toml:6: .*grams"),
        ("mass = 0.05", "mass = 50", "toml:4: .*grams"),
        ("pitch_inertia = 0.004", "pitch_inertia = 40", "kg m\\^2"),
        ("pitch_inertia = 0.004", "swing_period = 0.4", "there and back"),
        ("pitch_inertia = 0.004", "swing_period = 7.5", "divide by ten"),
        ("stall_torque = 0.5", "stall_torque = 0.005", "too weak"),
        ("no_load_rpm = 300\n", "", "no_load_speed is missing.*no_load_rpm"),
        ("no_load_rpm = 300", 'no_load_rpm = "300 rpm"', "toml:13: .*number"),
        ('"dc"', '"DC motor"', "Use one of: dc, stepper, torque"),
        ("volts = 12", "volts = 12\ndead_band = 30", "use volts"),
        ("[motor]", "[lqr]\ndelay = 5\n[motor]", "toml:10: .*5 ms is 0.005"),
        ("[motor]", "[imu]\nrpy = [0, 0, 90]\n[motor]", "degrees"),
        ("[wheels]", 'file = "balancer"\n[wheels]', "Remove one"),
    ],
)
def test_each_mistake_is_named(load, old, new, message):
    with pytest.raises(InputError, match=message):
        Design(load(TEXT.replace(old, new)))


def urdf(file_R_robot, signs=(1, 1), com=(0.01, 0, 0.3), floor=0.05):
    """Return one balancer, drawn in turned axes, with its origin on the floor."""

    def at(point, rotation=(0, 0, 0)):
        rpy = quat_to_zyx(rotmat_to_quat(file_R_robot @ zyx_to_rotmat(rotation)))[::-1]
        return '<origin xyz="{} {} {}" rpy="{} {} {}"/>'.format(*file_R_robot @ point, *rpy)

    text = f"""<robot name="made"><link name="body"><inertial>{at(com)}<mass value="2"/>
        <inertia ixx="0.03" iyy="0.02" izz="0.015"/></inertial></link>"""
    for name, y, sign in zip("ab", (-0.1, 0.1), signs, strict=True):
        text += f"""<link name="{name}"><inertial><mass value="0.1"/>
            <inertia ixx="1e-4" iyy="1e-4" izz="1.5e-4"/></inertial>
            <collision><geometry><cylinder radius="0.05" length="0.03"/></geometry></collision>
            </link>
            <joint name="{name}" type="continuous"><parent link="body"/><child link="{name}"/>
            {at((0, y, floor), (0, 0, np.pi / 2))}<axis xyz="0 0 {sign}"/></joint>"""
    return text + "</robot>"


@pytest.mark.parametrize(
    ("turn", "signs"),
    list(
        itertools.product(
            [
                (np.pi / 2, 0, 0),
                (np.pi, 0, 0),
                (0.7, 0, 0),
                (0, 0, -np.pi / 2),
                (np.pi / 2, np.pi / 2, 0),
            ],
            [(1, -1), (-1, -1)],
        )
    ),
)
def test_a_files_axes_do_not_change_the_robot(load, turn, signs):
    plain, turned = (
        load(urdf(np.eye(3)), "a.urdf"),
        load(urdf(zyx_to_rotmat(turn), signs), "b.urdf"),
    )
    assert to_table(Parameters.of(turned)) == pytest.approx(
        to_table(Parameters.of(plain)), abs=1e-7
    )
    assert abs(Axle.of(turned).balance_lean) == pytest.approx(math.atan2(0.01, 0.25))
    assert turned.standing_height == pytest.approx(0.05)
    assert np.prod(Axle.of(turned).signs) == np.prod(signs)


def test_a_file_that_cannot_balance_says_why(load, go2):
    hanging = load(urdf(np.eye(3), com=(0, 0, 0.03)), "a.urdf")
    assert "0.02 m below the axle" in hanging.problems[0]
    with pytest.raises(InputError, match="below the axle"):
        Design(hanging)
    with pytest.raises(InputError, match="4 legs"):
        Design(go2)
    with pytest.raises(InputError, match="toml:2: motor is for a robot on two wheels"):
        load('file = "go2"\n[motor]\nkind = "torque"\nmax_torque = 1')


def test_a_urdf_takes_a_motor_and_the_built_in_is_its_own_template(load, tmp_path):
    load(urdf(np.eye(3)), "a.urdf")
    robot = load('file = "a.urdf"\n' + TEXT[TEXT.index("[motor]") :])
    assert robot.joint_values("speed_limit") == pytest.approx(10 * math.pi)
    builtin = load_robot("balancer")
    copy = load(write_template("balancer", builtin, tmp_path))
    assert np.array_equal(Design(copy).gain, Design(builtin).gain)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("no_load_speed = 330", "no_load_rpm"),
        ("stall_torque = 4.7", "stall_torque_kgcm"),
        ("encoder_counts = 11", "gear ratio"),
    ],
)
def test_a_slip_in_reading_a_datasheet_is_pointed_out(tmp_path, line, words):
    (file := tmp_path / "robot.toml").write_text(f'file = "balancer"\n[motor]\n{line}')
    assert words in " ".join(load_robot(file).problems)
