"""Files that version 1 wrote or documented, which every later release must open whole."""

import json
import random
import shutil
import warnings
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from exported import EXPORTS, raw_inputs
from stored_files import READERS, TRIAL, copied, open_policy, open_settings, spoilt

from robot_dynamics import InputError, InputWarning, Measurement, load_policy, load_robot, load_run
from robot_dynamics.cli import main
from robot_dynamics.learning import find_task
from robot_dynamics.mpc import derive_settings, read_ocs2
from robot_dynamics.orientation import zyx_to_quat
from robot_dynamics.sweeps import run_sweep
from robot_dynamics.sweeps.plan import Plan
from robot_dynamics.training import train

RECORD = f"sweep_v1/trials/{TRIAL}.json"


@pytest.fixture
def folder(tmp_path):
    return copied(tmp_path / "Zoë's 機器 [2]")


def test_a_run(stored, dog, tmp_path):
    run = load_run(stored / "run_v1")
    assert (run.fell, run.metrics["seconds"], run.settings["engine"]) == (False, 0.02, "mujoco")
    assert run.robot.joint_names == dog.joint_names and run.robot.mass == pytest.approx(5)
    assert run.terrain.height(1, 1) == pytest.approx(0.04) and len(run.obstacles) == 1
    assert run.trajectory["foot_forces"].shape == (8, 4, 3)
    assert run.trajectory["qpos"][-1, :3].tolist() == run.metrics["final_position"]
    run.export(tmp_path / "run.csv")
    assert len((tmp_path / "run.csv").read_bytes().splitlines()) == 9


def test_robot_tomls(stored):
    robot, balancer = (load_robot(stored / f"{name}_v1.toml") for name in ("robot", "balancer"))
    assert (robot.name, robot.gravity, robot.joints[5].torque_limit) == ("Bärbel", 9, 4.5)
    assert robot.imu.position == pytest.approx((0.01, 0, 0.02))
    mpc, wbc = derive_settings(robot)
    assert (mpc.horizon, wbc.rate) == (0.7, 250)
    assert (balancer.kind, balancer.problems) == ("balancer", ())
    assert (balancer.mass, balancer.standing_height) == pytest.approx((0.9, 0.04))


def test_a_fit(stored):
    robot = load_robot(stored / "fit_v1/robot.toml")
    facts = json.loads((stored / "fit_v1/fit.json").read_text("utf-8"))
    assert robot.drives.delay == facts["delay"] == 0.004296
    assert robot.joints[0].friction == pytest.approx(0.156, abs=0.001)


def test_settings(stored):
    tables = open_settings(stored / "settings_v1.toml")
    assert (tables["mpc"].swing.height, tables["wbc"].method) == (0.06, "rnea")
    assert (tables["physics"].soil.n, tables["task"].weights["slip"]) == (0.9, -0.5)
    assert (tables["ppo"].worlds, tables["lqr"].rate, tables["live"].max_tilt) == (64, 100, 0.7)


@pytest.mark.filterwarnings("ignore::robot_dynamics.InputWarning")  # its pose is not the dog's
def test_ocs2s_files(stored, dog):
    mpc, _ = read_ocs2(stored / "ocs2", dog)
    assert (mpc.horizon, mpc.sqp.dt, mpc.gaits["trot"].durations[0]) == (0.9, 0.02, 0.25)


def test_a_policy_with_range_beams(stored, dog):
    definition = load_policy(stored / "policy_ranges_v1.npz", dog).definition
    assert (definition.follows, definition.beams.count) == ("goal", 4)
    inputs = {name: np.zeros(size) for name, size in definition.inputs.items()}
    inputs |= {"orientation": [1, 0, 0, 0], "joint_positions": dog.standing_joints}
    inputs |= {"memory": definition.memory, "ranges": [0.3, 0.4, 0.5, 2]}
    assert definition(inputs)["torque"][:4] == pytest.approx([0.03, 0.04, 0.05, 0.2])


