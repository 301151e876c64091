"""Ground made of boxes in our engine: risers and noses that nothing passes through."""

import casadi as ca
import mujoco
import numpy as np
import pytest

from robot_dynamics import JointCommand, load_robot
from robot_dynamics.compiler import Batch, Layout, Program
from robot_dynamics.physics import Simulator
from robot_dynamics.physics.collision.ribs import ribs
from robot_dynamics.physics.collision.steps import Steps
from robot_dynamics.robot import Shape, reaches, spread_directions
from robot_dynamics.terrain import Terrain, parse_terrain

BLOCK = Terrain.of_boxes([(0, 1, -1, 1, 0.2)], 0)


def distances(terrain, points):
    """Return each point's distance from the boxes and their plane, by brute force."""
    low, high, floor = terrain.boxes[:, [0, 2]], terrain.boxes[:, [1, 3]], terrain.heights.min()
    xy = points[:, None, :2]
    aside = np.maximum(np.maximum(low - xy, xy - high), 0)
    above = np.maximum(points[:, 2:] - terrain.boxes[:, 4], 0)
    return np.minimum(np.sqrt((aside**2).sum(axis=2) + above**2).min(axis=1), points[:, 2] - floor)


@pytest.mark.parametrize("name", ["staircase:0.17", "gaps:0.2", "stones:0.25"])
def test_a_point_near_the_ground_has_its_true_distance_and_normal(name):
    terrain, random = parse_terrain(name), np.random.default_rng(0)
    points = random.uniform((0.5, -2.2, -0.1), (5.5, 2.2, 1.1), (30_000, 3))
    points = points[np.abs(distances(terrain, points) - 0.016) < 0.014]
    program = Program(layout := Layout())
    found = Steps(layout, terrain, 0.03, 0.1).probe(program, layout.field("point", 3), ca.SX(0))
    program.stage(gap=found.gap, normal=found.normal)
    batch = Batch(layout, len(points))
    batch["point"] = points
    program.compile()(batch)
    gaps, normals = batch["gap"], batch["normal"]
    assert (normals[:, 2] < 0.1).sum() > 10  # some are at walls
    np.testing.assert_allclose(gaps[:, 0], distances(terrain, points), atol=1e-9)
    assert distances(terrain, points - gaps * normals).max() < 1e-4


@pytest.mark.parametrize(
    "shape",
    [
        Shape("box", (0.1, 0.04, 0.01)),
        Shape("box", (0.008, 0.008, 0.1)),
        Shape("cylinder", (0.02, 0.1)),
        Shape("capsule", (0.02, 0.1)),
        Shape("ellipsoid", (0.02, 0.1, 0.025)),
        Shape("mesh", (), vertices=spread_directions(60) * (0.02, 0.025, 0.15) + 0.1),
    ],
)
def test_ribs_lie_inside_their_shape_and_span_most_of_it(shape):
    directions = spread_directions(500)
    outer = reaches(shape, directions)
    inner = np.max([reaches(rib, directions) for rib in ribs(shape)], axis=0)
    assert (inner < outer + 1e-3).all() and (outer - inner).max() < 0.2 * np.ptp(outer) + 0.02


def body(tmp_path, geom):
    """A robot that is one shape, with a joint that carries next to nothing."""
    (file := tmp_path / "body.xml").write_text(
        f"""<mujoco><worldbody><body name="base"><freejoint/><geom {geom} mass="2"/>
        <body name="mote"><joint name="spin"/><inertial pos="0 0 0" mass="0.01"
        diaginertia="1e-5 1e-5 1e-5"/></body></body></worldbody>
        <actuator><motor joint="spin" ctrlrange="-1 1"/></actuator></mujoco>"""
    )
    return load_robot(file)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::robot_dynamics.errors.InputWarning")
@pytest.mark.parametrize(
    ("geom", "most"),
    [
        ('type="capsule" size="0.02 0.15"', 0.005),
        ('type="sphere" size="0.03"', 0.005),
        # To a nose, a slab's edges are rounded by half its thickness.
        ('type="box" size="0.1 0.04 0.012"', 0.005 + 0.012),
        ('type="cylinder" size="0.08 0.015"', 0.005 + 0.015),
    ],
)
def test_a_shape_that_is_thrown_at_a_nose_stays_outside_as_mujoco_finds(tmp_path, geom, most):
    robot, random = body(tmp_path, geom), np.random.default_rng(0)
    sim = Simulator(robot, 48, 0.0025, terrain=BLOCK)
    turns = random.normal(size=(48, 4))
    sim.qpos[:, :3] = random.uniform((-0.12, -0.3, 0.38), (0.03, 0.3, 0.4), (48, 3))
    sim.qpos[:, 3:7] = turns / np.linalg.norm(turns, axis=1, keepdims=True)
    sim.qvel[:, 0] = random.uniform(0, 0.5, 48)
    model = mujoco.MjModel.from_xml_string(BLOCK.to_mjcf(robot))
    data, depths, noses = mujoco.MjData(model), [], 0
    for _ in range(60):
        sim.step(JointCommand(), 4)
        for data.qpos[:] in sim.qpos:
            mujoco.mj_forward(model, data)
            depths += [*-data.contact.dist]
            noses += (np.abs(data.contact.pos[:, [0, 2]] - (0, 0.2)).max(axis=1) < 0.01).any()
    assert noses > 20 and max(depths) < most, (noses, max(depths))


@pytest.mark.slow
def test_feet_that_are_pushed_against_a_riser_stay_on_the_tread_before_it(go2):
    sim = Simulator(go2, 1, terrain=(terrain := parse_terrain("staircase:0.1")))
    sim.qpos[:, 0], sim.friction = 0.7, 0.05
    sim.push_force = 0.1 * go2.weight, 0, 0
    sim.step(JointCommand.standing(go2), 2000)
    front = sim.sole_positions[0, :2]
    assert terrain.height(1.001, 0) == 0.1
    assert (front[:, 0] < 1).all() and (front[:, 0] > 0.93).all()
    np.testing.assert_allclose(front[:, 2], go2.legs[0].contact.radius, atol=0.002)
    np.testing.assert_allclose(sim.contact_forces[0].sum(axis=0)[0], -0.1 * go2.weight, 0.05)
