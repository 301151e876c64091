from dataclasses import replace

import casadi as ca
import numpy as np
import pytest
from oracles import assert_kernel_matches_interpreter

from robot_dynamics import Measurement, Mpc, MujocoPlant, Velocity, load_robot, run
from robot_dynamics.errors import MeasurementError, ModelError
from robot_dynamics.estimation import Estimated, Estimator, EstimatorSettings, filters
from robot_dynamics.estimation.estimator import trace_estimator
from robot_dynamics.hardware import Readings, Sensors
from robot_dynamics.orientation import quat_multiply, quat_to_rotmat, zyx_to_quat, zyx_to_rotmat
from robot_dynamics.robot.geometry import Pose


def test_one_covariance_for_three_axes_is_the_textbook_filter():
    rng, noise, dt = np.random.default_rng(0), EstimatorSettings(), 0.002
    mean, root = rng.normal(size=(7, 3)), 0.01 * rng.normal(size=(7, 7))
    (offsets, velocities), trust = rng.normal(size=(2, 4, 3)), rng.random(4)
    given = map(ca.SX, (mean, root @ root.T, offsets, velocities, trust))
    ours = [ca.evalf(x).full() for x in filters.correct(*given, dt, noise)]

    seen = np.vstack([np.eye(7)[3:] - np.eye(7)[0], np.tile(np.eye(7)[1], (4, 1))])
    variances = np.r_[
        [noise.leg_position_noise**2] * 4, noise.leg_velocity_noise**2 / (trust + 1e-4)
    ]
    H, P, R = (np.kron(x, np.eye(3)) for x in (seen, root @ root.T, np.diag(variances / dt)))
    K = P @ H.T @ np.linalg.inv(H @ P @ H.T + R)
    expected = mean.ravel() + K @ (np.r_[offsets, velocities].ravel() - H @ mean.ravel())
    np.testing.assert_allclose(ours[0].ravel(), expected, atol=1e-10)
    np.testing.assert_allclose(np.kron(ours[1], np.eye(3)), P - K @ H @ P, atol=1e-12)


@pytest.mark.parametrize("has_sensors", [True, False])
def test_it_follows_mujocos_truth_with_an_imu_mounted_anyhow(go2, has_sensors):
    robot = replace(go2, imu=Pose((0.15, -0.05, 0.08), zyx_to_rotmat(np.array([2, 0.4, -3]))))
    settings = EstimatorSettings(foot_sensors=has_sensors, latency=0.01)
    controller = Estimated(Mpc(robot, target=Velocity(0.5, 0.1, 0.8)), robot, settings)
    plant = MujocoPlant(robot, timestep=0.002, sensors=Sensors.typical())
    rows = run(controller, plant, seconds=2.5).trajectory
    then = {name: values[:-5] for name, values in rows.items()}  # the sensors are 5 steps late
    assert np.abs(rows["estimated_pose"][5:] - then["qpos"][:, :7]).max() < 0.02
    assert np.sqrt(np.mean((rows["estimated_velocity"][5:] - then["qvel"][:, :3]) ** 2)) < 0.01
    assert (rows["estimated_contacts"][5:] == (then["foot_forces"][:, :, 2] > 3)).mean() > 0.9
    estimator = controller.estimator
    [program] = trace_estimator(estimator.robot, estimator.settings).programs
    assert_kernel_matches_interpreter(program, estimator._batch)


def readings_at_rest(robot):
    return MujocoPlant(robot, sensors=Sensors()).reset().readings


def test_the_world_starts_under_the_robot_whatever_the_imus_heading_or_sign(go2):
    estimator, level = Estimator(go2), readings_at_rest(go2)
    turned = quat_multiply(zyx_to_quat(np.array([3.1, 0, 0])), level.orientation)
    for step in range(200):
        now = estimator.update(1e6 + step / 500, replace(level, orientation=(-1) ** step * turned))
    np.testing.assert_allclose(now.qpos[:3], go2.standing_qpos[:3], atol=1e-6)
    np.testing.assert_allclose(quat_to_rotmat(now.qpos[3:7]), np.eye(3), atol=1e-6)
    assert now.contacts.all()


def test_a_bad_reading_is_named_and_leaves_no_trace(go2):
    estimator, level = Estimator(go2), readings_at_rest(go2)
    estimator.update(0, level)
    for change in (
        {"gyro": [0, np.nan, 0]},
        {"joint_positions": [0] * 11},
        {"orientation": [0] * 4},
    ):
        with pytest.raises(MeasurementError, match=next(iter(change))):
            estimator.update(0.002, replace(level, **change))
    np.testing.assert_allclose(estimator.update(0.002, level).qpos, go2.standing_qpos, atol=1e-6)


def test_the_controller_never_sees_the_truth(go2, trot):
    controller, level = Estimated(trot, go2), readings_at_rest(go2)
    controller.step(Measurement(0, go2.standing_qpos + 5, np.full(go2.nv, 5), level))
    np.testing.assert_allclose(controller.estimate.qpos, go2.standing_qpos, atol=1e-6)
    with pytest.raises(MeasurementError, match="needs readings"):
        controller.step(Measurement(0.1, go2.standing_qpos, np.zeros(go2.nv)))
    with pytest.raises(ModelError, match="robots on feet"):
        Estimator(load_robot("balancer"))


def test_readings_are_checked_once_a_step(go2, trot, monkeypatch):
    controller, level, times = Estimated(trot, go2), readings_at_rest(go2), []
    now = Measurement(0, go2.standing_qpos, np.zeros(go2.nv), level)
    with pytest.raises(MeasurementError, match="gyro"):
        controller.step(replace(now, readings=replace(level, gyro=[np.nan] * 3)))
    monkeypatch.setattr(Readings, "check", lambda _, robot, time: times.append(time))
    controller.step(now)
    assert times == [0]
