"""Single bodies, whose motion is known in closed form."""

import numpy as np
import pytest
import trimesh

from robot_dynamics import JointCommand, load_robot
from robot_dynamics.orientation import quat_to_rotmat, zyx_to_quat
from robot_dynamics.physics import PhysicsSettings, Simulator, spring_damper_force
from robot_dynamics.terrain import Terrain

G = 9.81
BLOCK = '<geom type="box" size=".15 .1 .03" mass="2"/>'
BALL = '<geom size=".05" mass="1"/>'


@pytest.fixture
def body(tmp_path):
    def made(content, assets=""):
        text = f"<mujoco>{assets}<worldbody><body><freejoint/>{content}</body></worldbody></mujoco>"
        (tmp_path / "body.xml").write_text(text)
        return load_robot(tmp_path / "body.xml")

    return made


def on_slope(robot, degrees, worlds=1, **settings):
    """Lay a body on a slope that falls along +x."""
    terrain, angle = Terrain.slope(-degrees), np.radians(degrees)
    sim = Simulator(robot, worlds, terrain=terrain, settings=PhysicsSettings(**settings))
    normal = np.array([np.sin(angle), 0, np.cos(angle)])
    sim.qpos = *(robot.standing_height * normal), *zyx_to_quat([0, angle, 0])
    return sim


def acceleration(sim):
    sim.step(substeps=60)
    before = sim.qvel[:, :3]
    sim.step(substeps=200)
    return sim.qvel[:, :3] - before


@pytest.mark.parametrize("kinetic", [0.5, 0.3])
@pytest.mark.parametrize("degrees", [15, 26, 27.2, 40])  # atan(0.5) is 26.57 degrees
def test_a_block_sticks_below_the_friction_angle_and_slides_above(body, degrees, kinetic):
    sim = on_slope(body(BLOCK), degrees, friction=0.5, kinetic_friction=kinetic)
    start, gained, angle = sim.qpos[0, :3], acceleration(sim)[0], np.radians(degrees)
    if np.tan(angle) < 0.5:
        assert np.linalg.norm(sim.qpos[0, :3] - start) < 5e-4
    else:
        expected = G * (np.sin(angle) - kinetic * np.cos(angle))
        assert np.linalg.norm(gained) == pytest.approx(expected, rel=0.01)


def test_friction_is_the_same_in_every_direction_and_can_differ_by_world(body):
    sim, headings = Simulator(body(BLOCK), worlds=5), np.linspace(0, 2, 5)
    sim.friction = 0.2, 0.4, 0.6, 0.8, 1.0
    sim.step(substeps=20)
    directions = np.c_[np.cos(headings), np.sin(headings)]
    sim.qvel[:, :2] = 4 * directions
    sim.step(substeps=60)
    expected = (4 - sim.friction * G * 0.3)[:, None] * directions
    np.testing.assert_allclose(sim.qvel[:, :2], expected, atol=0.01)


@pytest.mark.parametrize(
    ("shape", "inertia"),
    [('<geom type="cylinder" size=".1 .03" zaxis="0 1 0"/>', 1 / 2), ('<geom size=".1"/>', 2 / 5)],
)
def test_a_wheel_rolls_without_slip(body, shape, inertia):
    sim = on_slope(body(shape), 10)
    rate = np.linalg.norm(acceleration(sim))
    assert rate == pytest.approx(G * np.sin(np.radians(10)) / (1 + inertia), rel=0.005)
    assert np.linalg.norm(sim.qvel[0, :3]) == pytest.approx(0.1 * sim.qvel[0, 4], rel=0.002)


@pytest.mark.parametrize("restitution", [0, 0.3, 0.6, 0.9])
def test_bounce_height_follows_restitution(body, restitution):
    sim = Simulator(body(BALL), worlds=9, settings=PhysicsSettings(restitution=restitution))
    drops = np.linspace(0.5, 2, 9)
    sim.qpos[:, 2] += drops
    peak, has_bounced = np.zeros(9), np.zeros(9, bool)
    for _ in range(300):
        sim.step()
        has_bounced |= sim.qvel[:, 2] > 0
        peak = np.maximum(peak, has_bounced * (sim.qpos[:, 2] - 0.05))
    np.testing.assert_allclose(peak / drops, restitution**2, rtol=0.01, atol=0.003)


