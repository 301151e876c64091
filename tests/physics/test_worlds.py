"""Soft ground, obstacles and self-collision, in running worlds."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest
from worlds import deepest_overlaps, keeps_itself_apart

from robot_dynamics import JointCommand, MujocoPlant, load_robot
from robot_dynamics.dynamics import Dynamics
from robot_dynamics.errors import ConfigError, InputError
from robot_dynamics.obstacles import Obstacles, box, cylinder, sphere
from robot_dynamics.physics import PhysicsSettings, Simulator, Soil
from robot_dynamics.physics.collision import pairing

RADIUS = 0.03


@pytest.fixture(scope="module")
def sled(tmp_path_factory):
    """A ball that is too hard to turn to roll."""
    path = tmp_path_factory.mktemp("sled") / "sled.xml"
    path.write_text(
        '<mujoco><worldbody><body><freejoint/><inertial pos="0 0 0" mass="4" '
        f'diaginertia="99 99 99"/><geom size="{RADIUS}"/></body></worldbody></mujoco>'
    )
    return load_robot(path)


def on(soil, robot, worlds=1, **settings):
    return Simulator(robot, worlds, settings=PhysicsSettings(soil=soil, **settings))


def bekker_depth(soil, load, radius):
    return (load / (np.pi * radius**2) / (soil.k_c / radius + soil.k_phi)) ** (1 / soil.n)


@pytest.mark.parametrize("soil", [Soil.sand(), Soil.mud(), Soil(k_c=13e3, k_phi=7e4, n=0.5)])
def test_sinkage_follows_the_law_and_does_not_spring_back(sled, soil):
    sim, loads = on(soil, sled, 4), np.array([10.0, 40, 80, 160])
    sim.push_force[:, 2] = sled.weight - loads
    sim.step(substeps=3000)
    depths = RADIUS - sim.qpos[:, 2]
    assert depths == pytest.approx(bekker_depth(soil, loads, RADIUS), rel=0.05, abs=1e-4)
    sim.push_force[:, 2] = sled.weight - 5
    sim.step(substeps=3000)
    assert RADIUS - sim.qpos[:, 2] == pytest.approx(depths, abs=0.0025)


@pytest.mark.slow
def test_a_standing_quadrupeds_feet_sink_by_the_law(go2):
    sim = on(Soil.sand(), go2)
    sim.step(JointCommand(position=go2.standing_joints, kp=80.0, kd=1.5), 800)
    radius, loads = go2.legs[0].sole_radius, sim.foot_forces[0, :, 2]
    assert loads.sum() == pytest.approx(go2.weight, rel=0.01)
    depths = radius - sim.sole_positions[0, :, 2]
    assert depths == pytest.approx(bekker_depth(Soil.sand(), loads, radius), rel=0.05)


def test_a_second_step_starts_at_the_dents_depth_in_that_world_alone(sled):
    sim, spot = on(Soil.sand(), sled, 3), np.array([-70.3, 12.6])
    sim.qpos[:, :2] = spot, spot + 1, spot
    sim.step(substeps=600)
    depth = RADIUS - sim.qpos[0, 2]
    assert sim.dents(0)[:, 2] == pytest.approx(depth, abs=0.0006)
    assert np.abs(sim.dents(0)[:, :2] - spot).max() < sim.dent_size
    for step in range(300):  # a long walk, during which the first dent must last
        sim.qpos[:, :3] = *(spot + np.array([0.1 * step + 2, 0.2 * (step % 2)])), RADIUS
        sim.step(substeps=10)
    sim.reset([2])

    sim.qpos[:, :3], sim.qvel = (*(spot + 0.0004), RADIUS + 0.001), 0
    met = np.full(3, np.nan)
    for _ in range(400):
        sim.qvel[:, 2] = -0.02
        before = RADIUS - sim.qpos[:, 2]
        sim.step()
        met = np.where(np.isnan(met) & (sim.contact_forces[:, 0, 2] > 0), before, met)
    assert met == pytest.approx([depth, 0, 0], abs=0.001)


def test_a_buried_foot_meets_drag_in_proportion_to_its_speed(sled):
    sim, pulls = on(soil := Soil.mud(), sled, 2, friction=0.0), np.array([5.0, 10.0])
    sim.step(substeps=2000)
    sim.push_force[:, 0] = pulls
    sim.step(substeps=200)
    side = 2 * RADIUS * (RADIUS - sim.qpos[:, 2])
    assert sim.qvel[:, 0] == pytest.approx(pulls / (soil.drag * side), rel=0.02)


def test_soil_is_refused_with_other_laws_and_firm_ground_has_no_dents(sled):
    with pytest.raises(ConfigError, match="soil has its own law"):
        PhysicsSettings.assisted().updated({"soil": {}})
    with pytest.raises(ConfigError, match=r"soil\.n is 9"):
        PhysicsSettings().updated({"soil": {"n": 9}})
    with pytest.raises(InputError, match="Firm ground"):
        Simulator(sled).dents()


def among(robot, obstacles, worlds):
    """Return robots that are dropped at random among obstacles, and what they then go through."""
    sim, rng = Simulator(robot, worlds, obstacles=obstacles), np.random.default_rng(0)
    sim.qpos[:, :3] = rng.uniform((-4, -4, 1.0), (4, 4, 1.2), (worlds, 3))
    sim.qvel[:, :6] = rng.normal(size=(worlds, 6))
    states = []
    for _ in range(40):
        sim.step(JointCommand.standing(robot), 8)
        states.append(sim.qpos)
    return sim, np.array(states)


@pytest.mark.long
def test_the_hash_gives_the_motion_of_brute_force_and_nothing_goes_through(
    go2, monkeypatch, tmp_path
):
    obstacles = Obstacles.scattered(150, density=1.5, clear=0, seed=1)
    sim, hashed = among(go2, obstacles, 24)
    model = MujocoPlant(go2, obstacles=obstacles).model
    overlaps = deepest_overlaps(model, hashed.reshape(-1, go2.nq))
    assert (overlaps > 0).mean() > 0.2
    assert overlaps.max() < 0.01
    assert np.abs(sim.qvel[:, :3]).mean() < 0.1

    monkeypatch.setenv("ROBODYN_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(pairing, "_TRAVEL", 100.0)  # so that every cell lists every obstacle
    assert np.array_equal(among(go2, obstacles, 24)[1], hashed)


@pytest.mark.slow
def test_a_robot_stands_on_obstacles_as_in_mujoco(go2):
    feet = Dynamics(go2).foot_positions(go2.standing_qpos)[:, :2]
    obstacles = Obstacles(
        [
            box((*feet[0], 0.05), (0.2, 0.1, 0.1), yaw=0.3),
            cylinder((*feet[1], 0.05), 0.1, 0.1),
            sphere((*feet[2], -0.9), 1.0),
            box((*feet[3], 0.05), (0.2, 0.2, 0.1), pitch=0.1),
        ]
    )
    start = go2.standing_qpos + 0.11 * np.eye(go2.nq)[2]
    command = JointCommand(position=go2.standing_joints, kp=80.0, kd=1.5)
    sim, plant = (
        Simulator(go2, obstacles=obstacles),
        MujocoPlant(go2, obstacles=obstacles, start=start),
    )
    sim.qpos = start
    sim.step(command, 400)
    for _ in range(800):
        plant.step(command)
    assert sim.qpos[0] == pytest.approx(plant.data.qpos, abs=0.02)
    assert sim.foot_contact[0] == pytest.approx(1)
    assert sim.contact_forces[0].sum(axis=0) == pytest.approx([0, 0, go2.weight], abs=0.5)


@pytest.mark.slow
def test_a_trunk_rests_on_a_post_and_cannot_pass_a_thin_pole(dog):
    post, pole = box((0, 0, 0.5), (0.12, 0.12, 1)), cylinder((5.6, 0.02, 1), 0.005, 2)
    sim = Simulator(dog, 2, obstacles=Obstacles([post, pole]))
    sim.qpos[:, :3] = (0, 0, 1.11), (5, 0, 0.5)
    sim.qvel[1, 0] = 4
    sim.step(JointCommand.standing(dog), 400)
    assert sim.qpos[0, :7] == pytest.approx([0, 0, 1.1, 1, 0, 0, 0], abs=0.002)
    assert np.abs(sim.qvel[0]).max() < 0.001
    assert sim.qpos[1, 0] < 5.4


@pytest.mark.long
def test_legs_that_are_driven_together_stay_apart(go2):
    assert "overlaps" in keeps_itself_apart(go2, 16, 1.0)


def test_self_collision_conserves_momentum(go2):
    free = {"damping": 0.0, "friction": 0.0}  # so that the legs coast until they meet
    bodies = [replace(b, joint=b.joint and replace(b.joint, **free)) for b in go2.bodies]
    go2 = replace(go2, bodies=tuple(bodies))
    sim = Simulator(go2, dt=0.0005, settings=PhysicsSettings(gravity=0, self_collision=True))
    sim.qpos[:, 2] = 5
    inwards = [-np.sign(body.offset[1]) * (body.parent == 0) for body in go2.bodies[1:]]
    sim.qvel[0, 6:] = inwards * np.repeat([4.0, 2, 0, 3], 3)
    dynamics, impulse = Dynamics(go2), 0
    before = dynamics.centroidal_momentum(sim.qpos, sim.qvel)
    for _ in range(400):
        sim.step()
        impulse += np.linalg.norm(sim.contact_forces[0], axis=1).sum() / 2 * sim.dt
        assert np.abs(sim.contact_forces[0].sum(axis=0)).max() < 1e-3
    assert impulse > 0.3
    assert np.abs(dynamics.centroidal_momentum(sim.qpos, sim.qvel) - before).max() < 0.01 * impulse


def test_mujoco_sees_the_same_pairs(go2):
    model = MujocoPlant(go2, self_collision=True).model
    data = mujoco.MjData(model)
    data.qpos = go2.standing_qpos + np.eye(go2.nq)[2]
    mujoco.mj_forward(model, data)
    assert model.npair > 50
    assert data.ncon == 0
