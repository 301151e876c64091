"""Reading a sweep's file."""

import re
from pathlib import Path

import numpy as np
import pytest

from robot_dynamics.errors import InputError
from robot_dynamics.sweeps.plan import Plan

TRAIN = 'robots = ["go2"]\n[train]\nsteps = 10\n'


@pytest.fixture
def plan(tmp_path):
    def read(text):
        (tmp_path / "s.toml").write_text(text, "utf-8")
        return Plan(tmp_path / "s.toml")

    return read


def test_a_grid_has_every_mixture_once_however_its_keys_are_spelt(plan):
    top = 'robots = ["go2", "dog"]\nseeds = [0, 5]\n[mpc]\nrate = 50\n'
    spellings = (
        '[search]\nmpc.horizon = [0.5, 0.7, 0.5]\ngait = ["trot", "pace"]',
        '[search]\ngait = ["trot", "pace"]\n"mpc.horizon" = [0.5, 0.7]',
        '[search]\ngait = ["trot", "pace"]\n[search.mpc]\nhorizon = [0.5, 0.7]',
    )
    first, *others = (plan(top + text).entries for text in spellings)
    jobs = [(x.robot, x.job.seed, x.job.controller) for x in first]
    assert len({(name, seed, x.gait, x.mpc.horizon) for name, seed, x in jobs}) == len(jobs) == 16
    assert {x.mpc.rate for _, _, x in jobs} == {50}
    assert all({x.key for x in entries} == {x.key for x in first} for entries in others)


def test_the_example_and_the_manuals_file_are_read(plan):
    root = Path(__file__).parents[2]
    assert len(Plan(root / "examples/sweep.toml").entries) == 8
    [text] = re.findall(r"```toml\n(.*?)```", (root / "docs/sweeps.md").read_text("utf-8"), re.S)
    assert len(plan(text.replace("my_dog.urdf", "dog")).entries) == 300


def test_a_random_search_fills_its_ranges_and_can_be_made_longer(plan):
    search = (
        "[search]\nppo.learning_rate = { low = 1e-4, high = 1e-2, log = true }\n"
        "ppo.epochs = { low = 1, high = 3 }\nppo.entropy = { low = 0, high = 1 }\n"
        "ppo.width = [32, 64]"
    )
    few, many = (plan(f"samples = {count}\n{TRAIN}{search}").entries for count in (5, 300))
    assert [x.key for x in few] == [x.key for x in many[:5]]
    rates, epochs, entropies, widths = zip(*(x.values.values() for x in many), strict=True)
    assert np.quantile(np.log10(rates), [0, 0.5, 1]) == pytest.approx([-4, -3, -2], abs=0.15)
    assert (set(epochs), set(widths)) == ({1, 2, 3}, {32, 64})
    assert len(set(entropies)) > 280


def test_a_trial_is_another_once_its_code_or_its_robot_changes(plan, tmp_path):
    files = {
        "task.py": "import beside\nfrom robot_dynamics.learning import VelocityTask\n"
        "class Mine(VelocityTask): pass",
        "beside.py": "A = 1",
        "data.txt": "1",
        "robot.toml": 'file = "go2"',
        "unrelated.py": "B = 1",
    }
    text = 'robots = "robot.toml"\nsend = ["data.txt"]\n[train]\nsteps = 1\ntask = "task.py"'
    keys = []
    for changed in (None, "unrelated.py", "task.py", "beside.py", "data.txt", "robot.toml"):
        for name, content in files.items():
            (tmp_path / name).write_text(
                content
                + "\n[mpc]\nrate = 50" * (name == changed == "robot.toml")
                + "\n#" * (name == changed)
            )
        keys.append(plan(text).entries[0].key)
    assert keys[0] == keys[1]
    assert len(set(keys)) == 5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "names no robot"),
        ('robot = "go2"', r":1: robot does not belong here. Did you mean 'robots'"),
        ('robots = ["balancer"]', "its wheels roll"),
        ('robots = ["nowhere.urdf"]', "no such file"),
        ('robots = ["go2"]\nseeds = 3', r":2: seeds is 3; give a list"),
        ('robots = ["go2"]\nsuite = "walk"', r":2: suite is 'walk'. Did you mean 'walking'"),
        ('robots = ["go2"]\n[search]\nmpc.horizn = [1]', r":3: search.mpc.horizn is not a setting"),
        ('robots = ["go2"]\n[search]\nmpc.horizon = [1, -1]', r":3: search.mpc.horizon is -1"),
        (
            'robots = ["go2"]\n[search]\nmpc.horizon = 1',
            r":3: search.mpc.horizon is 1; give a list",
        ),
        ('robots = ["go2"]\n[search]\nhorizon = [1]', r":3: search.horizon is not used"),
        ('robots = ["go2"]\n[search]\nppo.clip = [0.1]', r"Add a table \[train\]"),
        ('robots = ["go2"]\n[train]', "steps or seconds"),
        (TRAIN + "[mpc]\nrate = 50", r":4: mpc is not used"),
        (TRAIN + 'task = "goal"', r":4: train.task is 'goal'"),
        (TRAIN + "[search]\nppo.clip = { low = 0.1, high = 0.2 }", r":5: .*samples = 20"),
        ("samples = 2\n" + TRAIN + "[search]\nppo.clip = {low = 2, high = 1}", "more than low"),
        (TRAIN + "[search]\n" + "".join(f"a{i} = [1, 2]\n" for i in range(99)), "over 100,000"),
    ],
    ids=lambda text: re.sub(r"\W+", " ", text)[-25:],
)
def test_bad_files_are_refused_at_their_line(plan, text, message):
    with pytest.raises(InputError, match=message):
        plan(text)
