import mujoco
import numpy as np
import pytest
from oracles import assert_close, random_states

from robot_dynamics import load_robot
from robot_dynamics.dynamics import Dynamics
from robot_dynamics.errors import ModelError

FILES = [  # with the mass that Pinocchio or MuJoCo gives
    ("ocs2/anymal_c/anymal.urdf", 52.135, "quadruped"),
    ("robots/a1_urdf/a1.urdf", 13.741, "quadruped"),
    ("robots/go2_urdf/go2_description.urdf", 16.087, "quadruped"),
    ("robots/solo12_urdf/solo12.urdf", 2.500, "quadruped"),
    ("robots/upkie_urdf/upkie.urdf", 5.339, "balancer"),
    ("robots/balancebot_urdf/balancebot_simple.xml", 1.000, "balancer"),
    ("robots/anymal_c_mjcf/anymal_c.xml", 44.965, "quadruped"),
    ("robots/anymal_c_mjcf/scene.xml", 44.965, "quadruped"),
    ("robots/go2_mjcf/go2.xml", 15.206, "quadruped"),
    ("robots/go2_mjcf/scene.xml", 15.206, "quadruped"),
    ("robots/balancer_mjcf/robot-02.xml", 0.578, "balancer"),
    ("robots/balancer_mjcf/scene.xml", 0.578, "balancer"),
]


@pytest.mark.parametrize(("file", "mass", "kind"), FILES)
def test_real_files_load_and_stand_on_mujocos_floor(data, file, mass, kind):
    robot = load_robot(data / file)
    assert (round(robot.mass, 3), robot.kind) == (mass, kind)
    model = mujoco.MjModel.from_xml_string(robot.to_mjcf())
    assert model.body_mass.sum() == pytest.approx(robot.mass, rel=1e-12)
    assert [model.joint(i).name for i in range(1, model.njnt)] == robot.joint_names
    assert (robot.joint_values("lower") <= robot.standing_joints).all()
    assert (robot.standing_joints <= robot.joint_values("upper")).all()

    state = mujoco.MjData(model)
    for lift, touching in ((1e-4, 0), (-1e-3, len(robot.legs or robot.wheels))):
        state.qpos = robot.standing_qpos
        state.qpos[2] += lift
        mujoco.mj_forward(model, state)
        assert len(set(model.geom_bodyid[state.contact.geom2])) == touching


@pytest.mark.parametrize("file", ["go2_mjcf/scene.xml", "anymal_c_mjcf/scene.xml"])
def test_mjcf_mass_matrix_matches_mujocos_own_reading(data, file):
    spec = mujoco.MjSpec.from_file(str(data / "robots" / file))
    for geom in spec.geoms:
        geom.material = ""
    for element in (
        *(g for g in spec.geoms if g.meshname),
        *spec.meshes,
        *spec.materials,
        *spec.textures,
    ):
        spec.delete(element)
    model, robot = spec.compile(), load_robot(data / "robots" / file)
    model.dof_armature[6:] = np.where(
        model.dof_armature[6:], model.dof_armature[6:], robot.joints[0].armature
    )
    state, expected = mujoco.MjData(model), np.zeros((18, 18))
    state.qpos = random_states(robot, 1)[0][0]
    mujoco.mj_forward(model, state)
    for column, unit in zip(expected, np.eye(18), strict=True):
        mujoco.mj_mulM(model, state, column, unit)
    assert_close(Dynamics(robot).mass_matrix(state.qpos), expected, 1e-8)


def test_anymals_faulty_inertias_are_listed(anymal_urdf):
    assert sum("triangle" in repair for repair in anymal_urdf.repairs) == 4
    assert any("'hatch'" in repair for repair in anymal_urdf.repairs)
    assert [leg.foot_name for leg in anymal_urdf.legs] == [
        "LF_FOOT",
        "RF_FOOT",
        "LH_FOOT",
        "RH_FOOT",
    ]


def test_our_own_mjcf_reads_back(anymal, tmp_path):
    (tmp_path / "robot.mjcf").write_text(anymal.to_mjcf())
    again = load_robot(tmp_path / "robot.mjcf")
    np.testing.assert_allclose(again.standing_qpos, anymal.standing_qpos, atol=1e-12)
    np.testing.assert_allclose(again.legs[2].foot, anymal.legs[2].foot, atol=1e-12)
    np.testing.assert_array_equal(again.joint_values("torque_limit"), 80)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('<body>\n<geom size="1" kind="x"/></body>', r"bad.xml:3: .*kind"),
        ('<body><geom size="1"/><body><joint type="ball"/><geom size="1"/></body></body>', "ball"),
        ("", "no <body>"),
    ],
)
def test_a_bad_mjcf_is_explained(tmp_path, body, message):
    (tmp_path / "bad.xml").write_text(f"<mujoco><worldbody>\n{body}</worldbody></mujoco>")
    with pytest.raises(ModelError, match=message):
        load_robot(tmp_path / "bad.xml")