@pytest.mark.parametrize("offset", ["0 0 0", ".1 -.05 .2"])
@pytest.mark.parametrize("dt", [0.005, 0.001])
def test_a_spinning_body_flips_and_keeps_its_momentum_and_energy(body, offset, dt):
    robot = body(f'<geom type="box" size=".2 .1 .03" pos="{offset}"/>')
    sim = Simulator(robot, dt=dt, settings=PhysicsSettings(gravity=0))
    inertia, com = robot.bodies[0].inertia.matrix, robot.bodies[0].inertia.com
    spin = np.array([0.2, 20, 0.1])
    sim.qpos[0, 2], sim.qvel = 50, (*-np.cross(spin, com), *spin)
    momenta, energies, middle = [], [], []
    for _ in range(200):
        rotation, spin = quat_to_rotmat(sim.qpos[0, 3:7]), sim.qvel[0, 3:]
        momenta.append(rotation @ inertia @ spin)
        energies.append(spin @ inertia @ spin)
        middle.append(spin[1])
        sim.step(substeps=round(0.05 / dt))
    assert np.count_nonzero(np.diff(np.sign(middle))) >= 5
    assert np.linalg.norm(momenta - momenta[0], axis=1).max() < 0.002 * np.linalg.norm(momenta[0])
    np.testing.assert_allclose(energies, energies[0], rtol=0.002)
    center = sim.qpos[0, :3] + quat_to_rotmat(sim.qpos[0, 3:7]) @ com
    np.testing.assert_allclose(center, np.add(com, (0, 0, 50)), atol=0.005)


def test_contact_is_a_spring_and_damper_in_physical_units(body):
    sim = Simulator(body(BALL), dt=0.001, settings=PhysicsSettings(stiffness=500, damping=8))
    for _ in range(100):
        sim.step(substeps=20)
        law = spring_damper_force(0.05 - sim.qpos[0, 2], sim.qvel[0, 2], 500, 8)
        assert sim.contact_forces[0, 0, 2] == pytest.approx(law, abs=1e-3)
    assert 0.05 - sim.qpos[0, 2] == pytest.approx(G / 500, rel=0.005)


@pytest.mark.parametrize("terrain", [None, Terrain.slope(0)])
@pytest.mark.parametrize(
    ("shape", "heights"),
    [
        ('type="box" size=".1 .07 .04"', (0.1, 0.07, 0.04)),
        ('type="mesh" mesh="m"', (0.1, 0.07, 0.04)),
        ('type="capsule" size=".04 .1"', (0.04,)),
        ('type="cylinder" size=".07 .04"', (0.07, 0.04)),
    ],
)
def test_every_shape_comes_to_rest_on_a_face(body, tmp_path, shape, heights, terrain):
    trimesh.creation.box((0.2, 0.14, 0.08)).export(tmp_path / "m.stl")
    robot = body(f"<geom {shape}/>", '<asset><mesh name="m" file="m.stl"/></asset>')
    sim, quats = (
        Simulator(robot, 32, terrain=terrain),
        np.random.default_rng(0).normal(size=(32, 4)),
    )
    sim.qpos[:, 2:] = np.c_[np.full(32, 0.3), quats / np.linalg.norm(quats, axis=1)[:, None]]
    sim.step(substeps=1000)
    is_resting = np.abs(sim.qpos[:, 2:3] - heights).min(axis=1) < 0.0006
    assert is_resting.mean() > (
        0.8 if "cylinder" in shape else 0.99
    )  # some roll on a rim, as coins do
    forces = sim.contact_forces[is_resting, 0, 2]
    np.testing.assert_allclose(np.median(forces), robot.weight, rtol=0.005)


def test_a_ball_is_stopped_by_a_riser(body):
    sim = Simulator(body(BALL), terrain=Terrain.stairs(0.15), settings=PhysicsSettings(friction=0))
    sim.qvel[0, 0] = 1
    sim.step(substeps=200)
    assert sim.qpos[0, 0] < 0.97
    assert sim.qvel[0, 0] < 0.01


PENDULUM = (
    '<geom type="box" size=".5 .5 .05" mass="200"/><body pos="0 0 .6"><joint {} axis="0 1 0"/>'
    '<geom pos=".3 0 0" size=".02" mass="1"/></body>'
)


def test_a_joint_stops_at_its_limit(body):
    sim = Simulator(body(PENDULUM.format('range="-30 45"')), worlds=2)
    angles = [sim.step(JointCommand(torque=[[0], [-10]])) or sim.qpos[:, 7] for _ in range(300)]
    np.testing.assert_allclose(angles[-1], np.radians([45, -30]), atol=1e-3)
    assert np.max(angles) < np.radians(45.2)


@pytest.mark.parametrize("friction", [3.2, 2.0])  # gravity's torque is 2.94 N m
def test_dry_friction_holds_a_joint_or_slows_it(body, friction):
    sim = Simulator(body(PENDULUM.format(f'frictionloss="{friction}" armature=".01"')))
    sim.step(substeps=20)
    expected = max(0.3 * G - friction, 0) / (0.09 + 0.00016 + 0.01) * 0.1
    assert sim.qvel[0, 6] == pytest.approx(expected, abs=0.01)


def test_a_slide_carries_its_load_on_its_limit(body):
    slide = '<joint type="slide" axis="0 0 1" range="-.1 .1"/><geom size=".02" mass="3"/>'
    sim = Simulator(body(f'{BLOCK}<body pos="0 0 .3">{slide}</body>'))
    sim.step(substeps=200)
    assert sim.qpos[0, 7] == pytest.approx(-0.1, abs=1e-4)
    assert sim.contact_forces[0, 0, 2] == pytest.approx(5 * G, rel=0.005)
