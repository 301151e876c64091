"""A policy that was trained among obstacles."""

from dataclasses import replace

import numpy as np
import pytest

from robot_dynamics import Measurement, MujocoPlant, NativePlant, load_policy, run
from robot_dynamics.errors import MeasurementError
from robot_dynamics.hardware import Readings, Sensors
from robot_dynamics.learning import GoalTask
from robot_dynamics.learning.tracing import TracedPolicy
from robot_dynamics.obstacles import Obstacles, box, cylinder
from robot_dynamics.policy import Policy
from robot_dynamics.policy.definition import Network

WALL_AND_POST = Obstacles([box((1.1, 0, 0.5), (0.2, 1, 1)), cylinder((0, 1.6, 0.5), 0.1, 1)])


@pytest.fixture
def policy(dog, tmp_path):
    """One whose first four torques are a tenth of its ranges, after a way through its file."""
    traced = TracedPolicy(GoalTask(dog, {"obstacles": {"beams": 4}}))
    weights = np.eye(42, 12, -38) / 25
    network = Network(np.zeros(42), np.ones(42), [(weights, np.zeros(12))])
    Policy(traced.definition(network, {})).save(tmp_path / "policy.npz")
    return load_policy(tmp_path / "policy.npz", dog)


def test_ranges_come_from_the_readings_or_else_from_the_survey(policy, dog):
    def ranges(measurement):
        return pytest.approx(10 * policy.step(measurement).torque[:4])

    blind = Readings((1, 0, 0, 0), (0, 0, 0), (0, 0, 9.8), dog.standing_joints, [0] * 12, [1] * 4)
    truth = Measurement(0, dog.standing_qpos, np.zeros(18), blind)
    with pytest.raises(MeasurementError, match=r"Give 4 as Readings\.ranges"):
        policy.step(truth)
    policy.survey(None)
    assert ranges(truth) == [2, 2, 2, 2]
    policy.survey(WALL_AND_POST)
    assert ranges(truth) == [1, 1.5, 2, 2]
    sunk = dog.standing_qpos - np.eye(19)[2]
    assert ranges(Measurement(0, sunk, np.zeros(18), blind, np.ones(4, bool))) == [1, 1.5, 2, 2]
    with pytest.raises(MeasurementError, match="give the base's position"):
        policy.step(Measurement.of_readings(dog, 0, blind))
    seeing = Measurement.of_readings(dog, 0, replace(blind, ranges=[0.3, 0.4, 0.5, 30]))
    assert ranges(seeing) == [0.3, 0.4, 0.5, 2]
    with pytest.raises(MeasurementError, match=r"reading ranges is .* needs 4 finite"):
        policy.step(Measurement.of_readings(dog, 0, replace(blind, ranges=[1, 1])))


@pytest.mark.parametrize("kind", [MujocoPlant, NativePlant])
@pytest.mark.slow
def test_a_run_shows_it_the_plants_obstacles(policy, dog, kind):
    plant = kind(dog, obstacles=WALL_AND_POST, sensors=Sensors())
    run(policy, plant, seconds=0.04)
    np.testing.assert_allclose(10 * policy.step(plant.reset()).torque[:4], [1, 1.5, 2, 2], 1e-5)


def test_a_policy_without_ranges_is_stored_as_it_always_was(trot, stored, tmp_path):
    trot.save(tmp_path / "policy.npz")
    with np.load(tmp_path / "policy.npz") as ours, np.load(stored / "policy_v1.npz") as theirs:
        assert ours["header"].tobytes() == theirs["header"].tobytes()
