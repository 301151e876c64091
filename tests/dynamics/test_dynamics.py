import mujoco
import numpy as np
import pytest
from oracles import (
    URDFS,
    Pinocchio,
    assert_close,
    assert_kernel_matches_interpreter,
    random_states,
)

from robot_dynamics import InputError, load_robot
from robot_dynamics.dynamics import Dynamics

CRANE = """
<mujoco><worldbody><body name="cart" euler="10 20 30"><freejoint/>
  <geom type="box" size=".2 .1 .05"/>
  <body pos=".1 0 .1" euler="0 40 0"><joint name="lift" type="slide" axis="0 1 1" armature=".3"/>
    <geom type="capsule" fromto="0 0 0 .1 .2 0" size=".03"/>
    <body pos="0 .2 0"><joint name="slew" axis="1 2 3" pos=".05 0 0" armature=".02"/>
      <geom type="cylinder" size=".05 .1" pos=".1 0 0"/></body>
    <body pos="0 -.2 0"><joint name="hook" axis="0 -1 0"/><geom size=".04" pos="0 0 -.1"/></body>
  </body></body></worldbody></mujoco>
"""


@pytest.mark.parametrize("urdf", URDFS)
def test_dynamics_match_pinocchio(data, urdf):
    robot = load_robot(data / urdf)
    dynamics, oracle = Dynamics(robot), Pinocchio(data / urdf, robot)
    qpos, qvel, qacc = random_states(robot, 9)
    ours = {
        "inverse": dynamics.inverse(qpos, qvel, qacc),
        "mass_matrix": dynamics.mass_matrix(qpos),
        "momentum_matrix": dynamics.centroidal_momentum_matrix(qpos),
        "momentum": dynamics.centroidal_momentum(qpos, qvel),
        "com": dynamics.center_of_mass(qpos),
        "feet": dynamics.foot_positions(qpos),
        "jacobians": dynamics.foot_jacobians(qpos),
    }
    forward = dynamics.forward(qpos, qvel, qacc)
    for k in range(len(qpos)):
        for name, expected in oracle.evaluate(qpos[k], qvel[k], qacc[k]).items():
            assert_close(ours[name][k], expected, 1e-8)
        assert_close(forward[k], oracle.forward(qpos[k], qvel[k], qacc[k]), 1e-8)


def test_a_balancer_that_was_turned_to_face_forward_keeps_its_dynamics(data):
    path = data / "robots/balancebot_urdf/balancebot_simple.xml"
    robot = load_robot(path)
    qpos, qvel, qacc = (values[0] for values in random_states(robot, 1))
    theirs = Pinocchio(path, robot).evaluate(qpos, qvel, qacc)["mass_matrix"]
    # How the joints respond to their torques does not depend on the base's frame.
    ours = Dynamics(robot).mass_matrix(qpos)
    assert_close(np.linalg.inv(ours)[6:, 6:], np.linalg.inv(theirs)[6:, 6:], 1e-8)


def test_builtin_anymal_equals_its_urdf(anymal, anymal_urdf):
    assert anymal.joint_names == anymal_urdf.joint_names
    assert anymal.mass == pytest.approx(52.1348, abs=1e-4)
    assert anymal.mass == pytest.approx(anymal_urdf.mass, rel=1e-12)
    state = random_states(anymal, 20)
    builtin, read = Dynamics(anymal), Dynamics(anymal_urdf)
    assert_close(builtin.inverse(*state), read.inverse(*state), 1e-9)
    assert_close(builtin.foot_positions(state[0]), read.foot_positions(state[0]), 1e-9)


def test_slides_forks_and_armature_match_mujoco(tmp_path):
    (tmp_path / "crane.xml").write_text(CRANE)
    robot = load_robot(tmp_path / "crane.xml")
    dynamics = Dynamics(robot)
    for text in (CRANE, robot.to_mjcf()):
        model = mujoco.MjModel.from_xml_string(text)
        model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONSTRAINT)
        state = mujoco.MjData(model)
        for qpos, qvel, qacc in zip(*random_states(robot, 5), strict=True):
            state.qpos, state.qvel, state.qacc = qpos, qvel, qacc
            mujoco.mj_inverse(model, state)
            assert_close(dynamics.inverse(qpos, qvel, qacc), state.qfrc_inverse, 1e-10)
            assert_close(dynamics.forward(qpos, qvel, state.qfrc_inverse), qacc, 1e-10)
    assert_close(dynamics.body_positions(qpos), state.xpos[1:], 1e-12)
    assert_close(dynamics.body_rotations(qpos), state.xmat[1:].reshape(-1, 3, 3), 1e-12)


def test_foot_forces_act_through_the_jacobians(anymal):
    dynamics = Dynamics(anymal)
    qpos, qvel, qacc = random_states(anymal, 5)
    forces = np.random.default_rng(1).normal(0, 100, (5, 4, 3))
    loaded = dynamics.inverse(qpos, qvel, qacc, forces)
    work = np.einsum("bfij,bfi->bj", dynamics.foot_jacobians(qpos), forces)
    assert_close(loaded, dynamics.inverse(qpos, qvel, qacc) - work, 1e-12)
    assert_close(dynamics.forward(qpos, qvel, loaded, forces), qacc, 1e-10)


def test_a_robot_at_rest_falls_freely(anymal):
    qacc = Dynamics(anymal).forward(anymal.standing_qpos, np.zeros(18), np.zeros(12))
    assert_close(qacc, np.eye(18)[2] * -9.81, 1e-12)


@pytest.mark.parametrize("shape", [(), (0,), (1,), (3, 2), (601,)])
def test_batches_of_any_shape_equal_single_states(anymal, shape):
    dynamics = Dynamics(anymal)
    qpos = random_states(anymal, int(np.prod(shape)))[0].reshape(*shape, 19)
    feet = dynamics.foot_positions(qpos)
    assert feet.shape == (*shape, 4, 3)
    for index in list(np.ndindex(shape))[::7]:
        np.testing.assert_array_equal(feet[index], dynamics.foot_positions(qpos[index]))


def test_a_wrong_shape_is_named(anymal):
    with pytest.raises(InputError, match=r"qvel has shape \(19,\).*18"):
        Dynamics(anymal).inverse(np.ones(19), np.ones(19), np.ones(18))


def test_batches_that_do_not_match_are_named(anymal):
    with pytest.raises(InputError, match=r"do not match: qpos \(3,\), qvel \(2,\), qacc \(\)"):
        Dynamics(anymal).inverse(np.ones((3, 19)), np.ones((2, 18)), np.ones(18))


def test_every_kernel_matches_the_interpreter(anymal):
    dynamics = Dynamics(anymal)
    qpos, qvel, qacc = random_states(anymal, 6)
    dynamics.inverse(qpos, qvel, qacc)
    dynamics.forward(qpos, qvel, qacc)
    dynamics.centroidal_momentum(qpos, qvel)
    for name in [
        "mass_matrix",
        "center_of_mass",
        "centroidal_momentum_matrix",
        "body_positions",
        "body_rotations",
        "foot_positions",
        "foot_jacobians",
    ]:
        getattr(dynamics, name)(qpos)
    assert len(dynamics._functions) == 10
    for function in dynamics._functions.values():
        assert_kernel_matches_interpreter(function.traced().programs[0], function._batch)
