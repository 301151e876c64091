import numpy as np

from robot_dynamics.dynamics import Dynamics
from robot_dynamics.mpc import CentroidalModel, rnea_torques, weight_compensating_input
from robot_dynamics.mpc.problem.formulas import commanded_acceleration


def test_it_adds_feedback_to_the_plan():
    found = commanded_acceleration([1, 2], [0.1, -0.2], [0.5, 0], kp=[400, 100], kd=40)
    np.testing.assert_allclose(found, (61, -18))


def test_inverse_dynamics_realises_it(anymal):
    model, errors = CentroidalModel(anymal, "full"), np.linspace(-0.02, 0.03, 12)
    state = model.state(anymal.standing_qpos, np.zeros(18))
    inputs = weight_compensating_input(anymal.mass, [1, 1, 1, 1])
    wanted = commanded_acceleration(np.ones(12), errors, -errors, kp=400, kd=40)
    torques, forces = rnea_torques(model, state, inputs, wanted), inputs[:12].reshape(4, 3)
    qacc = Dynamics(anymal).forward(anymal.standing_qpos, np.zeros(18), torques, forces)
    np.testing.assert_allclose(qacc[6:][model.joints], 1 + 360 * errors, atol=1e-8)
