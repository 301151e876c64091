"""Files that would take all of the time or the memory are refused, with the reason."""

import subprocess
import sys

import builders
import numpy as np
import pytest
import trimesh

from robot_dynamics import InputError, load_policy, load_robot
from robot_dynamics.compiler.memory import Batch, Layout
from robot_dynamics.loading import macros, meshes
from robot_dynamics.mpc.ocs2 import info

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs limits on memory")
ENTITIES = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(10))
MACROS = "".join(
    f'<xacro:macro name="m{i + 1}">{f"<xacro:m{i}/>" * 10}</xacro:macro>' for i in range(9)
)
MESH = builders.MESH.format(tag="collision")


def xacro(text):
    namespace = 'xmlns:xacro="http://www.ros.org/wiki/xacro"'
    return f"<robot {namespace}>{text}{builders.link('base')}</robot>"


def mjcf(top="", inside=""):
    body = f'<body name="base"><freejoint/><geom size="0.1" mass="2"/>{inside}</body>'
    return f"<mujoco>{top}<worldbody>{body}</worldbody></mujoco>"


def including(name):
    return f'<mujoco><include file="{name}"/></mujoco>'


def urdf(shapes):
    return builders.robot(builders.joint("trunk", "a", "0 0 0"), builders.link("a", extra=shapes))


def copies(count, text):
    return f'<replicate count="{count}">{text}</replicate>'


def attaching(name):
    asset = f'<asset><model name="m" file="{name}"/></asset>'
    return mjcf(asset, copies(50, '<attach model="m" body="base" prefix="p"/>'))


@pytest.fixture
def load(tmp_path):
    """Write some files, and load the first."""
    folder = tmp_path / "ロボット [v2]"
    folder.mkdir()

    def loaded(files):
        for name, text in files.items():
            (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_robot(folder / next(iter(files)))

    return loaded


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.urdf": f'<!DOCTYPE r [<!ENTITY e0 "a">{ENTITIES}]><robot name="&e10;"/>'}, "entity"),
        ({"a.urdf": urdf(builders.BALL * 10_001)}, "limit of 10,000 shapes"),
        ({"a.xacro": xacro('<xacro:include filename="a.xacro"/>')}, "Break the cycle"),
        pytest.param({"a.xacro": xacro("${'a' * 10**10}")}, "limit of 512 MiB", marks=on_linux),
        ({"a.xml": including("b.xml"), "b.xml": including("a.xml")}, "b.xml:1: .*the cycle"),
        ({"a.xml": attaching("a.xml")}, "Break the cycle"),
        ({f"{i}.xml": including(f"{i + 1}.xml") for i in range(30)}, "20 nested files"),
        ({"a.xml": mjcf("", copies(1000, copies(1000, "<site/>")))}, "10,000 copies"),
        ({"a.xml": attaching("b.xml"), "b.xml": attaching("c.xml"), "c.xml": mjcf()}, "bodies"),
        ({"a.xml": mjcf("", "<joint/>" * 2001)}, "2,000 joints"),
        ({"a.xml": mjcf("", '<flexcomp count="500 500 500"/>')}, "flex points"),
        ({"a.xml": mjcf('<size nkey="100000000"/>')}, "keyframes"),
        ({"a.toml": "a." * 100_000 + "a = 1"}, "nested too deeply"),
    ],
)
def test_a_blow_up_is_refused(load, files, message):
    with pytest.raises(InputError, match=message):
        load(files)


@pytest.mark.slow
@pytest.mark.parametrize("text", ["${9**9**9}", f'<xacro:macro name="m0"/>{MACROS}<xacro:m9/>'])
def test_xacro_is_stopped_in_time(load, monkeypatch, text):
    monkeypatch.setattr(macros, "MAX_SECONDS", 1)
    with pytest.raises(InputError, match="longer than the limit of 1 s"):
        load({"a.xacro": xacro(text)})


def test_what_xacro_makes_has_the_limit_of_a_file(load, monkeypatch):
    monkeypatch.setattr(macros, "MAX_FILE_BYTES", 1000)
    with pytest.raises(InputError, match="expands past the limit"):
        load({"a.xacro": xacro("${'a' * 1000}")})


def test_includes_are_found_in_any_folder_and_read_in_their_own_encoding(load):
    part = '<?xml version="1.0" encoding="ISO-8859-1"?><robot>{}</robot>'.format(
        builders.link("é") + builders.joint("base", "é", "0 0 0")
    )
    files = {"a.xacro": xacro('<xacro:include filename="b.xacro"/>')}
    assert load(files | {"b.xacro": part.encode("latin-1")}).joint_names == ["é_joint"]
    assert load({"a.xml": including("é.xml"), "é.xml": mjcf().encode("utf-8-sig")}).mass == 2


@pytest.mark.parametrize("encoding", ["ISO-8859-1", "UTF-16"])
def test_an_mjcf_must_be_utf8(load, encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?>{mjcf().replace("base", "é")}'
    with pytest.raises(InputError, match="as UTF-8"):
        load({"a.xml": text.encode(encoding)})


@pytest.mark.parametrize(
    "file",
    [
        {"a.urdf": urdf(MESH)},
        {"a.xml": mjcf(r'<asset><mesh file=".\shank.stl"/></asset>', '<geom mesh="shank"/>')},
    ],
)
def test_a_huge_mesh_is_refused(load, monkeypatch, file):
    files = file | {"shank.stl": trimesh.creation.box((0.1, 0.1, 0.1)).export(file_type="stl")}
    assert not any("mesh" in repair for repair in load(files).repairs)
    monkeypatch.setattr(meshes, "MAX_MESH_BYTES", 100)
    with pytest.raises(InputError, match=r"shank\.stl is larger than the limit"):
        load(files)


def test_an_info_file_of_one_endless_line_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(info, "MAX_WORDS", 100)
    (tmp_path / "a.info").write_text("a b " * 51)
    with pytest.raises(InputError, match="over 100 words"):
        info.read_info(tmp_path / "a.info")


def test_an_archive_with_a_huge_header_is_refused(tmp_path):
    np.savez_compressed(tmp_path / "a.npz", header=np.zeros(2**24 + 1, np.uint8))
    with pytest.raises(InputError, match="header is past the limit"):
        load_policy(tmp_path / "a.npz")


def test_worlds_that_do_not_fit_in_memory_are_refused():
    layout = Layout()
    layout.field("x", 100)
    with pytest.raises(InputError, match=r"worlds need .* GB of memory"):
        Batch(layout, 10**15)


@on_linux
@pytest.mark.slow
def test_a_walk_and_its_report_fit_in_2_gb(tmp_path):
    capped = ["sh", "-c", 'ulimit -v 2097152; export OPENBLAS_NUM_THREADS=1; exec "$@"', "sh"]
    walk = ["walk", "dog", "--seconds", "0.2", "--out", tmp_path / "run"]
    subprocess.run([*capped, sys.executable, "-m", "robot_dynamics", *walk], check=True)
