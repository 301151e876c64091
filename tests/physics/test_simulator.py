import copy
import pickle
from dataclasses import replace

import mujoco
import numpy as np
import pytest
from engine import stands_still, survives_abuse, trots_agree
from oracles import assert_close, assert_kernel_matches_interpreter

from robot_dynamics import InputError, load_robot
from robot_dynamics.dynamics import Dynamics
from robot_dynamics.mpc import derive_settings
from robot_dynamics.physics import DivergenceWarning, JointCommand, PhysicsSettings, Simulator
from robot_dynamics.physics.engine import trace_simulator
from robot_dynamics.terrain import Terrain

ROUGH = Terrain.rough(0.08, size=4)


def thrash(sim, calls=40, seed=0):
    """Give world i the same torques whatever the number of worlds, and return the state's bytes."""
    for call in range(calls):
        torques = np.random.default_rng([seed, call]).normal(0, 15, (sim.worlds, 12))
        sim.step(JointCommand(torque=torques), 3)
    return [row.tobytes() for row in np.c_[sim.qpos, sim.qvel, sim.contact_forces.sum(axis=1)]]


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-5), (np.float64, 1e-11)])
def test_flight_matches_mujoco(go2, dtype, tolerance):
    smooth = {"damping": 0.3, "friction": 0.0}  # MuJoCo's dry friction creeps, and ours does not
    bodies = [replace(b, joint=b.joint and replace(b.joint, **smooth)) for b in go2.bodies]
    robot, rng = replace(go2, bodies=tuple(bodies)), np.random.default_rng(0)
    sim, torques = Simulator(robot, 5, dtype=dtype), rng.normal(0, 0.3, (5, 12))
    quats = rng.normal(size=(5, 4))
    sim.qpos[:, 2:7] = np.c_[np.full(5, 9), quats / np.linalg.norm(quats, axis=1)[:, None]]
    sim.qvel = rng.uniform(-1, 1, (5, 18))
    sim.masses[:, [0, 3]] *= rng.uniform(0.5, 2, (5, 2))
    sim.com += rng.normal(0, 0.03, (5, 3))
    sim.push_force, sim.push_torque = rng.normal(0, 30, (5, 3)), rng.normal(0, 0.5, (5, 3))
    start = sim.qpos, sim.qvel
    sim.step(JointCommand(torque=torques), 20)
    for world in range(5):
        model = mujoco.MjModel.from_xml_string(robot.to_mjcf(0.005))
        model.body_inertia[1:] *= (sim.masses[world] / model.body_mass[1:])[:, None]
        model.body_mass[1:], model.body_ipos[1] = sim.masses[world], sim.com[world]
        data = mujoco.MjData(model)
        mujoco.mj_setConst(model, data)
        data.qpos, data.qvel, data.ctrl = start[0][world], start[1][world], torques[world]
        data.xfrc_applied[1] = *sim.push_force[world], *sim.push_torque[world]
        mujoco.mj_step(model, data, 20)
        np.testing.assert_allclose(sim.qpos[world], data.qpos, rtol=0, atol=tolerance)
        np.testing.assert_allclose(sim.qvel[world], data.qvel, rtol=0, atol=tolerance)


@pytest.mark.slow
def test_the_same_mpc_trots_alike_in_both_engines(anymal):
    assert trots_agree(anymal, *derive_settings(anymal), seconds=4)


def test_standing_robots_neither_creep_nor_sink(anymal, data):
    assert stands_still(anymal, seconds=6)
    assert stands_still(load_robot(data / "robots/solo12_urdf/solo12.urdf"), seconds=6)


@pytest.mark.parametrize("ground", ["flat", "rough:0.1"])
@pytest.mark.long
def test_abuse_gives_no_nan_and_leaves_nothing_in_the_ground(go2, ground):
    assert survives_abuse(go2, ground, worlds=64, rounds=1)


@pytest.mark.parametrize("terrain", [None, ROUGH])
@pytest.mark.slow
def test_results_are_identical_for_any_number_of_worlds_and_threads(go2, terrain):
    reference = thrash(Simulator(go2, 67, threads=1, terrain=terrain))
    assert len(set(reference)) == 67
    for worlds, threads in ((1, 1), (13, 2), (64, 3), (67, 8)):
        assert (
            thrash(Simulator(go2, worlds, threads=threads, terrain=terrain)) == reference[:worlds]
        )


