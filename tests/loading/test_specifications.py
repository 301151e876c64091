"""Each reader against its format's own specification."""

import math
import re

import mujoco
import numpy as np
import pytest
import trimesh
from spoiling import dog, joint, link

from robot_dynamics import InputError, load_robot

DOG = dog()
PAIR = '<robot name="pair" version="1.1">{}</robot>'.format(
    link("a", 1, (0.2, 0.2, 0.2))
    + link("b", 1, (0.2, 0.2, 0.2), "0.1 0 0")
    + joint("j", "a", "b", "0 0 0.3", "0 0 1", (-1, 1))
)
ARM = """<mujoco>{top}<worldbody><body name="a" pos="0 0 1"><freejoint/><geom size=".1"/>
<body name="b" pos="0 0 .25"><joint name="j" {joint}/><geom size=".06"/>{inside}</body></body>
</worldbody><actuator>{motors}</actuator></mujoco>"""
WHEELS = """<mujoco><worldbody><geom type="plane" size="0 0 1"/>
<body name="a" pos="0 0 .05" {root}><freejoint/>
<geom type="box" pos="0 0 {z}" size=".03 .05 .03" mass="1"/>{more}
<body pos="0 .1 0"><joint name="l" axis="0 1 0"/>
<geom type="cylinder" size=".05 .002" zaxis="0 1 0"/></body>
<body pos="0 -.1 0"><joint name="r" axis="0 1 0"/>
<geom type="cylinder" size=".05 .002" zaxis="0 1 0"/></body>
</body></worldbody></mujoco>"""


@pytest.fixture
def load(tmp_path):
    def load(text, name="robot.xml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return load_robot(tmp_path / name)

    return load


def arm(top="", joint="", inside="", motors=""):
    return ARM.format(top=top, joint=joint, inside=inside, motors=motors)


def wheels(root="", z=0.12, more=""):
    return WHEELS.format(root=root, z=z, more=more)


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("inertial>", "Inertial>", "Took <Inertial> for <inertial> (line 2)."),
        ("inertial>", "intertial>", "Took <intertial> for <inertial> (line 2)."),
        ("<axis", "<Axis", "Took <Axis> for <axis> (line 7)."),
        ("<limit", "<limits", "Took <limits> for <limit> (line 7)."),
        ("collision>", "colision>", "Took <colision> for <collision> (line 2)."),
        ('xyz="0.12', 'xzy="0.12', "Took xzy= in <origin> for xyz= (line 7)."),
        ("velocity=", "velocty=", "Took velocty= in <limit> for velocity= (line 7)."),
    ],
)
def test_a_near_miss_is_read_as_meant_and_listed_with_its_line(load, right, wrong, words):
    robot = load(DOG.replace(right, wrong, 2))
    assert words in robot.repairs and robot.to_mjcf() == load(DOG).to_mjcf()


@pytest.mark.parametrize(
    ("extra", "words"),
    [
        ('<origin xyz="1 0 0"/>', "Left out <origin>: its <joint> has one already (line 7)."),
        ('<mass value="1"/>', "Left out <mass>, which has no place in <joint> (line 7)."),
        ('<safety_controller k_velocity="1"/>', "<safety_controller> of fl_roll (line 7)."),
        ('<gazebo><Axis/></gazebo><calibration rising="0"/><hardware kind="x"/>', None),
    ],
)
def test_what_is_dropped_is_listed_and_extensions_are_not(load, extra, words):
    added = set(load(DOG.replace("</joint>", extra + "</joint>", 1)).repairs) - set(
        load(DOG).repairs
    )
    assert [words in x for x in added] == [True] * bool(words)


def test_a_quaternion_turns_an_origin(load):
    turned = PAIR.replace('rpy="0 0 0"', 'quat_xyzw="0.7071068 0 0 0.7071068"')
    assert load(turned).joints[0].axis == pytest.approx((0, -1, 0))
    with pytest.raises(InputError, match="both rpy and quat_xyzw"):
        load(turned.replace("quat_xyzw", 'rpy="0 0 0" quat_xyzw'))


def test_a_joint_whose_limits_are_equal_is_fixed_there(load):
    robot = load(PAIR.replace('lower="-1" upper="1"', 'lower="0.5" upper="0.5"'))
    assert not robot.joints and any(
        "both limits at 0.5; fixed it there" in x for x in robot.repairs
    )
    assert robot.bodies[0].inertia.com[:2] == pytest.approx(
        0.05 * np.array([math.cos(0.5), math.sin(0.5)])
    )


@pytest.mark.parametrize("metres", [0.0254, 0.01, 1])
def test_a_collada_mesh_is_scaled_by_its_unit(load, tmp_path, metres):
    text = trimesh.creation.icosphere(3, 0.015 / metres).export(file_type="dae").decode()
    text = re.sub("<unit[^>]*>", "", text).replace(
        "</asset>", f'<unit meter="{metres}"/></asset>', 1
    )
    (tmp_path / "toe.dae").write_text(text, encoding="utf-8")
    robot = load(DOG.replace('<sphere radius="0.015"/>', '<mesh filename="toe.dae"/>'))
    assert robot.standing_height == pytest.approx(load(DOG).standing_height, abs=0.002)


