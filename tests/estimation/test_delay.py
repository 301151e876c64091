"""Late sensors, and the drift of the height."""

import numpy as np
import pytest

from robot_dynamics import JointCommand, Mpc, MujocoPlant, Velocity, run
from robot_dynamics.estimation import Estimated, EstimatorSettings
from robot_dynamics.estimation.predictor import Predictor
from robot_dynamics.hardware import Sensors


@pytest.mark.slow
def test_a_prediction_is_where_mujoco_gets_to(go2):
    plant, predictor, states = MujocoPlant(go2), Predictor(go2, 0.05), []
    stand = JointCommand.standing(go2)
    for step in range(200):
        targets = go2.standing_joints + 0.15 * np.sin(step / 15) * np.tile([0.3, 0.5, -1], 4)
        command = JointCommand(position=targets, kp=stand.kp, kd=stand.kd)
        predictor.note(step * plant.timestep, command, np.ones(4))
        states.append(plant.step(command)[0])
    late, now = states[-21], states[-1]
    ahead = predictor.ahead(type(now)(now.time, late.qpos, late.qvel))
    for name in ("qpos", "qvel"):
        truth = getattr(now, name)
        missed, changed = (np.abs(getattr(x, name) - truth).max() for x in (ahead, late))
        assert missed < 0.2 * changed, name


@pytest.mark.slow
def test_the_mpc_trots_on_sensors_that_are_50_ms_late(go2):
    controller = Estimated(Mpc(go2, target=Velocity(0.5)), go2, EstimatorSettings(latency=0.05))
    sensors = Sensors.typical().updated({"delay": 0.05})
    record = run(controller, MujocoPlant(go2, sensors=sensors), seconds=3)
    assert record.metrics["followed"] and record.metrics["max_tilt"] < 0.1
    assert np.allclose(record.trajectory["command"][-1, 3], go2.joint_values("kd"))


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
