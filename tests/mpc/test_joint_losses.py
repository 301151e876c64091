"""Whole-body control makes up for joint damping and dry friction, as MuJoCo has them."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest

from robot_dynamics import Measurement, Mpc, MujocoPlant
from robot_dynamics.mpc import CentroidalModel
from robot_dynamics.mpc.wbc import WholeBodyControl


def accelerations(robot, measurement, torques):
    model = MujocoPlant(robot).model
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    model.dof_solref[:] = 0, -1e6  # or its dry friction gives way while a joint brakes hard
    data = mujoco.MjData(model)
    data.qpos, data.qvel, data.ctrl = measurement.qpos, measurement.qvel, torques
    mujoco.mj_forward(model, data)
    return data.qacc


@pytest.mark.parametrize("method", ["rnea", "qp"])
@pytest.mark.long
def test_joints_with_losses_accelerate_as_ideal_ones_do(anymal, method):
    limbs = (
        replace(body, joint=replace(body.joint, damping=0.3 + 0.1 * i, friction=1.6 - 0.1 * i))
        for i, body in enumerate(anymal.bodies[1:])
    )
    lossy, mpc = replace(anymal, bodies=(anymal.bodies[0], *limbs)), Mpc(anymal)
    plan, wbc = mpc.solve(), mpc.wbc_settings.updated({"method": method})
    plan.inputs[:, 12:] = np.resize([1.5, -1.6, 1.7, 1.8, -1.9], 12)  # rad/s: well past creeping
    state = plan.states[0]
    now = Measurement(0.0, mpc.model.qpos(state), mpc.model.qvel(state, plan.inputs[0]))

    def torques(robot):
        control = WholeBodyControl(CentroidalModel(robot), mpc.settings, wbc)
        found = control.torques(now, mpc._active)
        assert not control.fallbacks and np.abs(found).max() < 70  # no limit has a say
        return found

    ideal = accelerations(anymal, now, plain := torques(anymal))
    assert np.abs(accelerations(lossy, now, plain) - ideal).max() > 10
    np.testing.assert_allclose(accelerations(lossy, now, torques(lossy)), ideal, atol=1e-3)
