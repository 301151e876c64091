"""From a file of any kind to a checked `Log`."""

import os
import warnings
from dataclasses import replace
from importlib import import_module

import numpy as np
from numpy.typing import ArrayLike

from robot_dynamics._base.files import user_path
from robot_dynamics.errors import InputError, InputWarning
from robot_dynamics.fitting.log import Log, check_angles, in_order
from robot_dynamics.robot import Robot

_READERS = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), "spreadsheet"),
    **dict.fromkeys((".bag", ".mcap", ".db3"), "bag"),
    ".pt": "pace",
    ".json": "bam",
}


def read_log(
    source: str | os.PathLike[str], robot: Robot, hanging: bool, gains: dict[str, ArrayLike]
) -> Log:
    """Read a log. `gains` has "kp" or "kd", by joint of the robot, for a log that lacks them."""
    path = user_path(source)
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for an overlong name)
        reader = "bag" if (path / "metadata.yaml").exists() else "run"
    elif not (reader := _READERS.get(path.suffix.lower(), "")):
        raise InputError(
            f"{path} is of no known kind. Give a run's folder, a ROS 2 bag's, or a file that ends "
            f"in {', '.join(_READERS)}."
        )
    log: Log = in_order(import_module(f"{__name__}.{reader}").read(path, robot))
    if log.bench:
        return log
    if hanging or log.is_hanging:
        log = replace(log, base=None, is_free=None)
    elif log.base is None:
        raise log.error(
            "it does not say how the base moved. If that was held still and level, with the feet "
            "in the air, add --hanging. If not, record a log in which it is."
        )
    if reader != "run":
        log = _in_joint_angles(log, robot)
    check_angles(log, robot)
    if robot.drives.servo:
        return log
    columns = dict(log.columns)
    if lacking := [name for name in ("kp", "kd") if name not in columns | gains]:
        note = f"{path} has no {' or '.join(lacking)}, so the robot's own are taken. Give --kp and "
        warnings.warn(f"{note}--kd if the motors had others.", InputWarning, stacklevel=2)
    for name in {"kp", "kd"} - columns.keys():
        values = np.broadcast_to(gains.get(name, robot.joint_values(name)), len(robot.joints))
        columns[name] = np.broadcast_to(values[list(log.joints)], columns["target"].shape)
    if min(columns["kp"].min(), columns["kd"].min()) < 0:
        raise log.error("a gain is negative. Give kp and kd as they were sent to the motors.")
    return replace(log, columns=columns)


def _in_joint_angles(log: Log, robot: Robot) -> Log:
    """Return a log of the motors' own angles in the model's."""
    signs, offsets = (robot.joint_values(name)[list(log.joints)] for name in ("sign", "offset"))
    columns = {
        name: signs * (values - offsets * (name in ("position", "target")))
        for name, values in log.columns.items()
        if name not in ("kp", "kd")
    }
    return replace(log, columns=log.columns | columns)