def test_a_run_and_a_policy_of_a_robot_whose_legs_were_not_found(stored, tmp_path):
    """Its file faces -x, and version 1 left it so."""
    folder = stored / "other_v1"
    robot, run = load_robot(folder / "biped.urdf"), load_run(folder / "run")
    assert (robot.kind, run.robot.kind) == ("biped", "other")
    assert run.robot.standing_qpos == pytest.approx(run.trajectory["qpos"][0])

    policy = load_policy(folder / "policy.npz", robot)
    assert not policy.robot.standing_joints.any()
    # Version 1 gave these for a pitch of 0.3, a roll of 0.2 and a gyro of (1, 2, 3), in its frame.
    expected = [0.0113386, -0.0369104, 0.0050234, 0.0170026, 0.0524712, 0.0131315]
    quat, gyro = zyx_to_quat(np.array([0, -0.3, -0.2])), np.array([-1.0, -2, 3])
    now = Measurement(0, np.r_[0, 0, 0.5, quat, np.full(6, 0.1)], np.r_[0, 0, 0, gyro, np.zeros(6)])
    assert policy.step(now).position == pytest.approx(expected, abs=1e-6)
    inputs = {name: x for name, x in raw_inputs(now, None).items() if name != "command"}
    exported = EXPORTS["python"](policy, tmp_path).step(inputs)
    assert exported["position"] == pytest.approx(expected, abs=1e-6)


def test_its_training_resumes_with_no_mirror(stored, tmp_path):
    folder = stored / "other_v1"
    shutil.copy(folder / "checkpoint.npz", tmp_path)
    task = find_task(folder / "task.py")(load_robot(folder / "biped.urdf"))
    training = train(task, steps=3500, out=tmp_path, resume=True, threads=1)
    assert 3500 <= training.metrics["steps"] < 4000 and not training.settings["is_symmetric"]


def test_a_sweep_ranks_its_stored_trial_without_running_it(folder):
    [entry] = Plan(folder / "sweep_v1.toml").entries
    # A trial's key changes with the robot's model, as it should, so the record takes today's.
    text = (folder / RECORD).read_text().replace(TRIAL, entry.key)
    (folder / RECORD.replace(TRIAL, entry.key)).write_text(text)
    ranking = run_sweep(folder / "sweep_v1.toml", folder / "sweep_v1", on_trial=pytest.fail)
    [row] = ranking.rows
    assert row["values"] == json.loads(text)["values"] == {"gait": "trot", "mpc.horizon": 0.6277}
    assert (row["score"], row["passes"], round(row["margin"], 3)) == (1, 1, 0.314)


