"""A log as PACE saves it: tensors of a robot whose base is held."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from robot_dynamics._base.files import read_bytes
from robot_dynamics.errors import InputError
from robot_dynamics.fitting.log import MAX_BYTES, Log, joint_indices
from robot_dynamics.fitting.readers.torch_file import read_tensors
from robot_dynamics.robot import Robot

_KEYS = {
    "dof_pos": "position",
    "des_dof_pos": "target",
    "dof_vel": "velocity",
    "des_dof_vel": "target_velocity",
    "kp": "kp",
    "kd": "kd",
}
_DAMAGE = ValueError, LookupError, TypeError, AttributeError, OverflowError, RuntimeError, EOFError


def read(path: Path, robot: Robot) -> Log:
    """Read a log. Without `joint_names`, the columns go leg by leg: LF, RF, LH, RH, the rest."""
    content = read_bytes(path, InputError, MAX_BYTES)
    try:
        table = read_tensors(content, MAX_BYTES)
        arrays = {k: np.array(table[k], float) for k in ("time", *_KEYS) if _is_flat(table.get(k))}
        names = [str.strip(name) for name in table.get("joint_names", ())]
    except (*_DAMAGE, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path} cannot be read: {error}. Give a dictionary of tensors that torch.save wrote."
        ) from error
    for key in ("time", "dof_pos", "des_dof_pos"):
        if key not in arrays:
            raise InputError(f"{path} has no tensor {key!r}. It needs time, dof_pos, des_dof_pos.")
    in_legs = [joint for leg in robot.legs for joint in leg.joints]
    joints = joint_indices(path, names, robot) or [
        *dict.fromkeys([*in_legs, *range(len(robot.joints))])
    ]
    time = arrays.pop("time").ravel()
    for key, values in arrays.items():
        allowed = (len(time), len(joints)), *([(), (1,), (len(joints),)] * (key in ("kp", "kd")))
        if values.shape not in allowed:
            raise InputError(
                f"{path}: {key} has the shape {values.shape}, and {robot.name} needs {allowed[0]}. "
                "Check that the log is of this robot."
            )
    columns = {_KEYS[k]: np.broadcast_to(x, (len(time), len(joints))) for k, x in arrays.items()}
    return Log(path=path, time=time, joints=joints, columns=columns, is_hanging=True)


def _is_flat(value: object) -> bool:
    """Return whether a value is an array, a number or a list of numbers."""
    items = value if isinstance(value, list | tuple) else [value]
    return isinstance(value, np.ndarray) or all(isinstance(x, int | float) for x in items)
