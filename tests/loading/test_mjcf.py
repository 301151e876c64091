import mujoco
import numpy as np
import pytest

from robot_dynamics import load_robot

ARM = """
<mujoco>
  <worldbody><body name="base"><freejoint/><geom size="0.1"/>
    <body name="arm" pos="0.3 0 0">
      <joint name="elbow" damping="1" armature="0.1"/><geom size="0.1"/>{}
    </body>
  </body></worldbody>
  <actuator>{}</actuator>
</mujoco>
"""


@pytest.fixture
def load(tmp_path):
    def load(actuators="", welded=""):
        (path := tmp_path / "arm.xml").write_text(ARM.format(welded, actuators))
        return load_robot(path)

    return load


def test_an_actuators_damping_and_armature_act_on_its_joint_as_in_mujoco(load):
    motors = """<motor joint="elbow" gear="3" damping="2" armature="0.5"/>
        <motor jointinparent="elbow" gear="-2" damping="1" armature="0.25"/>"""
    model = mujoco.MjModel.from_xml_string(ARM.format("", motors))
    state, column = mujoco.MjData(model), np.zeros(7)
    state.qvel[6] = 1
    mujoco.mj_forward(model, state)
    mujoco.mj_mulM(model, state, column, state.qvel)
    (joint,) = load(motors).joints
    assert joint.damping == pytest.approx(-state.qfrc_passive[6])
    assert joint.armature == pytest.approx(column[6] - model.body("arm").inertia[2])


def test_damping_that_is_not_linear_is_listed(load):
    robot = load('<motor joint="elbow" damping="2 0.5"/>')
    assert robot.joints[0].damping == 3
    assert any("beyond the linear" in repair for repair in robot.repairs)


@pytest.mark.parametrize("drive", ["joint", "jointinparent"])
def test_a_motor_gives_its_joint_a_torque_limit(load, drive):
    robot = load(f'<motor {drive}="elbow" gear="3" ctrlrange="-2 2"/>')
    assert robot.joints[0].torque_limit == 6


def test_an_invalid_fused_inertia_names_the_welded_links_at_fault(load):
    part = '<body name="{}"><inertial pos="0 0 0" mass="1" diaginertia="1 1 {}"/></body>'
    parts = part.format("lamp", 9) + part.format("cover", 1) + part.format("camera", 8)
    (repair,) = (x for x in load(welded=parts).repairs if "triangle" in x)
    assert all(name in repair for name in ("arm", "lamp", "camera")) and "cover" not in repair