@pytest.mark.filterwarnings("ignore::robot_dynamics.InputWarning")
@pytest.mark.parametrize("name", [x for x in READERS if x.endswith(("toml", "json", "task.info"))])
def test_a_byte_order_mark_and_other_line_ends_change_nothing(folder, name):
    path = folder / name
    text, expected = path.read_text("utf-8"), repr(READERS[name](path))
    path.write_bytes(text.replace("\n", "\r", 3).replace("\n", "\r\n").encode("utf-8-sig"))
    assert repr(READERS[name](path)) == expected


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("robot_v1.toml", '"dog"', r'"C:\Users\me\a.urdf"', ":2: .*write / for each backslash"),
        ("robot_v1.toml", '"dog"', r'"robots\new.urdf"', "Write / for each backslash"),
        ("robot_v1.toml", '"dog"', '"~no such user.urdf"', "no such file"),
        ("robot_v1.toml", '"dog"', "\u201cdog\u201d", "straight quotes"),
        ("settings_v1.toml", "0.8", "0,8", ":4: .*decimal mark"),
        ("settings_v1.toml", "0.8", ".8", "a digit on each side"),
        ("settings_v1.toml", "-0.5", "\u22120.5", "minus signs"),
        ("settings_v1.toml", "0.8", "True", "lower case"),
        ("sweep_v1.toml", '"dog"', r'"a\u0000"', "control character"),
        ("run_v1/run.json", '"distance": ', '"distance": [], "x": ', "run.json is damaged"),
        ("run_v1/run.json", '"fell"', '"fault": "x", "x"', "run.json is damaged"),
        ("run_v1/model.xml", '<geom name="floor"', "<geom", "model.xml is damaged"),
        ("ocs2/gait.info", "list", f'#include "{"a" * 300}"\nlist', "cannot include"),
    ],
    ids=lambda value: value[:20],
)
def test_a_slip_is_named(folder, name, old, new, message):
    (folder / name).write_text((folder / name).read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(InputError, match=message):
        READERS[name](folder / name)


@pytest.mark.parametrize(
    "change",
    [{"figures": {"slip": 10**400}}, {"failures": None}, {"score": np.nan}, {"trial": "other"}],
)
def test_a_damaged_trial_is_run_again(folder, change):
    (folder / RECORD).write_text(json.dumps(json.loads((folder / RECORD).read_text()) | change))
    with pytest.warns(InputWarning, match="run again"):
        assert READERS[RECORD](folder / RECORD) is None


@pytest.mark.parametrize(
    ("name", "array", "values", "message"),
    [
        ("policy_ranges_v1.npz", "mean", np.ones(42) * 1j, "no array of real numbers"),
        ("run_v1/trajectory.npz", "time", np.full(8, "x"), "no array of real numbers"),
        ("run_v1/trajectory.npz", "foot_forces", np.zeros(0), "foot_forces does not fit"),
    ],
)
def test_a_strange_array_is_refused(folder, name, array, values, message):
    np.savez(folder / name, **dict(np.load(folder / name)) | {array: values})
    with pytest.raises(InputError, match=message):
        READERS[name](folder / name)


@pytest.mark.parametrize("change", [{"mass": 10**400}, {"axes": [np.inf] * 36}])
def test_a_policy_of_an_impossible_robot_is_refused(folder, change):
    arrays = dict(np.load(path := folder / "policy_ranges_v1.npz"))
    header = json.loads(arrays["header"].tobytes())
    header["robot"] |= change
    np.savez(path, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    with pytest.raises(InputError, match="damaged"):
        open_policy(path)


def test_an_array_whose_own_header_is_cut_short_is_refused(folder):
    path = folder / "checkpoint_v1.npz"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("header.npy", b"\x93NUMPY\x01\x00\x02\x00{\n")
    with pytest.raises(InputError, match="cannot be read"):
        READERS[path.name](path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new"),
    [(b'"steps": 640', b'"steps": "x"'), (b'"updates"', b'"x"'), (b'"depth"', b'"x"')],
)
def test_a_damaged_checkpoint_is_not_resumed(stored, tmp_path, capsys, old, new):
    arrays = dict(np.load(stored / "checkpoint_v1.npz"))
    arrays["header"] = np.frombuffer(arrays["header"].tobytes().replace(old, new), np.uint8)
    np.savez(tmp_path / "checkpoint.npz", **arrays)
    assert main(["train", "--out", str(tmp_path), "--resume"]) == 2
    assert "checkpoint.npz is damaged" in capsys.readouterr().err


@pytest.mark.parametrize("seeds", [range(2), pytest.param(range(2, 30), marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", READERS)
def test_a_spoilt_file_is_read_or_refused(folder, name, seeds, monkeypatch):
    monkeypatch.chdir(folder)  # MuJoCo logs its warnings there
    path = folder / name
    content = path.read_bytes()
    for seed in seeds:
        path.write_bytes(spoilt(content, path.suffix, random.Random(seed)))
        with warnings.catch_warnings(), suppress(InputError):
            warnings.simplefilter("ignore", UserWarning)  # ours, and MuJoCo's
            READERS[name](path)
