import mujoco
import numpy as np
import pytest
import trimesh

from robot_dynamics import load_robot
from robot_dynamics.errors import ModelError

ARM = """<?xml version="1.0"?>
<robot name="arm">
  <link name="base">
    <inertial><mass value="2"/><inertia ixx="0.1" iyy="0.1" izz="0.1"/></inertial>
    <collision><geometry><box size="0.2 0.2 0.1"/></geometry></collision>
  </link>
  <link name="tip">
    <inertial><mass value="0.5"/><inertia ixx="0.01" iyy="0.01" izz="0.01"/></inertial>
  </link>
  <joint name="elbow" type="revolute">
    <parent link="base"/><child link="tip"/>
    <origin xyz="0 0 0.5" rpy="0 0 1.5707963267948966"/><axis xyz="1 0 0"/>
    <limit lower="-1" upper="1" effort="5" velocity="3"/>
  </joint>
</robot>
"""


@pytest.fixture
def load(tmp_path):
    def loaded(text, encoding="utf-8"):
        (tmp_path / "arm.urdf").write_bytes(text.encode(encoding))
        return load_robot(tmp_path / "arm.urdf")

    return loaded


def test_a_clean_file_needs_no_repair(load):
    robot = load(ARM)
    [joint] = robot.joints
    assert (robot.mass, robot.kind, robot.standing_height, robot.repairs) == (
        2.5,
        "other",
        0.05,
        (),
    )
    assert (joint.lower, joint.upper, joint.torque_limit, joint.speed_limit) == (-1, 1, 5, 3)
    np.testing.assert_array_equal(joint.axis, (0, 1, 0))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (ARM.replace("\n", "\r\n"), "utf-8-sig"),
        (ARM, "utf-16"),
        ("\n<!-- größe -- mm -->\n" + ARM, "utf-8"),
        (ARM.replace('"1.0"?>', '"1.0" encoding="ISO-8859-1"?><!-- é -->'), "latin-1"),
        (ARM.replace('"0 0 0.5"', '" +0.\t0e0\n.5 "'), "utf-8"),
        (ARM.replace('name="arm"', 'name="arm" xmlns="http://www.ros.org"'), "utf-8"),
        (ARM.replace("</robot>", "<gazebo><sensor:camera/></gazebo></robot>"), "utf-8"),
    ],
)
def test_files_as_people_save_them_give_the_same_robot(load, text, encoding):
    assert load(text, encoding).to_mjcf() == load(ARM).to_mjcf()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('value="0.5"', 'value="0,5"', r"arm.urdf:8: .*decimal mark"),
        ('value="0.5"', 'value="nan"', r"arm.urdf:8: .*finite"),
        ('value="0.5"', 'value="-1"', r"arm.urdf:8: .*negative"),
        ('link="tip"', 'link="tips"', r"arm.urdf:10: .*Did you mean 'tip'"),
        ('"revolute"', '"planar"', r"arm.urdf:10: .*Use one of"),
        ('"1 0 0"', '"0 0 0"', r"arm.urdf:12: .*is zero"),
        ('lower="-1"', 'lower="2"', r"arm.urdf:13: .*Swap"),
        ('lower="-1" upper="1"', 'lower="-150" upper="-30"', r"arm.urdf:13: .*radians"),
        ("</joint>", "</jont>", r"arm.urdf:14: .*not well-formed"),
        ('<link name="tip">', '<link name="base">', r"arm.urdf:7: .*repeats the name on line 3"),
        ("</robot>", '<link name="stray"/></robot>', r"arm.urdf:15: .*apart from the rest"),
        (ARM, "", "arm.urdf"),
        (ARM, "<sdf/>", "root element is <sdf>"),
    ],
)
def test_a_malformed_file_names_the_line(load, old, new, message):
    with pytest.raises(ModelError, match=message):
        load(ARM.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "repair"),
    [
        ('izz="0.01"', 'izz="0.05"', "triangle inequality"),
        ('ixx="0.01"', 'ixx="-0.01"', "not positive definite"),
        ('value="0.5"', 'value="0"', "no mass"),
        ('effort="5"', 'effort="0"', "torque limit of every joint"),
        (
            '<box size="0.2 0.2 0.1"/>',
            '<mesh filename="package://a/b.stl"/>',
            "b.stl was not found",
        ),
    ],
)
def test_repairs_are_listed_and_satisfy_mujoco(load, old, new, repair):
    robot = load(ARM.replace(old, new))
    assert any(repair in sentence for sentence in robot.repairs)
    assert mujoco.MjModel.from_xml_string(robot.to_mjcf()).body_mass.sum() == pytest.approx(
        robot.mass
    )


@pytest.mark.parametrize("kind", ["floating", "fixed"])
def test_a_world_link_is_not_the_base(load, kind):
    tie = f'<joint name="tie" type="{kind}"><parent link="world"/><child link="base"/></joint>'
    robot = load(ARM.replace("</robot>", f'<link name="world"/>{tie}</robot>'))
    assert robot.to_mjcf() == load(ARM).to_mjcf()


@pytest.mark.parametrize("suffix", ["stl", "obj", "dae"])
def test_a_collision_mesh_becomes_its_hull(load, tmp_path, suffix):
    (tmp_path / "my meshes").mkdir()
    trimesh.creation.box((200, 200, 300)).export(tmp_path / f"my meshes/base.{suffix}")
    mesh = f'<mesh filename="package://arm/my meshes/base.{suffix}" scale=".001 .001 .001"/>'
    robot = load(ARM.replace('<box size="0.2 0.2 0.1"/>', mesh))
    assert robot.standing_height == pytest.approx(0.15)
    assert mujoco.MjModel.from_xml_string(robot.to_mjcf()).nmesh == 1


def test_names_stay_text_in_the_mjcf(load):
    robot = load(ARM.replace('"elbow"', '"膝 &lt;a&gt; &amp; &quot;b"'))
    assert mujoco.MjModel.from_xml_string(robot.to_mjcf()).joint(1).name == '膝 <a> & "b'


def test_a_missing_file_lists_the_built_ins():
    with pytest.raises(ModelError, match="anymal_c"):
        load_robot("anymal")
