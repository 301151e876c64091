import pytest
import trimesh

from robot_dynamics import load_robot
from robot_dynamics.errors import ModelError

NAMESPACE = 'xmlns:xacro="http://www.ros.org/wiki/xacro"'
PARTS = f"""<robot {NAMESPACE}>
  <xacro:macro name="part" params="name mass">
    <link name="${{name}}">
      <inertial><mass value="${{mass * 2}}"/><inertia ixx="1" iyy="1" izz="1"/></inertial>
      <collision><geometry><mesh filename="package://looks/part.stl"/></geometry></collision>
    </link>
  </xacro:macro>
</robot>"""
MAIN = f"""<?xml version="1.0"?>
<robot name="größe" {NAMESPACE}>
  <xacro:arg name="heavy" default="false"/>
  <xacro:include filename="$(find my_robot)/urdf/parts.xacro"/>
  <xacro:if value="$(arg heavy)"><xacro:part name="base" mass="5"/></xacro:if>
  <xacro:unless value="$(arg heavy)"><xacro:part name="base" mass="1"/></xacro:unless>
</robot>"""


@pytest.fixture
def write(tmp_path):
    """Lay out two packages as a download leaves them: one's folder is not named after it."""
    folder = tmp_path / "my ws/my_robot-main/urdf"
    folder.mkdir(parents=True)
    (folder.parent / "package.xml").write_text("<package><name>my_robot</name></package>")
    (folder / "parts.xacro").write_text(PARTS)
    (tmp_path / "my ws/looks").mkdir()
    trimesh.creation.box((0.2, 0.2, 0.2)).export(tmp_path / "my ws/looks/part.stl")

    def written(text, name="main.urdf.xacro"):
        (folder / name).write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
        return folder / name

    return written


@pytest.mark.parametrize("name", ["main.urdf.xacro", "main.urdf"])
def test_macros_includes_and_packages_need_no_ros(write, name):
    robot = load_robot(write(MAIN, name))
    assert (robot.name, robot.mass, robot.repairs) == ("größe", 2, ())
    assert robot.standing_height == pytest.approx(0.1)


def test_the_toml_gives_arguments_and_packages(write):
    write(MAIN.replace("find my_robot", "find elsewhere"))
    toml = "file = 'main.urdf.xacro'\n[xacro]\nheavy = true\n[packages]\nelsewhere = '..'"
    assert load_robot(write(toml, "robot.toml")).mass == 10


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("find my_robot", "find absent", r'\[packages\]\n +"absent" = '),
        ('<xacro:arg name="heavy" default="false"/>', "", r'\[xacro\]\n +"heavy" = '),
        ('mass="1"', 'mass="${oops}"', "main.urdf.xacro: .*oops"),
        ("parts.xacro", "main.urdf.xacro", "xacro cannot expand"),
        ('mass="1"', 'mass="-1"', "main.urdf.xacro, once expanded: .*negative"),
    ],
)
def test_what_cannot_be_expanded_is_explained(write, old, new, message):
    with pytest.raises(ModelError, match=message):
        load_robot(write(MAIN.replace(old, new)))
