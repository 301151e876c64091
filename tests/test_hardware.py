import numpy as np
import pytest

from robot_dynamics import JointCommand, Measurement
from robot_dynamics.errors import MeasurementError
from robot_dynamics.hardware.actuators import Motors


def test_a_command_is_pd_plus_feed_forward(anymal):
    command = JointCommand(position=np.full(12, 0.5), velocity=1.0, kp=10.0, kd=2.0, torque=3.0)
    torques = Motors(anymal).torques(command, np.full(12, 0.2), np.full(12, -1.0))
    np.testing.assert_allclose(torques, 10 * 0.3 + 2 * 2 + 3)


@pytest.mark.parametrize(("speed", "most"), [(0, 80), (6, 80), (6.75, 40), (7.5, 0), (20, 0)])
def test_driving_torque_fades_near_the_speed_limit_and_braking_does_not(anymal, speed, most):
    motors = Motors(anymal)
    np.testing.assert_allclose(np.array(motors.bounds(np.full(12, speed)))[:, 0], (-80, most))
    np.testing.assert_allclose(np.array(motors.bounds(np.full(12, -speed)))[:, 0], (-most, 80))


@pytest.mark.parametrize(
    ("field", "index", "value", "message"),
    [
        ("qpos", 8, np.nan, r"qpos\[8\] \(LF_HFE\) is nan"),
        ("qvel", 4, np.inf, r"qvel\[4\] \(base rotation\) is inf"),
        ("qpos", 3, 0, "unit quaternion"),
    ],
)
def test_a_bad_measurement_is_named(anymal, field, index, value, message):
    state = {"qpos": anymal.standing_qpos, "qvel": np.zeros(18)}
    state[field][index] = value
    with pytest.raises(MeasurementError, match=message):
        Measurement(1.0, **state).check(anymal)
