"""The one-object-at-a-time classes, the assisted world, and a checklist of how a dog behaves."""

import numpy as np
import pytest
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation, Slerp

from robot_dynamics import InputError, load_robot
from robot_dynamics.orientation import tilt_of
from robot_dynamics.physics import (
    ContactManifold,
    JointCommand,
    PhysicsEngine,
    PhysicsSettings,
    Quaternion,
    RigidBody,
    Simulator,
    contact_fade,
    gravity_factor,
    spring_damper_force,
    stability_class,
    support_margin,
)

ASSISTED = PhysicsSettings.assisted()


def test_quaternions_match_scipy():
    first, second = Quaternion.from_euler(pitch=0.1, yaw=0.2, roll=0), Quaternion(-1, 2, 0, 1)
    a, b = Rotation.from_euler("ZYX", [0.2, 0.1, 0]), Rotation.from_quat([2, 0, 1, -1])
    np.testing.assert_allclose(first.rotate_vector(np.array([0, 0, 1])), a.apply([0, 0, 1]))
    np.testing.assert_allclose(first.to_euler(), (0.1, 0.2, 0), atol=1e-15)
    np.testing.assert_allclose((first * second).to_matrix(), (a * b).as_matrix(), atol=1e-15)
    between = Slerp([0, 1], Rotation.concatenate([a, b]))(0.3)
    np.testing.assert_allclose(
        first.slerp(second, 0.3).to_matrix(), between.as_matrix(), atol=1e-14
    )
    np.testing.assert_allclose(first.slerp(first, 0.5), first)


def test_a_rigid_body_obeys_newton_and_euler():
    body = RigidBody(mass=5.0, pos=[0, 0, 0.3], orientation=Quaternion(1, 0, 0, 0))
    body.add_force([0, 0, -50])
    body.add_contact_force([10, 0, 40], point=[0, 0, -0.15])
    body.integrate(dt=0.02)
    np.testing.assert_allclose(body.linear_vel, (0.04, 0, -0.04))
    np.testing.assert_allclose(body.angular_vel, (0, -1.5 * 0.02 / (5 * 0.29 / 12), 0))
    np.testing.assert_allclose(body.pos, (0.0004, 0, 0.2996), atol=1.1e-4)
    body.integrate(dt=0.02)
    np.testing.assert_allclose(body.linear_vel, (0.04, 0, -0.04))


def test_a_rigid_body_tumbles_as_in_the_simulator(tmp_path):
    text = (
        '<mujoco><worldbody><body><geom type="box" size=".25 .15 .1"/></body></worldbody></mujoco>'
    )
    (tmp_path / "box.xml").write_text(text)
    sim = Simulator(load_robot(tmp_path / "box.xml"), dtype=np.float64)
    sim.qpos[0, 2], sim.qvel[0, 3:] = 99, (1, 20, 2)
    body = RigidBody(mass=sim.robot.mass, angular_vel=(1, 20, 2))
    body.integrate(1.0)
    sim.step(substeps=200)
    np.testing.assert_allclose(body.orientation, sim.qpos[0, 3:7], atol=1e-9)


def test_a_contact_pushes_up_and_friction_stays_in_the_cone():
    body = RigidBody(mass=5.0, pos=[0, 0, 0.3], linear_vel=[9, 0, -1])
    contact = ContactManifold(
        body_a=body,
        body_b=None,
        pos=[0, 0, 0.02],
        normal=[0, 0, 1],
        penetration=0.02,
        friction_coeff=0.1,
    )
    force = contact.solve_impulse(dt=0.02)
    assert force[2] > 0
    assert force[0] == pytest.approx(-0.1 * force[2])
    np.testing.assert_allclose(body.linear_vel, (9, 0, -1) + force * 0.02 / 5)
    assert body.linear_vel[2] > 0


def test_a_soft_contact_gives_the_spring_damper_force_and_conserves_momentum():
    a, b = RigidBody(5.0, linear_vel=[0, 0, -0.5]), RigidBody(50.0)
    force = ContactManifold(a, b, penetration=0.02, stiffness=0.5, damping=0.2).solve_impulse(1e-4)
    assert force[2] == pytest.approx(0.5 * 0.02 + 0.2 * 0.5, rel=1e-3)
    assert 5 * a.linear_vel[2] + 50 * b.linear_vel[2] == pytest.approx(-2.5)


