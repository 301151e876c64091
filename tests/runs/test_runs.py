import json
from dataclasses import replace

import mujoco
import numpy as np
import pytest

from robot_dynamics import InputError, JointCommand, MujocoPlant, Push, load_run, run
from robot_dynamics.runs import judged, report
from robot_dynamics.runs.export import recording


class Hold:
    """The least that a controller can be."""

    period = 0.01

    def __init__(self, robot, kp=300.0):
        self.command = JointCommand(position=robot.standing_joints, kp=kp, kd=kp / 100)

    def reset(self):
        self.times = []

    def step(self, measurement):
        self.times.append(measurement.time)
        return self.command


@pytest.fixture(scope="module")
def held(anymal):
    return run(Hold(anymal), MujocoPlant(anymal), seconds=0.5)


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr(report, "FIGURES", ())


def test_a_controller_is_called_at_its_own_period(anymal):
    controller = Hold(anymal)
    assert len(run(controller, MujocoPlant(anymal), seconds=0.1).trajectory["time"]) == 40
    np.testing.assert_allclose(controller.times, np.arange(10) * 0.01)


def test_a_fall_ends_the_run(anymal):
    result = run(Hold(anymal, kp=0.0), MujocoPlant(anymal), seconds=5)
    assert result.fell
    assert result.metrics["seconds"] < 1
    assert result.trajectory["qpos"][-1, 2] < anymal.standing_height / 2


def test_a_push_gives_its_exact_impulse(anymal):
    plant = MujocoPlant(anymal, pushes=[Push(0.011, 100, -50, 0.0333)])
    plant.model.key_qpos[0, 2] = 10
    run(Hold(anymal), plant, seconds=0.1)
    mujoco.mj_forward(plant.model, plant.data)
    mujoco.mj_subtreeVel(plant.model, plant.data)
    momentum = anymal.mass * plant.data.subtree_linvel[1, :2]
    np.testing.assert_allclose(momentum, (3.33, -1.665), rtol=1e-3)


def test_plain_mujoco_replays_a_saved_run(held, tmp_path):
    held.save(tmp_path / "new folder/run")
    again = load_run(tmp_path / "new folder/run")
    assert (again.metrics, again.settings) == (held.metrics, held.settings)
    model = mujoco.MjModel.from_xml_path(str(tmp_path / "new folder/run/model.xml"))
    state, rows = mujoco.MjData(model), again.trajectory
    for k in range(0, 199, 9):
        state.qpos, state.qvel, state.ctrl = rows["qpos"][k], rows["qvel"][k], rows["ctrl"][k]
        mujoco.mj_step(model, state)
        np.testing.assert_allclose(state.qvel, rows["qvel"][k + 1], atol=1e-6)
        np.testing.assert_allclose(state.qpos, rows["qpos"][k + 1], atol=1e-8)


def test_nothing_is_overwritten_unasked(held, tmp_path, no_plots):
    held.save(tmp_path / "run")
    (tmp_path / "run/notes.txt").write_text("mine")
    with pytest.raises(InputError, match="already holds a run"):
        held.save(tmp_path / "run")
    with pytest.raises(InputError, match="holds files and no run"):
        held.save(tmp_path, overwrite=True)
    replace(held, settings={"second": True}).save(tmp_path / "run", overwrite=True)
    assert load_run(tmp_path / "run").settings == {"second": True}
    assert (tmp_path / "run/notes.txt").read_text() == "mine"
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_a_full_disk_leaves_the_earlier_run_whole(held, tmp_path, no_plots, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    held.save(tmp_path / "run")
    monkeypatch.setattr(np.lib.format, "write_array_header_1_0", full)
    with pytest.raises(InputError, match="No space left"):
        replace(held, settings={}).save(tmp_path / "run", overwrite=True)
    assert load_run(tmp_path / "run").settings == held.settings
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("run.json", json.dumps({"format_version": 2}), "Upgrade"),
        ("run.json", "{", "damaged"),
        (
            "run.json",
            '{"format_version": 1, "metrics": {}, "settings": {}, "versions": {}}',
            "damaged",
        ),
        ("trajectory.npz", "", "cannot be read"),
    ],
)
def test_a_damaged_or_newer_run_is_explained(held, tmp_path, no_plots, name, content, message):
    held.save(tmp_path / "run")
    (tmp_path / "run" / name).write_text(content)
    with pytest.raises(InputError, match=message):
        load_run(tmp_path / "run")


def test_names_stay_text_in_the_report(held, no_plots):
    robot = replace(held.robot, name="<script>x", repairs=("<script>y",))
    renamed = judged(replace(held, robot=robot, settings={"a": "<script>z"}))
    page = report.write_report(recording(renamed))
    assert not any(f"<script>{letter}" in page for letter in "xyz")
    assert "&lt;script&gt;x" in page


@pytest.mark.parametrize("seconds", [0, -1, np.nan, 1e9])
def test_an_impossible_length_is_refused(anymal, seconds):
    with pytest.raises(InputError, match="seconds"):
        run(Hold(anymal), MujocoPlant(anymal), seconds=seconds)
