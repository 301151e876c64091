import io
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from copies import Copy
from hypothesis import given, strategies as st

from robot_dynamics import (
    Goal,
    InputError,
    InputWarning,
    Measurement,
    MujocoPlant,
    Velocity,
    load_policy,
    load_robot,
    run,
)
from robot_dynamics.orientation import zyx_to_quat, zyx_to_rotmat
from robot_dynamics.physics import Sensors
from robot_dynamics.robot.geometry import Pose

GO2 = "robots/go2_urdf/go2_description.urdf"


def test_it_walks_the_same_on_a_urdf_with_its_joints_reordered(stored, data, tmp_path):
    policy, walks = load_policy(stored / "policy_v1.npz"), []
    policy.target = Velocity(0.5, 0, 0.3)
    for path in (data / GO2, Copy(data / GO2).shuffled().save(tmp_path / "shuffled.urdf")):
        walks.append(run(policy, MujocoPlant(load_robot(path)), seconds=2))
    assert walks[0].robot.joint_names != walks[1].robot.joint_names
    assert walks[1].metrics["mean_vx"] == pytest.approx(0.5, abs=0.1)
    ends = [walk.metrics["final_position"] for walk in walks]
    np.testing.assert_allclose(*ends, atol=1e-3)


def test_it_is_refused_on_another_robot_with_the_reason(trot, go2, anymal, data, tmp_path):
    (tmp_path / "heavy.toml").write_text(f'file = "go2"\n[link.{go2.bodies[0].name}]\nmass = 15')
    knee = go2.bodies[3]
    flipped = replace(knee, joint=replace(knee.joint, axis=-knee.joint.axis))
    others = {
        "no joint named 'FL_hip_joint'": anymal,
        "mm from where it was": load_robot(data / "robots/a1_urdf/a1.urdf"),
        r"weighs 2\d.\d kg, not 16.1": load_robot(tmp_path / "heavy.toml"),
        "'FL_calf_joint' turns about": replace(
            go2, bodies=(*go2.bodies[:3], flipped, *go2.bodies[4:])
        ),
    }
    for reason, robot in others.items():
        with pytest.raises(InputError, match=reason):
            run(trot, MujocoPlant(robot), seconds=1)


def test_it_runs_with_numpy_alone(stored):
    program = f"""
import sys
for name in "casadi mujoco llvmlite scipy gymnasium lxml matplotlib".split():
    sys.modules[name] = None
from robot_dynamics import Measurement, load_policy
policy = load_policy({str(stored / "policy_v1.npz")!r})
qpos = [0, 0, 0.35, 1, 0, 0, 0] + [0, 0.7, -1.4] * 4
print(policy.step(Measurement(0, qpos, [0] * 18)).position[1])
"""
    assert 0.4 < float(subprocess.check_output([sys.executable, "-c", program])) < 1


def test_it_walks_on_the_readings_of_a_tilted_imu_and_reaches_a_goal(trot, go2):
    robot = replace(go2, imu=Pose((0.1, 0, 0), zyx_to_rotmat([1.0, 0.2, np.pi])))
    trot.target = Goal(-0.8, 0.5, yaw=1.0)
    metrics = run(trot, MujocoPlant(robot, sensors=Sensors()), seconds=5).metrics
    np.testing.assert_allclose(
        [*metrics["final_position"][:2], metrics["turned"]], [-0.8, 0.5, 1], atol=0.1
    )


@given(seed=st.integers(0, 999), size=st.sampled_from([0.1, 3.0, 1e3, 1e12]))
def test_it_never_asks_for_too_much_torque(stored, go2, seed, size):
    rng, policy = np.random.default_rng(seed), load_policy(stored / "policy_v1.npz", go2)
    qpos = go2.standing_qpos + np.r_[np.zeros(7), rng.normal(0, size, 12)]
    qvel = rng.normal(0, size, 18)
    torques = policy.step(Measurement(0, qpos, qvel)).demand(qpos[7:], qvel[6:])
    assert (np.abs(torques) <= go2.joint_values("torque_limit") + 1e-12 * max(size, 1) * 100).all()


def test_too_much_tilt_means_damping_until_a_reset(trot, go2):
    level, tipped = go2.standing_qpos, go2.standing_qpos
    tipped[3:7] = zyx_to_quat([0, 0, 1.1])
    for qpos, is_stopped in ((level, False), (tipped, True), (level, True)):
        command = trot.step(Measurement(0, qpos, np.zeros(18)))
        assert (trot.has_stopped, not command.kp.any(), command.kd.all()) == (
            is_stopped,
            is_stopped,
            True,
        )
    trot.reset()
    assert not trot.has_stopped
    with pytest.raises(InputError, match="is nan"):
        trot.step(Measurement(0, level, np.full(18, np.nan)))
    with pytest.warns(InputWarning, match="goes no faster"):
        trot.target = Velocity(3)


def test_saving_loses_nothing_and_overwrites_nothing(trot, stored, tmp_path):
    trot.save(tmp_path / "policy.npz")
    assert load_policy(tmp_path).definition.to_bytes() == trot.definition.to_bytes()
    (tmp_path / "other.npz").write_text("mine")
    with pytest.raises(InputError, match="exists"):
        trot.save(tmp_path / "other.npz")


def edited(path, change):
    arrays = dict(np.load(path))
    header = json.loads(arrays.pop("header").tobytes())
    change(header, arrays)
    np.savez(
        buffer := io.BytesIO(), header=np.frombuffer(json.dumps(header).encode(), "u1"), **arrays
    )
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, _: header.update(format_version=2), "Upgrade"),
        (lambda header, _: header.pop("format"), "is not a policy"),
        (lambda header, _: header["act"]["operations"].append(["eval", 0]), "damaged.*'eval'"),
        (lambda header, _: header["act"]["operations"].insert(0, ["neg", 9999]), "damaged"),
        (lambda header, _: header["observe"]["inputs"].update({"x; y": 0}), "damaged"),
        (lambda header, _: header["robot"]["joint_names"].pop(), "damaged"),
        (lambda header, _: header.update(period="soon"), "damaged"),
        (lambda _, arrays: arrays.pop("biases1"), "damaged"),
        (lambda _, arrays: arrays["weights0"].fill(np.nan), "not finite"),
        (lambda _, arrays: arrays.update(mean=np.array([print])), "cannot be read"),
    ],
)
def test_a_damaged_file_is_explained(stored, tmp_path, change, message):
    (tmp_path / "p.npz").write_bytes(edited(stored / "policy_v1.npz", change))
    with pytest.raises(InputError, match=message):
        load_policy(tmp_path / "p.npz")