def test_the_engine_takes_torques_and_reports_the_dog():
    physics = PhysicsEngine(gravity=9.8)
    start = physics.joint_angles
    physics.body.pos[2] += 1
    height = physics.body.pos[2]
    physics.apply_motor_torques([1.0, -0.5, 0.3] * 4)
    physics.step(dt=0.02)
    assert physics.body.pos[2] == pytest.approx(height - 0.002, abs=0.001)
    assert physics.foot_contact_states.tolist() == [0] * 4
    assert np.sign(physics.joint_angles - start).tolist() == [1, -1, 1] * 4
    physics.reset()
    physics.body.add_force([0, 0, 2 * 49])
    physics.step(dt=0.003)
    assert physics.body.linear_vel[2] == pytest.approx(0.003 * 9.8, rel=0.3)


def test_the_assisted_formulas():
    assert [gravity_factor(n) for n in (4, 3, 2, 1, 0)] == [0, 0.25, 0.5, 0.75, 1]
    np.testing.assert_allclose(
        contact_fade(np.array([-1, 0, 0.01, 0.04, 0.05])), (1, 1, 0.8, 0.2, 0)
    )
    assert spring_damper_force(0.02, -1, ASSISTED.stiffness, ASSISTED.damping) == pytest.approx(
        0.21
    )
    assert spring_damper_force(-0.01, -1, 0.5, 0.2) == spring_damper_force(0.01, 1, 0.5, 0.2) == 0


def test_assisted_gravity_and_ground_follow_those_formulas(dog):
    sim = Simulator(dog, 6, dt=0.001, settings=ASSISTED)
    for lifted in range(5):
        sim.qpos[lifted, 7:] = [0, 1.3, -2.5] * lifted + dog.standing_joints[3 * lifted :].tolist()
    sim.qpos[5, 2] -= 0.01
    sim.qvel[5, 2] = -0.5
    sim.step()
    np.testing.assert_allclose(sim.qvel[:5, 2] / -0.0098, (0, 0.25, 0.5, 0.75, 1), atol=1e-3)
    np.testing.assert_allclose(sim.foot_forces[5, :, 2], 0.5 * 0.01 + 0.2 * 0.5, rtol=0.01)


def test_assisted_clamps_joint_speed_outright(dog):
    sim = Simulator(dog, settings=ASSISTED)
    sim.qpos[0, 2] = 5
    sim.step(JointCommand(torque=[5, 0, 0] * 4), 10)
    np.testing.assert_allclose(sim.qvel[0, 6::3], 10, rtol=1e-4)
    np.testing.assert_array_equal(sim.torques[0, ::3], 5)


@pytest.mark.parametrize("settings", [PhysicsSettings(), ASSISTED], ids=["true", "assisted"])
def test_a_dropped_dog_lands_softly_and_stands_without_shaking(dog, settings):
    sim, hold = (
        Simulator(dog, settings=settings),
        JointCommand(position=dog.standing_joints, kp=20, kd=0.6),
    )
    sim.qpos[0, 2] = 0.5
    contact = np.array([sim.step(hold) or sim.foot_contact[0] for _ in range(400)])
    assert contact[contact.min(axis=1).argmax() :].min() > (
        0.5 if settings.contact_gravity else 0.9
    )
    sim.step(substeps=12000 if settings.contact_gravity else 400)
    np.testing.assert_allclose(sim.foot_contact, 1, atol=0.02)
    assert sim.qpos[0, 2] == pytest.approx(dog.standing_height, abs=0.015)
    assert np.abs(sim.qvel).max() < 0.002
    assert stability_class(tilt_of(sim.qpos[:, 3:7]))[0] == "stable"
    assert support_margin(sim.qpos[:, :3], sim.sole_positions, sim.foot_contact > 0.5)[0] > 0.14


