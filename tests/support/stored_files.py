"""A sample of each format that we read, a reader that uses all of it, and ways to spoil it."""

import io
import json
import math
import re
import shutil
import tomllib
from functools import cache
from pathlib import Path

import builders
import numpy as np
import tomli_w

from robot_dynamics import load_policy, load_robot, load_run
from robot_dynamics._base.settings import SettingsFile
from robot_dynamics.balancer.settings import LqrSettings
from robot_dynamics.estimation import EstimatorSettings
from robot_dynamics.evaluation import RobustnessSettings
from robot_dynamics.hardware import Actuators, Sensors
from robot_dynamics.learning import VelocityTask
from robot_dynamics.live.settings import LiveSettings
from robot_dynamics.mpc import derive_settings, read_ocs2
from robot_dynamics.physics.settings import PhysicsSettings
from robot_dynamics.runs.metrics import summary_lines
from robot_dynamics.sweeps.plan import Plan
from robot_dynamics.sweeps.ranking import Ranking, describe
from robot_dynamics.sweeps.running import _stored
from robot_dynamics.training.checkpoint import earlier_settings, read_recipe
from robot_dynamics.training.settings import PpoSettings

DATA = Path(__file__).parents[1] / "data"
TRIAL = "0ad201fe4a6d7606-3"
URDF = builders.quadruped(knee=builders.LIMIT.format(-2.6, -0.5))
builtin = cache(load_robot)


@cache
def _defaults():
    mpc, wbc = derive_settings(builtin("dog"))
    tables = {"mpc": mpc, "wbc": wbc, "task": VelocityTask(builtin("dog")).settings}
    tables |= {"estimator": EstimatorSettings(), "sensors": Sensors(), "actuators": Actuators()}
    tables |= {"physics": PhysicsSettings(), "live": LiveSettings(), "lqr": LqrSettings()}
    return tables | {"robustness": RobustnessSettings(), "ppo": PpoSettings()}


def open_settings(path):
    file = SettingsFile(path, _defaults())
    return {name: file.applied(settings, name) for name, settings in _defaults().items()}


def open_robot(path):
    robot = load_robot(path)
    return robot.to_mjcf(), robot.legs and derive_settings(robot)


def open_policy(path):
    definition = load_policy(path, builtin("dog")).definition
    return definition({name: np.ones(size) for name, size in definition.inputs.items()})


def open_checkpoint(path):
    return [earlier_settings(read_recipe(path), terrain) for terrain in ("flat", "rough")]


def open_run(path):
    run = load_run(path.parent)
    return run.fell, summary_lines(run.metrics), {k: x[-1] + 0 for k, x in run.trajectory.items()}


def open_trial(path):
    if record := _stored(path.parents[1], TRIAL):
        record["values"] = {}
        ranking = Ranking(path.parents[1], "walking", [], [record])
        return ranking.table(), ranking.to_csv(), describe(record), record["failures"][:1]
    return None


READERS = {
    "robot.urdf": open_robot,
    "robot_v1.toml": open_robot,
    "balancer_v1.toml": open_robot,
    "settings_v1.toml": open_settings,
    "sweep_v1.toml": lambda path: [entry.values for entry in Plan(path).entries],
    f"sweep_v1/trials/{TRIAL}.json": open_trial,
    "policy_ranges_v1.npz": open_policy,
    "checkpoint_v1.npz": open_checkpoint,
    "run_v1/run.json": open_run,
    "run_v1/model.xml": open_run,
    "run_v1/trajectory.npz": open_run,
    **{
        f"ocs2/{name}.info": lambda path: read_ocs2(path.parent, builtin("dog"))
        for name in ("task", "reference", "gait")
    },
}


def copied(folder):
    """Return a new folder that has all the files that `READERS` names."""
    shutil.copytree(DATA, folder)
    (folder / "robot.urdf").write_text(URDF)
    return folder


_WORDS = ["", "0", "-1", "1e99", "1e-300", "1e999", "nan", "inf", "9" * 30, "é", "~x", "\0", "{"]
_WORDS += ["}", '"', "\\", "\n", "0,5", "x" * 300, "1e9", "1e-9", "-0.0", "..", "true"]
_VALUES = [0, -1, 0.5, 2**62, 10**400, 1e99, 1e-300, math.nan, math.inf, True, "", "é", "~x/\0"]
_VALUES += [[], [[]], [0, 0, 0], ["x"], [1e99, -1e99, 1], {}, {"x": {}}, "x" * 300, 1e9, 1e-9]
_VALUES += [{"low": 1e-320, "high": 1e99, "log": True}, {"low": -1, "high": 0}]


def _spoilt_text(content, random):
    text = content.decode("latin-1")
    words = list(re.finditer(random.choice([r"-?\d[\d.e-]*", r"[\w.]+|\S", r"<[^<]*/>|.+"]), text))
    old, new = random.choice(words), random.choice([*_WORDS, *random.choices(words, k=12)])
    middle = new.encode() if isinstance(new, str) else new[0].encode("latin-1")
    return content[: old.start()] + middle + content[old.end() :]


def _spoilt_tree(tree, random, values):
    holder = tree
    while True:
        key = random.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (isinstance(holder[key], dict | list) and holder[key] and random.random() < 0.85):
            break
        holder = holder[key]
    if random.random() < 0.15:
        del holder[key]
    else:
        holder[key] = random.choice(values)
    return tree


def _spoilt_arrays(content, random):
    arrays = dict(np.load(io.BytesIO(content)))
    if "header" in arrays and random.random() < 0.8:
        header = _spoilt_tree(json.loads(arrays["header"].tobytes()), random, [*_VALUES, None])
        arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    else:
        old = arrays.pop(name := random.choice(list(arrays)))
        others = [
            old.ravel()[:0],
            old.T[None],
            old.astype(str),
            old * 1j,
            old * math.nan,
            np.array(1.0),
        ]
        arrays[random.choice([name, name, "other"])] = random.choice(others)
    np.savez(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()


def spoilt(content, suffix, random):
    """Return a file's content with one thing wrong, in its bytes or in what they stand for."""
    if (choice := random.random()) < 0.1:
        at = random.randrange(len(content))
        at = random.choice([at, at % 200, len(content) - 1 - at % 200])  # a zip's headers
        return content[:at] + random.choice([b"", random.randbytes(1) + content[at + 1 :]])
    if suffix == ".npz":
        return _spoilt_arrays(content, random)
    if suffix == ".json" and choice < 0.8:
        return json.dumps(_spoilt_tree(json.loads(content), random, [*_VALUES, None])).encode()
    if suffix == ".toml" and choice < 0.8:
        tree = _spoilt_tree(tomllib.loads(content.decode()), random, _VALUES)
        return tomli_w.dumps(tree).encode()
    return _spoilt_text(content, random)