def test_all_missing_xacro_arguments_are_named_at_once(load):
    uses = "".join(
        f'<xacro:property name="{x}" value="${{2 * $(arg {x})}}"/><a b="${{{x}}}"/>' for x in "pqrs"
    )
    with pytest.raises(InputError, match="arguments 'p', 'q', 'r', 's' have no value"):
        load(f'<robot xmlns:xacro="http://www.ros.org/wiki/xacro">{uses}</robot>', "robot.xacro")


@pytest.mark.parametrize(
    ("top", "motors", "torque"),
    [
        ("", '<dcmotor joint="j" motorconst="0.2" resistance="8" ctrlrange="-6 6"/>', 0.15),
        (
            "",
            '<dcmotor joint="j" motorconst=".2" resistance="8" inductance=".08" ctrlrange="-6 6"/>',
            0.15,
        ),
        ("", '<general joint="j" dyntype="integrator" ctrlrange="-90 90" actrange="-3 3"/>', 3),
        ("", '<general joint="j" dyntype="filter" dynprm="0.1" ctrlrange="-4 4" gear="2"/>', 8),
        ("", '<velocity joint="j" kv="0.5" ctrlrange="-10 10"/>', 5),
        ("", '<position joint="j" kp="2" ctrlrange="-1 1"/>', math.inf),
        (
            '<option actuatorgroupdisable="2"/>',
            '<motor joint="j" ctrlrange="-5 5"/><position joint="j" forcerange="-7 7" group="2"/>',
            5,
        ),
    ],
)
def test_a_torque_limit_is_what_mujoco_delivers_at_a_stall(load, top, motors, torque):
    assert load(arm(top, motors=motors)).joints[0].torque_limit == pytest.approx(torque)


def test_a_turned_root_stands_as_mujoco_places_it(load):
    robot = load(wheels('euler="180 0 0"', -0.12))
    assert robot.balances and robot.problems == () and robot.standing_height == pytest.approx(0.05)


def test_a_joint_rests_at_its_ref(load):
    mast = '<body pos="0 0 .16"><joint name="m" axis="0 1 0" ref="90" range="0 120"/>'
    mast += '<geom type="capsule" size=".01" fromto="0 0 0 0 0 .1"/></body>'
    robot = load(wheels(more=mast))
    assert robot.standing_joints[0] == pytest.approx(math.pi / 2)
    assert robot.body_poses(robot.standing_joints)[1].apply(
        robot.bodies[1].inertia.com
    ) == pytest.approx((0, 0, 0.21))


def test_a_geom_whose_mask_misses_the_floor_is_not_stood_on(load):
    robot = load(wheels(more='<geom size=".08" mass="0" contype="4" conaffinity="4"/>'))
    assert robot.standing_height == pytest.approx(0.05) and "miss the floor" in " ".join(
        robot.repairs
    )


@pytest.mark.parametrize(
    ("top", "moments"),
    [('boundinertia="0.004"', "1e-7 1e-7 1e-7"), ('balanceinertia="true"', ".001 .001 .007")],
)
def test_an_inertia_is_as_mujoco_compiles_it(load, top, moments):
    text = arm(
        f"<compiler {top}/>", inside=f'<inertial pos="0 0 0" mass="1" diaginertia="{moments}"/>'
    )
    expected = np.diag(mujoco.MjModel.from_xml_string(text).body_inertia[2])
    assert load(text).bodies[1].inertia.matrix == pytest.approx(expected)


@pytest.mark.parametrize("is_attached", [True, False], ids=["attach", "strippath"])
def test_meshes_and_keyframes_are_found_where_mujoco_finds_them(load, tmp_path, is_attached):
    (tmp_path / "arm/parts").mkdir(parents=True)
    trimesh.creation.box((0.1, 0.1, 0.2)).export(tmp_path / "arm/parts/block.stl")
    options, file = ("", "block.stl") if is_attached else ('strippath="true"', "C:/cad/block.stl")
    top = f'<compiler meshdir="parts" {options}/><asset><mesh name="block" file="{file}"/></asset>'
    top += '<keyframe><key name="home" qpos="0 0 1 1 0 0 0 0.4"/></keyframe>'
    robot, path = (
        load(arm(top, inside='<geom type="mesh" mesh="block"/>'), "arm/arm.xml"),
        "arm/arm.xml",
    )
    if is_attached:
        asset = '<asset><model name="m" file="arm/arm.xml"/></asset>'
        world = '<worldbody><attach model="m" body="a" prefix="my_"/></worldbody>'
        robot, path = load(f"<mujoco>{asset}{world}</mujoco>"), "robot.xml"
    assert robot.mass == pytest.approx(
        mujoco.MjModel.from_xml_path(str(tmp_path / path)).body_mass.sum()
    )
    assert robot.standing_joints == pytest.approx([0.4])


def test_an_include_is_found_beside_a_file_of_any_name(load):
    mass = load(arm(), "models/arm.xml").mass
    assert load('<mujoco><include file="arm.xml"/></mujoco>', "models/scene.mjcf").mass == mass