def test_a_dog_in_the_air_falls_smoothly_and_turns_through_gimbal_lock(dog):
    sim = Simulator(dog)
    sim.qpos[0, 2], sim.qvel[0, 4] = 30, 2
    rows = np.array([sim.step(JointCommand.standing(dog)) or sim.qpos[0] for _ in range(400)])
    assert rows[-1, 2] == pytest.approx(30 - 9.8 * 2, abs=0.15)
    np.testing.assert_allclose(np.linalg.norm(rows[:, 3:7], axis=1), 1, atol=1e-6)
    np.testing.assert_allclose(
        np.linalg.norm(np.diff(rows[:, 3:7], axis=0), axis=1), 0.005, rtol=0.05
    )


def test_a_tilted_dog_recovers(dog):
    sim = Simulator(dog)
    sim.qpos[0, 2:7] = 0.42, *np.asarray(Quaternion.from_euler(roll=0.2))
    sim.step(JointCommand(position=dog.standing_joints, kp=20, kd=0.6), 600)
    assert tilt_of(sim.qpos[:, 3:7])[0] < 0.05


def test_huge_forces_explode_nothing(dog):
    sim = Simulator(dog, 16)
    sim.push_force = sim.push_torque = np.random.default_rng(0).normal(0, 1e9, (16, 3))
    sim.step(JointCommand(torque=1e30), 10)
    sim.push_force = sim.push_torque = 0
    sim.step(JointCommand(), 2000)
    assert len(sim.diverged) == 0
    assert sim.qpos[:, 2].min() > 0


def test_stability_classes():
    expected = ["stable", "marginal", "marginal", "falling", "falling"]
    assert stability_class([0.29, -0.3, 0.5, 0.51, np.nan]).tolist() == expected


def test_the_support_margin_is_the_signed_distance_to_the_polygon():
    feet = [(0.1, 0), (-0.1, 0), (0.1, -0.3), (-0.1, -0.3)]
    margins = support_margin([(0, -0.15), (0.2, 0), (0.4, 0.4)], feet)
    np.testing.assert_allclose(margins, (0.1, -0.1, -0.5))
    assert support_margin((0, -0.15), feet, [1, 0, 0, 1]) == pytest.approx(0)
    assert support_margin((0, 0), feet, False) == -np.inf
    for points in np.random.default_rng(0).normal(size=(20, 6, 2)):
        middle = points.mean(axis=0)
        expected = -(ConvexHull(points).equations @ (*middle, 1)).max()
        assert support_margin(middle, points) == pytest.approx(expected)


@pytest.mark.parametrize(("push", "held"), [(30, 30), (60, 50)])
def test_a_foot_sticks_under_coulombs_limit_and_slides_over_it(push, held):
    body = RigidBody(mass=5.0)
    body.add_force([push, 0, -50])
    force = ContactManifold(body, friction_coeff=1.0, stiffness=1e12).solve_impulse(dt=0.02)
    body.integrate(dt=0.02)
    np.testing.assert_allclose(force, (-held, 0, 50), atol=1e-4)
    np.testing.assert_allclose(body.linear_vel, ((push - held) / 5 * 0.02, 0, 0), atol=1e-6)


def test_the_engine_takes_a_new_mass_and_says_where_a_new_inertia_goes():
    physics = PhysicsEngine()
    physics.body.pos[2] += 1
    physics.body.mass += 995
    physics.body.add_force([1000, 0, 0])
    physics.step(dt=0.02)
    assert physics.body.linear_vel[0] == pytest.approx(0.02, rel=0.01)
    physics.body.inertia = np.diag([1.0, 2.0, 1.5])
    with pytest.raises(InputError, match=r"`moments` under \[link.torso\]"):
        physics.step()


def test_the_dogs_motors_and_floor(dog):
    for name, value in {"torque_limit": 5, "speed_limit": 10, "damping": 0.01}.items():
        np.testing.assert_array_equal(dog.joint_values(name), [value] * 12)
    np.testing.assert_array_equal(dog.joint_values("armature"), 0.01)
    assert PhysicsEngine().simulator.friction == pytest.approx([0.8])
