"""Engines that we did not write, speaking our coordinates, and random states to give them."""

import numpy as np
import pytest

from robot_dynamics.compiler import Batch
from robot_dynamics.orientation import quat_to_rotmat

URDFS = [
    "ocs2/anymal_c/anymal.urdf",
    "robots/a1_urdf/a1.urdf",
    "robots/go2_urdf/go2_description.urdf",
    "robots/solo12_urdf/solo12.urdf",
    "robots/upkie_urdf/upkie.urdf",
]


def random_states(robot, count, seed=0):
    """Return batches of qpos, qvel and qacc."""
    rng = np.random.default_rng(seed)
    qpos = rng.uniform(-2, 2, (count, robot.nq))
    qpos[:, 3:7] /= np.linalg.norm(qpos[:, 3:7], axis=1, keepdims=True)
    return qpos, *rng.uniform(-3, 3, (2, count, robot.nv))


def assert_close(actual, expected, relative):
    """Compare on the scale of the largest expected entry."""
    scale = np.abs(expected).max(initial=0)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=relative * scale)


def assert_kernel_matches_interpreter(program, batch, relative=1e-11):
    """Run a program both ways from the batch's content, and compare every stored field."""
    reference = Batch(program.layout, batch.capacity)
    reference.count = batch.count
    reference.state[:], reference.shared[:] = batch.state, batch.shared
    program.interpret(reference)
    program.compile()(batch)
    for name, field in batch.layout.fields.items():
        if field.space == "state":
            assert np.isfinite(reference[name]).all(), name
            scale = max(np.abs(reference[name]).max(initial=0), 1)
            np.testing.assert_allclose(
                batch[name], reference[name], rtol=0, atol=relative * scale, err_msg=name
            )


class Pinocchio:
    """Pinocchio's reading of a URDF, with joints matched to a Robot's by name."""

    def __init__(self, urdf, robot):
        self.pin = pin = pytest.importorskip("pinocchio")
        self.model = model = pin.buildModelFromUrdf(str(urdf), pin.JointModelFreeFlyer())
        self.joints = [model.joints[model.getJointId(name)] for name in robot.joint_names]
        self.order = [*range(6), *(joint.idx_v for joint in self.joints)]
        model.armature[self.order[6:]] = robot.joint_values("armature")
        pin.forwardKinematics(model, zero := model.createData(), pin.neutral(model))
        for leg in (leg for leg in robot.legs if not model.existFrame(leg.foot_name)):
            joint = self.joints[leg.joints[-1]].id  # the file has no frame at this foot
            place = pin.SE3(np.eye(3), zero.oMi[joint].rotation.T @ leg.foot)
            model.addFrame(pin.Frame(leg.foot_name, joint, 0, place, pin.OP_FRAME))
        self.data = model.createData()
        self.feet = [model.getFrameId(leg.foot_name) for leg in robot.legs]

    def configuration(self, qpos):
        q = np.zeros(self.model.nq)
        q[:7] = qpos[[0, 1, 2, 4, 5, 6, 3]]
        for joint, angle in zip(self.joints, qpos[7:], strict=True):
            value = [angle] if joint.nq == 1 else [np.cos(angle), np.sin(angle)]
            q[joint.idx_q : joint.idx_q + joint.nq] = value
        return q

    def velocity_map(self, qpos):
        """Return the orthogonal matrix from our qvel to Pinocchio's velocity."""
        matrix = np.eye(self.model.nv)[:, self.order]
        matrix[:3, :3] = quat_to_rotmat(qpos[3:7]).T
        return matrix

    def evaluate(self, qpos, qvel, qacc):
        pin, model, data = self.pin, self.model, self.data
        q, to_pin = self.configuration(qpos), self.velocity_map(qpos)
        v, a = to_pin @ qvel, to_pin @ qacc
        a[:3] -= np.cross(v[3:6], v[:3])
        result = {
            "inverse": to_pin.T @ pin.rnea(model, data, q, v, a),
            "mass_matrix": to_pin.T @ pin.crba(model, data, q) @ to_pin,
            "momentum_matrix": pin.computeCentroidalMap(model, data, q) @ to_pin,
            "momentum": pin.computeCentroidalMomentum(model, data, q, v).vector.copy(),
            "com": pin.centerOfMass(model, data, q).copy(),
        }
        pin.framesForwardKinematics(model, data, q)
        result["feet"] = np.reshape([data.oMf[foot].translation for foot in self.feet], (-1, 3))
        jacobians = [
            pin.computeFrameJacobian(model, data, q, foot, pin.LOCAL_WORLD_ALIGNED)[:3] @ to_pin
            for foot in self.feet
        ]
        result["jacobians"] = np.reshape(jacobians, (-1, 3, model.nv))
        return result

    def forward(self, qpos, qvel, qfrc):
        q, to_pin = self.configuration(qpos), self.velocity_map(qpos)
        v = to_pin @ qvel
        a = self.pin.aba(self.model, self.data, q, v, to_pin @ qfrc).copy()
        a[:3] += np.cross(v[3:6], v[:3])
        return to_pin.T @ a
