"""A new training feeds a trotter's stride forward, and nothing else is changed by that."""

import pytest

from robot_dynamics.learning import VelocityTask
from robot_dynamics.training import train


class Own(VelocityTask):
    pass


@pytest.mark.parametrize(
    ("kind", "changes", "terrain", "stride"),
    [
        (VelocityTask, None, "flat", 1),
        (VelocityTask, {"stride": 0}, "flat", 0),
        (VelocityTask, {"foot_lift": False}, "flat", 0),
        (VelocityTask, None, "rough:0.03", 0),
        (Own, None, "flat", 0),
    ],
)
def test_only_the_plain_task_is_guided(go2, kind, changes, terrain, stride):
    task = kind(go2, changes, terrain)
    assert task.for_training().settings.stride == stride
    assert task.settings.stride == 0


@pytest.mark.slow
@pytest.mark.parametrize(("changes", "stride"), [(None, 1), ({"foot_lift": False}, 0)])
def test_a_training_keeps_its_stride_on_other_ground(go2, tmp_path, changes, stride):
    options = {"out": tmp_path, "ppo": {"worlds": 8}}
    train(VelocityTask(go2, changes), steps=1, **options)
    later = train(VelocityTask(go2, None, "rough:0.03"), steps=256, resume=True, **options)
    assert later.settings["task_settings"]["stride"] == stride
