"""A log of Rhoban's BAM: one servo, which swings a weight."""

from pathlib import Path

import numpy as np

from robot_dynamics._base.archive import parse_json
from robot_dynamics._base.files import read_text
from robot_dynamics.errors import InputError
from robot_dynamics.fitting.log import MAX_BYTES, Bench, Log
from robot_dynamics.robot import WHOLE_TURN, Robot

_KEYS = "timestamp", "position", "goal_position", "torque_enable"


def read(path: Path, _: Robot) -> Log:
    """Read a log. The arm's own mass, if given, is spread along its length."""
    text = read_text(path, InputError, MAX_BYTES)
    try:
        table = parse_json(text)
        rows = np.array([[float(row[key]) for key in _KEYS] for row in table["entries"]])
        time, position, target, is_on = np.hsplit(rows.reshape(-1, len(_KEYS)), len(_KEYS))
        load, length, gain = (float(table[key]) for key in ("mass", "length", "kp"))
        arm, volts = float(table.get("arm_mass") or 0), float(table.get("vin") or 0)
    except KeyError as error:
        raise InputError(f"{path} has no {error}. Give a log as BAM records it.") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path} cannot be read: {error}. Give a log as BAM records it.") from None
    if not all(0 <= x < 1e5 for x in (load, arm, volts)) or not all(
        0 < x < 1e5 for x in (length, gain)
    ):
        raise InputError(f"{path}: mass, length, kp and vin must be positive. Check them.")
    if (np.abs(position) > 3 * WHOLE_TURN).any():
        raise InputError(f"{path}: the positions look like degrees. Give radians.")
    return Log(
        path=path,
        time=time[:, 0],
        joints=[0],
        columns={"position": position, "target": target, "kp": gain * is_on},
        bench=Bench(
            str(table.get("motor", "")), (load + arm / 2) * length, (load + arm / 3) * length**2
        ),
        voltage=volts or None,
    )
