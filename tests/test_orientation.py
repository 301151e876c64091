import casadi as ca
import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.spatial.transform import Rotation

from robot_dynamics import orientation as o

ROTATIONS = Rotation.random(200, rng=0)
QUATS = ROTATIONS.as_quat(canonical=True, scalar_first=True)
ZYX = ROTATIONS.as_euler("ZYX")
angles = st.floats(-50, 50)


def test_conversions_match_scipy():
    matrices = ROTATIONS.as_matrix()
    np.testing.assert_allclose(o.quat_to_rotmat(3 * QUATS), matrices, atol=1e-14)
    np.testing.assert_allclose(o.zyx_to_rotmat(ZYX), matrices, atol=1e-14)
    np.testing.assert_allclose(o.rotmat_to_quat(matrices), QUATS, atol=1e-14)
    np.testing.assert_allclose(o.quat_to_zyx(-QUATS), ZYX, atol=1e-12)
    np.testing.assert_allclose(o.quat_to_euler_wxyz(QUATS), ZYX[:, ::-1], atol=1e-12)
    np.testing.assert_allclose(o.quat_to_yaw(QUATS), ZYX[:, 0], atol=1e-12)
    np.testing.assert_allclose(o.yaw_from_rotmat(matrices.reshape(-1, 9)), ZYX[:, 0], atol=1e-12)


@given(angles, st.sampled_from([np.pi / 2, -np.pi / 2, np.pi / 2 - 1e-9]), angles)
def test_gimbal_lock_keeps_the_rotation(yaw, pitch, roll):
    found = o.quat_to_zyx(o.zyx_to_quat([yaw, pitch, roll]))
    assert abs(found[1]) <= np.pi / 2
    np.testing.assert_allclose(
        o.zyx_to_rotmat(found), o.zyx_to_rotmat([yaw, pitch, roll]), atol=1e-7
    )


@given(angles)
def test_wrapping_changes_an_angle_by_whole_turns(angle):
    turns = (angle - o.wrap_to_pi(angle)) / (2 * np.pi)
    assert abs(o.wrap_to_pi(angle)) <= np.pi
    assert turns == pytest.approx(round(turns), abs=1e-12)


def test_unwrapping_restores_several_turns():
    ramp = np.linspace(0, -20, 100)
    np.testing.assert_allclose(o.unwrap_angles(o.wrap_to_pi(ramp)), ramp, atol=1e-12)


def test_rates_match_finite_differences():
    rates = np.random.default_rng(0).normal(size=ZYX.shape)
    before, after = (Rotation.from_euler("ZYX", ZYX + h * rates) for h in (-1e-6, 1e-6))
    velocity = (after * before.inv()).as_rotvec() / 2e-6
    np.testing.assert_allclose(o.angular_velocity_from_zyx_rates(ZYX, rates), velocity, atol=1e-8)
    np.testing.assert_allclose(o.zyx_rates_from_angular_velocity(ZYX, velocity), rates, atol=1e-6)


@pytest.mark.parametrize("function", [o.quat_to_rotmat, o.quat_to_zyx, o.quat_to_yaw])
def test_symbols_give_the_same_as_numbers(function):
    traced = ca.evalf(function(ca.SX(QUATS[0]))).full().squeeze()
    np.testing.assert_allclose(traced, function(QUATS[0]), atol=1e-14)
