"""Logs as users really save them: each reads as the clean one does, or its fault is named."""

import json
import pickle
import re
import zipfile

import numpy as np
import pytest
from logs import as_csv, chirp_log

from robot_dynamics import load_robot
from robot_dynamics.errors import InputError, InputWarning
from robot_dynamics.fitting import fit
from robot_dynamics.fitting.readers import read_log

GAINS = {"kp": 20.0, "kd": 1.0}


@pytest.fixture(scope="module")
def columns(go2):
    return chirp_log(go2, 1.2)


def read(robot, text, tmp_path, name="log.csv"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_log(tmp_path / name, robot, True, GAINS)


def assert_same(log, columns, robot):
    assert np.allclose(log.time, columns["time"], atol=1e-6)
    for kind in ("position", "target"):
        expected = [columns[f"{kind}.{robot.joint_names[i]}"] for i in log.joints]
        assert np.allclose(log.columns[kind].T, expected, atol=1e-5)


def by_line(change):
    return lambda text: "\n".join(change(text.splitlines()))


SAVED = {
    "clean": str,
    "semicolons and decimal commas": lambda x: re.sub(r"(\d)\.", r"\1,", x.replace(",", ";")),
    "tabs": lambda x: x.replace(",", "\t"),
    "spaces": lambda x: x.replace(",", " , "),
    "upper case": str.upper,
    "quoted": lambda x: re.sub(r"[^,\n]+", r'"\g<0>"', x),
    "windows": lambda x: "\ufeffsep=,\r\n" + x.replace("\n", "\r\n"),
    "title": lambda x: f"Go2 on its stand; 3 May,,\n,,\n{x}",
    "empty rows": lambda x: x.replace("\n", "\n,,,\n\n"),
    "repeated rows": by_line(lambda x: [line for line in x for _ in "ab"]),
    "repeated stretch": by_line(lambda x: x[:90] + x[50:]),
    "more columns": by_line(lambda x: [f",{x[0]},note", *(f"7,{line},fine" for line in x[1:])]),
    "numpy's header": lambda x: "# " + x.replace("time", "Time (s)"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_csv_as_it_is_saved(go2, columns, tmp_path, way):
    assert_same(read(go2, SAVED[way](as_csv(columns)), tmp_path), columns, go2)


def scaled(word, factor):
    return lambda x: {k: v * (factor if re.match(word, k) else 1) for k, v in x.items()}


def without(word):
    return lambda x: {k: v for k, v in x.items() if word not in k}


SPOILED = {
    "looks like degrees": scaled("position|target", 57.3),
    "target of FL_hip_joint.*degrees": scaled("target", 57.3),
    "looks like milliseconds": scaled("time", 1000),
    "FR_calf_joint.*its sign": scaled("position.FR_calf", -1),
    "no column target.RL_hip_joint": without("target.RL_hip"),
    "no column time": without("time"),
    "not FL_calf_joint, which is in the same limb": without("FL_calf"),
    "no header": without("_"),
    "no joint 'FL_shin_joint'": lambda x: {
        k.replace("FL_calf", "FL_shin"): v for k, v in x.items()
    },
    r"csv:3: the time goes back": scaled("time", -1),
    "the column target.RL_hip_joint holds no number": scaled("target.RL_hip", np.nan),
    "Record at least 1 s": lambda x: {k: v[:0] for k, v in x.items()},
}


@pytest.mark.parametrize("message", SPOILED)
def test_a_fault_is_named(go2, columns, tmp_path, message):
    with pytest.raises(InputError, match=message):
        read(go2, as_csv(SPOILED[message](columns)), tmp_path)


def test_reading_stops_where_a_log_gets_too_long(go2, columns, tmp_path):
    long = {name: np.resize(values, 6100) for name, values in columns.items()}
    text = as_csv(long | {"time": 1000 + np.arange(6100) / 20})
    with pytest.raises(InputError, match="csv:6003: it lasts over 300 s"):
        read(go2, text + "\nnot,a,number", tmp_path)
    with pytest.raises(InputError, match="over 1,000,000 lines"):
        read(go2, as_csv(columns) + "\n" * 10**6, tmp_path)


def test_cells_that_are_no_numbers(go2, columns, tmp_path):
    text = as_csv(columns)
    with pytest.raises(InputError, match=r"csv:3: time is 'soon'"):
        read(go2, text.replace("\n0.005,", "\nsoon,"), tmp_path)
    with pytest.warns(InputWarning, match="left out 1 rows"):
        assert len(read(go2, text[: text.rindex(",")], tmp_path).time) == 239


def test_a_log_must_say_how_its_base_moved_and_have_motion(go2, columns, tmp_path):
    read(go2, as_csv({k: x if k == "time" else 0 * x + x[0] for k, x in columns.items()}), tmp_path)
    with pytest.raises(InputError, match="add --hanging"):
        fit(go2, tmp_path / "log.csv")
    with pytest.raises(InputError, match="hardly move"):
        fit(go2, tmp_path / "log.csv", hanging=True, kp=[20, 20, 40], kd=1)


def test_a_motors_sign_and_offset_are_undone(columns, tmp_path):
    (tmp_path / "r.toml").write_text('file = "go2"\n[joint."*"]\nsign = -1\noffset = 0.4')
    robot = load_robot(tmp_path / "r.toml")
    raw = {k: x if k == "time" else 0.4 - x for k, x in columns.items()}
    assert_same(read(robot, as_csv(raw), tmp_path), columns, robot)


def tables(columns, robot):
    kinds = "position", "target"
    return (np.transpose([columns[f"{x}.{name}"] for name in robot.joint_names]) for x in kinds)


@pytest.mark.slow
@pytest.mark.parametrize("protocol", [2, 4])
def test_what_pytorch_saves(go2, columns, tmp_path, protocol):
    torch = pytest.importorskip("torch")
    positions, targets = (torch.tensor(x[:, ::-1].copy()) for x in tables(columns, go2))
    table = {"time": torch.tensor(np.r_[9, columns["time"]])[1:], "kp": np.arange(12.0), "kd": 2}
    table |= {"dof_pos": positions.T.contiguous().T, "des_dof_pos": targets.float()}
    table["joint_names"] = go2.joint_names[::-1]
    torch.save(table, tmp_path / "log.pt", pickle_protocol=protocol)
    log = read_log(tmp_path / "log.pt", go2, False, {})
    assert_same(log, columns, go2)
    assert log.columns["kp"][5, 3] == 3 and (log.columns["kd"] == 2).all()


def test_a_pickle_is_never_run(go2, tmp_path):
    class Maker:
        def __reduce__(self):
            return open, (str(tmp_path / "made"), "w")

    with zipfile.ZipFile(tmp_path / "log.pt", "w") as archive:
        archive.writestr("log/data.pkl", pickle.dumps({"time": Maker()}, 2))
    with pytest.raises(InputError, match="has no tensor 'time'"):
        fit(go2, tmp_path / "log.pt")
    assert not (tmp_path / "made").exists()


def test_damaged_files_give_messages(go2, data, tmp_path):
    random = np.random.default_rng(0)
    with zipfile.ZipFile(data / "logs/go2/traj_0.pt") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    refused = 0
    for _ in range(40):
        with zipfile.ZipFile(tmp_path / "log.pt", "w") as archive:
            for name, content in members.items():
                spoiled = bytearray(content)
                if name.endswith(".pkl"):
                    spoiled[random.integers(600)] = random.integers(256)
                archive.writestr(name, spoiled)
        try:
            read_log(tmp_path / "log.pt", go2, True, GAINS)
        except InputError:
            refused += 1
    assert refused > 20
    bench = json.loads(next(data.glob("logs/xl330/*.json")).read_text())
    for change in ({"entries": 3}, {"entries": [{}]}, {"mass": -1}, {"kp": None}, {"entries": []}):
        with pytest.raises(InputError, match=r"log\.json"):
            read(go2, json.dumps(bench | change), tmp_path, "log.json")


@pytest.mark.parametrize("kind", ["ros1", "sqlite3", "mcap", "mcap file"])
def test_a_bag(go2, columns, tmp_path, kind):
    pytest.importorskip("rosbags")
    from rosbags import rosbag1, rosbag2, typesys

    is_old, name = kind == "ros1", "sensor_msgs/msg/JointState"
    store = typesys.get_typestore(typesys.Stores.ROS1_NOETIC if is_old else typesys.Stores.LATEST)
    path, types = tmp_path / ("log.bag" if is_old else "log"), store.types
    plugin = rosbag2.StoragePlugin.MCAP if "mcap" in kind else rosbag2.StoragePlugin.SQLITE3
    writer = (
        rosbag1.Writer(path) if is_old else rosbag2.Writer(path, version=9, storage_plugin=plugin)
    )
    serialise = store.serialize_ros1 if is_old else store.serialize_cdr
    header = types["std_msgs/msg/Header"](
        *[0] * is_old, types["builtin_interfaces/msg/Time"](0, 0), ""
    )
    with writer:
        for topic, table in zip(
            ("/joint_states", "/joint_commands"), tables(columns, go2), strict=True
        ):
            connection = writer.add_connection(topic, name, typestore=store)
            for time, row in zip(columns["time"], table, strict=True):
                message = types[name](header, go2.joint_names, row.copy(), np.zeros(0), np.zeros(0))
                writer.write(connection, 10**18 + round(time * 1e9), serialise(message, name))
    path = next(path.glob("*.mcap")) if kind == "mcap file" else path
    assert_same(read_log(path, go2, True, GAINS), columns, go2)
    with pytest.raises(InputError, match="cannot be read"):
        read(go2, b"#ROSBAG V2.0\nnothing", tmp_path, f"bad{path.suffix or '.db3'}")
