import mujoco
import numpy as np
import pytest
from PIL import Image

from robot_dynamics import InputError
from robot_dynamics.errors import ConfigError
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


@pytest.mark.parametrize("mode", ["L", "RGB", "P", "LA", "RGBA", "I;16"])
def test_a_picture_gives_the_same_ground_however_it_is_saved(tmp_path, mode):
    shades = np.zeros((21, 41), np.uint8)
    shades[:10, 21:] = 255  # ahead and to the left
    image = Image.fromarray(shades * np.uint16(257) if mode == "I;16" else shades).convert(mode)
    image.save(tmp_path / "My Map.PNG")
    terrain = parse_terrain(f"{tmp_path / 'My Map.PNG'}:0.2")
    heights = terrain.height([0.5, 0.5, -0.5], [0.3, -0.3, 0.3])
    np.testing.assert_allclose(heights, (0.2, 0, 0), atol=1e-12)
    assert terrain.allowed is None and np.allclose(terrain.bounds, [(-1, -0.5), (1, 0.5)])


def test_no_foot_may_go_where_a_picture_is_transparent(tmp_path):
    pixels = np.full((20, 20, 2), 255, np.uint8)
    pixels[:, 10:, 1] = 0
    Image.fromarray(pixels).save(tmp_path / "map.png")
    terrain = parse_terrain(f"{tmp_path / 'map.png'}:1")
    assert terrain.allows(np.array([-0.2, 0.2]), np.zeros(2)).tolist() == [True, False]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (np.zeros(9), "shape"),
        (np.zeros((1001, 1000), np.int8), "1,000,000 cells"),
        (np.full((3, 3), np.nan), "finite heights"),
        (np.full((3, 3), 170), "in metres"),
        (np.full((3, 3), None), "cannot be read"),
    ],
)
def test_a_bad_array_of_heights_is_refused(tmp_path, content, message):
    np.save(tmp_path / "map.npy", content)
    with pytest.raises(ConfigError, match=message):
        parse_terrain(str(tmp_path / "map.npy"))


def test_a_file_that_is_no_picture_or_too_large_is_refused(tmp_path):
    (tmp_path / "text.png").write_text("0 1 2")
    Image.new("1", (3000, 3000)).save(tmp_path / "large.png")
    for name, message in (("text", "cannot be read"), ("large", "1,000,000"), ("none", "none.png")):
        with pytest.raises(ConfigError, match=message):
            parse_terrain(f"{tmp_path / name}.png:1")
