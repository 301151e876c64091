"""What a policy for the goal task is told of its height."""

import numpy as np
import pytest

from robot_dynamics import Measurement, MujocoPlant
from robot_dynamics.hardware import Sensors
from robot_dynamics.learning import GoalTask
from robot_dynamics.learning.tracing import TracedPolicy
from robot_dynamics.orientation import zyx_to_quat
from robot_dynamics.policy import Policy
from robot_dynamics.policy.definition import Network


@pytest.fixture
def policy(dog):
    """One whose first torque is the way up to its goal."""
    weights = np.zeros((38, 12))
    weights[36, 0] = 1 / dog.joint_values("torque_limit")[0]
    network = Network(np.zeros(38), np.ones(38), [(weights, np.zeros(12))])
    policy = Policy(TracedPolicy(GoalTask(dog)).definition(network, {}))
    policy.fit(dog)
    return policy


@pytest.mark.parametrize(("lift", "pitch"), [(0, 0), (0.02, 0), (0.04, 0.1), (0.05, 0)])
def test_its_height_is_over_the_ground_whatever_z_is(policy, dog, lift, pitch):
    qpos = dog.standing_qpos.copy()
    qpos[2], qpos[3:7] = qpos[2] + lift, zyx_to_quat(np.array([1.0, pitch, 0]))
    truth = MujocoPlant(dog, sensors=Sensors(), start=qpos).reset()
    uphill = Measurement(0, qpos + np.eye(19)[2], truth.qvel, truth.readings)
    for measurement in (truth, uphill, Measurement.of_readings(dog, 0, truth.readings)):
        assert policy.step(measurement).torque[0] == pytest.approx(-lift, abs=1e-3)
