from dataclasses import replace

import numpy as np
import pytest
import trimesh
from PIL import Image

from robot_dynamics import JointCommand, Mpc, MujocoPlant, Push, Velocity, load_robot, run
from robot_dynamics.cli import main
from robot_dynamics.reports import RUN_FIGURES, frame
from robot_dynamics.reports.comparisons import interval_bars
from robot_dynamics.reports.ground import tiles
from robot_dynamics.reports.raster import _nearest
from robot_dynamics.runs.export import recording
from robot_dynamics.terrain import Terrain

BALL = """<robot name="ball"><link name="base">
<inertial><mass value="1"/>
<inertia ixx=".01" iyy=".01" izz=".01" ixy="0" ixz="0" iyz="0"/></inertial>
<collision><geometry><box size=".2 .2 .2"/></geometry></collision>
<visual><geometry><mesh filename="ball.stl"/></geometry>
<material name="green"><color rgba="0 1 0 1"/></material></visual></link></robot>"""


class Limp:
    period = 0.01

    def reset(self):
        pass

    def step(self, _):
        return JointCommand()


def test_a_film_shows_the_visual_mesh_where_the_body_is(tmp_path):
    trimesh.creation.icosphere(3, 0.1).export(tmp_path / "ball.stl")
    (file := tmp_path / "ball.urdf").write_text(BALL, encoding="utf-8")
    walk = run(Limp(), MujocoPlant(load_robot(file)), seconds=0.05)
    replace(walk, settings=walk.settings | {"source_file": str(file)}).save(tmp_path / "run")
    assert main(["view", str(tmp_path / "run"), "--to", str(tmp_path / "ball.gif")]) == 0
    with Image.open(tmp_path / "ball.gif") as film:
        red, green, _ = np.array(film.convert("RGB"), int).transpose(2, 0, 1)
    rows, columns = np.nonzero(green > red + 50)
    assert columns.mean() == pytest.approx(239.5, abs=1)
    assert np.ptp(rows) == pytest.approx(np.ptp(columns), abs=2)
    assert len(rows) == pytest.approx(np.pi / 4 * np.ptp(rows) ** 2, rel=0.05)


def test_each_pixel_shows_the_nearest_triangle():
    triangles = np.random.default_rng(0).uniform(-5, 45, (30, 3, 3))
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    points = np.stack([*np.mgrid[:40, :40][::-1] + 0.5, np.ones((40, 40))]).reshape(3, -1)
    corners = np.concatenate([triangles[..., :2], np.ones((30, 3, 1))], axis=2)
    weights = np.linalg.solve(corners.transpose(0, 2, 1), points)
    depths = np.where((weights >= 0).all(axis=1), np.sum(weights * triangles[..., 2:], 1), np.inf)
    expected = np.where(np.isinf(depths).all(axis=0), -1, depths.argmin(axis=0))
    assert (_nearest(triangles, normals, 40, 40).ravel() == expected).mean() > 0.998


def test_stairs_are_solid_with_dark_risers():
    corners, colors = tiles(np.array([1.2, 0, 0]), 0.5, Terrain.stairs(0.15), np.array([0.3, 1, 0]))
    is_riser = np.isclose(np.ptp(corners, axis=1)[:, [0, 2]], (0.02, 0.15)).all(axis=1)
    is_riser &= corners[..., 0].max(axis=1) < 2.3  # those that face the camera
    is_tread = np.ptp(corners[..., 2], axis=1) == 0
    assert is_riser.any() and colors[is_riser].max() < 0.7 * colors[is_tread].min()


@pytest.mark.parametrize("height", [-3, 0, 4])
def test_the_robot_stays_in_the_picture(go2, height):
    qpos = go2.standing_qpos + height * np.eye(go2.nq)[2]
    picture = frame(go2, qpos, Terrain.stairs(0.15), None, (0, 0)).astype(int)
    rows, _ = np.nonzero(np.ptp(picture, axis=2) > 80)  # the legs have colours
    assert len(rows) > 1500 and rows.min() > 0 and rows.max() < len(picture) - 1


def test_plots_show_what_was_asked_the_push_and_the_fall_on_a_usable_scale(go2):
    plant = MujocoPlant(go2, pushes=[Push(3, 0, 2000, 0.2)])
    walk = recording(run(Mpc(go2, target=Velocity(0.5)), plant, seconds=4))
    draw = {title: function for title, _, function in RUN_FIGURES}
    forward = draw["Speed"](walk).axes[0]
    lines = {line.get_label(): line for line in forward.lines}
    assert set(lines["asked"].get_ydata()) == {0.5} and forward.get_ylim()[1] < 1.5
    assert forward.patches[0].get_x() == 3 and forward.lines[-1].get_xdata()[0] == walk.verdict.time
    joints = [x.get_text() for x in draw["Torques"](walk).axes[0].get_yticklabels()]
    feet = [x.get_text() for x in draw["Gait"](walk).axes[0].get_yticklabels()]
    assert {name.split()[0] for name in joints} == set(feet) == {"LF", "RF", "LH", "RH"}


def test_a_controller_that_never_walked_has_no_bar():
    rows = np.array([[1.0, 0.5, 1.5], [np.nan] * 3])
    [axes] = interval_bars(["good", "bad"], {"push (m/s)": rows}).axes
    assert len(axes.patches) == 1 and axes.texts[0].get_text().strip() == "did not walk"