@pytest.mark.parametrize("terrain", [None, ROUGH])
@pytest.mark.parametrize("name", ["qpos", "qvel", "push_force"])
def test_a_nan_is_reported_by_index_and_touches_no_other_world(go2, name, terrain):
    clean, sim = (Simulator(go2, 20, threads=1, terrain=terrain) for _ in range(2))
    getattr(sim, name)[3, 1] = np.nan
    with pytest.warns(DivergenceWarning, match="world 3 is not finite") as caught:
        states = thrash(sim)
    assert (len(caught), sim.diverged.tolist()) == (1, [3])
    assert [a == b for a, b in zip(states, thrash(clean), strict=True)] == [
        i != 3 for i in range(20)
    ]
    sim.reset(sim.diverged)
    clean.reset([3])
    assert thrash(sim, 10) == thrash(clean, 10)


@pytest.mark.parametrize("terrain", [None, ROUGH])
def test_the_kernels_match_the_interpreter(go2, terrain):
    sim = Simulator(go2, 8, terrain=terrain, dtype=np.float64)
    thrash(sim, 60)
    sim.step(substeps=1)
    assert np.count_nonzero(sim.contact_forces[:, :, 2]) > 8
    for program in trace_simulator(go2, sim.settings, sim.actuators, terrain, np.float64, None)[0]:
        assert_kernel_matches_interpreter(program, sim._batch, 1e-9)


def test_saved_worlds_replay_exactly(go2):
    sim = Simulator(go2, 11)
    sim.friction = np.linspace(0.1, 1, 11)
    thrash(sim, 10)
    saved, time = sim.save(), sim.time
    expected = thrash(sim, 10, seed=1)
    sim.friction = 2
    sim.restore(saved)
    assert sim.time == time
    assert thrash(sim, 10, seed=1) == expected
    sim.restore(saved, [2, 9])
    same = [a == b for a, b in zip(thrash(sim, 10, seed=1), expected, strict=True)]
    assert np.flatnonzero(same).tolist() == [2, 9]


def test_gains_strength_and_masses_differ_by_world(go2):
    sim, kp = Simulator(go2, 4), np.array([[60.0], [120], [60], [60]])
    sim.strength[2], sim.masses[3, 0] = 2, 12
    sim.step(JointCommand(position=go2.standing_joints, kp=kp, kd=kp / 60), 800)
    normal, stiff, strong, heavy = sim.qpos[:, 2]
    assert heavy < normal < stiff
    assert strong == pytest.approx(stiff, abs=1e-5)
    np.testing.assert_allclose(
        sim.foot_forces.sum(axis=1)[:, 2], sim.masses.sum(axis=1) * 9.81, rtol=0.005
    )


def test_driving_torque_fades_so_a_joint_keeps_to_its_speed_limit(anymal):
    sim, dynamics = Simulator(anymal, dt=0.001), Dynamics(anymal)
    sim.qpos[0, 2] = 9
    sim.step(JointCommand(torque=[0, 0, 20] * 4), 200)
    assert_close(sim.qvel[0, 8::3], np.full(4, 7.5), 0.02)
    momentum = dynamics.centroidal_momentum(sim.qpos, sim.qvel)[0] / anymal.mass
    np.testing.assert_allclose(momentum, (0, 0, -0.2 * 9.81, 0, 0, 0), atol=0.002)


def test_foot_contact_fades_with_height(go2):
    sim = Simulator(go2, 5)
    sim.qpos[:, 2] += -0.01, 0, 0.02, 0.04, 0.06
    np.testing.assert_allclose(sim.foot_contact.T, [[1, 1, 0.6, 0.2, 0]] * 4, atol=1e-4)


