import csv
import pickle
from types import SimpleNamespace

import av
import numpy as np
import pytest
import trimesh
from PIL import Image

from robot_dynamics import JointCommand, MujocoPlant, Velocity, load_robot, load_run, run
from robot_dynamics.cli import main
from robot_dynamics.orientation import zyx_to_rotmat
from robot_dynamics.reports import meshes
from robot_dynamics.robot import Inertia, Shape
from robot_dynamics.robot.geometry import Pose
from robot_dynamics.runs import report
from robot_dynamics.terrain import Terrain
from robot_dynamics.viewer import drive, window
from robot_dynamics.viewer.inspector import equivalent_box

TURNED = Pose((1, 2, 3), zyx_to_rotmat([0.3, 1, -2]))
URDF = """<robot name="r"><material name="m"><color rgba="1 0 0 1"/></material>
<link name="a"><inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1"/></inertial></link>
<joint name="j" type="fixed"><parent link="a"/><child link="b"/><origin xyz="0 0 1"/></joint>
<link name="b"><visual><origin xyz="1 0 0" rpy="0 0 1.5707963268"/><material name="m"/>
<geometry><mesh filename="part.stl" scale="-0.1 0.1 0.1"/></geometry></visual></link></robot>"""


@pytest.mark.parametrize(
    ("kind", "size", "volume"),
    [
        ("box", (1, 2, 3), 48),
        ("sphere", (1,), 4.189),
        ("cylinder", (1, 2), 12.57),
        ("capsule", (1, 2), 16.76),
    ],
)
def test_a_shapes_triangles_face_outwards_and_hold_its_volume(kind, size, volume):
    mesh = trimesh.Trimesh(*meshes.shape_mesh(Shape(kind, size, TURNED))[:2])
    assert mesh.volume == pytest.approx(volume, rel=0.03)
    np.testing.assert_allclose(mesh.center_mass, (1, 2, 3), atol=1e-3)


def test_a_urdfs_mesh_is_placed_mirrored_and_coloured_or_else_left_to_the_primitives(tmp_path):
    (tmp_path / "r.urdf").write_text(URDF)
    assert meshes.visual_meshes(load_robot(tmp_path / "r.urdf").bodies[0], 1) == []
    trimesh.creation.box(bounds=[(0, 0, 0), (4, 2, 1)]).export(tmp_path / "part.stl")
    robot = load_robot(tmp_path / "r.urdf")
    [(vertices, faces, color)] = meshes.visual_meshes(robot.bodies[0], 1)
    solid = trimesh.Trimesh(vertices, faces)
    np.testing.assert_allclose(solid.bounds, [(0.8, -0.4, 1), (1, 0, 1.1)], atol=1e-9)
    assert (solid.volume, color) == (pytest.approx(0.008), (1, 0, 0))
    assert pickle.dumps(robot)  # it can still go to another process


def test_a_box_is_its_own_equivalent_box():
    inertia = Inertia(3, matrix=np.diag([13, 10, 5])).placed(TURNED)
    assert sorted(equivalent_box(inertia).size) == pytest.approx([1, 2, 3])


def test_watching_changes_nothing_and_serves_only_loopback(go2, trot, capsys, monkeypatch):
    trot.target = Velocity(0.3)
    watched = drive(trot, MujocoPlant(go2), seconds=0.3, port=0)
    np.testing.assert_equal(watched.trajectory, run(trot, MujocoPlant(go2), seconds=0.3).trajectory)
    printed = capsys.readouterr()
    assert not printed.out and "http://127.0.0.1:" in printed.err
    assert window._Server.request_share_url(None) is None


@pytest.mark.parametrize("extra", [{}, {"target": Velocity()}])
def test_a_goal_is_offered_only_to_a_controller_with_a_target(go2, monkeypatch, extra):
    told = {}
    monkeypatch.setattr(window._Server, "get_clients", lambda _: {0: None})
    monkeypatch.setattr(window.Window, "show_status", lambda _, rows: told.update(rows))
    limp = SimpleNamespace(period=0.01, reset=list, step=lambda _: JointCommand(), **extra)
    drive(limp, MujocoPlant(go2), seconds=0.01, port=0)
    assert "Time" in told and ("Goal" in told) == bool(extra)


@pytest.fixture
def folder(go2, trot, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "FIGURES", ())
    trot.target = Velocity(0.5)
    run(trot, MujocoPlant(go2, terrain=Terrain.stairs(0.02, 0.1)), seconds=0.4).save(
        tmp_path / "run"
    )
    return tmp_path / "run"


def test_a_stored_run_has_its_ground(folder):
    x, y = np.random.default_rng(0).uniform(-1, 4, (2, 50))
    np.testing.assert_allclose(
        load_run(folder).terrain.height(x, y), Terrain.stairs(0.02, 0.1).height(x, y), atol=1e-6
    )


def test_exports_hold_the_run_and_replace_nothing_unasked(folder, tmp_path, capsys):
    for name in ("a.gif", "a.mp4", "a.csv"):
        assert (
            main(["view", str(folder), "--to", str(tmp_path / name), "--between", "0.1", "0.3"])
            == 0
        )
    with Image.open(tmp_path / "a.gif") as gif, av.open(tmp_path / "a.mp4") as video:
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
        assert (
            gif.n_frames == len(frames) == 6
            and np.abs(frames[0] - frames[5].astype(int)).max() > 100
        )
    with (tmp_path / "a.csv").open(newline="") as file:
        rows, stored = list(csv.DictReader(file)), load_run(folder).trajectory
    assert [float(row["ctrl.FR_calf_joint"]) for row in rows] == stored["ctrl"][40:121, 5].tolist()
    assert float(rows[0]["foot_forces.LH.z"]) == stored["foot_forces"][40, 2, 2]

    for more, words in (
        (["a.csv"], "exists"),
        (["a.avi"], ".mp4"),
        (["b.csv", "--between", "5", "6"], "Nothing lies"),
    ):
        assert main(["view", str(folder), "--to", str(tmp_path / more[0]), *more[1:]]) == 2
        assert words in capsys.readouterr().err
    assert main(["view", str(tmp_path)]) == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "a.gif", "a.mp4", "run"]
