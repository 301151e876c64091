import mujoco
import numpy as np
import pytest

from robot_dynamics import InputError
from robot_dynamics.terrain import Terrain, parse_terrain


@pytest.mark.parametrize("text", ["slope:12", "rough:0.08", "stairs:0.1"])
def test_mujoco_has_the_same_surface_and_the_robot_stands_on_it(anymal, text):
    terrain = parse_terrain(text)
    model = mujoco.MjModel.from_xml_string(terrain.to_mjcf(anymal))
    data, geom = mujoco.MjData(model), np.zeros(1, np.int32)
    for lift, touches in ((0.002, False), (-0.002, True)):
        mujoco.mj_resetDataKeyframe(model, data, 0)
        data.qpos[2] += lift
        mujoco.mj_forward(model, data)
        assert (data.ncon > 0) == touches
    for x, y in np.random.default_rng(0).uniform((0.9, -3), (4.5, 3), (300, 2)):
        distance = mujoco.mj_ray(model, data, [x, y, 5], [0, 0, -1], None, True, -1, geom)
        assert 5 - distance == pytest.approx(terrain.height(x, y), abs=1e-5)


def test_the_generators_have_the_stated_shapes():
    treads = Terrain.stairs(0.1).height(0.85 + 0.3 * np.arange(12), 0)
    np.testing.assert_allclose(treads, np.array([0, 1, 2, 3, 4, 5, 4, 3, 2, 1, 0, 0]) * 0.1)
    np.testing.assert_allclose(
        parse_terrain("slope:45").height([0, 1, 3], 2), (0, 0, 2), atol=1e-12
    )
    rough = parse_terrain("rough:0.05", seed=3)
    assert (np.ptp(rough.heights), rough.spacing) == (pytest.approx(0.05), (0.1, 0.1))
    np.testing.assert_array_equal(rough.heights, Terrain.rough(0.05, seed=3).heights)
    assert parse_terrain("flat") is None


@pytest.mark.parametrize(
    "text", ["hill:3", "slope", "slope:90", "rough:-1", "rough:0,05", "stairs:nan"]
)
def test_a_bad_terrain_is_explained(text):
    with pytest.raises(InputError, match="use "):
        parse_terrain(text)