def test_a_wheeled_robot_drives(data):
    robot = load_robot(data / "robots/balancer_mjcf/scene.xml")
    sim = Simulator(robot)
    signs = np.array([joint.axis[1] for joint in robot.joints])
    sim.step(JointCommand(velocity=10 * signs, kd=0.02), 600)  # it topples, and drags its body
    before = sim.qpos[0]
    sim.step(substeps=200)
    turned = np.abs(sim.qpos[0, 7:] - before[7:]).mean()
    assert np.linalg.norm(sim.qpos[0, :2] - before[:2]) == pytest.approx(0.034 * turned, rel=0.02)
    assert turned > 0.5


def test_an_array_from_before_a_step_cannot_be_edited_in_vain(go2):
    sim = Simulator(go2)
    before = sim.qpos
    sim.step(substeps=10)
    np.testing.assert_allclose(before[0], go2.standing_qpos, atol=1e-6)
    with pytest.raises(ValueError, match="read-only"):
        before[0, 2] = 1


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda sim: Simulator(sim.robot, worlds=0), "worlds is 0"),
        (lambda sim: Simulator(sim.robot, worlds=10**9), "at most 1000000"),
        (lambda sim: Simulator(sim.robot, dt=np.nan), "dt is nan"),
        (lambda sim: sim.step(JointCommand(torque=np.zeros(11))), r"torque .* \(2, 12\)"),
        (lambda sim: sim.step(np.zeros(12)), "JointCommand"),
        (lambda sim: Simulator("go2"), "robot is a str; give a Robot"),
        (lambda sim: Simulator(sim.robot, terrain="flat"), "give a Terrain"),
        (lambda sim: sim.step(substeps=-1), "substeps"),
        (lambda sim: setattr(sim, "qpos", np.zeros(18)), r"qpos .* \(2, 19\)"),
        (lambda sim: setattr(sim, "masses", -1), "masses of world 0"),
        (lambda sim: sim.reset([2]), "indices of the 2 worlds"),
        (lambda sim: sim.restore(Simulator(sim.robot, 3).save()), "number of worlds"),
    ],
)
def test_bad_input_is_explained_and_harms_nothing(go2, action, message):
    sim = Simulator(go2, 2)
    with pytest.raises(InputError, match=message):
        action(sim)
    assert thrash(sim, 2) == thrash(Simulator(go2, 2), 2)


def test_a_robot_whose_meshes_are_missing_lands_on_its_back(data):
    sim = Simulator(load_robot(data / "robots/solo12_urdf/solo12.urdf"))
    sim.qpos[0, 2:7] = 0.5, 0, 1, 0, 0
    sim.step(JointCommand.standing(sim.robot), 400)
    assert 0.02 < sim.qpos[0, 2] < 0.04


def test_copying_is_refused_with_a_way_that_works(dog):
    simulator, other = Simulator(dog), Simulator(dog)
    for duplicate in (copy.deepcopy, pickle.dumps):
        with pytest.raises(InputError, match=r"other.restore\(simulator.save\(\)\)"):
            duplicate(simulator)
    simulator.step(substeps=5)
    other.restore(simulator.save())
    for each in (simulator, other):
        each.step()
    np.testing.assert_array_equal(other.qpos, simulator.qpos)


def test_the_usual_sweeps_nearly_solve_feet_that_stick_slide_and_part(anymal):
    rng, gains = np.random.default_rng(0), {x: anymal.joint_values(x) for x in ("kp", "kd")}
    usual = Simulator(anymal, 64)
    exact = Simulator(anymal, 64, settings=PhysicsSettings(sweeps=300))
    for _ in range(25):
        targets = anymal.standing_joints + rng.uniform(-0.2, 0.2, (64, 12))
        usual.step(JointCommand(position=targets, **gains), 4)
    exact.restore(usual.save())
    usual.step(), exact.step()
    normal, friction = exact.foot_forces[..., 2], np.linalg.norm(exact.foot_forces[..., :2], axis=2)
    assert (friction <= exact.settings.friction * normal + 1e-3).all()
    slides = friction > 0.999 * exact.settings.friction * normal
    assert min(slides.sum(), (~slides & (normal > 0)).sum(), (normal == 0).sum()) > 20
    assert np.percentile(np.abs(usual.qvel - exact.qvel).max(axis=1), 90) < 0.02
