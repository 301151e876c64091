"""Shape against shape, beside MuJoCo's distances, and the spatial hash beside brute force."""

import itertools
from dataclasses import replace

import casadi as ca
import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from robot_dynamics.compiler import Batch, Layout, Program
from robot_dynamics.obstacles import Obstacles, box
from robot_dynamics.physics.collision.narrow_phase import contact_points, separation
from robot_dynamics.physics.collision.prisms import WIDTH, Prism, prism_rows
from robot_dynamics.physics.collision.spatial_hash import SpatialHash
from robot_dynamics.robot import Shape
from robot_dynamics.robot.geometry import Pose, spread_directions
from robot_dynamics.robot.pairs import primitive

SIZES = {"sphere": 1, "capsule": 2, "cylinder": 2, "box": 3}


@pytest.fixture(scope="module")
def find():
    layout = Layout(np.float32)
    program = Program(layout)
    first, second = (Prism.of(layout.field(name, WIDTH)) for name in "ab")
    [parted] = program.keep(ca.vertcat(*separation(first, second)))
    points = contact_points(program, first, second, parted, ca.SX.zeros(6, 2), 0.01)
    program.stage(
        out=ca.vertcat(*(ca.vertcat(x.is_real, x.gap, x.point, x.normal) for x in points))
    )
    kernel = program.compile()

    def find(firsts, seconds):
        batch = Batch(layout, len(firsts))
        batch["a"], batch["b"] = prism_rows(firsts), prism_rows(seconds)
        kernel(batch)
        return batch["out"].reshape(len(firsts), -1, 8)

    return find


def mujoco_distance(first, second):
    spec = mujoco.MjSpec()
    spec.option.ccd_tolerance, spec.option.ccd_iterations = 1e-9, 500
    for shape in (first, second):
        spec.worldbody.add_geom(
            type=getattr(mujoco.mjtGeom, f"mjGEOM_{shape.kind.upper()}"),
            size=[*shape.size, 0, 0][:3],
            pos=shape.pose.position,
            quat=Rotation.from_matrix(shape.pose.rotation).as_quat(scalar_first=True),
        )
    data, ends = mujoco.MjData(model := spec.compile()), np.zeros(6)
    mujoco.mj_kinematics(model, data)
    return mujoco.mj_geomDistance(model, data, 0, 1, 10, ends), ends[:3] - ends[3:]


@pytest.mark.parametrize(
    "kinds", [*itertools.combinations_with_replacement(SIZES, 2)], ids="-".join
)
def test_gaps_and_normals_are_mujocos(find, kinds):
    rng, firsts, seconds, gaps, normals = np.random.default_rng(1), [], [], [], []
    for _ in range(100):
        first, second = (
            Shape(kind, tuple(rng.uniform(0.015, 0.2, SIZES[kind])), Pose(place, turn))
            for kind, place, turn in zip(
                kinds, [(0, 0, 0), (1, 0, 0)], Rotation.random(2, rng=rng).as_matrix(), strict=True
            )
        )
        distance, way = mujoco_distance(first, second)
        firsts.append(first.placed(Pose(way * (rng.uniform(-0.003, 0.005) / distance - 1))))
        seconds.append(second)
        distance, way = mujoco_distance(firsts[-1], second)
        gaps.append(distance)
        normals.append(way / distance)
    found = find(firsts, seconds)[:, 0]
    assert found[:, 0].all()
    errors = found[:, 1] - gaps
    assert errors.max() < 1e-4  # an overlap is never missed
    assert errors.min() > (-0.006 if "cylinder" in kinds else -1e-4)
    assert np.quantile(errors, 0.05) > -0.001
    assert np.quantile(np.sum(found[:, 5:] * normals, axis=1), 0.05) > 0.95


def test_a_face_rests_on_a_face_at_its_corners(find):
    [points] = find(
        [box((0.3, 0.2, 0.1), (0.4, 0.2, 0.2), yaw=0.4)], [box((0, 0, -1), (50, 50, 2))]
    )
    assert points[:, 0].all()
    assert np.linalg.norm(points[:, 2:4] - (0.3, 0.2), axis=1) == pytest.approx(0.05**0.5, abs=1e-3)
    assert points[:, 2:5].mean(axis=0) == pytest.approx((0.3, 0.2, 0), abs=1e-3)


@pytest.mark.parametrize("kind", SIZES)
def test_a_hull_becomes_the_primitive_that_it_was_made_from(kind):
    pose = Pose((0.1, 0.2, 0.3), Rotation.from_rotvec([0.3, -0.5, 0.2]).as_matrix())
    shape, ways = Shape(kind, (0.03, 0.1, 0.06)[: SIZES[kind]], pose), spread_directions(500)
    fit = primitive(replace(shape, kind="mesh", pose=Pose(), vertices=shape.support(ways)))
    assert np.abs(np.sum((fit.support(ways) - shape.support(ways)) * ways, axis=1)).max() < 0.002


@pytest.mark.parametrize("origin", [(0, 0, 0), (-9000, 4000, 0)])
def test_the_hash_finds_once_each_shape_that_brute_force_finds(origin):
    shapes = [*Obstacles.scattered(300, density=2).shapes, box((0, 3, 0), (900, 0.1, 1), yaw=0.01)]
    shapes, reach = [shape.placed(Pose(origin)) for shape in shapes], 0.5
    layout = Layout(np.float32)
    program, point = Program(layout), layout.field("point", 3)
    seen, tried = layout.field("seen", len(shapes)), layout.field("tried")
    with SpatialHash(layout, shapes, reach).each(program, point) as (_, index, is_real):
        marks = ca.DM(range(len(shapes))) == index
        program.assign((seen, seen + is_real * marks), (tried, tried + is_real))
    batch = Batch(layout, 400)
    batch["point"] = np.random.default_rng(0).uniform((-8, -8, 0), (8, 8, 0.3), (400, 3)) + origin
    program.compile()(batch)

    record, at = ca.SX.sym("record", WIDTH), ca.SX.sym("at", 3)
    distance = ca.Function("f", [record, at], [Prism.of(record).distance(at)[0]]).map(len(shapes))
    rows = ca.DM(prism_rows(shapes).T)
    near = (
        np.vstack([distance(rows, place.astype(float)).full() for place in batch["point"]]) < reach
    )
    assert near.sum() > 500
    assert (batch["seen"][near] == 1).all()
    assert batch["seen"].max() == 1
    assert batch["tried"].mean() < 10
