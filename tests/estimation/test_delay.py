"""Late sensors, and the drift of the height."""

import numpy as np
import pytest

from robot_dynamics import JointCommand, Measurement, Mpc, MujocoPlant, Velocity, run
from robot_dynamics.estimation import Estimated, EstimatorSettings
from robot_dynamics.estimation.predictor import Predictor
from robot_dynamics.hardware import Sensors


@pytest.mark.slow
def test_a_prediction_is_where_mujoco_gets_to(go2):
    rows = run(Mpc(go2, target=Velocity(0.5)), MujocoPlant(go2), seconds=2).trajectory
    predictor, missed, changed = Predictor(go2, 0.05), [], []
    for step, time in enumerate(rows["time"]):
        if step > 400:
            late = Measurement(time, rows["qpos"][step - 20], rows["qvel"][step - 20])
            missed.append(predictor.ahead(late).qpos - rows["qpos"][step])
            changed.append(late.qpos - rows["qpos"][step])
        predictor.note(
            time, JointCommand(torque=rows["ctrl"][step]), rows["planned_contacts"][step]
        )
    assert np.abs(missed).mean() < 0.15 * np.abs(changed).mean()


@pytest.mark.slow
def test_the_mpc_trots_on_sensors_that_are_50_ms_late(go2):
    controller = Estimated(Mpc(go2, target=Velocity(0.5)), go2, EstimatorSettings(latency=0.05))
    sensors = Sensors.typical().updated({"delay": 0.05})
    record = run(controller, MujocoPlant(go2, sensors=sensors), seconds=3)
    assert record.metrics["followed"] and record.metrics["max_tilt"] < 0.1
    assert np.allclose(record.trajectory["command"][-1, 3], 0.25 * go2.joint_values("kd"))


@pytest.mark.slow
def test_the_height_does_not_sink_while_it_steps(go2, trot):
    errors, trot.target = [], Velocity(0.1, 0, 0.3)
    for settings in (
        EstimatorSettings(latency=0.01),
        EstimatorSettings(latency=0.01, level_band=0),
    ):
        plant = MujocoPlant(go2, sensors=Sensors.typical())
        rows = run(Estimated(trot, go2, settings), plant, seconds=10).trajectory
        errors.append(abs(rows["estimated_pose"][-1, 2] - rows["qpos"][-1, 2]))
    assert errors[0] < 0.01 < errors[1]
