import errno

import numpy as np
import pytest

from robot_dynamics import InputError, MujocoPlant, Velocity, load_run, run
from robot_dynamics.runs import recorder, report


def test_a_streamed_run_is_the_same_and_leaves_no_file(go2, trot, tmp_path, monkeypatch):
    trot.target = Velocity(0.3, 0, 1)
    kept = run(trot, MujocoPlant(go2), seconds=4)
    monkeypatch.setattr(recorder, "IN_MEMORY", 100)
    monkeypatch.setattr("robot_dynamics._base.blocks._BLOCK", 333)
    monkeypatch.setattr(report, "FIGURES", report.FIGURES[1:2])
    streamed = run(trot, MujocoPlant(go2), seconds=4, scratch=tmp_path)
    assert isinstance(streamed.trajectory["qpos"], np.memmap)
    for name in kept.metrics.keys() - {"realtime_factor"}:
        assert streamed.metrics[name] == pytest.approx(kept.metrics[name])
    streamed.save(tmp_path / "run")
    np.testing.assert_equal(load_run(tmp_path / "run").trajectory, kept.trajectory)
    del streamed
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


@pytest.mark.parametrize("most", [1000, 1_000_000])
def test_a_value_that_a_row_lacks_is_nan(most):
    rows = recorder.Recorder(most)
    for i in range(1000):
        rows.add({"i": i, "none": []} | ({"pair": (i, i)} if 600 <= i < 700 else {}))
    columns = rows.finish()
    assert columns["i"].tolist() == list(range(1000)) and columns["none"].shape == (1000, 0)
    assert np.flatnonzero(np.isfinite(columns["pair"][:, 1])).tolist() == list(range(600, 700))


def test_a_full_disk_is_named(monkeypatch):
    def full(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(recorder.tempfile, "TemporaryFile", full)
    rows = recorder.Recorder(1_000_000, "there")
    with pytest.raises(InputError, match="there: No space"):
        for i in range(1000):
            rows.add({"i": i})
